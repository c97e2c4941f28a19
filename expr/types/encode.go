package types

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"
)

// An Encoder turns structs of type T into the rows of one schema. It is safe
// for concurrent use.
type Encoder[T any] struct {
	encode rowEncoder
	width  int
}

// NewEncoder pairs each column with a field of T, named as in [SchemaOf], by
// [Schema.Match]. Other fields are ignored. Values go through [Value.Convert],
// and the field for a decimal or a date needs no tag.
func NewEncoder[T any](schema Schema) (Encoder[T], error) {
	t := reflect.TypeFor[T]()
	all, err := goFields(t)
	if err != nil {
		return Encoder[T]{}, err
	}
	names := make(Schema, len(all))
	for i, field := range all {
		names[i].Name = field.column
	}
	fields, encoders := make([]goField, len(schema)), make([]encoder, len(schema))
	for i, column := range schema {
		at, err := names.Match(column.Name)
		if err != nil {
			return Encoder[T]{}, fmt.Errorf("%s: %w", t, err)
		}
		fields[i] = all[at]
		if encoders[i], err = convertingEncoder(fields[i], column.Type); err != nil {
			return Encoder[T]{}, fmt.Errorf("field %s of %s: %w", fields[i].Name, t, err)
		}
	}
	return Encoder[T]{fieldsEncoder(fields, encoders), len(schema)}, nil
}

// Encode sets each value of row, which is as long as the schema.
func (e Encoder[T]) Encode(item *T, row Row) error {
	return e.encode(reflect.ValueOf(item).Elem(), row)
}

// Rows returns a row for each item.
func (e Encoder[T]) Rows(items []T) ([]Row, error) {
	values, rows := make([]Value, len(items)*e.width), make([]Row, len(items))
	for i := range items {
		rows[i], values = values[:e.width:e.width], values[e.width:]
		if err := e.Encode(&items[i], rows[i]); err != nil {
			return nil, fmt.Errorf("row %d: %w", i, err)
		}
	}
	return rows, nil
}

// RowsOf returns structs as rows of the schema that [SchemaOf] gives.
func RowsOf[T any](items []T) ([]Row, error) {
	schema, encode, err := structEncoder(reflect.TypeFor[T](), nil)
	if err != nil {
		return nil, err
	}
	return Encoder[T]{encode, len(schema)}.Rows(items)
}

type (
	encoder    func(reflect.Value) (Value, error)
	rowEncoder func(reflect.Value, Row) error
)

func convertingEncoder(field goField, to Type) (encoder, error) {
	from, encode, err := encoderFor(field.Type, cmp.Or(field.hint, impliedHint(field.Type, to)), nil)
	if err != nil || from.Equal(to) {
		return encode, err
	}
	return func(v reflect.Value) (Value, error) {
		value, err := encode(v)
		if err != nil {
			return Value{}, err
		}
		return value.Convert(to)
	}, nil
}

// impliedHint returns the tag that a Go type would need to describe a column.
func impliedHint(t reflect.Type, column Type) string {
	switch {
	case t.Kind() == reflect.Pointer && t.Elem() != t:
		return impliedHint(t.Elem(), column)
	case t.Kind() == reflect.Slice && column.kind == KindArray, t.Kind() == reflect.Map && column.kind == KindMap:
		return impliedHint(t.Elem(), column.Elem())
	case column.kind == KindDecimal, column.kind == KindDate && t == timeType:
		return column.String()
	}
	return ""
}

