package lower

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
)

func (l *lowering) source(n *plan.Source) table {
	var t table
	ticks := false
	switch c := n.Connector.(type) {
	case connectors.Kafka:
		t = l.checked(n, l.readKafka(n, c), c.OnBadRecord)
	case connectors.Files:
		t = l.checked(n, l.readFiles(n, c), c.OnBadRecord)
	case connectors.Table:
		t = l.engineRows(n, rel.Table(TableName(c), merged(nil, l.options.Raw(c.Options)), !n.Complete))
	case connectors.Native:
		l.checkNative(n.Site, c)
		source := &pb.DataSource{Format: c.Name, Options: merged(nil, l.options.Raw(c.Options))}
		if slices.Contains([]string{"json", "csv", "parquet", "orc", "avro", "xml"}, strings.ToLower(c.Name)) {
			source.Schema = dialect.Schema(n.Declared) // the other formats bring their own, and refuse one
		}
		t = l.engineRows(n, rel.Read(source, !n.Complete))
	case connectors.Generated:
		t.Relation = l.generated(n, c.WithDefaults())
	case connectors.Rows:
		t.Relation, ticks = l.held(n, c.Rows), !n.Complete
	case arrowio.Records:
		rows, err := c.Rows(n.Declared)
		if err != nil {
			l.refuse(n, "%v", err)
		}
		t.Relation, ticks = l.held(n, rows), !n.Complete
	default:
		l.refuse(n, "it has no such connector")
		t.Relation = rel.Range(0)
	}
	return t.over(l.withClock(n, t.Relation, ticks))
}

// TableName returns a table's quoted name.
func TableName(table connectors.Table) string { return strings.Join(idents(table.Path()), ".") }

func (l *lowering) checkNative(site plan.Site, c connectors.Native) {
	if c.Backend != dialect.Backend {
		l.errs.Add(plan.Refuse(site, "spark cannot use %s's own connector %s", c.Backend, c.Name))
	}
}

// engineRows checks rows that Spark has decoded by itself.
func (l *lowering) engineRows(n *plan.Source, rows *pb.Relation) table {
	if n.Connector.Reads().Updating && !n.Complete {
		l.refuse(n, "Spark reads only the rows that are added to it, and would miss revisions").Instead("declare it bounded, or not upserting")
	}
	return l.checked(n, records{rows: rel.Select(rows, declared(n.Fields)...), position: "''"}, connectors.Stop)
}

func (l *lowering) generated(n *plan.Source, c connectors.Generated) *pb.Relation {
	rows, number := rel.Range(c.Count), "`id`"
	if c.Count == 0 {
		if n.Complete {
			l.refuse(n, "it is endless, so it cannot be read as a batch").Instead("give it a count")
		}
		rate := map[string]string{"rowsPerSecond": strconv.FormatInt(c.PerSecond, 10)}
		rows, number = rel.Read(&pb.DataSource{Format: "rate", Options: rate}, true), "`value`"
	}
	outputs := make([]rel.Column, len(n.Fields))
	for i, field := range n.Fields {
		sql := "CAST(" + number + " AS " + dialect.TypeName(field.Type) + ")"
		switch {
		case field.Type == types.Bool:
			sql = number + " % 2 = 0"
		case field.Type == types.Time && field.Name == n.EventTime:
			sql = fmt.Sprintf("timestamp_millis(%dL + %s * %dL)", c.Start.UnixMilli(), number, c.Step.Milliseconds())
		case field.Type == types.Time:
			sql = fmt.Sprintf("timestamp_micros(%dL + %s * %dL)", c.Start.UnixMicro(), number, c.Step.Microseconds())
		case field.Type != types.String && !field.Type.IsNumeric():
			l.refuse(n, "column %q is %s, which cannot be generated", field.Name, field.Type)
		}
		outputs[i] = rel.As(sql, field.Name)
	}
	return rel.Select(rows, outputs...)
}

// held sends rows that the program holds. For a stream they go through a file,
// which ends with a tick.
func (l *lowering) held(n *plan.Source, given []types.Row) *pb.Relation {
	rows, err := usedFields(n, given)
	schema := n.Fields
	if !n.Complete {
		schema = append(slices.Clip(schema), types.Field{Name: l.helper("tick").name, Type: types.Bool})
		rows = withLastTick(n.Fields, rows)
	}
	var data []byte
	if err == nil {
		data, err = arrowStream(schema, rows)
	}
	if err != nil {
		l.refuse(n, "%v", err)
	}
	if n.Complete {
		return rel.Local(data)
	}
	path := l.folder("input", safeName(n.Name))
	l.program.Inputs = append(l.program.Inputs, &pb.WriteOperation{
		Input: rel.Coalesce(rel.Local(data)), Source: new("parquet"), Mode: pb.SaveMode_SAVE_MODE_OVERWRITE,
		Destination: &pb.WriteOperation_Path{Path: path},
	})
	return ReadOwn("parquet", path, dialect.Schema(schema), true)
}

// usedFields keeps the values of a source's Fields, checked and with the event time cut.
func usedFields(n *plan.Source, given []types.Row) ([]types.Row, error) {
	rows := make([]types.Row, len(given))
	for _, field := range n.Fields {
		column := n.Declared.Index(field.Name)
		for i, row := range given {
			if len(row) != len(n.Declared) {
				return nil, fmt.Errorf("row %d has %d values for %d columns", i+1, len(row), len(n.Declared))
			}
			value, err := row[column].Convert(field.Type)
			switch {
			case err != nil:
				return nil, fmt.Errorf("row %d, column %q: %w", i+1, field.Name, err)
			case value.IsNull() && required(n, field):
				return nil, fmt.Errorf("row %d has no value for column %q", i+1, field.Name)
			case field.Name == n.EventTime:
				value = types.TimeValue(value.Time().Truncate(time.Millisecond))
			}
			rows[i] = append(rows[i], value)
		}
	}
	return rows, nil
}

func withLastTick(fields types.Schema, rows []types.Row) []types.Row {
	for i := range rows {
		rows[i] = append(rows[i], types.BoolValue(false))
	}
	var last types.Row
	for _, field := range fields {
		last = append(last, types.Null(field.Type))
	}
	return append(rows, append(last, types.BoolValue(true)))
}

func arrowStream(schema types.Schema, rows []types.Row) ([]byte, error) {
	record, err := arrowconv.Record(mapLeaves(types.Struct(schema...), intervalAsNumber).Fields(), rows)
	if err != nil {
		return nil, err
	}
	defer record.Release()
	var data bytes.Buffer
	writer := ipc.NewWriter(&data, ipc.WithSchema(record.Schema()))
	err = errors.Join(writer.Write(record), writer.Close())
	return data.Bytes(), err
}

func intervalAsNumber(t types.Type) types.Type {
	if t == types.Interval {
		return types.Int64
	}
	return t
}

// mapLeaves returns t with each type inside it that is not nested replaced.
func mapLeaves(t types.Type, leaf func(types.Type) types.Type) types.Type {
	switch t.Kind() {
	case types.KindArray:
		return types.Array(mapLeaves(t.Elem(), leaf))
	case types.KindMap:
		return types.Map(leaf(t.Key()), mapLeaves(t.Elem(), leaf))
	case types.KindStruct:
		fields := slices.Clone(t.Fields())
		for i := range fields {
			fields[i].Type = mapLeaves(fields[i].Type, leaf)
		}
		return types.Struct(fields...)
	default:
		return leaf(t)
	}
}
