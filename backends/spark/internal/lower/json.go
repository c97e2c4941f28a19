package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

const (
	// fractions matches each JSON number that has a fraction or an exponent, after all that leads to it.
	fractions = `\G((?:[^"0-9-]++|"(?:[^"\\]++|\\.)*+"|-?[0-9]++(?![.eE])|-(?![0-9]))*+)(-?[0-9]++[0-9.eE+-]++)`
	// javaFloat matches what Spark makes of such a number where it is asked for text.
	javaFloat = `\A(?:-?[0-9]++\.[0-9]++(?:E-?[0-9]++)?|"-?Infinity")\z`
)

var strictJSON = optionsMap(map[string]string{"allowSingleQuotes": "false", "allowNonNumericNumbers": "false"})

// fromJSON parses an object of one field, beside which it puts malformedField.
func fromJSON(text string, field types.Field) string {
	shape := dialect.Schema(types.Schema{field, {Name: malformedField, Type: types.String}})
	return "from_json(" + text + ", " + rel.String(shape) + ", " + strictJSON + ")"
}

func quoteFractions(text string) string {
	return "regexp_replace(" + text + ", " + rel.String(fractions) + `, '$1"$2"')`
}

// parseJSON returns a struct with the text of each field of schema. Spark
// respells a fraction as a float64 would, so a record in which that may have
// changed a field is parsed again, with its fractions quoted.
func parseJSON(in *records, from helper, schema types.Schema, epoch connectors.EpochUnit) (record helper) {
	if len(schema) == 0 {
		schema = types.Schema{{Name: "unused", Type: types.String}}
	}
	// Spark stops reading after one value. Inside an array, more is an error.
	parse := func(text string) string {
		return fromJSON(`concat('{"list":[', `+text+`, ',null]}')`, types.Field{Name: "list", Type: types.Array(asText(types.Struct(schema...)))})
	}
	parsed, exact, record := from.part("fields"), from.part("exact"), from.part("record")
	loose := helper{sql: "get(" + parsed.field("list") + ", 0)"}
	whole := parsed.field(malformedField) + " IS NULL AND array_size(" + parsed.field("list") + ") = 2"
	in.rows = rel.With(in.rows, parsed.is(parse(from.sql)))
	in.faults = append(in.faults, fault{
		when:  from.sql + " IS NOT NULL AND (" + record.sql + " IS NULL OR NOT is_valid_utf8(" + from.sql + "))",
		value: "make_valid_utf8(" + from.sql + ")", reason: "is not one JSON object of the declared shape",
	})

	var tests, fields []string
	for _, field := range schema {
		text := loose.field(field.Name)
		if test := respelled(text, field.Type, epoch, 0); test != "" {
			// Only such a field is replaced, since another may hold JSON as text.
			tests, text = append(tests, test), "if("+test+", "+exact.field(field.Name)+", "+text+")"
		}
		fields = append(fields, rel.String(field.Name)+", "+text)
	}
	chosen := "CASE WHEN " + whole + " THEN " + loose.sql + " END"
	if tests != nil {
		again := "get(" + parse(quoteFractions(from.sql)) + ".`list`, 0)"
		in.rows = rel.With(in.rows, exact.is("CASE WHEN "+whole+" AND ("+strings.Join(tests, "\n  OR ")+")\nTHEN "+again+" END"))
		chosen = "CASE WHEN " + exact.sql + " IS NOT NULL THEN named_struct(\n  " + strings.Join(fields, ",\n  ") + ")\n" + strings.TrimPrefix(chosen, "CASE ")
	}
	in.rows = rel.With(in.rows, record.is(chosen))
	return record
}

// respelled returns the test for a fraction that may have lost digits, in SQL
// of the type asText(t). It is "" where that would not change a value of type t.
func respelled(sql string, t types.Type, epoch connectors.EpochUnit, depth int) string {
	switch t.Kind() {
	case types.KindInt32, types.KindInt64, types.KindInterval, types.KindDecimal:
	case types.KindTime:
		if epoch == connectors.NoEpoch {
			return ""
		}
	case types.KindString: // the comparison spares most strings the pattern
		return "(" + sql + " < ':' AND " + sql + " RLIKE " + rel.String(javaFloat) + ")"
	case types.KindArray, types.KindMap:
		if t.Kind() == types.KindMap {
			sql = "map_values(" + sql + ")"
		}
		item := fmt.Sprint("item", depth)
		if test := respelled(item, t.Elem(), epoch, depth+1); test != "" {
			return "exists(" + sql + ", " + item + " -> " + test + ")"
		}
		return ""
	case types.KindStruct:
		var tests []string
		for _, field := range t.Fields() {
			tests = append(tests, respelled(sql+"."+rel.Ident(field.Name), field.Type, epoch, depth))
		}
		return strings.Join(slices.DeleteFunc(tests, func(test string) bool { return test == "" }), " OR ")
	default:
		return ""
	}
	return "contains(" + sql + ", '.')"
}

func (l *lowering) jsonCells(wanted types.Schema, record helper, epoch connectors.EpochUnit) map[string]cell {
	cells := map[string]cell{}
	for _, field := range wanted {
		cells[field.Name] = l.shapedCell(record.field(field.Name), field.Type, epoch)
	}
	return cells
}

func (l *lowering) decodeDebezium(n *plan.Source, in *records, from helper, f connectors.Debezium, wanted types.Schema) map[string]cell {
	schema := types.Schema{
		{Name: "op", Type: types.String},
		{Name: "before", Type: types.Struct(plan.Pick(n.Fields, n.Key)...)},
		{Name: "after", Type: types.Struct(wanted...)},
	}
	inside := func(h helper, name string) helper { return helper{sql: h.field(name)} }
	if f.Wrapped {
		schema = types.Schema{{Name: "payload", Type: types.Struct(schema...)}}
	}
	event := parseJSON(in, from, schema, f.Epoch)
	if f.Wrapped {
		event = inside(event, "payload")
	}
	in.faults = append(in.faults, fault{
		when: "coalesce(" + event.field("op") + ", '') NOT IN ('c', 'r', 'u', 'd')", value: from.sql,
		reason: `is not a Debezium event whose "op" is c, r, u or d (see the format's setting "wrapped")`,
	})
	in.gone = "(" + event.field("op") + " = 'd')"
	cells := l.jsonCells(wanted, inside(event, "after"), f.Epoch)
	for name, before := range l.jsonCells(plan.Pick(n.Fields, n.Key), inside(event, "before"), f.Epoch) {
		cells[name] = either(in.gone, before, cells[name])
	}
	return cells
}
