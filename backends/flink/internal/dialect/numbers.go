package dialect

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var numbers = table{
	op.Add: arithmetic("%s + %s"), op.Sub: arithmetic("%s - %s"), op.Mul: arithmetic("%s * %s"),
	op.Neg: arithmetic("-%s"), op.Abs: arithmetic("ABS(%s)"),

	op.Div:    quotient,
	op.IntDiv: intDiv,
	op.Mod:    mod,
	op.Sign:   sign,
	op.Floor:  whole("FLOOR"),
	op.Ceil:   whole("CEIL"),
	op.Round:  round,

	op.Pow:   pow,
	op.Sqrt:  undefinedIf(signClass("{0}")+" = 1", "SQRT"),
	op.Ln:    undefinedIf(signClass("{0}")+" IN (1, 2)", "LN"),
	op.Log10: undefinedIf(signClass("{0}")+" IN (1, 2)", "LOG10"),
	op.Sin:   undefinedIf(isInf("{0}"), "SIN"),
	op.Cos:   undefinedIf(isInf("{0}"), "COS"),
	op.Tan:   undefinedIf(isInf("{0}"), "TAN"),
	op.Asin:  undefinedIf(signClass("ABS({0}) - 1")+" = 3", "ASIN"),
	op.Acos:  undefinedIf(signClass("ABS({0}) - 1")+" = 3", "ACOS"),
	op.Atan2: sqlgen.Template("ATAN2(" + oneZero("{0}") + ", " + oneZero("{1}") + ")"),
	op.IsNaN: sqlgen.Template(isNaN("{0}")),
	op.IsInf: sqlgen.Template(isInf("{0}")),

	// Flink has no operators on bits, but its integers wrap as two's complement does.
	op.BitAnd: commonBits,
	op.BitOr:  func(c *sqlgen.Call) string { return "{0} + {1} - " + commonBits(c) },
	op.BitXor: func(c *sqlgen.Call) string { return "{0} + {1} - 2 * " + commonBits(c) },
	op.BitNot: sqlgen.Template("-1 - {0}"),
}

// signClass is 0 for NaN, and 1, 2 or 3 for a float below, at or above zero. A
// test made of comparisons would not do: the optimizer turns NOT x < 0 into x >= 0.
func signClass(x string) string { return "CAST(SIGN(" + x + ") + 2E0 AS INT)" }

func isNaN(x string) string { return signClass(x) + " = 0" }

func isInf(x string) string { return "ABS(" + x + ") = CAST('Infinity' AS DOUBLE)" }

// FloatKey writes a float as text that is the same for all floats that are
// equal. Flink groups and joins by bits, which tell -0 from 0 and NaN from NaN.
func FloatKey(x string) string { return Cast(oneZero(x), "STRING") }

// oneZero writes a float with -0 as 0. The optimizer may drop a plain + 0.
func oneZero(x string) string {
	return "CASE WHEN " + x + " = 0 THEN ABS(" + x + ") ELSE " + x + " END"
}

// NaNRank writes an integer that orders floats into others, NaN and NULL.
func NaNRank(x string) string { return "-SIGN(" + signClass(x) + ")" }

// WithoutNaN writes a float that is NULL for NaN.
func WithoutNaN(x string) string { return "CASE WHEN " + signClass(x) + " <> 0 THEN " + x + " END" }

func undefinedIf(outside, function string) sqlgen.Spelling {
	return sqlgen.Template("CASE WHEN " + outside + " THEN NULL ELSE " + function + "({0}) END")
}

func arithmetic(format string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		over := func(operand func(i int) string) string {
			template := format
			for i := range c.Args {
				template = strings.Replace(template, "%s", operand(i), 1)
			}
			return template
		}
		as := func(typeName string) string {
			return over(func(i int) string { return Cast(operand(c, i), typeName) })
		}
		plain := over(func(i int) string {
			if c.Type.IsInteger() && !c.Args[len(c.Args)-1-i].IsLiteral() {
				return operand(c, i)
			}
			return sqlgen.Operand(i)
		})
		switch {
		case !c.MayOverflow:
			return plain
		case c.Type.IsInteger():
			// Only a result near the limit pays for exact arithmetic.
			return "CASE WHEN ABS(" + as("DOUBLE") + ") < 9E18 THEN " + plain + " ELSE " + checkedInteger(as("DECIMAL(19, 0)")) + " END"
		default:
			return checkedDecimal(c, plain)
		}
	}
}

// checkedInteger narrows a whole decimal by way of text, the one cast that fails
// on overflow. TRIM keeps the optimizer from removing the detour.
func checkedInteger(decimal string) string {
	return Cast("TRIM("+Cast(decimal, "STRING")+")", "BIGINT")
}

// checkedDecimal stops the job where Flink gives NULL for a result too large.
func checkedDecimal(c *sqlgen.Call, template string) string {
	result, shown := c.Let("ARRAY["+template+"][1]"), ""
	for i, arg := range c.Args {
		if arg.Type.Kind() == types.KindDecimal {
			shown += " || ' ' || " + Cast(sqlgen.Operand(i), "STRING")
		}
	}
	// With a NULL operand the message is NULL too, and nothing is raised.
	message := String(fmt.Sprintf("overflow: %s does not fit %s, for", c.Name(), c.Type)) + shown
	return "CASE WHEN " + result + " IS NULL THEN " + fail(c, message) + " ELSE " + Cast(result, "{type}") + " END"
}

