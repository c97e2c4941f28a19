package compile

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/memo"
)

// checkSettings says why no program could hold one of a connector's settings,
// which are the fields that a config file can set.
func checkSettings(connector reflect.Value) error {
	if connector.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range settingsOf.Get(connector.Type(), configured) {
		if err := checkTexts(connector.FieldByIndex(field.Index)); err != nil {
			return fmt.Errorf("its %s %w", field.Name, err)
		}
	}
	return nil
}

var settingsOf memo.Map[reflect.Type, []reflect.StructField]

func configured(t reflect.Type) (fields []reflect.StructField) {
	for field := range t.Fields() {
		if field.Tag.Get("config") != "" {
			fields = append(fields, field)
		}
	}
	return fields
}

func checkTexts(v reflect.Value) (err error) {
	switch v.Kind() {
	case reflect.String:
		return types.ValidateText(v.String())
	case reflect.Interface, reflect.Pointer:
		return checkTexts(v.Elem())
	case reflect.Slice:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = checkTexts(v.Index(i))
		}
	case reflect.Struct:
		for i := 0; i < v.NumField() && err == nil; i++ {
			if field := v.Field(i); field.CanInterface() { // it is exported
				err = checkTexts(field)
			}
		}
	}
	return err
}

// connector checks a source's or a sink's name and description.
func (r *resolver) connector(site plan.Site, role, name string, connector interface{ Kind() string }) bool {
	err := cmp.Or(types.ValidateName(name), checkSettings(reflect.ValueOf(connector)))
	if v, ok := connector.(interface{ Validate() error }); ok && err == nil {
		err = v.Validate()
	}
	if err != nil {
		r.refuse(site, "%s %q: %v", role, name, err)
	}
	if connector == nil {
		r.refuse(site, "%s %q has no connector", role, name)
	}
	return connector != nil
}
