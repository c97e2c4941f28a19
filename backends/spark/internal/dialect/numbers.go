package dialect

import (
	"strconv"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

const (
	infinity = "double('Infinity')"
	nan      = "double('NaN')"
	// allWhole is 2^52, from which every float64 is a whole number.
	allWhole = "4503599627370496D"
)

// In ANSI mode Spark stops on overflow by itself, so arithmetic needs no guard.
var numbers = map[*op.Op]sqlgen.Spelling{
	op.Div:    sqlgen.Func("try_divide"),
	op.IntDiv: sqlgen.Template("{0} div nullif({1}, 0)"),
	op.Mod:    byNumber("try_mod({0}, {1})", "try_mod({0}, {1})", "CAST(try_mod({0}, {1}) AS {type})"),
	op.Neg:    keepingDigits("-{0}", "CASE WHEN {0} < 0 THEN substring(string({0}), 2) ELSE concat('-', string({0})) END"),
	op.Abs:    keepingDigits("abs({0})", "ltrim('-', string({0}))"),

	op.Sign: byNumber("CAST(signum({0}) AS BIGINT)", "signum({0})", "CAST(signum({0}) AS {type})"),
	// Spark's floor and ceil of a float are a BIGINT, which saturates.
	op.Floor: byNumber("{0}", "CASE WHEN abs({0}) < "+allWhole+" THEN double(floor({0})) ELSE {0} END", "CAST(floor({0}) AS {type})"),
	op.Ceil:  byNumber("{0}", "CASE WHEN abs({0}) < "+allWhole+" THEN double(ceil({0})) ELSE {0} END", "CAST(ceil({0}) AS {type})"),
	op.Round: round,

	op.Pow: sqlgen.Template("CASE WHEN isnan({0}) OR isnan({1}) THEN {0} + {1}" +
		" WHEN {0} < 0 AND {1} <> rint({1}) OR {0} = 0 AND {1} < 0 THEN NULL" +
		" WHEN abs({0}) = 1 AND abs({1}) = " + infinity + " THEN 1D ELSE pow({0}, {1}) END"),
	op.Ln:    sqlgen.Func("ln"),
	op.Log10: sqlgen.Func("log10"),
	op.Sin:   finite("sin"),
	op.Cos:   finite("cos"),
	op.Tan:   finite("tan"),
	op.Asin:  sqlgen.Template("CASE WHEN abs({0}) <= 1 OR isnan({0}) THEN asin({0}) END"),
	op.Acos:  sqlgen.Template("CASE WHEN abs({0}) <= 1 OR isnan({0}) THEN acos({0}) END"),
	// isnan of NULL is false.
	op.IsNaN: sqlgen.Template("{0} = " + nan),
	op.IsInf: sqlgen.Template("abs({0}) = " + infinity),

	op.BitAnd: sqlgen.Infix("&"),
	op.BitOr:  sqlgen.Infix("|"),
	op.BitXor: sqlgen.Infix("^"),
	op.BitNot: sqlgen.Template("~{0}"),
}

var logic = map[*op.Op]sqlgen.Spelling{
	op.In:       in,
	op.Greatest: sqlgen.Func("greatest"),
	op.Least:    sqlgen.Func("least"),
	op.Fail:     sqlgen.Template("CAST(raise_error({0}) AS {type})"),
}

func byNumber(integer, float, decimal string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		switch t := c.Args[0].Type; {
		case t.IsFloat():
			return float
		case t.Kind() == types.KindDecimal:
			return decimal
		default:
			return integer
		}
	}
}

// keepingDigits changes the sign of a long decimal in its text, since Spark's
// own negation rounds to 34 digits.
func keepingDigits(template, asText string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		if c.Type.Precision() > 34 {
			return "CAST(" + asText + " AS {type})"
		}
		return template
	}
}

func finite(name string) sqlgen.Spelling {
	return sqlgen.Template("CASE WHEN abs({0}) <> " + infinity + " THEN " + name + "({0}) END")
}

// round does not use Spark's for floats, which goes by their decimal spelling.
func round(c *sqlgen.Call) string {
	digits := c.Constant(1).Int()
	scale := "1" + strings.Repeat("0", int(digits)) + "D"
	scaled := "abs({0}) * " + scale
	return byNumber("{0}",
		"CASE WHEN "+scaled+" < "+allWhole+" THEN signum({0}) * floor("+scaled+" + 0.5D) / "+scale+" ELSE {0} END",
		"CAST(round({0}, "+strconv.FormatInt(digits, 10)+") AS {type})")(c)
}

// in works around the hash set that a long list becomes, where -0 is not 0.
func in(c *sqlgen.Call) string {
	for _, listed := range c.Args[1:] {
		if listed.Type.IsFloat() && listed.IsLiteral() && listed.Value.Float() == 0 {
			return "{0} = 0 OR {0} IN ({1*})"
		}
	}
	return "{0} IN ({1*})"
}

// Canonical wraps SQL so that equal values have equal bytes, as they must where
// Spark hashes them: it folds -0 into 0, and every NaN into one.
func Canonical(sql string, t types.Type) string {
	if !t.IsFloat() {
		return sql
	}
	return "CAST(nanvl(" + sql + " + 0D, " + nan + ") AS " + TypeName(t) + ")"
}

// index converts an int64 operand that is not negative to an INT. Past 2^30,
// which no array or string reaches, one value is as good as another.
func index(c *sqlgen.Call, i int, plus int64) string {
	const beyond = 1 << 30
	if arg := c.Args[i]; arg.IsLiteral() && arg.NotNull {
		return c.Use(plan.Literal(types.Int32Value(int32(min(max(arg.Value.Int(), 0), beyond) + plus))))
	}
	clamped := "int(least(" + sqlgen.Operand(i) + ", " + strconv.Itoa(beyond) + "))"
	if plus == 0 {
		return clamped
	}
	return clamped + " + " + strconv.FormatInt(plus, 10)
}

// unlessNegative is template, or NULL if an operand after the first is negative or NULL.
func unlessNegative(c *sqlgen.Call, template string) string {
	var tests []string
	for i := 1; i < len(c.Args); i++ {
		if arg := c.Args[i]; !arg.IsLiteral() || !arg.NotNull || arg.Value.Int() < 0 {
			tests = append(tests, sqlgen.Operand(i)+" >= 0")
		}
	}
	if tests == nil {
		return template
	}
	return "CASE WHEN " + strings.Join(tests, " AND ") + " THEN " + template + " END"
}