// structEncoder takes the types that enclose t, to refuse a recursive one.
func structEncoder(t reflect.Type, enclosing []reflect.Type) (Schema, rowEncoder, error) {
	fields, err := goFields(t)
	if err != nil {
		return nil, nil, err
	}
	schema, encoders := make(Schema, len(fields)), make([]encoder, len(fields))
	for i, field := range fields {
		schema[i] = Field{Name: field.column, NotNull: !nilable(field.Type)}
		if schema[i].Type, encoders[i], err = encoderFor(field.Type, field.hint, enclosing); err != nil {
			return nil, nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
	}
	return schema, fieldsEncoder(fields, encoders), nil
}

func fieldsEncoder(fields []goField, encoders []encoder) rowEncoder {
	return func(item reflect.Value, row Row) (err error) {
		for i := range fields {
			if row[i], err = encoders[i](item.FieldByIndex(fields[i].Index)); err != nil {
				return fmt.Errorf("field %s: %w", fields[i].Name, err)
			}
		}
		return nil
	}
}

func encoderFor(t reflect.Type, hint string, enclosing []reflect.Type) (Type, encoder, error) {
	if slices.Contains(enclosing, t) {
		return Type{}, nil, fmt.Errorf("%s contains itself", t)
	}
	typ, encode, err := presentEncoder(t, hint, append(enclosing, t))
	if err != nil || !nilable(t) {
		return typ, encode, err
	}
	return typ, func(v reflect.Value) (Value, error) {
		if v.IsNil() {
			return Null(typ), nil
		}
		return encode(v)
	}, nil
}

func presentEncoder(t reflect.Type, hint string, enclosing []reflect.Type) (Type, encoder, error) {
	switch {
	case t.Kind() == reflect.Pointer:
		typ, encode, err := encoderFor(t.Elem(), hint, enclosing)
		return typ, func(v reflect.Value) (Value, error) { return encode(v.Elem()) }, err
	case t.Kind() == reflect.Slice && !isBytes(t):
		return arrayEncoder(t, hint, enclosing)
	case t.Kind() == reflect.Map:
		return mapEncoder(t, hint, enclosing)
	case hint == "date" && t == timeType:
		return Date, timeEncoder(DateValue), nil
	case hint != "":
		return decimalEncoder(t, hint)
	case t.Kind() == reflect.Struct && t != timeType:
		fields, encode, err := structEncoder(t, enclosing)
		typ := Struct(fields...)
		return typ, func(v reflect.Value) (Value, error) {
			row := make(Row, len(fields))
			return NestedValue(typ, row...), encode(v, row)
		}, err
	}
	return scalarEncoder(t)
}

func scalarEncoder(t reflect.Type) (Type, encoder, error) {
	always := func(typ Type, value func(reflect.Value) Value) (Type, encoder, error) {
		return typ, func(v reflect.Value) (Value, error) { return value(v), nil }, nil
	}
	switch {
	case t == timeType:
		return Time, timeEncoder(TimeValue), nil
	case t == durationType:
		return always(Interval, func(v reflect.Value) Value { return IntervalValue(time.Duration(v.Int())) })
	case isBytes(t):
		return always(Bytes, func(v reflect.Value) Value { return BytesValue(v.Bytes()) })
	}
	switch t.Kind() {
	case reflect.Bool:
		return always(Bool, func(v reflect.Value) Value { return BoolValue(v.Bool()) })
	case reflect.Int8, reflect.Int16, reflect.Int32:
		return always(Int32, func(v reflect.Value) Value { return Int32Value(int32(v.Int())) })
	case reflect.Uint8, reflect.Uint16:
		return always(Int32, func(v reflect.Value) Value { return Int32Value(int32(v.Uint())) })
	case reflect.Int, reflect.Int64:
		return always(Int64, func(v reflect.Value) Value { return Int64Value(v.Int()) })
	case reflect.Uint, reflect.Uint32, reflect.Uint64:
		return Int64, func(v reflect.Value) (Value, error) {
			if v.Uint() > math.MaxInt64 {
				return Value{}, fmt.Errorf("%d does not fit int64", v.Uint())
			}
			return Int64Value(int64(v.Uint())), nil
		}, nil
	case reflect.Float32:
		return always(Float32, func(v reflect.Value) Value { return Float32Value(float32(v.Float())) })
	case reflect.Float64:
		return always(Float64, func(v reflect.Value) Value { return Float64Value(v.Float()) })
	case reflect.String:
		return String, func(v reflect.Value) (Value, error) {
			if !utf8.ValidString(v.String()) {
				return Value{}, fmt.Errorf("%.100q is not UTF-8; hold it in a []byte", v.String())
			}
			return StringValue(v.String()), nil
		}, nil
	default:
		return Type{}, nil, fmt.Errorf("no column type holds %s; tag the field `egret:\"-\"` to leave it out", t)
	}
}

func timeEncoder(valueOf func(time.Time) Value) encoder {
	return func(v reflect.Value) (Value, error) {
		t, _ := reflect.TypeAssert[time.Time](v)
		if year := t.UTC().Year(); year < 1 || year > 9999 {
			return Value{}, fmt.Errorf("the year %d is not between 1 and 9999", year)
		}
		return valueOf(t), nil
	}
}

func decimalEncoder(t reflect.Type, hint string) (Type, encoder, error) {
	var precision, scale int
	if _, err := fmt.Sscanf(hint, "decimal(%d,%d)", &precision, &scale); err != nil {
		return Type{}, nil, fmt.Errorf("the tag says %q; write date on a time.Time, or decimal(precision,scale)", hint)
	}
	typ := Decimal(precision, scale)
	encode, err := textEncoder(t)
	if err != nil {
		return Type{}, nil, err
	}
	return typ, func(v reflect.Value) (Value, error) {
		value, err := encode(v)
		if err == nil && value.typ.kind == KindString {
			return Parse(typ, value.text)
		}
		if err != nil {
			return Value{}, err
		}
		return value.Convert(typ)
	}, typ.Validate()
}

// textEncoder prefers a type's own text form to its kind.
func textEncoder(t reflect.Type) (encoder, error) {
	if !t.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		_, encode, err := scalarEncoder(t)
		return encode, err
	}
	return func(v reflect.Value) (Value, error) {
		text, err := v.Interface().(encoding.TextMarshaler).MarshalText()
		return StringValue(string(text)), err
	}, nil
}

func arrayEncoder(t reflect.Type, hint string, enclosing []reflect.Type) (Type, encoder, error) {
	elem, encode, err := encoderFor(t.Elem(), hint, enclosing)
	typ := Array(elem)
	return typ, func(v reflect.Value) (Value, error) {
		elems := make([]Value, v.Len())
		for i := range elems {
			var err error
			if elems[i], err = encode(v.Index(i)); err != nil {
				return Value{}, err
			}
		}
		return NestedValue(typ, elems...), nil
	}, err
}

func mapEncoder(t reflect.Type, hint string, enclosing []reflect.Type) (Type, encoder, error) {
	keyType, encodeKey, err := scalarEncoder(t.Key())
	if err != nil {
		return Type{}, nil, err
	}
	elem, encodeElem, err := encoderFor(t.Elem(), hint, enclosing)
	typ := Map(keyType, elem)
	return typ, func(v reflect.Value) (Value, error) {
		entries := make([][]Value, 0, v.Len())
		for k, e := range v.Seq2() {
			key, keyErr := encodeKey(k)
			elem, elemErr := encodeElem(e)
			if err := cmp.Or(keyErr, elemErr); err != nil {
				return Value{}, err
			}
			entries = append(entries, []Value{key, elem})
		}
		// Go's map order is random, and programs must be stable.
		slices.SortFunc(entries, func(a, b []Value) int {
			return cmp.Or(cmp.Compare(a[0].number, b[0].number), cmp.Compare(a[0].text, b[0].text))
		})
		return NestedValue(typ, slices.Concat(entries...)...), nil
	}, err
}
