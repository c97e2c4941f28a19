package steps

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// DuckDB itself fails on overflow, and orders NaN as Egret does.
var numberOps = table{
	op.Add:    byKind("{0} + {1}", "{0} + {1}", "CAST(CAST({0} AS {type}) + {1} AS {type})"),
	op.Sub:    byKind("{0} - {1}", "{0} - {1}", "CAST(CAST({0} AS {type}) - {1} AS {type})"),
	op.Mul:    multiply,
	op.IntDiv: sqlgen.Template("{0} // NULLIF({1}, 0)"),
	op.Mod:    modulo,
	op.Sign:   byKind("CAST(sign({0}) AS {type})", "CASE WHEN isnan({0}) THEN {0} ELSE sign({0}) END", "CAST(sign({0}) AS {type})"),
	op.Floor:  byKind("{0}", "floor({0})", "CAST(floor({0}) AS {type})"),
	op.Ceil:   byKind("{0}", "ceil({0})", "CAST(ceil({0}) AS {type})"),
	op.Round:  round,

	// C gives 1 for pow(1, NaN) and pow(NaN, 0).
	op.Pow: sqlgen.Template("CASE WHEN isnan({0}) OR isnan({1}) THEN {0} + {1} " +
		"WHEN ({0} < 0 AND {1} <> floor({1})) OR ({0} = 0 AND {1} < 0) THEN NULL ELSE pow({0}, {1}) END"),
	op.Sin:   sqlgen.Template("CASE WHEN NOT isinf({0}) THEN sin({0}) END"),
	op.Cos:   sqlgen.Template("CASE WHEN NOT isinf({0}) THEN cos({0}) END"),
	op.Tan:   sqlgen.Template("CASE WHEN NOT isinf({0}) THEN tan({0}) END"),
	op.Asin:  sqlgen.Template("CASE WHEN abs({0}) <= 1 OR isnan({0}) THEN asin({0}) END"),
	op.Acos:  sqlgen.Template("CASE WHEN abs({0}) <= 1 OR isnan({0}) THEN acos({0}) END"),
	op.Atan2: sqlgen.Template("atan2(CASE WHEN {0} = 0 THEN 0 ELSE {0} END, CASE WHEN {1} = 0 THEN 0 ELSE {1} END)"), // -0 counts as 0
	op.IsNaN: sqlgen.Func("isnan"),
	op.IsInf: sqlgen.Func("isinf"),

	op.BitAnd: sqlgen.Infix("&"),
	op.BitOr:  sqlgen.Infix("|"),
	op.BitXor: sqlgen.Func("xor"),
	op.BitNot: sqlgen.Template("xor({0}, -1)"),

	op.Coalesce: coalesce,
	op.Greatest: sqlgen.Func("greatest"),
	op.Least:    sqlgen.Func("least"),
	op.Fail:     typed("error({0})"),
}

// byKind picks a template by the kind of the result.
func byKind(integer, float, decimal string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		switch {
		case c.Type.IsFloat():
			return float
		case c.Type.Kind() == types.KindDecimal:
			return decimal
		default:
			return integer
		}
	}
}

func multiply(c *sqlgen.Call) string {
	if c.Type.Kind() != types.KindDecimal {
		return "{0} * {1}"
	}
	// DuckDB keeps the product of two 64-bit decimals in 64 bits, and fails if it needs more.
	return "CAST(CAST({0} AS " + TypeName(types.Decimal(c.Type.Precision(), c.Args[0].Type.Scale())) + ") * {1} AS {type})"
}

func modulo(c *sqlgen.Call) string {
	switch divisor := c.Args[1]; {
	case c.Type.IsFloat():
		return "{0} % NULLIF({1}, 0)"
	case !c.Type.IsInteger():
		// Left to itself, DuckDB computes in DOUBLE past 38 digits.
		return "CAST({0} AS {type}) % CAST(NULLIF({1}, 0) AS {type})"
	case divisor.IsLiteral() && divisor.Value.Int() > 0:
		return "{0} % {1}"
	default:
		// The least integer modulo -1 fails.
		return "{0} % CASE WHEN {1} = -1 THEN 1 ELSE NULLIF({1}, 0) END"
	}
}

func round(c *sqlgen.Call) string {
	digits := number(c.Constant(1).Int())
	switch {
	case c.Type.IsInteger():
		return "{0}"
	case !c.Type.IsFloat():
		return "CAST(round(CAST({0} AS {type}), " + digits + ") AS {type})"
	}
	scaled := "abs({0}) * 1e" + digits
	return "CASE WHEN " + scaled + " < 4503599627370496 THEN sign({0}) * floor(" + scaled + " + 0.5) / 1e" + digits + " ELSE {0} END"
}

// coalesce uses CASE where a later operand can fail. DuckDB computes a part
// that is repeated inside COALESCE ahead of it, and so for every row.
func coalesce(c *sqlgen.Call) string {
	if !slices.ContainsFunc(c.Args[1:], func(e *plan.Expr) bool { return e.MayFail }) {
		return "COALESCE({0*})"
	}
	template, last := "CASE", len(c.Args)-1
	for i := range last {
		template += " WHEN " + sqlgen.Operand(i) + " IS NOT NULL THEN " + sqlgen.Operand(i)
	}
	return template + " ELSE " + sqlgen.Operand(last) + " END"
}
