package types

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"time"
)

// A Decoder fills structs of type T from the rows of one schema. It is safe
// for concurrent use.
type Decoder[T any] struct {
	decode func(Row, reflect.Value) error
}

// NewDecoder pairs each field of T, named as in [SchemaOf], with a column by
// [Schema.Match]. Other columns are ignored. A decimal goes into a string, a
// float or a type that unmarshals text, and any column into a [Value].
func NewDecoder[T any](schema Schema) (Decoder[T], error) {
	decode, err := structDecoder(schema, reflect.TypeFor[T]())
	return Decoder[T]{decode}, err
}

// Decode sets the fields of item. A number that does not fit its field is an
// error, as is a NULL for a field that is not a pointer, a slice or a map.
func (d Decoder[T]) Decode(row Row, item *T) error {
	return d.decode(row, reflect.ValueOf(item).Elem())
}

// A decoder takes a pointer, since a Value is large to copy at each level.
type decoder func(*Value, reflect.Value) error

func structDecoder(schema Schema, t reflect.Type) (func(Row, reflect.Value) error, error) {
	fields, err := goFields(t)
	if err != nil {
		return nil, err
	}
	columns, decoders := make([]int, len(fields)), make([]decoder, len(fields))
	for i, field := range fields {
		if columns[i], err = schema.Match(field.column); err == nil {
			decoders[i], err = decoderFor(schema[columns[i]].Type, field.Type)
		}
		if err != nil {
			return nil, fmt.Errorf("field %s of %s: %w", field.Name, t, err)
		}
	}
	return func(row Row, item reflect.Value) error {
		for i := range fields {
			if err := decoders[i](&row[columns[i]], item.FieldByIndex(fields[i].Index)); err != nil {
				return fmt.Errorf("column %q: %w", schema[columns[i]].Name, err)
			}
		}
		return nil
	}, nil
}

func decoderFor(from Type, t reflect.Type) (decoder, error) {
	if t == reflect.TypeFor[Value]() {
		return func(v *Value, into reflect.Value) error { *into.Addr().Interface().(*Value) = *v; return nil }, nil
	}
	decode, err := presentDecoder(from, t)
	takesNull := nilable(t)
	return func(v *Value, into reflect.Value) error {
		switch {
		case v.present:
			return decode(v, into)
		case !takesNull:
			return fmt.Errorf("NULL does not fit %s; make the field a pointer", t)
		}
		into.SetZero()
		return nil
	}, err
}

func presentDecoder(from Type, t reflect.Type) (decoder, error) {
	switch {
	case t.Kind() == reflect.Pointer:
		decode, err := presentDecoder(from, t.Elem())
		return func(v *Value, into reflect.Value) error {
			into.Set(reflect.New(t.Elem()))
			return decode(v, into.Elem())
		}, err
	case from.kind == KindArray && t.Kind() == reflect.Slice:
		return arrayDecoder(from, t)
	case from.kind == KindMap && t.Kind() == reflect.Map:
		return mapDecoder(from, t)
	case from.kind == KindStruct && t.Kind() == reflect.Struct:
		decode, err := structDecoder(from.Fields(), t)
		return func(v *Value, into reflect.Value) error { return decode(v.elems, into) }, err
	}
	if decode := firstDecoder(timeDecoder(from, t), textDecoder(from, t), numberDecoder(from, t)); decode != nil {
		return decode, nil
	}
	return nil, fmt.Errorf("%s does not fit %s", from, t)
}

func firstDecoder(candidates ...decoder) decoder {
	for _, candidate := range candidates {
		if candidate != nil {
			return candidate
		}
	}
	return nil
}

func timeDecoder(from Type, t reflect.Type) decoder {
	switch {
	case t == timeType && (from.kind == KindTime || from.kind == KindDate):
		return func(v *Value, into reflect.Value) error { *into.Addr().Interface().(*time.Time) = v.Time(); return nil }
	case t == durationType && from.kind == KindInterval:
		return func(v *Value, into reflect.Value) error {
			if v.Duration().Milliseconds() != v.number {
				return fmt.Errorf("%d ms does not fit time.Duration", v.number)
			}
			into.SetInt(int64(v.Duration()))
			return nil
		}
	}
	return nil
}

func textDecoder(from Type, t reflect.Type) decoder {
	isText := from.kind == KindString || from.kind == KindDecimal
	switch {
	case isText && reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return func(v *Value, into reflect.Value) error {
			return into.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(v.Bytes())
		}
	case isText && t.Kind() == reflect.String:
		return func(v *Value, into reflect.Value) error { into.SetString(v.text); return nil }
	case from.kind == KindBytes && isBytes(t):
		return func(v *Value, into reflect.Value) error { into.SetBytes(v.Bytes()); return nil }
	}
	return nil
}

func numberDecoder(from Type, t reflect.Type) decoder {
	switch zero := reflect.Zero(t); {
	case from.kind == KindBool && t.Kind() == reflect.Bool:
		return func(v *Value, into reflect.Value) error { into.SetBool(v.Bool()); return nil }
	case from.IsInteger() && (zero.CanInt() || zero.CanUint()) && t != durationType:
		return decodeInteger
	case from.IsFloat() && t.Kind() == reflect.Float64:
		return func(v *Value, into reflect.Value) error { into.SetFloat(v.Float()); return nil }
	case from.IsNumeric() && zero.CanFloat():
		return func(v *Value, into reflect.Value) error {
			wide, err := v.Convert(Float64)
			if err != nil || into.OverflowFloat(wide.Float()) && !math.IsInf(wide.Float(), 0) {
				return fmt.Errorf("%s does not fit %s", v, t)
			}
			into.SetFloat(wide.Float())
			return nil
		}
	}
	return nil
}

func decodeInteger(v *Value, into reflect.Value) error {
	switch {
	case into.CanInt() && !into.OverflowInt(v.number):
		into.SetInt(v.number)
	case into.CanUint() && v.number >= 0 && !into.OverflowUint(uint64(v.number)):
		into.SetUint(uint64(v.number))
	default:
		return fmt.Errorf("%d does not fit %s", v.number, into.Type())
	}
	return nil
}

func arrayDecoder(from Type, t reflect.Type) (decoder, error) {
	decode, err := decoderFor(from.Elem(), t.Elem())
	return func(v *Value, into reflect.Value) error {
		into.Set(reflect.MakeSlice(t, len(v.elems), len(v.elems)))
		for i := range v.elems {
			if err := decode(&v.elems[i], into.Index(i)); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func mapDecoder(from Type, t reflect.Type) (decoder, error) {
	decodeKey, keyErr := decoderFor(from.Key(), t.Key())
	decodeElem, elemErr := decoderFor(from.Elem(), t.Elem())
	return func(v *Value, into reflect.Value) error {
		into.Set(reflect.MakeMapWithSize(t, len(v.elems)/2))
		for i := 0; i < len(v.elems); i += 2 {
			key, elem := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			if err := cmp.Or(decodeKey(&v.elems[i], key), decodeElem(&v.elems[i+1], elem)); err != nil {
				return err
			}
			into.SetMapIndex(key, elem)
		}
		return nil
	}, cmp.Or(keyErr, elemErr)
}
