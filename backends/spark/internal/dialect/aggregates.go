package dialect

import (
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var aggregates = map[*op.Op]sqlgen.Spelling{
	op.CountDistinct: func(c *sqlgen.Call) string {
		if c.Windowed {
			return CountSet(c)
		}
		return "COUNT(DISTINCT {0})"
	},
	op.ApproxCountDistinct: func(c *sqlgen.Call) string {
		return "approx_count_distinct(" + Canonical("{0}", c.Args[0].Type) + ")"
	},
	op.Sum: func(c *sqlgen.Call) string {
		if c.Type.Kind() == types.KindDecimal { // Spark adds only ten digits
			return "SUM(CAST({0} AS {type}))"
		}
		return "SUM({0})"
	},
	// min_by would break ties at random, and keep a NULL.
	op.First:   sqlgen.Template("(MIN(" + orderedPair + "){over}).value"),
	op.Last:    sqlgen.Template("(MAX(" + orderedPair + "){over}).value"),
	op.Collect: sqlgen.Template("CASE WHEN COUNT({0}){over} > 0 THEN sort_array(collect_list({0}){over}) END"),

	op.RowNumber: sqlgen.Template("bigint(ROW_NUMBER(){over})"),
	op.Rank:      sqlgen.Template("bigint(RANK(){over})"),
	op.DenseRank: sqlgen.Template("bigint(DENSE_RANK(){over})"),
}

const orderedPair = "CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL THEN named_struct('by', {1}, 'value', {0}) END"

// CountSet spells a distinct count where Spark refuses COUNT(DISTINCT): on a
// stream and over a frame.
func CountSet(c *sqlgen.Call) string {
	value := "{0}"
	if t := c.Args[0].Type; t.IsFloat() { // in the set, NaN is not NaN
		value = "string(" + Canonical(value, t) + ")"
	}
	return "bigint(size(collect_set(" + value + "){over}))"
}
