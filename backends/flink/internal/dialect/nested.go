package dialect

import (
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// Constructors are cast, since Flink would infer elements that are never NULL
// and strings of a fixed length.
var nested = table{
	op.MakeArray:   sqlgen.Template("CAST(ARRAY[{0*}] AS {type})"),
	op.ArrayLength: sqlgen.Func("CARDINALITY"),
	op.ArrayIndex:  arrayIndex,
	op.ArraySlice: func(c *sqlgen.Call) string {
		// An end of 0 would mean the first element, so slice one place further on.
		return "CASE WHEN {0} IS NOT NULL THEN ARRAY_SLICE(ARRAY_PREPEND({0}, CAST(NULL AS " + c.Raw(TypeName(c.Type.Elem())) + ")), " +
			index(c, 1, 2) + ", " + index(c, 2, 1) + ") END"
	},
	op.ArrayContains: search("ARRAY_CONTAINS"),
	op.ArrayPosition: func(c *sqlgen.Call) string { return search("ARRAY_POSITION")(c) + " - 1" },
	op.ArrayRemove:   search("ARRAY_REMOVE"),
	op.ArrayConcat:   sqlgen.Func("ARRAY_CONCAT"),
	op.ArrayDistinct: arrayDistinct,
	op.ArraySort:     func(c *sqlgen.Call) string { return sorted("{0}", c.Type.Elem()) },

	op.MakeMap:     sqlgen.Template("CAST(MAP[{0*}] AS {type})"),
	op.MapGet:      sqlgen.Template("({0})[{1}]"),
	op.MapContains: sqlgen.Template("CASE WHEN {1} IS NOT NULL THEN ARRAY_CONTAINS(MAP_KEYS({0}), {1}) END"),
	op.MapLength:   sqlgen.Func("CARDINALITY"),
	op.MapKeys:     func(c *sqlgen.Call) string { return sorted("MAP_KEYS({0})", c.Type.Elem()) },

	op.MakeStruct:  sqlgen.Template("CAST(ROW({0*}) AS {type})"),
	op.StructField: func(c *sqlgen.Call) string { return "({0})." + c.Raw(Quote(c.Constant(1).Text())) },
}

func arrayIndex(c *sqlgen.Call) string {
	// One piece of a text needs no array. An empty text has no piece 0 that way.
	if split, i := c.Args[0], c.Args[1]; split.Op == op.Split && split.Args[1].IsLiteral() && split.Args[1].Value.Text() != "" &&
		i.IsLiteral() && i.NotNull && i.Value.Int() > 0 {
		return "SPLIT_INDEX(" + c.Use(split.Args[0]) + ", " + c.Use(split.Args[1]) + ", " + index(c, 1, 0) + ")"
	}
	return "({0})[" + index(c, 1, 1) + "]"
}

// In Flink's array functions NaN equals nothing, so they find it as text.
const asTexts = "CAST({0} AS ARRAY<STRING>)"

func search(function string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		template := "CASE"
		if c.Args[1].Type.IsFloat() && !neverNaN(c.Args[1]) {
			template += " WHEN " + isNaN("{1}") + " THEN " + Cast(function+"("+asTexts+", 'NaN')", "{type}")
		}
		return template + " WHEN {1} IS NOT NULL THEN " + function + "({0}, {1}) END"
	}
}

func arrayDistinct(c *sqlgen.Call) string {
	if c.Type.Elem().IsFloat() {
		return "ARRAY_DISTINCT(CAST(ARRAY_DISTINCT(" + asTexts + ") AS {type}))"
	}
	return "ARRAY_DISTINCT({0})"
}

func sorted(array string, element types.Type) string {
	ascending := func(array string) string { return "ARRAY_SORT(" + array + ", TRUE, FALSE)" }
	asText := Cast(array, "ARRAY<STRING>")
	switch {
	case element == types.String:
		// Inside another array, strings are held as UTF-8 and so compare by code point.
		return ascending("ARRAY[" + array + "][1]")
	case element == types.Bool:
		return Cast(ascending(asText), "{type}")
	case element.IsFloat():
		// Sort the others, then put the NaNs and the NULLs back after them.
		withoutNulls := "ARRAY_REMOVE(" + asText + ", CAST(NULL AS STRING))"
		others := "ARRAY_REMOVE(" + withoutNulls + ", 'NaN')"
		rest := "ARRAY_SLICE(" + ascending(asText) + ", CARDINALITY(" + others + ") + 1)"
		return "ARRAY_CONCAT(" + ascending(Cast(others, "{type}")) + ", " + Cast(rest, "{type}") + ")"
	default:
		return ascending(array)
	}
}
