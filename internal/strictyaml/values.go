package strictyaml

import (
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/egret/egret/internal/suggest"
)

// Keys maps extra keys of a struct to the functions that read their values.
type Keys map[string]func(value *yaml.Node)

// Hook has decode read every value of type T.
func Hook[T any](d *Decoder, decode func(d *Decoder, node *yaml.Node, into *T)) {
	if d.hooks == nil {
		d.hooks = map[reflect.Type]func(*yaml.Node, reflect.Value){}
	}
	d.hooks[reflect.TypeFor[T]()] = func(node *yaml.Node, into reflect.Value) { decode(d, node, into.Addr().Interface().(*T)) }
}

// Merge returns a copy of a struct, which may be held in an interface, with
// the keys of node set. It changes nothing that base refers to.
func Merge[T any](d *Decoder, node *yaml.Node, base T) T {
	merged := reflect.New(reflect.TypeOf(base)).Elem()
	merged.Set(reflect.ValueOf(base))
	d.Struct(node, merged, nil)
	return merged.Interface().(T)
}

// KeysOf returns the keys of a struct type.
func KeysOf(t reflect.Type) []string {
	var keys []string
	for field := range t.Fields() {
		if key, _ := tagOf(field); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// tagOf reads `config:"key,flag"`. The flag "path" marks a path, "size" a
// number of bytes, "commas" a list that may be one text with commas, and
// "connect" a text whose unset variables are deferred.
func tagOf(field reflect.StructField) (key, flag string) {
	key, flag, _ = strings.Cut(field.Tag.Get("config"), ",")
	return key, flag
}

// Struct sets the fields of into that node has keys for.
func (d *Decoder) Struct(node *yaml.Node, into reflect.Value, extra Keys) {
	readers := Keys{}
	maps.Copy(readers, extra)
	for field, value := range into.Fields() {
		if key, flag := tagOf(field); key != "" {
			readers[key] = func(node *yaml.Node) { d.value(node, value, flag) }
		}
	}
	for key, value := range d.Mapping(node) {
		if read, known := readers[key.Value]; known {
			read(value)
		} else if len(d.faults) < maxFaults {
			d.Errorf(key, "unknown key %q; %s", key.Value, d.advise(key.Value, slices.Sorted(maps.Keys(readers))))
		}
	}
}

func (d *Decoder) advise(key string, known []string) string {
	if hint := d.Misplaced(key, known); hint != "" {
		return hint
	}
	if nearest, ok := suggest.Nearest(key, known); ok {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if len(known) == 0 {
		return "there are no keys here"
	}
	return "the keys here are " + strings.Join(known, ", ")
}

func (d *Decoder) value(node *yaml.Node, into reflect.Value, flag string) {
	if node = d.resolve(node); node == nil {
		return
	}
	_, isText := into.Addr().Interface().(encoding.TextUnmarshaler)
	switch hook := d.hooks[into.Type()]; {
	case hook != nil:
		hook(node, into)
	case isText:
		d.scalar(node, into, flag)
	case into.Kind() == reflect.Pointer:
		d.pointer(node, into, flag)
	case into.Kind() == reflect.Struct:
		d.Struct(node, into, nil)
	case into.Kind() == reflect.Slice:
		d.slice(node, into, flag)
	case into.Kind() == reflect.Map && into.Type().Key().Kind() == reflect.String:
		d.dictionary(node, into, flag)
	default:
		d.scalar(node, into, flag)
	}
}

// pointer lets an optional group of keys be switched, as in `tls: true`.
func (d *Decoder) pointer(node *yaml.Node, into reflect.Value, flag string) {
	fresh := reflect.New(into.Type().Elem())
	if !into.IsNil() {
		fresh.Elem().Set(into.Elem())
	}
	on := true
	if node.Kind == yaml.ScalarNode && fresh.Elem().Kind() == reflect.Struct {
		d.scalar(node, reflect.ValueOf(&on).Elem(), "")
	} else {
		d.value(node, fresh.Elem(), flag)
	}
	if into.SetZero(); on {
		into.Set(fresh)
	}
}

func (d *Decoder) slice(node *yaml.Node, into reflect.Value, flag string) {
	into.SetZero()
	for _, item := range d.items(node) {
		elem := reflect.New(into.Type().Elem()).Elem()
		d.value(item, elem, flag)
		if flag != "commas" || elem.Kind() != reflect.String {
			into.Set(reflect.Append(into, elem))
			continue
		}
		for part := range strings.SplitSeq(elem.String(), ",") {
			elem.SetString(strings.TrimSpace(part))
			into.Set(reflect.Append(into, elem))
		}
	}
}

func (d *Decoder) dictionary(node *yaml.Node, into reflect.Value, flag string) {
	merged := reflect.MakeMap(into.Type())
	for key, elem := range into.Seq2() {
		merged.SetMapIndex(key, elem)
	}
	for key, value := range d.Mapping(node) {
		elem := reflect.New(into.Type().Elem()).Elem()
		d.value(value, elem, flag)
		merged.SetMapIndex(reflect.ValueOf(key.Value).Convert(into.Type().Key()), elem)
	}
	into.Set(merged)
}

func (d *Decoder) scalar(node *yaml.Node, into reflect.Value, flag string) {
	if text, ok := d.expand(node, flag == "connect"); ok {
		if err := d.set(into, text, flag); err != nil {
			d.fail(node.Line, err)
		}
	}
}

func (d *Decoder) set(into reflect.Value, text, flag string) (err error) {
	expected := func(what string, err error) error {
		if err != nil {
			return fmt.Errorf("%q is not %s", text, what)
		}
		return nil
	}
	switch target := into.Addr().Interface().(type) {
	case *time.Time:
		return expected("a time such as 2024-03-01T12:00:00Z", target.UnmarshalText([]byte(text)))
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *time.Duration:
		if *target, err = time.ParseDuration(text); *target < 0 {
			err = strconv.ErrRange
		}
		return expected("a duration such as 500ms, 10s or 1h", err)
	case *bool:
		return expected("true or false", (&yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToLower(text)}).Decode(target))
	}
	switch {
	case into.Kind() == reflect.String:
		if flag == "path" {
			text, err = d.path(text)
		}
		into.SetString(text)
		return err
	case into.CanInt() && flag == "size":
		bytes, err := parseSize(text)
		into.SetInt(bytes)
		return err
	case into.CanInt():
		n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, into.Type().Bits())
		into.SetInt(n)
		return expected("a whole number", err)
	case into.CanFloat():
		f, err := strconv.ParseFloat(text, into.Type().Bits())
		into.SetFloat(f)
		return expected("a number", err)
	}
	return fmt.Errorf("a config file cannot set a value of type %s", into.Type())
}
