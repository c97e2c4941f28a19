package types

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"
)

var (
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
)

// SchemaOf returns the schema that the struct type T describes.
//
// Each exported field is a column, named by its `egret` tag, else its `json`
// tag, else as in Go; "-" leaves it out. The fields of an embedded struct
// count as T's own. Pointers, slices and maps may be NULL, and other fields
// may not. A time.Time is an instant and a time.Duration an interval.
//
// After the name, `egret:"day,date"` makes a time.Time a date, and
// `egret:"price,decimal(10,2)"` makes a decimal of a string, a number or a
// type that marshals to text, such as a decimal library's.
func SchemaOf[T any]() (Schema, error) {
	schema, _, err := structEncoder(reflect.TypeFor[T](), nil)
	if err != nil {
		return nil, err
	}
	return schema, schema.Validate()
}

// RowsOf returns structs as rows of the schema that [SchemaOf] gives.
func RowsOf[T any](items []T) ([]Row, error) {
	_, encode, err := structEncoder(reflect.TypeFor[T](), nil)
	if err != nil {
		return nil, err
	}
	rows := make([]Row, len(items))
	for i := range items {
		if rows[i], err = encode(reflect.ValueOf(&items[i]).Elem()); err != nil {
			return nil, fmt.Errorf("row %d: %w", i, err)
		}
	}
	return rows, nil
}

// A goField is a struct's field that stands for a column.
type goField struct {
	reflect.StructField
	column string
	// hint is what follows the name in an egret tag.
	hint string
}

func goFields(t reflect.Type) ([]goField, error) {
	if t.Kind() != reflect.Struct || t == timeType {
		return nil, fmt.Errorf("%s is not a struct of columns", t)
	}
	var fields []goField
	for field := range t.Fields() {
		name, hint, _ := strings.Cut(field.Tag.Get("egret"), ",")
		jsonName, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch name = cmp.Or(name, jsonName); {
		case name == "-":
		case field.Anonymous && name == "" && hint == "" && field.Type.Kind() == reflect.Struct && field.Type != timeType:
			promoted, err := goFields(field.Type)
			if err != nil {
				return nil, err
			}
			for _, inner := range promoted {
				inner.Index = slices.Concat(field.Index, inner.Index)
				fields = append(fields, inner)
			}
		case field.IsExported():
			fields = append(fields, goField{field, cmp.Or(name, field.Name), hint})
		}
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("%s has no exported fields", t)
	}
	return fields, nil
}

type encoder func(reflect.Value) (Value, error)

// structEncoder takes the types that enclose t, to refuse a recursive one.
func structEncoder(t reflect.Type, enclosing []reflect.Type) (Schema, func(reflect.Value) (Row, error), error) {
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
	return schema, func(item reflect.Value) (Row, error) {
		row := make(Row, len(fields))
		for i, field := range fields {
			var err error
			if row[i], err = encoders[i](item.FieldByIndex(field.Index)); err != nil {
				return nil, fmt.Errorf("field %s: %w", field.Name, err)
			}
		}
		return row, nil
	}, nil
}

func nilable(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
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
		return Date, func(v reflect.Value) (Value, error) { return DateValue(v.Interface().(time.Time)), nil }, nil
	case hint != "":
		return decimalEncoder(t, hint)
	case t.Kind() == reflect.Struct && t != timeType:
		fields, encode, err := structEncoder(t, enclosing)
		typ := Struct(fields...)
		return typ, func(v reflect.Value) (Value, error) {
			row, err := encode(v)
			return NestedValue(typ, row...), err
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
		return always(Time, func(v reflect.Value) Value { return TimeValue(v.Interface().(time.Time)) })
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
		return always(String, func(v reflect.Value) Value { return StringValue(v.String()) })
	default:
		return Type{}, nil, fmt.Errorf("no column type holds %s; tag the field `egret:\"-\"` to leave it out", t)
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
			value, err = ParseDecimal(value.text)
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
