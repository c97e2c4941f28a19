package lower

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var jsonWriting = map[string]string{"ignoreNullFields": "false", "timestampFormat": dialect.TimeFormat}

func csvWriting(f connectors.CSV) map[string]string {
	return map[string]string{
		"sep": csvSeparator(f), "escape": `"`, "nullValue": f.Null,
		"ignoreLeadingWhiteSpace": "false", "ignoreTrailingWhiteSpace": "false",
	}
}

// optionsMap writes the options of a function such as to_json.
func optionsMap(options map[string]string) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(options)) {
		parts = append(parts, rel.String(key), rel.String(options[key]))
	}
	return "map(" + strings.Join(parts, ", ") + ")"
}

// text writes a column as text formats hold it.
func (l *lowering) text(field types.Field) string {
	column := rel.Ident(field.Name)
	switch t := field.Type; {
	case t == types.String:
		return column
	case t.IsNested():
		return "to_json(" + column + ", " + optionsMap(jsonWriting) + ")"
	case t == types.Bytes:
		return l.apply(column, t, func(e *plan.Expr) *plan.Expr { return plan.Call(op.ToBase64, e) })
	default:
		return l.apply(column, t, func(e *plan.Expr) *plan.Expr { return plan.Call(op.Format, e) })
	}
}

// hasExponents reports whether Spark would write a column's small values, 0
// among them, as 0E-18.
func hasExponents(field types.Field) bool { return field.Type.Scale() > 6 }

// jsonObject writes columns as JSON.
func jsonObject(schema types.Schema) string {
	object := func(fields types.Schema) string {
		return "to_json(" + packed(fields) + ", " + optionsMap(jsonWriting) + ")"
	}
	if !slices.ContainsFunc(schema, hasExponents) {
		return object(schema)
	}
	members := make([]string, len(schema))
	for i, field := range schema {
		if hasExponents(field) {
			name, _ := json.Marshal(field.Name) // a string always encodes
			members[i] = "concat(" + rel.String(string(name)+":") + ", coalesce(string(" + rel.Ident(field.Name) + "), 'null'))"
		} else {
			members[i] = "regexp_replace(" + object(schema[i:i+1]) + `, '\\A.|.\\z', '')`
		}
	}
	return "concat('{', concat_ws(',',\n  " + strings.Join(members, ",\n  ") + "), '}')"
}

// csvFields writes the fields of a CSV record.
func (l *lowering) csvFields(schema types.Schema, f connectors.CSV) []rel.Column {
	out := make([]rel.Column, len(schema))
	for i, field := range schema {
		out[i] = rel.As(l.text(field), field.Name)
	}
	if len(out) == 1 && f.Null == "" { // a lone NULL would be a blank line, which readers pass over
		out[0].SQL = "coalesce(" + out[0].SQL + ", '')"
	}
	return out
}

// encode writes columns as one key, value or line.
func (l *lowering) encode(sink *plan.Sink, schema types.Schema, format connectors.Format) string {
	switch f := format.(type) {
	case connectors.JSON:
		return jsonObject(schema)
	case connectors.CSV:
		var fields []string
		for _, field := range l.csvFields(schema, f) {
			fields = append(fields, field.SQL)
		}
		return "to_csv(struct(" + strings.Join(fields, ", ") + "), " + optionsMap(csvWriting(f)) + ")"
	case connectors.Raw, connectors.Text:
		if len(schema) != 1 {
			l.refuseSink(sink, "the %s format holds one column, and there are %d", format.Name(), len(schema))
			return "NULL"
		}
		if _, raw := f.(connectors.Raw); raw && schema[0].Type == types.Bytes {
			return rel.Ident(schema[0].Name)
		}
		return l.text(schema[0])
	default:
		l.refuseSink(sink, "it does not write the %s format", format.Name())
		return "NULL"
	}
}

func without(schema types.Schema, names []string) types.Schema {
	return slices.DeleteFunc(slices.Clone(schema), func(f types.Field) bool { return slices.Contains(names, f.Name) })
}
