// Package types describes data: its types, schemas and constant values.
package types

import (
	"errors"
	"fmt"
	"slices"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds of type.
const (
	KindInvalid Kind = iota
	KindBool
	KindInt32
	KindInt64
	KindFloat32
	KindFloat64
	KindDecimal
	KindString
	KindBytes
	KindDate
	KindTime
	KindInterval
	KindArray
	KindMap
	KindStruct
)

var kindNames = [...]string{
	"invalid", "bool", "int32", "int64", "float32", "float64", "decimal", "string",
	"bytes", "date", "time", "interval", "array", "map", "struct",
}

func (k Kind) String() string { return kindNames[k] }

// MaxPrecision is the most digits that a decimal can have.
const MaxPrecision = 38

// Type is the type of a column or value. Whether a column can be NULL belongs
// to its [Field]. Compare types with [Type.Equal].
type Type struct {
	kind Kind
	// depth and inner measure a nested type, up to just past their limits.
	depth            uint8
	inner            uint16
	precision, scale int16
	// children holds an array's element, a map's key and value, or a struct's
	// fields. It is a pointer to keep Type two words long.
	children *Schema
}

// The types that take no parameters.
var (
	Bool    = Type{kind: KindBool}
	Int32   = Type{kind: KindInt32}
	Int64   = Type{kind: KindInt64}
	Float32 = Type{kind: KindFloat32}
	Float64 = Type{kind: KindFloat64}
	String  = Type{kind: KindString}
	Bytes   = Type{kind: KindBytes}
	// Date is a day of the calendar, with no zone.
	Date = Type{kind: KindDate}
	// Time is an instant, to the microsecond.
	Time = Type{kind: KindTime}
	// Interval is a fixed length of time, in whole milliseconds.
	Interval = Type{kind: KindInterval}
)

// Decimal is an exact number of precision digits, scale of them after the point.
func Decimal(precision, scale int) Type {
	const outOfRange = 1000 // keeps a wild argument invalid once narrowed
	narrow := func(n int) int16 { return int16(min(max(n, -outOfRange), outOfRange)) }
	return Type{kind: KindDecimal, precision: narrow(precision), scale: narrow(scale)}
}

// Array is a list of elements, any of which may be NULL.
func Array(element Type) Type {
	return nested(KindArray, Schema{{Name: "element", Type: element}})
}

// Map holds values by key. Keys are strings or integers.
func Map(key, value Type) Type {
	return nested(KindMap, Schema{{Name: "key", Type: key}, {Name: "value", Type: value}})
}

// Struct is a record of named fields, any of which may be NULL.
func Struct(fields ...Field) Type {
	children := make(Schema, len(fields))
	for i, f := range fields {
		children[i] = Field{Name: f.Name, Type: f.Type}
	}
	return nested(KindStruct, children)
}

// Limits on a nested type. Its parts may be shared, so one that is built in a
// loop can be exponentially large to write out.
const (
	mostDepth = 32
	mostParts = 10_000
)

func nested(kind Kind, children Schema) Type {
	t := Type{kind: kind, children: &children}
	for _, f := range children {
		t.depth, t.inner = max(t.depth, min(f.Type.depth, mostDepth)+1), min(t.inner+f.Type.inner+1, mostParts)
	}
	return t
}

// Parts counts t and the types inside it, at any depth.
func (t Type) Parts() int { return 1 + int(t.inner) }

// Kind returns the type's kind.
func (t Type) Kind() Kind { return t.kind }

// Precision returns a decimal's count of digits.
func (t Type) Precision() int { return int(t.precision) }

// Scale returns a decimal's count of digits after the point.
func (t Type) Scale() int { return int(t.scale) }

// Elem returns the type of an array's elements or of a map's values.
func (t Type) Elem() Type { return (*t.children)[len(*t.children)-1].Type }

// Key returns the type of a map's keys.
func (t Type) Key() Type { return (*t.children)[0].Type }

// Fields returns a struct's fields. Callers must not change them.
func (t Type) Fields() Schema { return *t.children }

// IsInteger reports whether t is int32 or int64.
func (t Type) IsInteger() bool { return t.kind == KindInt32 || t.kind == KindInt64 }

// IsFloat reports whether t is float32 or float64.
func (t Type) IsFloat() bool { return t.kind == KindFloat32 || t.kind == KindFloat64 }

// IsNumeric reports whether t is an integer, a float or a decimal.
func (t Type) IsNumeric() bool { return t.IsInteger() || t.IsFloat() || t.kind == KindDecimal }

// IsNested reports whether t is an array, a map or a struct.
func (t Type) IsNested() bool { return t.children != nil }

// Has reports whether t is of one of the kinds, or nests a type that is.
func (t Type) Has(kinds ...Kind) bool {
	return slices.Contains(kinds, t.kind) ||
		t.IsNested() && slices.ContainsFunc(*t.children, func(child Field) bool { return child.Type.Has(kinds...) })
}

// Equal reports whether t and u are the same type.
func (t Type) Equal(u Type) bool {
	if t.children == nil || u.children == nil || t == u {
		return t == u
	}
	return t.kind == u.kind && slices.EqualFunc(*t.children, *u.children, func(a, b Field) bool {
		return a.Name == b.Name && a.Type.Equal(b.Type)
	})
}

// Validate says why no engine could hold t, or returns nil.
func (t Type) Validate() error {
	switch {
	case t.kind == KindInvalid:
		return errors.New("the type is missing")
	case t.depth > mostDepth || t.Parts() > mostParts:
		return fmt.Errorf("the type is nested over %d deep or has over %d parts", mostDepth, mostParts)
	case t.kind == KindDecimal && (t.precision < 1 || t.precision > MaxPrecision || t.scale < 0 || t.scale > t.precision):
		return fmt.Errorf("%s needs a precision from 1 to %d and a scale from 0 to the precision", t, MaxPrecision)
	case t.kind == KindMap && t.Key().kind != KindString && !t.Key().IsInteger():
		return fmt.Errorf("%s needs string or integer keys", t)
	case t.kind == KindStruct && len(t.Fields()) == 0:
		return errors.New("a struct needs at least one field")
	case t.children != nil:
		return t.children.Validate()
	}
	return nil
}

func (t Type) String() string {
	switch t.kind {
	case KindDecimal:
		return fmt.Sprintf("decimal(%d,%d)", t.precision, t.scale)
	case KindArray:
		return "array<" + t.Elem().String() + ">"
	case KindMap:
		return "map<" + t.Key().String() + ", " + t.Elem().String() + ">"
	case KindStruct:
		return "struct<" + t.Fields().String() + ">"
	default:
		return t.kind.String()
	}
}
