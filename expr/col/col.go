// Package col declares columns. Declare each once, and use it both in a
// source's schema and in expressions. A column may be NULL unless it is Required.
package col

import (
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
)

func declare[C expr.Declarable[C]](name string, t types.Type) C {
	return expr.Declare[C](types.Field{Name: name, Type: t})
}

// Bool declares a column of bools.
func Bool(name string) expr.BoolCol { return declare[expr.BoolCol](name, types.Bool) }

// Int32 declares a column of 32-bit integers.
func Int32(name string) expr.NumCol { return declare[expr.NumCol](name, types.Int32) }

// Int64 declares a column of 64-bit integers.
func Int64(name string) expr.NumCol { return declare[expr.NumCol](name, types.Int64) }

// Float32 declares a column of 32-bit floats.
func Float32(name string) expr.NumCol { return declare[expr.NumCol](name, types.Float32) }

// Float64 declares a column of 64-bit floats.
func Float64(name string) expr.NumCol { return declare[expr.NumCol](name, types.Float64) }

// Decimal declares a column of exact numbers of precision digits, scale of them after the point.
func Decimal(name string, precision, scale int) expr.NumCol {
	return declare[expr.NumCol](name, types.Decimal(precision, scale))
}

// String declares a column of text.
func String(name string) expr.StrCol { return declare[expr.StrCol](name, types.String) }

// Bytes declares a column of bytes.
func Bytes(name string) expr.BytesCol { return declare[expr.BytesCol](name, types.Bytes) }

// Date declares a column of days.
func Date(name string) expr.DateCol { return declare[expr.DateCol](name, types.Date) }

// Time declares a column of instants.
func Time(name string) expr.TimeCol { return declare[expr.TimeCol](name, types.Time) }

// Interval declares a column of lengths of time.
func Interval(name string) expr.IntervalCol { return declare[expr.IntervalCol](name, types.Interval) }

// Array declares a column of arrays whose elements have the type of element.
func Array[E expr.Operand[E]](name string, element expr.ColumnOf[E]) expr.ArrayCol[E] {
	return declare[expr.ArrayCol[E]](name, types.Array(fieldOf(element).Type))
}

// Map declares a column of maps whose keys and values have the types of key and value.
func Map[K expr.Operand[K], V expr.Operand[V]](name string, key expr.ColumnOf[K], value expr.ColumnOf[V]) expr.MapCol[K, V] {
	return declare[expr.MapCol[K, V]](name, types.Map(fieldOf(key).Type, fieldOf(value).Type))
}

// Struct declares a column of structs with these fields. Read one with its Within.
func Struct(name string, fields ...expr.Column) expr.StructCol {
	schema := make(types.Schema, len(fields))
	for i, field := range fields {
		schema[i] = fieldOf(field)
	}
	return declare[expr.StructCol](name, types.Struct(schema...))
}

func fieldOf(c expr.Column) types.Field {
	if c == nil {
		return types.Field{}
	}
	return c.Field()
}
