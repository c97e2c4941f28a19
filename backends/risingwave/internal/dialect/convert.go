package dialect

import (
	"fmt"
	"strings"

	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var conversions = spellings{
	op.Widen:    widen,
	op.Narrow:   narrow,
	op.Parse:    parse,
	op.Format:   format,
	op.DateOf:   sqlgen.Template("CAST({0} AS DATE)"),
	op.Midnight: sqlgen.Template("CAST({0} AS TIMESTAMPTZ)"),
	op.ToUTF8:   sqlgen.Template("CONVERT_TO({0}, 'UTF8')"),
	op.FromUTF8: sqlgen.Template("CONVERT_FROM({0}, 'UTF8')"),

	// Nothing can stop a job, so a strict cast is its conversion alone.
	op.Fail: sqlgen.Template("CAST(NULL AS {type})"),
	op.Coalesce: func(c *sqlgen.Call) string {
		if last := c.Args[len(c.Args)-1]; len(c.Args) == 2 && last.Op == op.Case && len(last.Args) == 3 &&
			last.Args[1].Op == op.Fail && last.Args[2].IsLiteral() && !last.Args[2].NotNull {
			return "{0}"
		}
		return "COALESCE({0*})"
	},
}

func widen(c *sqlgen.Call) string {
	switch from := c.Args[0].Type; {
	case TypeName(from) == TypeName(c.Type):
		return "{0}"
	case from.Kind() == types.KindDecimal && c.Type.IsFloat():
		return "CAST(CAST({0} AS TEXT) AS {type})" // the direct cast may miss the nearest float
	default:
		return "CAST({0} AS {type})"
	}
}

// integerRanges holds the least value of each integer type, and one more than the greatest.
var integerRanges = map[types.Kind][2]string{
	types.KindInt32: {"-2147483648", "2147483648"},
	types.KindInt64: {"-9223372036854775808", "9223372036854775808"},
}

// toInteger casts a whole number, or gives NULL where it does not fit.
func toInteger(c *sqlgen.Call, whole string, float bool) string {
	limits := integerRanges[c.Type.Kind()]
	if float {
		limits = [2]string{"'" + limits[0] + "'::FLOAT8", "'" + limits[1] + "'::FLOAT8"}
	}
	return "CASE WHEN " + whole + " >= " + limits[0] + " AND " + whole + " < " + limits[1] + " THEN CAST(" + whole + " AS {type}) END"
}

// toDecimal rounds a number to the call's scale, or gives NULL where it does not fit.
func toDecimal(c *sqlgen.Call, number string) string {
	if c.Type.Precision() > MaxDigits {
		return tooWide(c)
	}
	return fitting(c.Let(fmt.Sprintf("ROUND(%s, %d)", number, c.Type.Scale())), c.Type.WholeDigits())
}

// decimalOf reads a number's text. The engine cannot read an exponent that
// takes it past 28 places, so such a number goes by way of a float.
func decimalOf(text string) string {
	return "COALESCE(CAST(" + text + " AS NUMERIC), CAST(CAST(" + text + " AS FLOAT8) AS NUMERIC))"
}

func toFloat32(float string) string {
	const overflow, underflow = "'3.4028235677973366e38'::FLOAT8", "'7.006492321624085e-46'::FLOAT8"
	return "CASE WHEN ABS(" + float + ") <= " + underflow + " THEN 0 WHEN ABS(" + float + ") < " + overflow +
		" OR ABS(" + float + ") >= " + infinity + " THEN CAST(" + float + " AS REAL) END"
}

func narrow(c *sqlgen.Call) string {
	switch from := c.Args[0].Type; {
	case c.Type.IsInteger() && from.IsInteger():
		return toInteger(c, "{0}", false)
	case c.Type.IsInteger():
		return toInteger(c, c.Let("TRUNC({0})"), from.IsFloat())
	case c.Type.IsFloat() && from.IsFloat():
		return toFloat32("{0}")
	case c.Type.IsFloat():
		return "CAST(CAST({0} AS TEXT) AS REAL)"
	case from.IsFloat():
		return toDecimal(c, decimalOf("CAST(CAST({0} AS FLOAT8) AS TEXT)"))
	default:
		return toDecimal(c, "CAST({0} AS NUMERIC)")
	}
}

// realDay matches the days of the years 1 to 9999.
const realDay = `(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])-` +
	`(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)` +
	`|(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:0[48]|[2468][048]|[13579][26])00)-02-29`

// parse tests the grammar first, since the engine's own casts accept more.
func parse(c *sqlgen.Call) string {
	grammar := strings.Replace(op.Grammar(c.Type.Kind()), `[0-9]{4}-[0-9]{2}-[0-9]{2}`, "(?:"+realDay+")", 1)
	text := "{0}"
	if c.Args[0].IsLiteral() {
		text = "BTRIM({0})" // a bare constant is cast when it is bound, whatever guards it
	}
	guarded := func(value string) string { return "CASE WHEN {0} ~ " + c.Text(grammar) + " THEN " + value + " END" }
	switch c.Type.Kind() {
	case types.KindInt32, types.KindInt64:
		return guarded(toInteger(c, "CAST("+text+" AS NUMERIC)", false))
	case types.KindDecimal:
		return toDecimal(c, guarded(decimalOf(text)))
	case types.KindFloat32, types.KindFloat64:
		// The engine reads a number that is too large as an infinity.
		float := "CAST(" + text + " AS FLOAT8)"
		fits := guarded("CASE WHEN ABS(" + float + ") <> " + infinity + " OR STRPOS({0}, 'I') > 0 THEN " + float + " END")
		if c.Type == types.Float32 {
			return toFloat32(c.Let(fits))
		}
		return fits
	case types.KindTime:
		// The engine ignores an offset of just hours after a T, and PostgreSQL rounds a long fraction.
		// The text is used once, since a watermark's column must decode the whole record to get it.
		trimmed := "(REGEXP_MATCH({0}, " + c.Text("^ *("+strings.TrimSuffix(strings.TrimPrefix(grammar, "^ *"), " *$")+") *$") + "))[1]"
		return `CAST(REGEXP_REPLACE(REGEXP_REPLACE(` + trimmed + `, '(\.[0-9]{6})[0-9]+| ([Z+-])', '\1\2', 'g'), ` +
			`'(:[0-9.]+[+-][0-9]{2})$', '\1:00') AS TIMESTAMPTZ)`
	default:
		return guarded("CAST(" + text + " AS {type})")
	}
}

func format(c *sqlgen.Call) string {
	switch from := c.Args[0].Type; from.Kind() {
	case types.KindDate:
		return "TO_CHAR(CAST({0} AS TIMESTAMP), 'YYYY-MM-DD')"
	case types.KindTime:
		return "REPLACE(TO_CHAR({0}, 'YYYY-MM-DD HH24:MI:SS.US'), ' ', 'T') || 'Z'"
	case types.KindDecimal:
		// A value has whatever scale it was computed with, and zero may have a sign.
		digits := c.Let("CAST(ABS({0}) AS TEXT)")
		whole := "CASE WHEN {0} < 0 THEN '-' ELSE '' END || SPLIT_PART(" + digits + ", '.', 1)"
		if from.Scale() == 0 {
			return whole
		}
		return fmt.Sprintf("%s || '.' || RPAD(SPLIT_PART(%s, '.', 2), %d, '0')", whole, digits, from.Scale())
	default:
		return "CAST({0} AS TEXT)"
	}
}
