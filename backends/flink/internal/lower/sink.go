package lower

import (
	"slices"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr/types"
)

// writing is a sink's table, and the way to its columns from the sink's rows.
type writing struct {
	*lowering
	table
	sink  *plan.Sink
	rows  *sqlgen.Select
	items []sqlgen.Item
	raw   connectors.Options
}

func (l *lowering) sink(sink *plan.Sink) {
	ordered := *sink
	ordered.Input, ordered.Order = sortable(sink.Input, sink.Order)
	w := &writing{lowering: l, sink: sink, rows: l.Sink(&ordered)}
	if l.inClient(sink) {
		w.returned()
		return
	}

	var guarantee backends.Guarantee
	target := ""
	switch c := sink.Connector.(type) {
	case connectors.Kafka:
		guarantee = w.kafka(c)
	case connectors.Files:
		guarantee = w.files(c)
	case connectors.Postgres:
		guarantee = w.postgres(c)
	case connectors.Table:
		guarantee, target = repeatable(c.Upsert), w.catalog(c)
	case connectors.Native:
		guarantee = w.native(c)
	case connectors.Console:
		guarantee = backends.BestEffort
		w.plain("print")
		l.program.note("The rows of " + sink.Name + " are printed in the output of Flink's TaskManagers.")
	case connectors.Discard:
		guarantee = backends.ExactlyOnce
		w.plain("blackhole")
	case arrowio.Callback:
		l.refuse(sink.Site, "cannot call Go for %s, since rows on their way to this process would be lost with it", sink.Name).
			Instead("write to Kafka, or run an attached batch")
	default:
		l.refuse(sink.Site, "has no %s sink", c.Kind())
	}
	l.program.guarantees[sink.Name] = guarantee
	w.rows.Items, w.rows.OrderBy = w.items, nil
	query := l.query(w.rows, sink.Site)
	if target == "" {
		target = l.declare(sink.Name+"_sink", &w.table, w.raw)
	}
	l.inserts = append(l.inserts, "INSERT INTO "+target+"\n"+query)
}

func repeatable(upsert bool) backends.Guarantee {
	if upsert {
		return backends.Idempotent
	}
	return backends.AtLeastOnce
}

// inClient reports whether a sink's rows come back through the gateway. Such a
// query saves no state, so it suits a job that ends, or one that only prints.
func (l *lowering) inClient(sink *plan.Sink) bool {
	switch sink.Connector.(type) {
	case connectors.Results:
		return true
	case connectors.Console:
		return !l.options.Detach && (l.ends() || (len(l.plan.Sinks) == 1 && len(l.checked) == 0))
	case arrowio.Callback:
		return !l.options.Detach && l.ends()
	default:
		return false
	}
}

// inserting reports whether the job has a statement set.
func (l *lowering) inserting() bool {
	return slices.ContainsFunc(l.plan.Sinks, func(sink *plan.Sink) bool { return !l.inClient(sink) })
}

func (w *writing) returned() {
	w.program.guarantees[w.sink.Name] = backends.AtLeastOnce
	if !w.ends() {
		w.program.note("A job that only prints saves no state on Flink: each run starts afresh.")
	}
	for i, field := range w.sink.Schema {
		if name := (dialect.Shape{TextKeys: true}).Name(field.Type); name != dialect.TypeName(field.Type) {
			w.rows.Items[i].SQL = dialect.Cast(w.rows.Items[i].SQL, name)
		} else {
			w.rows.Items[i].SQL = w.value(field)
		}
	}
	w.program.Queries = append(w.program.Queries, Query{Sink: w.sink, SQL: w.query(w.rows, w.sink.Site), Endless: !w.ends()})
}

func (w *writing) put(name, typeName, sql string) {
	w.column(name, typeName)
	w.items = append(w.items, sqlgen.Item{Name: name, SQL: sql})
}

// value is a field with its plain type. A sink takes at most one time attribute.
func (w *writing) value(field types.Field) string {
	if slices.Contains(w.flow(w.sink.Input).attributes, field.Name) {
		return dialect.Cast(w.rows.Column(field.Name), dialect.TypeName(field.Type))
	}
	return w.rows.Column(field.Name)
}

// text is a flat field as every engine writes it.
func (w *writing) text(field types.Field) string {
	switch sql := w.rows.Column(field.Name); field.Type {
	case types.String:
		return sql
	case types.Time:
		return dialect.FormatTime(sql)
	case types.Bytes:
		return "TO_BASE64(" + sql + ")"
	case types.Bool:
		return "LOWER(" + dialect.Cast(sql, "STRING") + ")"
	default:
		return dialect.Cast(sql, "STRING")
	}
}

func (w *writing) plain(connector string) {
	w.set("connector", connector)
	for _, field := range w.sink.Schema {
		w.put(field.Name, dialect.TypeName(field.Type), w.value(field))
	}
}

// encode writes fields in a format. Part starts the format's options, and prefix
// the names of the columns.
func (w *writing) encode(format connectors.Format, part, prefix string, fields types.Schema) {
	w.set(part+"format", "raw")
	switch f := format.(type) {
	case connectors.JSON:
		w.set(part+"format", "json")
		for _, field := range fields {
			w.toJSON(field, part, prefix)
		}
	case connectors.CSV:
		texts := make([]string, len(fields))
		for i, field := range fields {
			texts[i] = w.text(field)
		}
		w.put(prefix+plan.FreshName(w.sink.Schema, "line"), "STRING", csvLine(f, texts))
	case connectors.Raw, connectors.Text:
		if field := fields[0]; field.Type == types.Bytes {
			w.put(prefix+field.Name, "BYTES", w.value(field))
		} else {
			w.put(prefix+field.Name, "STRING", w.text(field))
		}
	case connectors.Parquet, connectors.ORC:
		w.set(part+"format", format.Name())
		w.columnar(&w.table, format, fields, w.sink.Site)
		for _, field := range fields {
			w.put(field.Name, dialect.TypeName(field.Type), w.value(field))
		}
	default:
		w.refuse(w.sink.Site, "cannot write %s", format.Name())
	}
}

func (w *writing) toJSON(field types.Field, part, prefix string) {
	if field.Type.Has(types.KindDecimal) {
		w.set(part+"json.encode.decimal-as-plain-number", "true")
	}
	name := dialect.Shape{TextKeys: true, Leaves: map[types.Kind]string{types.KindTime: "TIMESTAMP_LTZ(6)"}}.Name(field.Type)
	switch {
	case field.Type == types.Time:
		w.put(prefix+field.Name, "STRING", w.text(field))
	case name == dialect.TypeName(field.Type):
		w.put(prefix+field.Name, name, w.value(field))
	default:
		w.set(part+"json.timestamp-format.standard", "ISO-8601")
		w.put(prefix+field.Name, name, dialect.Cast(w.value(field), name))
	}
}

func (w *writing) catalog(c connectors.Table) string {
	w.plain("")
	target := TableName(c)
	if options := w.options.Raw(c.Options); len(options) > 0 {
		target += " /*+ OPTIONS(" + strings.Join(assignments(options), ", ") + ") */"
	}
	return target + " (" + quoteAll(w.sink.Schema.Names()) + ")"
}

func (w *writing) native(c connectors.Native) backends.Guarantee {
	if c.Backend != dialect.Backend {
		w.refuse(w.sink.Site, "cannot write %s, whose connector is one of %s's own", w.sink.Name, c.Backend)
	}
	w.plain(c.Name)
	if w.raw = c.Options; c.Upsert {
		w.primaryKey(w.sink.Key)
	}
	return repeatable(c.Upsert)
}
