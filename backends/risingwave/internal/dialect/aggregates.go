package dialect

import (
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// When a row leaves a sum, the engine subtracts it, so one NaN or huge value
// would spoil every later float. These stand in for Sum and Mean there.
var (
	RecomputedSum  = &op.Op{Name: "sum", Class: op.Aggregate, Nulls: op.IfNoValue}
	RecomputedMean = &op.Op{Name: "mean", Class: op.Aggregate, Nulls: op.IfNoValue}
)

// Over a frame an aggregate takes no FILTER, ORDER BY or DISTINCT, so the frame is gathered in an array.
const framed = "ARRAY_REMOVE(ARRAY_AGG({0}){over}, NULL)"

var aggregates = spellings{
	op.CountDistinct:       countDistinct,
	op.ApproxCountDistinct: countDistinct, // the estimate is a preview, and takes no updates
	op.Sum: func(c *sqlgen.Call) string {
		switch {
		case c.Type.IsInteger():
			return "CAST(SUM({0}){over} AS BIGINT)"
		case c.Type.IsFloat():
			return "SUM({0})"
		}
		return fitting("SUM({0}){over}", max(0, MaxDigits-c.Type.Scale()))
	},
	RecomputedSum:  sqlgen.Template("ARRAY_SUM(ARRAY_AGG({0}){over})"),
	RecomputedMean: sqlgen.Template("ARRAY_SUM(ARRAY_AGG({0}){over}) / COUNT({0}){over}"),

	op.Min:   extreme("MIN", "BOOL_AND"),
	op.Max:   extreme("MAX", "BOOL_OR"),
	op.First: byOrder("{1}, {0}", "MIN"),
	op.Last:  byOrder("{1} DESC, {0} DESC", "MAX"),
	op.Collect: func(c *sqlgen.Call) string {
		if c.Windowed {
			return "CASE WHEN COUNT({0}){over} > 0 THEN ARRAY_SORT(" + framed + ") END"
		}
		return "ARRAY_AGG({0} ORDER BY {0}) FILTER (WHERE {0} IS NOT NULL)"
	},
	op.Lag:  offset("LAG"),
	op.Lead: offset("LEAD"),
}

func countDistinct(c *sqlgen.Call) string {
	if c.Windowed {
		return "CAST(COALESCE(CARDINALITY(ARRAY_DISTINCT(" + framed + ")), 0) AS BIGINT)"
	}
	return "COUNT(DISTINCT {0})"
}

func extreme(function, ofBools string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		switch c.Type.Kind() {
		case types.KindBool:
			return ofBools + "({0})"
		case types.KindBytes:
			return "DECODE(" + function + "(ENCODE({0}, 'hex')){over}, 'hex')"
		default:
			return function + "({0})"
		}
	}
}

func byOrder(order, extreme string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		if c.Windowed {
			pair := types.Struct(types.Field{Name: "place", Type: c.Args[1].Type}, types.Field{Name: "item", Type: c.Type})
			return "(" + extreme + "(CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL THEN CAST(ROW({1}, {0}) AS " + c.Raw(TypeName(pair)) + ") END){over}).item"
		}
		return "(ARRAY_AGG({0} ORDER BY " + order + ") FILTER (WHERE {0} IS NOT NULL AND {1} IS NOT NULL))[1]"
	}
}

func offset(function string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string { return function + "({0}, " + c.Raw(c.Constant(1).Text()) + ")" }
}
