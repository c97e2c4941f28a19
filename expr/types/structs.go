package types

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/egret/egret/internal/memo"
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
	known := schemas.Get(reflect.TypeFor[T](), describeStruct)
	return slices.Clone(known.schema), known.err
}

type described struct {
	schema Schema
	err    error
}

var schemas memo.Map[reflect.Type, described]

func describeStruct(t reflect.Type) described {
	schema, _, err := structEncoder(t, nil)
	if err != nil {
		return described{err: err}
	}
	return described{schema, schema.Validate()}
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

func nilable(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}
