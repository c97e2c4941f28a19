package dialect

import (
	"strings"

	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
)

var nested = map[*op.Op]sqlgen.Spelling{
	op.MakeArray:   sqlgen.Func("array"),
	op.ArrayLength: sqlgen.Func("array_size"),
	op.ArrayIndex:  func(c *sqlgen.Call) string { return unlessNegative(c, "get({0}, "+index(c, 1, 0)+")") },
	op.ArraySlice: func(c *sqlgen.Call) string {
		return unlessNegative(c, "slice({0}, "+index(c, 1, 1)+", greatest("+index(c, 2, 0)+" - "+index(c, 1, 0)+", 0))")
	},
	// array_contains gives NULL when it finds nothing among NULL elements.
	op.ArrayContains: sqlgen.Template("array_position({0}, {1}) > 0"),
	op.ArrayPosition: sqlgen.Template("int(array_position({0}, {1}) - 1)"),
	op.ArrayRemove:   sqlgen.Func("array_remove"),
	op.ArrayConcat:   sqlgen.Func("concat"),
	op.ArraySort:     sqlgen.Func("array_sort"),
	op.ArrayDistinct: func(c *sqlgen.Call) string {
		if element := c.Type.Elem(); element.IsFloat() {
			return "array_distinct(transform({0}, x -> " + Canonical("x", element) + "))"
		}
		return "array_distinct({0})"
	},

	op.MakeMap:     sqlgen.Func("map"),
	op.MapGet:      sqlgen.Func("try_element_at"),
	op.MapContains: sqlgen.Func("map_contains_key"),
	op.MapLength:   sqlgen.Template("array_size(map_keys({0}))"),
	op.MapKeys:     sqlgen.Template("sort_array(map_keys({0}))"),

	op.MakeStruct: func(c *sqlgen.Call) string {
		fields := make([]string, len(c.Args))
		for i, field := range c.Type.Fields() {
			fields[i] = c.Text(field.Name) + ", " + sqlgen.Operand(i)
		}
		return "named_struct(" + strings.Join(fields, ", ") + ")"
	},
	op.StructField: func(c *sqlgen.Call) string { return "{0}." + c.Raw(rel.Ident(c.Constant(1).Text())) },
}
