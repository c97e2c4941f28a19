package dialect

import (
	"fmt"

	"github.com/egret/egret/expr/types"
)

// asText writes a flat value as text with no space in it, which fromText reads back.
func asText(x string, t types.Type) string {
	switch t {
	case types.String:
		return "HEX(" + x + ")"
	case types.Bytes:
		return "HEX(DECODE(" + x + ", 'ISO-8859-1'))"
	case types.Time:
		return "DATE_FORMAT(" + x + ", 'uuuu-MM-dd_HH:mm:ss.SSSSSS')"
	default:
		return Cast(x, "STRING")
	}
}

func fromText(text string, t types.Type) string {
	switch t {
	case types.String:
		return "DECODE(UNHEX(" + text + "), 'UTF-8')"
	case types.Bytes:
		return "ENCODE(DECODE(UNHEX(" + text + "), 'UTF-8'), 'ISO-8859-1')"
	case types.Time:
		return Cast("REPLACE("+text+", '_', ' ')", TypeName(t))
	default:
		return Cast(text, TypeName(t))
	}
}

// sortKey writes a flat value as text that sorts as the value does, in
// characters that all sort after a space.
func sortKey(x string, t types.Type) string {
	// Negative numbers come first, and the further from zero the earlier.
	signed := func(digits string) string {
		return "CASE WHEN " + x + " < 0 THEN 'A' || TRANSLATE(" + digits + ", '0123456789', '9876543210') ELSE 'C' || " + digits + " END"
	}
	switch {
	case t.IsFloat():
		scientific := "PRINTF('%.16e', ABS(CAST(" + x + " AS DOUBLE)))"
		digits := "CAST(CAST(SUBSTRING(" + scientific + ", 20) AS INT) + 500 AS STRING) || LEFT(" + scientific + ", 18)"
		return "CASE WHEN " + isNaN(x) + " THEN 'E' WHEN " + x + " = 0 THEN 'B'" +
			" WHEN " + isInf(Cast(x, "DOUBLE")) + " THEN CASE WHEN " + x + " < 0 THEN '0' ELSE 'D' END" +
			" WHEN " + x + " IS NOT NULL THEN " + signed(digits) + " END"
	case t.IsNumeric() || t == types.Interval:
		return signed(fmt.Sprintf("LPAD(REPLACE(CAST(%s AS STRING), '-', ''), %d, '0')", x, max(t.Precision()+2, 19)))
	default:
		return asText(x, t)
	}
}
