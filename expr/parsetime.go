package expr

import (
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/egret/egret/expr/op"
)

// ParseTime reads v, in UTC, by a pattern as for [Calendar.Format]. Each field
// has all its digits; those left out are as in 1970-01-01T00:00:00. It is NULL
// where v does not match, or names no real time.
func (v Str) ParseTime(pattern string) Time {
	parts, err := op.SplitPattern(pattern)
	if err != nil {
		return Invalid[Time](err)
	}
	// Engines' own parsers forgive different things. Fields have fixed places,
	// so they are moved into the one layout that all engines read alike.
	fields := map[byte]Str{'Y': str("1970"), 'm': str("01"), 'd': str("01"), 'H': str("00"), 'M': str("00"), 'S': str("00"), 'f': str("0")}
	seen := map[byte]bool{}
	shape, at := "", 0
	for _, part := range parts {
		field, width := part.Field, 2
		switch field {
		case 0:
			shape, at = shape+regexp.QuoteMeta(part.Text), at+utf8.RuneCountInString(part.Text)
			continue
		case 'Y':
			width = 4
		case 'L':
			field, width = 'f', 3
		case 'f':
			width = 6
		}
		if seen[field] {
			return wrap[Time](mistake("the pattern %q reads the field %%%c twice", pattern, part.Field))
		}
		seen[field], fields[field] = true, v.Substr(integer(int64(at)), integer(int64(width)))
		shape, at = shape+"[0-9]{"+strconv.Itoa(width)+"}", at+width
	}
	iso := fields['Y'].Concat(str("-"), fields['m'], str("-"), fields['d'], str("T"),
		fields['H'], str(":"), fields['M'], str(":"), fields['S'], str("."), fields['f'])
	return When(v.Matches("^"+shape+"$"), iso.TryTime()).ElseNull()
}
