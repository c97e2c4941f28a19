package record

import (
	"bytes"
	"strconv"
	"time"
)

// These read the text that op.Grammar describes. Matching its patterns in SQL
// costs more than all the rest of a simple job.

const numberBytes = "0123456789.eE+-"

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func trimSpaces(text []byte) []byte {
	if n := len(text); n > 0 && text[0] != ' ' && text[n-1] != ' ' {
		return text
	}
	return bytes.Trim(text, " ")
}

func parseInt(text []byte) (int64, bool) {
	n, err := strconv.Atoi(string(text))
	if err != nil {
		whole, zeros, point := bytes.Cut(trimSpaces(text), []byte("."))
		if point && (len(zeros) == 0 || len(bytes.TrimLeft(zeros, "0")) > 0) {
			return 0, false
		}
		n, err = strconv.Atoi(string(whole))
	}
	return int64(n), err == nil
}

func parseFloat(text []byte, bits int) (float64, bool) {
	text = trimSpaces(text)
	// Go also takes "inf", hexadecimal digits and exponents of any length.
	switch exponent := bytes.TrimLeft(text, "0123456789.+-"); string(text) {
	case "NaN", "Infinity", "-Infinity":
	default:
		if len(exponent) > 0 && (exponent[0]|' ' != 'e' || len(bytes.TrimLeft(exponent[1:], "+-")) > 3) || bytes.IndexByte(exponent, '_') >= 0 {
			return 0, false
		}
	}
	f, err := strconv.ParseFloat(string(text), bits)
	return f, err == nil
}

const (
	second = int64(time.Second / time.Microsecond)
	minute = 60 * second
	hour   = 60 * minute
)

var (
	firstInstant  = time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	endOfInstants = time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
)

// A clock reads times, as microseconds since 1970. It remembers the last day,
// which most records share.
type clock struct {
	day      [len(time.DateOnly)]byte
	midnight int64
}

func (c *clock) parse(text []byte) (int64, bool) {
	if text = trimSpaces(text); len(text) < len(c.day) {
		return 0, false
	}
	if day := [len(c.day)]byte(text); day != c.day || day[0] == 0 {
		midnight, err := time.Parse(time.DateOnly, string(day[:]))
		if err != nil || midnight.Year() == 0 {
			return 0, false
		}
		c.day, c.midnight = day, midnight.UnixMicro()
	}
	if text = text[len(c.day):]; len(text) == 0 {
		return c.midnight, true
	}
	local, zone, okLocal := timeOfDay(text[1:])
	offset, okOffset := zoneOffset(bytes.TrimPrefix(zone, []byte(" ")))
	at := c.midnight + local - offset
	return at, (text[0] == 'T' || text[0] == ' ') && okLocal && okOffset && firstInstant <= at && at < endOfInstants
}

// twoDigits reads the number that starts text, which may be no more than most.
func twoDigits(text []byte, most int64) (int64, bool) {
	if len(text) < 2 || !isDigit(text[0]) || !isDigit(text[1]) {
		return 0, false
	}
	n := int64(text[0]-'0')*10 + int64(text[1]-'0')
	return n, n <= most
}

func timeOfDay(text []byte) (micros int64, rest []byte, ok bool) {
	if len(text) < len("15:04") || text[2] != ':' {
		return 0, nil, false
	}
	hours, okHours := twoDigits(text, 23)
	minutes, okMinutes := twoDigits(text[3:], 59)
	if micros, rest, ok = hours*hour+minutes*minute, text[5:], okHours && okMinutes; len(rest) < len(":05") || rest[0] != ':' {
		return micros, rest, ok
	}
	seconds, okSeconds := twoDigits(rest[1:], 59)
	if micros, rest, ok = micros+seconds*second, rest[3:], ok && okSeconds; len(rest) < len(".0") || rest[0] != '.' || !isDigit(rest[1]) {
		return micros, rest, ok
	}
	rest = rest[1:]
	for unit := second / 10; len(rest) > 0 && isDigit(rest[0]); unit /= 10 {
		micros, rest = micros+int64(rest[0]-'0')*unit, rest[1:]
	}
	return micros, rest, ok
}

func zoneOffset(zone []byte) (micros int64, ok bool) {
	if len(zone) < len("+07") {
		return 0, len(zone) == 0 || string(zone) == "Z"
	}
	hours, ok := twoDigits(zone[1:], 15)
	if micros = hours * hour; len(zone) > len("+07") {
		rest := bytes.TrimPrefix(zone[3:], []byte(":"))
		minutes, okMinutes := twoDigits(rest, 59)
		micros, ok = micros+minutes*minute, ok && okMinutes && len(rest) == 2
	}
	if zone[0] == '-' {
		return -micros, ok
	}
	return micros, ok && zone[0] == '+'
}
