package steps

import (
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
)

var nestedOps = table{
	op.MakeArray:   sqlgen.Func("list_value"),
	op.ArrayLength: typed("len({0})"),
	op.ArrayIndex:  func(c *sqlgen.Call) string { return unlessNegative(c, "list_extract({0}, "+position(c, 1)+" + 1)") },
	op.ArraySlice: func(c *sqlgen.Call) string {
		return unlessNegative(c, "list_slice({0}, "+position(c, 1)+" + 1, "+position(c, 2)+")")
	},
	op.ArrayContains: sqlgen.Func("list_contains"),
	// The next three functions take NULL for an element or an empty list.
	op.ArrayPosition: ofBoth("CAST(COALESCE(list_position({0}, {1}), 0) - 1 AS INTEGER)"),
	op.ArrayRemove:   ofBoth("list_filter({0}, lambda " + element + ": " + element + " IS DISTINCT FROM {1})"),
	op.ArrayConcat:   ofBoth("list_concat({0}, {1})"),
	// list_distinct keeps neither the order nor NULL.
	op.ArrayDistinct: sqlgen.Template("list_filter({0}, lambda " + element + ", " + reserved + "i: " +
		"list_position({0}, " + element + ") = " + reserved + "i)"),
	op.ArraySort: sqlgen.Template("list_sort({0}, 'ASC', 'NULLS LAST')"),

	op.MakeMap:     makeMap,
	op.MapGet:      sqlgen.Func("map_extract_value"),
	op.MapContains: sqlgen.Func("map_contains"),
	op.MapLength:   typed("cardinality({0})"),
	op.MapKeys:     sqlgen.Template("list_sort(map_keys({0}), 'ASC')"),

	op.MakeStruct:  makeStruct,
	op.StructField: sqlgen.Func("struct_extract"),
}

func ofBoth(template string) sqlgen.Spelling {
	return sqlgen.Template("CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL THEN " + template + " END")
}

func makeMap(c *sqlgen.Call) string {
	var keys, values []string
	for i := 0; i < len(c.Args); i += 2 {
		keys, values = append(keys, sqlgen.Operand(i)), append(values, sqlgen.Operand(i+1))
	}
	return "map([" + list(keys) + "], [" + list(values) + "])"
}

func makeStruct(c *sqlgen.Call) string {
	fields := make([]string, len(c.Args))
	for i, field := range c.Type.Fields() {
		fields[i] = c.Raw(Quote(field.Name)) + " := " + sqlgen.Operand(i)
	}
	return "struct_pack(" + list(fields) + ")"
}
