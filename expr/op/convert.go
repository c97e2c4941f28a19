package op

import "github.com/egret/egret/expr/types"

// Conversions. None of them fails: a strict cast is a conversion followed by
// [Fail] where that gave NULL. The call's own type is the target.
var (
	Widen = total("widen", nil, "A plain cast that always fits: to a wider number or array of them, any number to float64, "+
		"an integer to float32, or between an interval and its int64 milliseconds.")
	Narrow = partial("narrow", nil, "A number as a numeric type that may not hold it, or NULL. To an integer the fraction is cut toward zero; "+
		"to a decimal it rounds, halves away from zero, a float being its shortest digits. NaN and the infinities fit only floats, "+
		"and what is too small for a float is 0.")
	Parse = partial("parse", nil, "A string as a bool, number, date or time, or NULL if it does not match that type's grammar, "+
		"names no real day or time of day, or does not fit. A decimal rounds, halves away from zero. "+
		"A time with no zone is in UTC, and digits past the microsecond are cut.")
	Format = total("format", gives(text), "A bool, integer, decimal, date or time as text: true, -12, 0.50, 2024-03-01, 2024-03-01T12:00:00.000000Z.")

	DateOf   = total("date_of", takes(instant).gives(date), "The day on which an instant falls.")
	Midnight = total("midnight", takes(date).gives(instant), "The instant at which a day starts.")

	ToUTF8   = total("to_utf8", takes(text).gives(bytesT), "A string's bytes.")
	FromUTF8 = partial("from_utf8", takes(bytesT).gives(text), "Bytes as a string. NULL if they are not UTF-8.")
)

// Grammar returns the RE2 pattern, anchors included, of the text that [Parse]
// accepts for a kind. Spaces around the text are allowed. In a time's pattern
// group 1 is the day, 2 hours and minutes, 3 seconds, 4 the fraction's digits
// and 5 the zone.
func Grammar(kind types.Kind) string {
	const (
		number = `[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?`
		day    = `[0-9]{4}-[0-9]{2}-[0-9]{2}`
		clock  = `((?:[01][0-9]|2[0-3]):[0-5][0-9])(?::([0-5][0-9])(?:\.([0-9]+))?)?`
		zone   = `(Z|[+-](?:0[0-9]|1[0-5])(?::?[0-5][0-9])?)`
	)
	var pattern string
	switch kind {
	case types.KindBool:
		pattern = `(?:[tT][rR][uU][eE]|[fF][aA][lL][sS][eE])`
	case types.KindInt32, types.KindInt64:
		pattern = `[+-]?[0-9]+(?:\.0+)?`
	case types.KindFloat32, types.KindFloat64:
		pattern = `(?:` + number + `|NaN|-?Infinity)`
	case types.KindDecimal:
		pattern = number
	case types.KindDate:
		pattern = day
	default:
		pattern = `(` + day + `)(?:[T ]` + clock + `(?: ?` + zone + `)?)?`
	}
	return `^ *` + pattern + ` *$`
}