func neverZero(e *plan.Expr) bool {
	return e.IsLiteral() && e.NotNull && strings.Trim(e.Value.Text(), "-0.") != ""
}

func divisor(c *sqlgen.Call) string {
	if neverZero(c.Args[1]) {
		return "{1}"
	}
	return "NULLIF({1}, 0)"
}

// quotient divides inside a CASE, since the planner fails on a constant that is a
// division by anything but a literal.
func quotient(c *sqlgen.Call) string {
	if neverZero(c.Args[1]) {
		return "{0} / {1}"
	}
	return "CASE WHEN {1} = 0 THEN NULL ELSE {0} / {1} END"
}

func intDiv(c *sqlgen.Call) string {
	if !c.MayOverflow {
		return quotient(c)
	}
	return "CASE WHEN {1} = -1 THEN " + checkedInteger("-CAST({0} AS DECIMAL(19, 0))") + " ELSE " + quotient(c) + " END"
}

func mod(c *sqlgen.Call) string {
	switch d := c.Args[1]; {
	case c.Type.IsInteger():
		return "MOD({0}, " + divisor(c) + ")"
	case !c.Type.IsFloat():
		return "MOD(CAST({0} AS {type}), CAST(" + divisor(c) + " AS {type}))"
	case d.IsLiteral() && d.NotNull:
		// Dividing by a power of two is exact, unless it overflows.
		if fraction, exponent := math.Frexp(math.Abs(d.Value.Float())); fraction == 0.5 && exponent > 0 {
			return "SIGN({0}) * (ABS({0}) - ABS({1}) * FLOOR(ABS({0} / {1})))"
		}
	}
	return c.Refuse("it has no exact remainder of floats, except by a constant 1, 2, 4 and so on; cast them to decimals first")
}

func sign(c *sqlgen.Call) string {
	if c.Type.Kind() == types.KindDecimal { // SIGN keeps a type that may not hold 1.
		return "CAST(CASE WHEN {0} > 0 THEN 1 WHEN {0} < 0 THEN -1 WHEN {0} = 0 THEN 0 END AS {type})"
	}
	return "SIGN({0})"
}

func whole(function string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		if c.Type.Kind() == types.KindDecimal {
			return Cast(function+"({0})", "{type}")
		}
		return function + "({0})"
	}
}

func round(c *sqlgen.Call) string {
	digits := c.Constant(1).Int()
	switch {
	case c.Type.IsFloat():
		power := "1E" + strconv.FormatInt(digits, 10)
		scaled := "ABS({0}) * " + power
		return "CASE WHEN " + scaled + " < 4503599627370496E0 THEN SIGN({0}) * FLOOR(" + scaled + " + 5E-1) / " + power + " ELSE {0} END"
	case digits >= int64(c.Type.Scale()):
		return "CAST({0} AS {type})"
	case c.MayOverflow:
		return checkedDecimal(c, "CAST(ROUND({0}, {1}) AS {type})")
	default:
		return "CAST(ROUND({0}, {1}) AS {type})"
	}
}

func pow(c *sqlgen.Call) string {
	if e := c.Args[1]; e.IsLiteral() && e.NotNull && e.Value.Float() >= 1 && math.Mod(e.Value.Float(), 1) == 0 {
		return "POWER({0}, {1})"
	}
	return "CASE WHEN " + isNaN("{0}") + " OR " + isNaN("{1}") + " THEN {0} + {1}" +
		" WHEN ({0} < 0 AND FLOOR({1}) <> {1}) OR ({0} = 0 AND {1} < 0) THEN NULL" +
		" WHEN ABS({0}) = 1 AND " + isInf("{1}") + " THEN 1E0" + // Java gives NaN here, IEEE 754 does not.
		" ELSE POWER({0}, {1}) END"
}

// commonBits adds up the bits that are set in both operands. Multiplying moves
// a bit into the sign's place.
func commonBits(c *sqlgen.Call) string {
	mask, tested := int64(-1), []string(nil)
	for i, arg := range c.Args {
		if arg.IsLiteral() && arg.NotNull && (i == 1 || !c.Args[1].IsLiteral()) {
			mask = arg.Value.Int()
		} else {
			tested = append(tested, sqlgen.Operand(i))
		}
	}
	terms := []string{"({0} + {1}) * 0"} // NULL if either is
	for bit := range 64 {
		if mask>>bit&1 == 0 {
			continue
		}
		test := fmt.Sprintf(" * %d < 0", int64(1)<<(63-bit))
		terms = append(terms, fmt.Sprintf("CASE WHEN %s THEN %d ELSE 0 END", strings.Join(tested, test+" AND ")+test, int64(1)<<bit))
	}
	return evenSum(terms)
}

// evenSum nests a sum evenly, since Flink's planner walks it on a small stack.
func evenSum(terms []string) string {
	if len(terms) == 1 {
		return "(" + terms[0] + ")"
	}
	half := len(terms) / 2
	return "(" + evenSum(terms[:half]) + " + " + evenSum(terms[half:]) + ")"
}
