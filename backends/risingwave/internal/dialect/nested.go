package dialect

import (
	"strings"

	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var nested = spellings{
	op.MakeArray: sqlgen.Template("ARRAY[{0*}]"),
	op.ArrayLength: func(c *sqlgen.Call) string {
		if c.Args[0].Type.Elem().Kind() == types.KindArray {
			return "ARRAY_LENGTH({0})" // CARDINALITY counts the innermost elements
		}
		return "CARDINALITY({0})"
	},
	op.ArrayIndex: func(c *sqlgen.Call) string {
		return positions(c, func(at []string) string { return "({0})[" + at[0] + "]" })
	},
	op.ArraySlice: func(c *sqlgen.Call) string {
		return positions(c, func(at []string) string { return "({0})[" + at[0] + " : " + at[1] + "]" })
	},
	// These functions take NULL for a value like any other.
	op.ArrayContains: neitherNull("ARRAY_POSITION({0}, {1}) IS NOT NULL"),
	op.ArrayPosition: neitherNull("COALESCE(ARRAY_POSITION({0}, {1}), 0) - 1"),
	op.ArrayRemove:   neitherNull("ARRAY_REMOVE({0}, {1})"),
	op.ArrayConcat:   neitherNull("ARRAY_CAT({0}, {1})"),
	op.ArrayDistinct: sqlgen.Func("ARRAY_DISTINCT"),
	op.ArraySort:     sqlgen.Func("ARRAY_SORT"),

	op.MakeMap:     makeMap,
	op.MapGet:      sqlgen.Func("MAP_ACCESS"),
	op.MapContains: sqlgen.Func("MAP_CONTAINS"),
	op.MapLength:   sqlgen.Func("MAP_LENGTH"),
	op.MapKeys:     sqlgen.Template("ARRAY_SORT(MAP_KEYS({0}))"),

	op.MakeStruct:  sqlgen.Template("CAST(ROW({0*}) AS {type})"),
	op.StructField: func(c *sqlgen.Call) string { return "({0})." + c.Raw(Quote(c.Constant(1).Text())) },
}

func neitherNull(template string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		var guards []string
		for i, arg := range c.Args {
			if !arg.NotNull {
				guards = append(guards, sqlgen.Operand(i)+" IS NOT NULL")
			}
		}
		if guards == nil {
			return template
		}
		return "CASE WHEN " + strings.Join(guards, " AND ") + " THEN " + template + " END"
	}
}

func makeMap(c *sqlgen.Call) string {
	var halves [2][]string
	for i := range c.Args {
		halves[i%2] = append(halves[i%2], sqlgen.Operand(i))
	}
	return "MAP_FROM_KEY_VALUES(ARRAY[" + strings.Join(halves[0], ", ") + "], ARRAY[" + strings.Join(halves[1], ", ") + "])"
}
