package steps

import (
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var conversionOps = table{
	op.Narrow:   narrow,
	op.Parse:    parse,
	op.Format:   format,
	op.DateOf:   typed("{0}"),
	op.Midnight: typed("{0}"),
	op.ToUTF8:   sqlgen.Func("encode"),
	op.FromUTF8: func(c *sqlgen.Call) string {
		if c.Args[0].MayFail {
			return let("{0}", "TRY(decode("+element+"))") // TRY would hide the operand's own failure
		}
		return "TRY(decode({0}))"
	},
}

func narrow(c *sqlgen.Call) string {
	switch from := c.Args[0].Type; {
	case c.Type.IsInteger() && !from.IsInteger():
		return "TRY_CAST(trunc({0}) AS {type})" // a cast rounds
	case c.Type.Kind() == types.KindDecimal && from.IsFloat():
		// A cast scales in binary, and so makes 1.00 of 1.005.
		return decimalOf("CAST(CAST({0} AS DOUBLE) AS VARCHAR)", c.Type)
	default:
		return "TRY_CAST({0} AS {type})"
	}
}

// decimalOf reads a number's text. With an exponent DuckDB checks the wrong
// digits against the precision, so such text goes through a wider type.
func decimalOf(text string, t types.Type) string {
	wide := TypeName(types.Decimal(types.MaxPrecision, t.Scale()))
	return "CASE WHEN contains(lower(" + text + "), 'e') THEN TRY_CAST(TRY_CAST(" + text + " AS " + wide + ") AS {type}) ELSE TRY_CAST(" + text + " AS {type}) END"
}

// parse checks the grammar first, since DuckDB's casts also take 0x1F, 1_000 and "epoch".
func parse(c *sqlgen.Call) string {
	if c.Type == types.Bool {
		return "CASE lower(trim({0}, ' ')) WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END"
	}
	const value = "TRY_CAST({0} AS {type})"
	grammar := c.Text(op.Grammar(c.Type.Kind()))
	wellFormed := "regexp_full_match({0}, " + grammar + ")"
	switch c.Type.Kind() {
	case types.KindFloat32, types.KindFloat64:
		// Digits that do not fit are cast to an infinity. Plain ones always fit, and skip that test.
		return "CASE WHEN regexp_full_match({0}, '" + plainNumber + "') THEN " + value +
			" WHEN contains({0}, 'I') AND " + wellFormed + " THEN " + value +
			" WHEN " + wellFormed + " THEN NULLIF(NULLIF(" + value + ", 'Infinity'), '-Infinity') END"
	case types.KindDecimal:
		return "CASE WHEN " + wellFormed + " THEN " + decimalOf("{0}", c.Type) + " END"
	case types.KindDate:
		return "CASE WHEN " + wellFormed + " AND NOT contains({0}, '0000') THEN " + value + " END"
	case types.KindTime:
		return "CASE WHEN regexp_full_match({0}, '" + plainInstant + "') THEN " + value +
			" WHEN " + wellFormed + " THEN " + zonedInstant(grammar) + " END"
	default:
		return "CASE WHEN " + wellFormed + " THEN " + value + " END"
	}
}

const plainNumber = `-?\d{1,30}(?:\.\d+)?`

// plainInstant is the part of the grammar of times that a cast reads rightly.
const plainInstant = `[1-9]\d{3}-\d\d-\d\d[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?Z?`

// zonedInstant applies the offset itself, since a cast to TIMESTAMP ignores it.
func zonedInstant(grammar string) string {
	local := `TRY_CAST(regexp_extract({0}, '\d{4}-\d\d-\d\d(?:[T ][\d:.]+)?') AS TIMESTAMP)`
	hhmm := "COALESCE(TRY_CAST(rpad(replace(regexp_extract({0}, " + grammar + ", 5), ':', ''), 5, '0') AS INTEGER), 0)"
	instant := local + " - to_minutes(" + let(hhmm, element+" // 100 * 60 + "+element+" % 100") + ")"
	return let(instant, "CASE WHEN year("+element+") BETWEEN 1 AND 9999 THEN "+element+" END")
}

func format(c *sqlgen.Call) string {
	switch from := c.Args[0].Type; {
	case from == types.Time:
		return "strftime({0}, '%Y-%m-%dT%H:%M:%S.%fZ')"
	case from.Kind() == types.KindDecimal && from.WholeDigits() == 0:
		return "replace(CAST({0} AS VARCHAR), '.', '0.')" // DuckDB writes .50
	default:
		return "CAST({0} AS VARCHAR)"
	}
}
