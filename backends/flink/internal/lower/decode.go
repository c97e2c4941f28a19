package lower

import (
	"strings"

	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// decode reads fields from a file's records, or from a Kafka key or value.
// Declared is all the fields that such a record has. Part is "", "key." or
// "value.", and starts the format's options.
func (r *reading) decode(format connectors.Format, part string, declared, fields types.Schema) {
	switch f := format.(type) {
	case connectors.JSON:
		r.jsonOptions(part, fields)
		if len(fields) == 0 {
			r.column(declared[0].Name, "STRING")
		}
		for _, field := range fields {
			r.fromJSON(field, r.column(field.Name, jsonType(field.Type)), f.Epoch)
		}
	case connectors.Debezium:
		r.jsonOptions(part, fields)
		r.debezium(f, fields)
	case connectors.CSV:
		r.set(part+"format", "raw")
		line := r.extra(strings.ReplaceAll(part, ".", "_")+"line", "STRING")
		r.fromCSV(f, line, declared, fields)
	case connectors.Raw, connectors.Text:
		r.set(part+"format", "raw")
		r.whole(declared[0], len(fields) > 0)
	default:
		r.set(part+"format", format.Name())
		r.columnar(&r.table, format, fields, r.source.Site)
		for _, field := range fields {
			r.column(field.Name, dialect.TypeName(field.Type))
			if format.Name() == "parquet" && field.Type.IsNested() && field.Type.Has(types.KindTime) {
				r.refuse(r.source.Site, "cannot read the times inside %s from Parquet", field.Name)
			}
		}
		r.typed(fields)
	}
}

// whole reads a field that is an entire key, value or line.
func (r *reading) whole(field types.Field, used bool) {
	switch {
	case !used:
		r.column(field.Name, "BYTES")
	case field.Type == types.Bytes:
		r.take(field, r.column(field.Name, "BYTES"))
	default:
		r.fromText(field, r.column(field.Name, "STRING"), connectors.NoEpoch)
	}
}

// columnar makes Parquet hold instants as other engines do.
func (l *lowering) columnar(t *table, format connectors.Format, fields types.Schema, site plan.Site) {
	if _, ok := format.(connectors.Parquet); ok {
		t.set("parquet.utc-timezone", "true")
		t.set("parquet.write.int64.timestamp", "true")
		t.set("parquet.timestamp.time.unit", "micros")
		return
	}
	for _, field := range fields {
		if field.Type.Has(types.KindTime, types.KindDate) {
			l.refuse(site, "cannot have %s in ORC, where it shifts times and dates by its JVM's zone and calendar", field.Name).Instead("use Parquet")
		}
	}
}

// fromText converts a field's text, and rejects text that is not of its type.
func (r *reading) fromText(field types.Field, text string, epoch connectors.EpochUnit) {
	r.require(field, text)
	if field.Type == types.String {
		r.values[field.Name] = text
		return
	}
	scope := r.Scope(nil, r.source.Site, &r.Errors)
	scope.Column = func(string) string { return text }
	column := plan.Column(types.Field{Name: field.Name, Type: types.String})
	value := plan.FromText(column, field.Type, epoch)
	bad := plan.Call(op.And, plan.Call(op.NotNull, column), plan.Call(op.IsNull, value))
	if value.Op == op.Parse { // Each half is needed only once.
		valid, converted := dialect.Parsing(field.Type)
		if field.Name == r.source.EventTime && !r.costlyTexts {
			converted = dialect.ParseMillis
		}
		if field.Type == types.Time && (field.Name != r.source.EventTime || r.source.Watermark == nil) {
			converted = dialect.Opaque(converted) // Each use would parse it again.
		}
		bad, value = raw("{0} IS NOT NULL AND NOT ("+valid+")", types.Bool, column), raw(converted, field.Type, column)
	}
	r.reject(scope.One(bad), field.Name, "is not "+described(field.Type), text)
	r.values[field.Name] = scope.One(value)
}

func described(t types.Type) string {
	switch name := t.String(); {
	case t == types.Bytes:
		return "base64"
	case strings.ContainsAny(name[:1], "ai"):
		return "an " + name
	default:
		return "a " + name
	}
}

// jsonType is the type as which JSON is read. Scalars stay text wherever
// Flink's own reading would cut 1.7 to 1, or take "yes" for false.
func jsonType(t types.Type) string {
	if !t.IsNested() {
		return "STRING"
	}
	return dialect.Shape{TextKeys: true, Leaves: map[types.Kind]string{
		types.KindBool: "STRING", types.KindInt32: "STRING", types.KindInt64: "STRING", types.KindInterval: "STRING",
		types.KindFloat32: "STRING", types.KindFloat64: "STRING", types.KindDecimal: "STRING", types.KindTime: "TIMESTAMP_LTZ(6)",
	}}.Name(t)
}

func (r *reading) fromJSON(field types.Field, sql string, epoch connectors.EpochUnit) {
	if !field.Type.IsNested() {
		r.fromText(field, sql, epoch)
		return
	}
	if epoch != connectors.NoEpoch && field.Type.Has(types.KindTime) {
		r.refuse(r.source.Site, "cannot read epoch numbers as the times inside %s", field.Name).Instead("declare them as int64 and convert them")
	}
	value := "TRY_CAST(" + sql + " AS " + dialect.TypeName(field.Type) + ")"
	bad := value + " IS NULL"
	if field.Type.Has(types.KindBool, types.KindInt32, types.KindInt64, types.KindInterval) {
		// The cast is lenient too, so see whether it lost anything.
		const exact = "DECIMAL(38, 18)"
		shape := dialect.Shape{Leaves: map[types.Kind]string{
			types.KindBool: "STRING", types.KindInt32: exact, types.KindInt64: exact, types.KindInterval: exact,
		}}.Name(field.Type)
		shown := func(sql string) string { return "UPPER(CAST(TRY_CAST(" + sql + " AS " + shape + ") AS STRING))" }
		bad = "(" + bad + " OR " + shown(value) + " <> " + shown(sql) + ")"
	}
	r.reject(sql+" IS NOT NULL AND "+bad, field.Name, "is not "+described(field.Type), dialect.Cast(sql, "STRING"))
	r.values[field.Name] = value
	r.require(field, sql)
}

func (r *reading) jsonOptions(part string, fields types.Schema) {
	r.set(part+"format", "json")
	for _, field := range fields {
		if field.Type.IsNested() && field.Type.Has(types.KindTime) {
			r.set(part+"json.timestamp-format.standard", "ISO-8601")
		}
	}
	if r.skip {
		r.set(part+"json.ignore-parse-errors", "true")
	}
}

// debezium reads change events as plain JSON. Flink's own format needs the old
// row of every update, rounds long numbers and cannot be read as a batch.
func (r *reading) debezium(format connectors.Debezium, fields types.Schema) {
	members := make([]string, len(fields))
	for i, field := range fields {
		members[i] = dialect.Quote(field.Name) + " " + jsonType(field.Type)
	}
	row, event := "ROW<"+strings.Join(members, ", ")+">", ""
	if format.Wrapped {
		event = r.column("payload", "ROW<`before` "+row+", `after` "+row+", `op` STRING>") + "."
	} else {
		r.column("before", row)
		r.column("after", row)
		r.column("op", "STRING")
	}
	kind := "COALESCE(" + event + "`op`, '')"
	r.deleted = "(" + kind + " = 'd')"
	r.reject(kind+" NOT IN ('c', 'r', 'u', 'd')", "op", "is not c, r, u or d, so this is no Debezium change event", kind)
	for _, field := range fields {
		name := dialect.Quote(field.Name)
		r.fromJSON(field, "CASE WHEN "+r.deleted+" THEN "+event+"`before`."+name+" ELSE "+event+"`after`."+name+" END", format.Epoch)
	}
}
