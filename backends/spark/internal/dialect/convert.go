package dialect

import (
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// TimeFormat is [types.TimeLayout] in Spark's pattern language.
const TimeFormat = "yyyy-MM-dd'T'HH:mm:ss.SSSSSS'Z'"

const tryCast = "try_cast({0} AS {type})"

var conversions = map[*op.Op]sqlgen.Spelling{
	op.Narrow:   narrow,
	op.Parse:    parse,
	op.Format:   format,
	op.DateOf:   sqlgen.Template("CAST({0} AS DATE)"),
	op.Midnight: sqlgen.Template("CAST({0} AS TIMESTAMP)"),
	op.ToUTF8:   sqlgen.Template("CAST({0} AS BINARY)"),
	op.FromUTF8: sqlgen.Template("try_validate_utf8(CAST({0} AS STRING))"),
}

// shortestWhole is the size of a large float in the fewest digits that read back
// as it. Its exact value is put together from three limbs of 43 bits. That is
// cut to 15, 16 or 17 digits, after adding 5 or 9 to the next: above a power of
// two floats lie further apart, so the number above may do where the nearest does not.
const shortestWhole = "flatten(transform(array(string(aggregate(array(power(2, 86), power(2, 43), 1D), CAST(0 AS DECIMAL(38, 0))," +
	" (high, unit) -> high * 8796093022208 + bigint(abs({0}) / unit % power(2, 43))))), exact_digits -> filter(" +
	"zip_with(array(15, 16, 16, 17), array(5, 5, 9, 5), (kept, added) -> concat((bigint(rpad(exact_digits, kept + 1, '0')) + added) div 10, 'e', length(exact_digits) - kept))," +
	" rounded -> double(rounded) = abs({0}))))[0]"

func narrow(c *sqlgen.Call) string {
	switch from := c.Args[0].Type; {
	case from.IsFloat() && c.Type == types.Int64: // Spark lets 2^63 through as 2^63-1
		return "CASE WHEN {0} < 9223372036854775808D THEN " + tryCast + " END"
	case from.IsFloat() && c.Type == types.Float32: // and overflows to an infinity
		return "CASE WHEN abs(float({0})) <> " + infinity + " OR abs({0}) = " + infinity + " THEN float({0}) END"
	case from == types.Float64 && c.Type.Kind() == types.KindDecimal && (c.Type.WholeDigits() > 16 || c.Type.Scale() > 22):
		// Before Java 19 a large float, or a tiny power of two, is not spelled in the fewest digits: 2e23 is 1.9999999999999998E23.
		const short = "format_string('%.15e', {0})"
		return "try_cast(CASE WHEN abs({0}) > 1e16D AND abs({0}) < 1e38D THEN concat(if({0} < 0, '-', ''), " + shortestWhole + ")" +
			" WHEN abs({0}) < 1e-7D AND try_cast(" + short + " AS DOUBLE) = {0} THEN " + short + " ELSE string({0}) END AS {type})"
	default:
		return tryCast
	}
}

// usualTime is quicker to match than the grammar of times. It adds only such
// hours, minutes and seconds as Spark's cast refuses.
const usualTime = `\A(?!0000)\d\d\d\d-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d++)?+Z?+\z`

// parse checks Egret's grammar, since Spark's casts accept more.
func parse(c *sqlgen.Call) string {
	grammar := sqlgen.JavaRegexp.Translate(op.Grammar(c.Type.Kind()))
	if c.Type == types.Date || c.Type == types.Time {
		grammar = `(?! *0000)` + grammar
	}
	usual, test, value := "", "{0} RLIKE "+c.Text(grammar), tryCast
	switch {
	case c.Type.IsInteger():
		// A cast that fails throws inside Spark, which is slow, so it is not tried on 12.0.
		usual = "WHEN NOT contains({0}, '.') AND string(" + tryCast + ") = {0} THEN " + tryCast + " "
		value = "try_cast(substring_index({0}, '.', 1) AS {type})"
	case c.Type.IsFloat():
		test += " AND (abs(" + tryCast + ") <> " + infinity + " OR contains({0}, 'Infinity'))"
	case c.Type == types.Time: // Spark takes a zone only after seconds
		test = "{0} RLIKE " + c.Text(usualTime) + " OR " + test
		value = "coalesce(" + tryCast + ", try_cast(regexp_replace({0}, '([T ]..:..)(?!:)', '$1:00') AS {type}))"
	}
	return "CASE " + usual + "WHEN " + test + " THEN " + value + " END"
}

func format(c *sqlgen.Call) string {
	if c.Args[0].Type == types.Time {
		return "date_format({0}, " + c.Text(TimeFormat) + ")"
	}
	return "CAST({0} AS STRING)"
}
