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

// readingSettings are the session settings on which decoding relies.
var readingSettings = map[string]string{
	// With pruning Spark does not notice a short or a long row.
	"spark.sql.csv.parser.columnPruning.enabled":             "false",
	"spark.sql.sources.partitionColumnTypeInference.enabled": "false",
}

const (
	// malformedField is where Spark's parsers put a record that they cannot read.
	malformedField = "_corrupt_record"
	// fractions matches each JSON number that has a fraction or an exponent, after all that leads to it.
	fractions = `\G((?:[^"0-9-]++|"(?:[^"\\]++|\\.)*+"|-?[0-9]++(?![.eE])|-(?![0-9]))*+)(-?[0-9]++[0-9.eE+-]++)`
)

// decode splits the text or bytes in the column of a helper into wanted fields.
// Declared is what a format that goes by position finds there. Where the column
// is NULL, so are the fields.
func (l *lowering) decode(n *plan.Source, in *records, from helper, format connectors.Format, declared, wanted types.Schema) map[string]cell {
	parsed := helper{from.name + "_fields", rel.Ident(from.name + "_fields")}
	switch f := format.(type) {
	case connectors.JSON:
		loose, exact := l.parseJSON(in, from, parsed, wanted, f.Epoch)
		return l.jsonCells(wanted, loose, exact, f.Epoch)
	case connectors.Debezium:
		return l.decodeDebezium(n, in, from, parsed, f, wanted)
	case connectors.CSV:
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

// parseJSON returns the SQL of a struct with the text of each field of schema.
// Spark respells a number as a float64 would, so exact is a second such struct
// for the fields in which that loses digits. It is parsed only for the records
// that may need it.
func (*lowering) parseJSON(in *records, from, parsed helper, schema types.Schema, epoch connectors.EpochUnit) (loose, exact helper) {
	if len(schema) == 0 {
		schema = types.Schema{{Name: "unused", Type: types.String}}
	}
	// Spark stops reading after one value. Inside an array, more is an error.
	shape := dialect.Schema(types.Schema{
		{Name: "list", Type: types.Array(asText(types.Struct(schema...)))}, {Name: malformedField, Type: types.String},
	})
	parse := func(text string) string {
		return `from_json(concat('{"list":[', ` + text + `, ']}'), ` + rel.String(shape) + ", map('allowSingleQuotes', 'false'))"
	}
	loose = helper{sql: "get(" + parsed.field("list") + ", 0)"}
	in.rows = rel.With(in.rows, parsed.is(parse(from.sql)))
	in.faults = append(in.faults, fault{
		when: from.sql + " IS NOT NULL AND (" + parsed.field(malformedField) + " IS NOT NULL OR array_size(" + parsed.field("list") + ") <> 1 OR " +
			loose.sql + " IS NULL OR NOT is_valid_utf8(" + from.sql + "))",
		value: "make_valid_utf8(" + from.sql + ")", reason: "is not one JSON object of the declared shape",
	})

	var texts []string
	always := false
	for _, field := range schema {
		if isWhole(field.Type, epoch) {
			texts = append(texts, loose.field(field.Name))
		} else if needsExact(field.Type, epoch) {
			always = true
		}
	}
	record, again := from.name+"_record", from.name+"_exact"
	added := []rel.Column{rel.As(loose.sql, record)}
	reparsed := "get(" + parse("regexp_replace("+from.sql+", "+rel.String(fractions)+`, '$1"$2"')`) + ".`list`, 0)"
	switch {
	case always:
		added = append(added, rel.As(reparsed, again))
	case texts != nil:
		added = append(added, rel.As("CASE WHEN contains(concat_ws('', "+strings.Join(texts, ", ")+"), '.')\n  THEN "+reparsed+"\n  ELSE "+loose.sql+" END", again))
	}
	in.rows = rel.With(in.rows, added...)
	return helper{record, rel.Ident(record)}, helper{again, rel.Ident(again)}
}

func asText(t types.Type) types.Type {
	return mapLeaves(t, func(types.Type) types.Type { return types.String })
}

// isWhole reports whether a type is read from a whole number.
func isWhole(t types.Type, epoch connectors.EpochUnit) bool {
	return t.IsInteger() || t == types.Interval || (t == types.Time && epoch != connectors.NoEpoch)
}

func needsExact(t types.Type, epoch connectors.EpochUnit) bool {
	return holds(t, func(leaf types.Type) bool { return isWhole(leaf, epoch) || leaf.Kind() == types.KindDecimal })
}

func (l *lowering) jsonCells(wanted types.Schema, loose, exact helper, epoch connectors.EpochUnit) map[string]cell {
	cells := map[string]cell{}
	for _, field := range wanted {
		record := loose
		if needsExact(field.Type, epoch) {
			record = exact
		}
		cells[field.Name] = l.shapedCell(record.field(field.Name), field.Type, epoch)
	}
	return cells
}

func (l *lowering) decodeDebezium(n *plan.Source, in *records, from, parsed helper, f connectors.Debezium, wanted types.Schema) map[string]cell {
	event := types.Schema{
		{Name: "op", Type: types.String},
		{Name: "before", Type: types.Struct(plan.Pick(n.Fields, n.Key)...)},
		{Name: "after", Type: types.Struct(wanted...)},
	}
	inside := func(h helper, name string) helper { return helper{sql: h.field(name)} }
	if f.Wrapped {
		event = types.Schema{{Name: "payload", Type: types.Struct(event...)}}
	}
	loose, exact := l.parseJSON(in, from, parsed, event, f.Epoch)
	if f.Wrapped {
		loose, exact = inside(loose, "payload"), inside(exact, "payload")
	}
	in.faults = append(in.faults, fault{
		when: "coalesce(" + loose.field("op") + ", '') NOT IN ('c', 'r', 'u', 'd')", value: from.sql,
		reason: `is not a Debezium event whose "op" is c, r, u or d (see the format's setting "wrapped")`,
	})
	in.gone = "(" + loose.field("op") + " = 'd')"
	cells := l.jsonCells(wanted, inside(loose, "after"), inside(exact, "after"), f.Epoch)
	for name, before := range l.jsonCells(plan.Pick(n.Fields, n.Key), inside(loose, "before"), inside(exact, "before"), f.Epoch) {
		cells[name] = either(in.gone, before, cells[name])
	}
	return cells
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
	if needsExact(t, epoch) {
		text = "regexp_replace(" + text + ", " + rel.String(fractions) + `, '$1"$2"')`
	}
	shape := dialect.Schema(types.Schema{{Name: "value", Type: asText(t)}, {Name: malformedField, Type: types.String}})
	parsed := helper{sql: `from_json(concat('{"value":', ` + text + `, '}'), ` + rel.String(shape) + ", map('allowSingleQuotes', 'false'))"}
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
