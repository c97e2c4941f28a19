package lower

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// malformedField is where Spark's parsers put a record that they cannot read.
const malformedField = "_corrupt_record"

// decode splits the text or bytes in the column of a helper into wanted fields.
// Declared is what a format that goes by position finds there. Where the column
// is NULL, so are the fields.
func (l *lowering) decode(n *plan.Source, in *records, from helper, format connectors.Format, declared, wanted types.Schema) map[string]cell {
	switch f := format.(type) {
	case connectors.JSON:
		return l.jsonCells(wanted, parseJSON(in, from, wanted, f.Epoch), f.Epoch)
	case connectors.Debezium:
		return l.decodeDebezium(n, in, from, f, wanted)
	case connectors.CSV:
		parsed := from.part("fields")
		schema := rel.String(dialect.Schema(csvSchema(declared.Names())))
		in.rows = rel.With(in.rows, parsed.is("from_csv("+from.sql+", "+schema+", "+optionsMap(csvReading(f))+")"))
		return l.csvCells(in, parsed, f, wanted)
	}
	cells := map[string]cell{}
	if len(declared) != 1 && len(wanted) > 0 {
		l.refuse(n, "the %s format fills one column, and there are %d", format.Name(), len(declared))
	}
	for _, field := range wanted {
		cells[field.Name] = l.rawCell(from.sql, field.Type)
	}
	return cells
}

// rawCell reads a value that is all of a key, a value or a line.
func (l *lowering) rawCell(sql string, t types.Type) cell {
	if t == types.Bytes {
		return cell{text: sql, value: "CAST(" + sql + " AS BINARY)"}
	}
	c := l.textCell("try_validate_utf8("+sql+")", t, connectors.NoEpoch)
	c.text, c.lossy = "make_valid_utf8("+sql+")", true
	return c
}

func asText(t types.Type) types.Type {
	return mapLeaves(t, func(types.Type) types.Type { return types.String })
}

// either reads a flat field from one of two places.
func either(condition string, then, otherwise cell) cell {
	choose := func(a, b string) string { return "CASE WHEN " + condition + " THEN " + a + " ELSE " + b + " END" }
	return cell{text: choose(then.text, otherwise.text), value: choose(then.value, otherwise.value), lossy: then.lossy || otherwise.lossy}
}

// textCell reads a value from its text, which for a nested one is JSON.
func (l *lowering) textCell(text string, t types.Type, epoch connectors.EpochUnit) cell {
	if !t.IsNested() {
		return l.shapedCell(text, t, epoch)
	}
	exact := text
	if respelled(text, t, epoch, 0) != "" {
		exact = quoteFractions(text)
	}
	parsed := helper{sql: fromJSON(`concat('{"value":', `+exact+`, '}')`, types.Field{Name: "value", Type: asText(t)})}
	c := l.shapedCell(parsed.field("value"), t, epoch)
	c.text, c.broken = text, "("+parsed.field(malformedField)+" IS NOT NULL OR "+cmp.Or(c.broken, "false")+")"
	return c
}

// shapedCell reads a value of type t from SQL of the type asText(t).
func (l *lowering) shapedCell(sql string, t types.Type, epoch connectors.EpochUnit) cell {
	value, broken := l.parsed(sql, t, epoch, 0)
	if t.IsNested() {
		return cell{text: "to_json(" + sql + ")", value: value, broken: broken}
	}
	return cell{text: sql, value: value, lossy: broken != ""}
}

// parsed returns a typed value, and the test for text in it that does not parse,
// which is "" if there can be none. Depth keeps the variables of lambdas apart.
func (l *lowering) parsed(sql string, t types.Type, epoch connectors.EpochUnit, depth int) (value, broken string) {
	if asText(t).Equal(t) {
		return sql, ""
	}
	item := fmt.Sprint("item", depth)
	var tests []string
	anyOf := func(items, test string) {
		if test != "" {
			tests = append(tests, "exists("+items+", "+item+" -> "+test+")")
		}
	}
	switch t.Kind() {
	case types.KindArray:
		element, test := l.parsed(item, t.Elem(), epoch, depth+1)
		value = "transform(" + sql + ", " + item + " -> " + element + ")"
		anyOf(sql, test)
	case types.KindMap:
		element, test := l.parsed(item, t.Elem(), epoch, depth+1)
		value = "transform_values(" + sql + ", (unused, " + item + ") -> " + element + ")"
		anyOf("map_values("+sql+")", test)
		if key, test := l.parsed(item, t.Key(), epoch, depth+1); test != "" {
			// A map with a NULL or a repeated key cannot be built.
			good := "array_size(array_distinct(array_compact(transform(map_keys(" + sql + "), " + item + " -> " + key + ")))) = array_size(map_keys(" + sql + "))"
			value, tests = "CASE WHEN "+good+" THEN transform_keys("+value+", ("+item+", unused) -> "+key+") END", append(tests, "NOT "+good)
		}
	case types.KindStruct:
		var fields []string
		for _, field := range t.Fields() {
			member, test := l.parsed(sql+"."+rel.Ident(field.Name), field.Type, epoch, depth)
			fields, tests = append(fields, rel.String(field.Name), member), append(tests, test)
		}
		value = "CASE WHEN " + sql + " IS NOT NULL THEN named_struct(" + strings.Join(fields, ", ") + ") END"
	default:
		value = l.apply(sql, types.String, func(text *plan.Expr) *plan.Expr { return plan.FromText(text, t, epoch) })
		return value, sql + " IS NOT NULL AND (" + value + ") IS NULL"
	}
	return value, "(" + strings.Join(slices.DeleteFunc(tests, func(test string) bool { return test == "" }), " OR ") + ")"
}
