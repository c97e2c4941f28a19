package types

import (
	"math"
	"time"
)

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
