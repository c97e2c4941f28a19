package lower

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// records is a source's input, split into fields that are not yet checked.
type records struct {
	rows *pb.Relation
	// position says where a record is, for people.
	position string
	// faults are the ways in which a whole record may be malformed.
	faults []fault
	// cells has the source's fields, and rows has only helper columns. When it is
	// nil, rows has the fields themselves.
	cells map[string]cell
	// gone is true for a changelog's deletes, and sequence orders its changes.
	gone, sequence string
}

// cell is the SQL that reads one field of a record.
type cell struct {
	// text is NULL where the field is missing.
	text string
	// value is NULL where text does not parse.
	value string
	// broken, where set, is true if a value inside a nested one does not parse.
	broken string
	// lossy is clear where value is NULL only if text is.
	lossy bool
}

type fault struct{ when, field, value, reason string }

const badRecordMark = "bad record: "

// BadRecord returns the bad record that a message raised by a program reports, or nil.
func BadRecord(message string) *backends.BadRecordError {
	text, marked := strings.CutPrefix(message, badRecordMark)
	var parts [5]string
	if !marked || json.Unmarshal([]byte(text), &parts) != nil {
		return nil
	}
	return &backends.BadRecordError{Source: parts[0], Position: parts[1], Field: parts[2], Value: parts[3], Reason: parts[4]}
}

func required(n *plan.Source, field types.Field) bool {
	return field.NotNull || field.Name == n.EventTime || (n.Connector.Reads().Updating && slices.Contains(n.Key, field.Name))
}

// checked parses a source's fields, and stops at or skips bad records.
func (l *lowering) checked(n *plan.Source, in records, policy connectors.BadRecords) table {
	rows := in.rows
	if in.cells != nil {
		values := make([]rel.Column, len(n.Fields))
		for i, field := range n.Fields {
			values[i] = rel.As(in.cells[field.Name].value, field.Name)
		}
		rows = rel.With(rows, values...)
	}
	if faults := slices.Concat(in.faults, fieldFaults(n, in)); len(faults) > 0 {
		rows = l.withoutFaults(n, rel.With(rows, l.helper("fault").is(firstFault(faults))), in.position, policy)
	}
	outputs := columns(n.Fields.Names()...)
	if i := n.Fields.Index(n.EventTime); i >= 0 {
		outputs[i] = rel.As("timestamp_millis(unix_millis("+outputs[i].SQL+"))", n.EventTime)
	}
	if in.gone == "" {
		return table{Relation: rel.Select(rows, outputs...)}
	}
	return l.latest(n, rel.Select(rows, append(outputs, l.helper("gone").is(in.gone), l.helper("sequence").is(in.sequence))...))
}

func fieldFaults(n *plan.Source, in records) []fault {
	var faults []fault
	for _, field := range n.Fields {
		column, c := rel.Ident(field.Name), in.cells[field.Name]
		present := ""
		if in.gone != "" && !slices.Contains(n.Key, field.Name) { // a delete needs only its key
			present = "NOT " + in.gone + " AND "
		}
		if reason := "is not a valid " + field.Type.String(); c.broken != "" {
			faults = append(faults, fault{present + c.broken, field.Name, c.text, reason})
		} else if c.lossy {
			faults = append(faults, fault{present + column + " IS NULL AND " + c.text + " IS NOT NULL", field.Name, c.text, reason})
		}
		if required(n, field) {
			faults = append(faults, fault{present + column + " IS NULL", field.Name, "''", "is missing"})
		}
	}
	return faults
}

// firstFault is NULL for a good record, and else the field, the value and the reason.
func firstFault(faults []fault) string {
	return sqlgen.Build(func(out *bytes.Buffer) {
		out.WriteString("CASE")
		for _, f := range faults {
			fmt.Fprintf(out, "\n  WHEN %s THEN array(%s, %s, %s)", f.when, rel.String(f.field), f.value, rel.String(f.reason))
		}
		out.WriteString("\nEND")
	})
}

func (l *lowering) withoutFaults(n *plan.Source, rows *pb.Relation, position string, policy connectors.BadRecords) *pb.Relation {
	found := l.helper("fault").sql
	if policy == connectors.Stop {
		// The value is cut, so that the message stays whole on its way to the client.
		report := "to_json(array(" + rel.String(n.Name) + ", " + position + ", " + found + "[0], left(" + found + "[1], 300), " + found + "[2]))"
		return rel.Where(rows, "CASE WHEN "+found+" IS NULL THEN true\nELSE raise_error(concat('"+badRecordMark+"', "+report+")) END")
	}
	count := rel.As("COUNT("+found+")", "rows")
	if n.Complete {
		l.program.Skipped = append(l.program.Skipped, rel.Aggregate(rows, nil, []rel.Column{count}))
	} else {
		rows = rel.Observe(rows, "bad_"+n.Label, count)
	}
	return rel.Where(rows, found+" IS NULL")
}

// latest reduces a changelog to the last change of each key.
func (l *lowering) latest(n *plan.Source, changes *pb.Relation) table {
	last, gone := l.helper("last"), l.helper("gone")
	change := packed(append(slices.Clip(n.Fields), types.Field{Name: gone.name}))
	rows := rel.Aggregate(changes, columns(n.Key...), []rel.Column{last.is("max_by(" + change + ", " + l.helper("sequence").sql + ")")})
	if n.Complete {
		return table{Relation: rel.Select(rel.Where(rows, "NOT "+last.field(gone.name)), last.unpack(n.Fields)...)}
	}
	if n.ProcessingTime != "" {
		l.refuse(n, "Spark cannot give a changelog's rows a processing time")
	}
	return table{Relation: rel.Select(rows, append(last.unpack(n.Fields), gone.is(last.field(gone.name)))...), key: n.Key, gone: true}
}
