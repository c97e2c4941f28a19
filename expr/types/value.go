package types

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// TimeLayout is how an instant is written as text, always in UTC.
const TimeLayout = "2006-01-02T15:04:05.000000Z"

const secondsPerDay = 24 * 60 * 60

// Value is one typed constant, or a typed NULL. Each accessor is for the kind
// that it names.
type Value struct {
	typ     Type
	present bool
	number  int64   // a bool, an integer, a float's bits, days, microseconds or milliseconds
	text    string  // a string, bytes or a decimal's plain digits
	elems   []Value // an array's elements, a struct's fields, or a map's keys and values by turns
}

// Row is one value for each column of a schema.
type Row []Value

// Null returns the NULL of type t.
func Null(t Type) Value { return Value{typ: t} }

// BoolValue returns b as a Value.
func BoolValue(b bool) Value {
	v := Value{typ: Bool, present: true}
	if b {
		v.number = 1
	}
	return v
}

// Int32Value returns n as a Value.
func Int32Value(n int32) Value { return Value{typ: Int32, present: true, number: int64(n)} }

// Int64Value returns n as a Value.
func Int64Value(n int64) Value { return Value{typ: Int64, present: true, number: n} }

// Float32Value returns f as a Value.
func Float32Value(f float32) Value {
	v := Float64Value(float64(f))
	v.typ = Float32
	return v
}

// Float64Value returns f as a Value.
func Float64Value(f float64) Value {
	return Value{typ: Float64, present: true, number: int64(math.Float64bits(f))}
}

// DecimalValue returns unscaled × 10^-scale as a value of the decimal type t.
func DecimalValue(t Type, unscaled *big.Int) Value {
	return Value{typ: t, present: true, text: new(big.Rat).SetFrac(unscaled, pow10(t.Scale())).FloatString(t.Scale())}
}

var plainDecimal = regexp.MustCompile(`^[+-]?0*([0-9]*)(?:\.([0-9]+))?$`)

// ParseDecimal reads digits such as "-12.50" as a decimal of just that precision and scale.
func ParseDecimal(text string) (Value, error) {
	parts := plainDecimal.FindStringSubmatch(text)
	unscaled, ok := new(big.Int).SetString(strings.Replace(text, ".", "", 1), 10)
	if parts == nil || !ok {
		return Value{}, fmt.Errorf("%q is not a decimal such as -12.50", text)
	}
	t := Decimal(max(1, len(parts[1])+len(parts[2])), len(parts[2]))
	if err := t.Validate(); err != nil {
		return Value{}, err
	}
	return DecimalValue(t, unscaled), nil
}

func pow10(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// StringValue returns s as a Value.
func StringValue(s string) Value { return Value{typ: String, present: true, text: s} }

// BytesValue returns a copy of b as a Value.
func BytesValue(b []byte) Value { return Value{typ: Bytes, present: true, text: string(b)} }

// DateValue returns the day that t shows in its own zone.
func DateValue(t time.Time) Value {
	midnight := time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
	return Value{typ: Date, present: true, number: midnight.Unix() / secondsPerDay}
}

// TimeValue returns the instant t, cut to the microsecond.
func TimeValue(t time.Time) Value { return Value{typ: Time, present: true, number: t.UnixMicro()} }

// IntervalValue returns d, cut to the millisecond.
func IntervalValue(d time.Duration) Value { return IntervalMillis(d.Milliseconds()) }

// IntervalMillis returns an interval of ms milliseconds, which may be longer than a time.Duration.
func IntervalMillis(ms int64) Value { return Value{typ: Interval, present: true, number: ms} }

// NestedValue returns a value of the array, struct or map type t from its
// elements, its fields in order, or its keys and values by turns.
func NestedValue(t Type, elems ...Value) Value { return Value{typ: t, present: true, elems: elems} }

// Type returns the value's type.
func (v Value) Type() Type { return v.typ }

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return !v.present }

// Bool returns a bool.
func (v Value) Bool() bool { return v.number != 0 }

// Int returns an integer, a date's days or a time's microseconds since the
// Unix epoch, or an interval's milliseconds.
func (v Value) Int() int64 { return v.number }

// Float returns a float32 or a float64.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.number)) }

// Unscaled returns a decimal's digits as an integer.
func (v Value) Unscaled() *big.Int {
	n, _ := new(big.Int).SetString(strings.Replace(v.text, ".", "", 1), 10)
	return n
}

// Bytes returns a copy of a bytes value.
func (v Value) Bytes() []byte { return []byte(v.text) }

// Time returns an instant, or a date's midnight, in UTC.
func (v Value) Time() time.Time {
	if v.typ.kind == KindDate {
		return time.Unix(v.number*secondsPerDay, 0).UTC()
	}
	return time.UnixMicro(v.number).UTC()
}

// Duration returns an interval.
func (v Value) Duration() time.Duration { return time.Duration(v.number) * time.Millisecond }

// Elems returns what [NestedValue] was given. Callers must not change it.
func (v Value) Elems() []Value { return v.elems }

// Text returns a value as text formats hold it: a string unquoted, bytes in
// base64, a time in [TimeLayout] and an interval as milliseconds.
func (v Value) Text() string {
	if !v.present {
		return "NULL"
	}
	switch v.typ.kind {
	case KindBool:
		return strconv.FormatBool(v.Bool())
	case KindInt32, KindInt64, KindInterval:
		return strconv.FormatInt(v.number, 10)
	case KindFloat32:
		return strconv.FormatFloat(v.Float(), 'g', -1, 32)
	case KindFloat64:
		return strconv.FormatFloat(v.Float(), 'g', -1, 64)
	case KindBytes:
		return base64.StdEncoding.EncodeToString(v.Bytes())
	case KindDate:
		return v.Time().Format(time.DateOnly)
	case KindTime:
		return v.Time().Format(TimeLayout)
	case KindArray, KindMap, KindStruct:
		return v.nestedText()
	default:
		return v.text
	}
}

func (v Value) nestedText() string {
	parts := make([]string, 0, len(v.elems))
	for i, e := range v.elems {
		switch {
		case v.typ.kind == KindArray:
			parts = append(parts, e.String())
		case v.typ.kind == KindStruct:
			parts = append(parts, v.typ.Fields()[i].Name+": "+e.String())
		case i%2 == 1:
			parts = append(parts, v.elems[i-1].String()+": "+e.String())
		}
	}
	if v.typ.kind == KindArray {
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// String is [Value.Text] with a string in quotes, so that "NULL" is not NULL.
func (v Value) String() string {
	if v.present && v.typ.kind == KindString {
		return strconv.Quote(v.text)
	}
	return v.Text()
}
