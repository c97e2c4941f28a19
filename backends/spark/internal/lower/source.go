package lower

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr/types"
)

func (l *lowering) source(n *plan.Source) table {
	var t table
	ticks := false
	switch c := n.Connector.(type) {
	case connectors.Kafka:
		t = l.checked(n, l.readKafka(n, c), c.BadRecords)
	case connectors.Files:
		t = l.checked(n, l.readFiles(n, c), c.BadRecords)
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
		l.errs.Refuse(site, "spark cannot use %s's own connector %s", c.Backend, c.Name)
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
