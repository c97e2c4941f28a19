package dialect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// MaxDigits is the most digits that RisingWave's decimals hold.
const MaxDigits = 28

const (
	nan      = "'NaN'::FLOAT8"
	infinity = "'Infinity'::FLOAT8"
	// Past these powers of e a float overflows or underflows, which the engine takes for an error.
	highestExponent = "709.782712893384"
	lowestExponent  = "-745.1332191019411"
)

var numbers = spellings{
	op.Add: exact("{0} + {1}"),
	op.Sub: exact("{0} - {1}"),
	op.Mul: exact("{0} * {1}"),
	// NULLIF is avoided throughout: the binder copies its operand, which doubles with each level.
	op.Div:    dividing("{0} / {1}", "CASE WHEN {1} <> 0 THEN {0} / {1} END"),
	op.IntDiv: dividing("{0} / {1}", "CASE WHEN {1} <> 0 THEN {0} / {1} END"),
	op.Mod: byKind(
		// The least integer modulo -1 is an overflow to the engine.
		dividing("{0} % {1}", "CASE WHEN {1} = -1 THEN {0} * 0 WHEN {1} <> 0 THEN {0} % {1} END"),
		dividing("{0} % {1}", "CASE WHEN {1} <> 0 THEN {0} % {1} END"),
		sqlgen.Refused("it has no exact remainder of floats; cast to a decimal first")),
	op.Sign: byKind(
		sqlgen.Template("CAST(SIGN({0}) AS BIGINT)"),
		sqlgen.Func("SIGN"),
		sqlgen.Template("CASE WHEN {0} = "+nan+" THEN {0} ELSE SIGN({0}) END")),
	op.Floor: byKind(same, sqlgen.Func("FLOOR"), sqlgen.Func("FLOOR")),
	op.Ceil:  byKind(same, sqlgen.Func("CEIL"), sqlgen.Func("CEIL")),
	op.Round: byKind(same, sqlgen.Template("ROUND({0}, CAST({1} AS INT))"), roundFloat),

	op.Pow: power,
	op.Exp: sqlgen.Template("CASE WHEN {0} = " + nan + " THEN {0} WHEN {0} > " + highestExponent + " THEN " + infinity +
		" WHEN {0} < " + lowestExponent + " THEN 0 ELSE EXP({0}) END"),
	// Adding zero turns -0 into 0.
	op.Atan2: sqlgen.Template("ATAN2({0} + 0, {1} + 0)"),
	op.Sin:   finite("SIN"),
	op.Cos:   finite("COS"),
	op.Tan:   finite("TAN"),
	op.Asin:  withinOne("ASIN"),
	op.Acos:  withinOne("ACOS"),

	op.IsNaN:    sqlgen.Template("{0} = " + nan),
	op.IsInf:    sqlgen.Template("ABS({0}) = " + infinity),
	op.Greatest: sqlgen.Func("GREATEST"),
	op.Least:    sqlgen.Func("LEAST"),

	op.BitAnd: sqlgen.Infix("&"),
	op.BitOr:  sqlgen.Infix("|"),
	op.BitXor: sqlgen.Infix("#"),
	op.BitNot: sqlgen.Template("-1 - {0}"),
}

var same = sqlgen.Template("{0}")

// byKind chooses a spelling by the first operand's kind of number.
func byKind(integer, decimal, float sqlgen.Spelling) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		switch t := c.Args[0].Type; {
		case t.IsFloat():
			return float(c)
		case t.Kind() == types.KindDecimal:
			return decimal(c)
		default:
			return integer(c)
		}
	}
}

// exact guards decimal arithmetic, which past MaxDigits the engine would round.
// Only a sum may be that wide, so what is computed from one overflows early.
func exact(template string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		spare := 0
		if c.Op == op.Mul {
			spare = 1 // a product's type has a digit that it never uses
		}
		switch wide := func(e *plan.Expr) bool { return e.Type.Precision() > MaxDigits }; {
		case c.Type.Precision() <= MaxDigits+spare:
			return template
		case c.Type.Scale() >= MaxDigits || !slices.ContainsFunc(c.Args, wide):
			return tooWide(c)
		}
		return fitting(c.Let(template), MaxDigits-c.Type.Scale())
	}
}

func tooWide(c *sqlgen.Call) string {
	return c.Refuse(fmt.Sprintf("the result is %s, and its decimals hold %d digits; cast to a narrower decimal first", c.Type, MaxDigits))
}

// fitting is a decimal, or NULL if it has more than so many whole digits.
func fitting(value string, digits int) string {
	return "CASE WHEN ABS(" + value + ") < 1" + strings.Repeat("0", digits) + " THEN " + value + " END"
}

// dividing drops the guard for a constant divisor that cannot fail.
func dividing(plain, guarded string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		if divisor := c.Args[1]; divisor.IsLiteral() && strings.Trim(divisor.Value.Text(), "-0.") != "" && divisor.Value.Text() != "-1" {
			return plain
		}
		return guarded
	}
}

func roundFloat(c *sqlgen.Call) string {
	scale := "1" + strings.Repeat("0", int(c.Constant(1).Int()))
	// The first test keeps the product in the second finite, and passes NaN on.
	const twoTo52 = "4503599627370496"
	return "CASE WHEN ABS({0}) >= " + twoTo52 + " THEN {0} WHEN ABS({0}) * " + scale + " >= " + twoTo52 +
		" THEN {0} ELSE SIGN({0}) * FLOOR(ABS({0}) * " + scale + " + 0.5) / " + scale + " END"
}

func power(*sqlgen.Call) string {
	const exponent = "{1} * LN(ABS({0}))"
	return "CASE WHEN {0} = " + nan + " OR {1} = " + nan + " THEN {0} + {1}" +
		" WHEN {0} = 0 AND {1} < 0 OR {0} < 0 AND {1} <> FLOOR({1}) THEN NULL" +
		" WHEN {0} = 0 OR ABS({0}) = " + infinity + " OR ABS({1}) = " + infinity + " THEN POWER({0}, {1})" +
		" WHEN " + exponent + " > " + highestExponent + " THEN POWER(SIGN({0}), {1}) * " + infinity +
		" WHEN " + exponent + " < " + lowestExponent + " THEN 0 ELSE POWER({0}, {1}) END"
}

func finite(function string) sqlgen.Spelling {
	return sqlgen.Template("CASE WHEN ABS({0}) <> " + infinity + " THEN " + function + "({0}) END")
}

func withinOne(function string) sqlgen.Spelling {
	return sqlgen.Template("CASE WHEN ABS({0}) <= 1 OR {0} = " + nan + " THEN " + function + "({0}) END")
}
