package dialect

import (
	"fmt"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var conversions = table{
	op.Narrow:   narrow,
	op.Parse:    parse,
	op.Format:   format,
	op.DateOf:   sqlgen.Template(dateOf),
	op.Midnight: sqlgen.Template("CAST({0} AS {type})"),
	op.ToUTF8:   sqlgen.Template("ENCODE({0}, 'UTF-8')"),
	op.FromUTF8: sqlgen.Template("CASE WHEN ENCODE(DECODE({0}, 'UTF-8'), 'UTF-8') = {0} THEN DECODE({0}, 'UTF-8') END"),
}

// dateOf rounds down first, since the cast alone rounds toward 1970.
const dateOf = "CAST(FLOOR({0} TO DAY) AS DATE)"

func narrow(c *sqlgen.Call) string {
	from, to := c.Args[0].Type, c.Type
	when := func(fits string) string { return "CASE WHEN " + fits + " THEN CAST({0} AS {type}) END" }
	switch {
	case to == types.Float32 && from.IsFloat():
		single := "CAST({0} AS FLOAT)"
		if isConstant(c.Args[0]) { // The planner fails on a FLOAT constant that is not finite.
			single = Cast(Opaque("{0}"), "FLOAT")
		}
		return "CASE WHEN " + isInf(Cast(single, "DOUBLE")) + " AND NOT " + isInf("{0}") + " THEN NULL ELSE " + single + " END"
	case to == types.Float32:
		return "CAST({0} AS FLOAT)"
	case from.IsFloat() && to.IsInteger():
		return when(signClass("{0}") + " <> 0 AND " + map[types.Kind]string{
			types.KindInt32: "CAST({0} AS DOUBLE) > -2147483649E0 AND CAST({0} AS DOUBLE) < 2147483648E0",
			types.KindInt64: "CAST({0} AS DOUBLE) >= -9223372036854775808E0 AND CAST({0} AS DOUBLE) < 9223372036854775808E0",
		}[to.Kind()])
	case from.IsFloat():
		return floatToDecimal(c)
	case to == types.Int32:
		return when("{0} > -2147483649 AND {0} < 2147483648")
	case to == types.Int64:
		return when("CAST(TRUNCATE({0}, 0) AS DECIMAL(38, 0)) BETWEEN -9223372036854775808 AND 9223372036854775807")
	default:
		return "TRY_CAST({0} AS {type})"
	}
}

func isConstant(e *plan.Expr) bool {
	constant := true
	e.Visit(func(e *plan.Expr) { constant = constant && !e.IsColumn() })
	return constant
}

func parse(c *sqlgen.Call) string {
	valid, value := Parsing(c.Type)
	return "CASE WHEN " + valid + " THEN " + value + " END"
}

// Parsing returns the two halves of [op.Parse] as templates: whether text is a
// value of a type, and that value if it is. Flink's own casts accept much more.
func Parsing(t types.Type) (valid, value string) {
	valid = "REGEXP({0}, " + String(sqlgen.JavaRegexp.Translate(op.Grammar(t.Kind()))) + ")"
	value = "TRY_CAST({0} AS " + TypeName(t) + ")"
	// A cast to TIMESTAMP would read February 30 as the 29th.
	const realDay = " AND COALESCE(TRY_CAST(LEFT(TRIM({0}), 10) AS DATE) >= DATE '0001-01-01', FALSE)"
	switch t.Kind() {
	case types.KindBool:
		return valid, "TRY_CAST(TRIM({0}) AS BOOLEAN)"
	case types.KindFloat32, types.KindFloat64:
		return valid + " AND (" + signClass(value+" * 0") + " = 2 OR REGEXP({0}, '[IN]'))", value
	case types.KindDate:
		return valid + realDay, "TRY_CAST(TRIM({0}) AS DATE)"
	case types.KindTime:
		return valid + realDay, parseTime
	case types.KindDecimal:
		// A short decimal is not checked for overflow after it is rounded.
		value = fmt.Sprintf("TRY_CAST(TRY_CAST(TRIM({0}) AS DECIMAL(38, %d)) AS %s)", t.Scale(), TypeName(t))
	default:
	}
	return valid + " AND " + value + " IS NOT NULL", value
}

// parseTime reads the local part and the zone apart: Flink's casts take neither
// a T nor an offset, and TO_TIMESTAMP_LTZ parses an offset only to ignore it.
// A time in the usual form takes a shorter way.
const (
	parseTime = `CASE WHEN REGEXP({0}, '\A\d.{18}(?:\.\d{1,6})?Z\z') THEN TRY_CAST(REPLACE(REPLACE({0}, 'T', ' '), 'Z', '') AS TIMESTAMP(6))` +
		" ELSE " + anyTime + " END"

	anyTime = "TRY_CAST(" + localTime + " AS TIMESTAMP(6)) - CASE WHEN " + hasOffset + " THEN " + offsetMinutes + " ELSE 0 END * INTERVAL '1' MINUTE"

	localTime = `REGEXP_SUBSTR(REPLACE({0}, 'T', ' '), '[0-9-]{10}( [0-9:]+(\.[0-9]{1,6})?)?')` +
		` || CASE WHEN REGEXP({0}, '^[^:]+:..(?!:)') THEN ':00' ELSE '' END`
	hasOffset     = `REGEXP({0}, ':.*[+-]')`
	offsetMinutes = "(TRY_CAST(RPAD(REPLACE(" + offset + ", ':', ''), 5, '0') AS INT) - 40 * TRY_CAST(LEFT(" + offset + ", 3) AS INT))"
	offset        = `REGEXP_SUBSTR({0}, '[+-][0-9:]+(?= *$)')`
)

// ParseMillis is the value of [Parsing] for a time whose microseconds do not matter.
// It takes a third as long, which counts since Flink computes an event time three times.
const ParseMillis = `CASE WHEN REGEXP({0}, '\A\d.{18}(?:\.\d+)?Z\z') THEN CAST(TRY_CAST(LEFT({0}, 10) AS DATE) AS TIMESTAMP(6))` +
	" + (TRY_CAST(SUBSTRING({0}, 12, 2) AS INT) * 3600000 + TRY_CAST(SUBSTRING({0}, 15, 2) AS INT) * 60000 + TRY_CAST(SUBSTRING({0}, 18, 2) AS INT) * 1000" +
	" + TRY_CAST(RPAD(REPLACE(SUBSTRING({0}, 21, 3), 'Z', ''), 3, '0') AS INT)) * INTERVAL '0.001' SECOND ELSE " + anyTime + " END"

func format(c *sqlgen.Call) string {
	switch c.Args[0].Type {
	case types.Bool:
		return "LOWER(CAST({0} AS STRING))"
	case types.Time:
		return FormatTime("{0}")
	default:
		return "CAST({0} AS STRING)"
	}
}

// FormatTime writes an instant as text, in [types.TimeLayout].
func FormatTime(sql string) string {
	return "DATE_FORMAT(" + sql + ", 'uuuu-MM-dd''T''HH:mm:ss.SSSSSS''Z''')"
}
