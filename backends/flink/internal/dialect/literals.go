package dialect

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/egret/egret/expr/types"
)

// TimestampLayout is the text that Flink casts to a TIMESTAMP.
const TimestampLayout = "2006-01-02 15:04:05.000000"

// Quote writes a name.
func Quote(name string) string {
	if hasControl(name) {
		return `U&"` + escaped(name, `"`) + `"`
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// String writes a string constant.
func String(s string) string {
	if hasControl(s) {
		return "U&'" + escaped(s, "'") + "'"
	}
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}

func hasControl(text string) bool {
	for _, r := range text {
		if (r < ' ' || r > '~') && unicode.IsControl(r) {
			return true
		}
	}
	return false
}

// escaped writes text for SQL's Unicode form, in which a backslash starts four hex digits.
func escaped(text, quote string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if r := rune(unit); r < ' ' || r > '~' || r == '\\' || string(r) == quote {
			fmt.Fprintf(&b, `\%04X`, unit)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

var flatTypes = map[types.Kind]string{
	types.KindBool: "BOOLEAN", types.KindInt32: "INT", types.KindInt64: "BIGINT",
	types.KindFloat32: "FLOAT", types.KindFloat64: "DOUBLE", types.KindString: "STRING", types.KindBytes: "BYTES",
	types.KindDate: "DATE", types.KindTime: "TIMESTAMP(6)", types.KindInterval: "BIGINT",
}

// TypeName writes a type.
func TypeName(t types.Type) string { return Shape{}.Name(t) }

// Shape writes a type with some of its parts replaced, as a format needs them.
type Shape struct {
	// Leaves replaces the types of these kinds, at any depth.
	Leaves map[types.Kind]string
	// TextKeys makes the keys of maps strings, as JSON has them.
	TextKeys bool
}

// Name writes t in this shape.
func (s Shape) Name(t types.Type) string {
	if name, ok := s.Leaves[t.Kind()]; ok {
		return name
	}
	switch t.Kind() {
	case types.KindDecimal:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision(), t.Scale())
	case types.KindArray:
		return "ARRAY<" + s.Name(t.Elem()) + ">"
	case types.KindMap:
		key := s.Name(t.Key())
		if s.TextKeys {
			key = "STRING"
		}
		return "MAP<" + key + ", " + s.Name(t.Elem()) + ">"
	case types.KindStruct:
		fields := make([]string, len(t.Fields()))
		for i, field := range t.Fields() {
			fields[i] = Quote(field.Name) + " " + s.Name(field.Type)
		}
		return "ROW<" + strings.Join(fields, ", ") + ">"
	default:
		return flatTypes[t.Kind()]
	}
}

// Cast writes a cast to a named type.
func Cast(sql, typeName string) string { return "CAST(" + sql + " AS " + typeName + ")" }

func literal(v types.Value) string {
	t := v.Type()
	if v.IsNull() {
		return Cast("NULL", TypeName(t))
	}
	switch t.Kind() {
	case types.KindBool:
		return strings.ToUpper(v.Text())
	case types.KindInt32:
		return v.Text()
	case types.KindFloat32, types.KindFloat64:
		return floatLiteral(v.Float(), t)
	case types.KindString:
		return String(v.Text())
	case types.KindBytes:
		return Cast("X'"+hex.EncodeToString(v.Bytes())+"'", "BYTES")
	case types.KindDate:
		return "DATE '" + v.Text() + "'"
	case types.KindTime:
		return "TIMESTAMP '" + v.Time().Format(TimestampLayout) + "'"
	case types.KindArray:
		return emptyArray(t.Elem())
	case types.KindMap:
		// Its own form of a map cannot be indexed; the array converts it.
		return "ARRAY[MAP_FROM_ARRAYS(" + emptyArray(t.Key()) + ", " + emptyArray(t.Elem()) + ")][1]"
	default:
		const longestNumber = 18 // digits that the parser takes in any number
		if t.Kind() == types.KindDecimal && len(v.Text()) > longestNumber {
			return Cast(String(v.Text()), TypeName(t))
		}
		return Cast(v.Text(), TypeName(t))
	}
}

// emptyArray cuts everything from an array, since ARRAY[] does not parse.
func emptyArray(element types.Type) string {
	return "ARRAY_SLICE(ARRAY[" + Cast("NULL", TypeName(element)) + "], 2, 1)"
}

// FloatText writes a float as Java reads it.
func FloatText(f float64) string {
	if math.IsInf(f, 0) {
		return strings.TrimPrefix(fmt.Sprint(f), "+") + "inity"
	}
	return strconv.FormatFloat(f, 'G', -1, 64)
}

func floatLiteral(f float64, t types.Type) string {
	text := FloatText(f)
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0) || (f == 0 && math.Signbit(f)):
		// The optimizer keeps constants as decimals, which have no such values.
		return Cast(Opaque(String(text)), TypeName(t))
	case !strings.Contains(text, "E"):
		text += "E0"
	}
	if t == types.Float32 {
		return Cast(text, "FLOAT")
	}
	return text
}

// LongestInterval is the most that an interval constant can hold.
const LongestInterval = 1000*day - time.Millisecond

const day = 24 * time.Hour

// Interval writes a length of time from 0 to [LongestInterval].
func Interval(d time.Duration) string {
	for _, unit := range []struct {
		name   string
		length time.Duration
	}{{"DAY", day}, {"HOUR", time.Hour}, {"MINUTE", time.Minute}, {"SECOND", time.Second}} {
		switch count := d / unit.length; {
		case d%unit.length != 0:
		case count < 100:
			return fmt.Sprintf("INTERVAL '%d' %s", count, unit.name)
		case count < 1000:
			return fmt.Sprintf("INTERVAL '%d' %s(3)", count, unit.name)
		}
	}
	if d < 100*time.Second {
		return fmt.Sprintf("INTERVAL '%.3f' SECOND", d.Seconds())
	}
	return fmt.Sprintf("INTERVAL '%d %s' DAY(3) TO SECOND(3)", d/day, time.Time{}.Add(d%day).Format("15:04:05.000"))
}

// Shift writes a time that is later by d, whose size is at most [LongestInterval].
func Shift(sql string, d time.Duration) string {
	switch {
	case d < 0:
		return sql + " - " + Interval(-d)
	case d > 0:
		return sql + " + " + Interval(d)
	default:
		return sql
	}
}
