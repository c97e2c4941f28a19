package types

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Convert returns v as a value of type t, if t can hold it without loss. Any
// number converts to a float, to the nearest one. An int64 converts to an
// interval as milliseconds. The fields of structs are paired by [Schema.Match].
func (v Value) Convert(t Type) (Value, error) {
	switch from := v.typ; {
	case !v.present:
		return Null(t), nil
	case from.Equal(t):
		return v, nil
	case from.IsNumeric() && t.IsNumeric():
		return v.convertNumber(t)
	case from.IsInteger() && t.kind == KindInterval:
		return IntervalMillis(v.number), nil
	case from.IsNested() && from.kind == t.kind:
		return v.convertNested(t)
	}
	return Value{}, fmt.Errorf("%s is %s, not %s", v, v.typ, t)
}

func (v Value) convertNumber(t Type) (Value, error) {
	switch {
	case v.typ.IsInteger() && (t.kind == KindInt64 || t.kind == KindInt32 && v.number == int64(int32(v.number))):
		v.typ = t
		return v, nil
	case v.typ.IsFloat() && t.IsFloat():
		return floatOf(t, v, v.Float())
	}
	text := v.Text()
	if t.IsFloat() {
		f, _ := strconv.ParseFloat(text, 64) // an integer's or a decimal's digits
		return floatOf(t, v, f)
	}
	exact, err := parseDecimalAs(t.AsDecimal(), text)
	if err == nil && t.IsInteger() {
		exact, err = Parse(t, exact.text)
	}
	if err != nil {
		return Value{}, v.misfit(t)
	}
	return exact, nil
}

func floatOf(t Type, original Value, f float64) (Value, error) {
	if t.kind == KindFloat64 {
		return Float64Value(f), nil
	}
	if math.IsInf(float64(float32(f)), 0) && !math.IsInf(f, 0) {
		return Value{}, original.misfit(t)
	}
	return Float32Value(float32(f)), nil
}

func (v Value) misfit(t Type) error { return fmt.Errorf("%s does not fit %s", v, t) }

func (v Value) convertNested(t Type) (Value, error) {
	elems, children := v.elems, *t.children
	if t.kind == KindStruct {
		elems = make([]Value, len(children))
		for i, field := range children {
			at, err := v.typ.Fields().Match(field.Name)
			if err != nil {
				return Value{}, err
			}
			elems[i] = v.elems[at]
		}
	}
	converted := make([]Value, len(elems))
	for i, elem := range elems {
		var err error
		if converted[i], err = elem.Convert(children[i%len(children)].Type); err != nil {
			return Value{}, err
		}
	}
	return NestedValue(t, converted...), nil
}

// Match returns the position of the field that a name from outside a job, such
// as a Go field's, stands for: the field of exactly that name, or else the only
// one that differs from it just in letter case and underscores.
func (s Schema) Match(name string) (int, error) {
	if i := s.Index(name); i >= 0 {
		return i, nil
	}
	loose := func(name string) string { return strings.ReplaceAll(name, "_", "") }
	found := -1
	for i, field := range s {
		if !strings.EqualFold(loose(field.Name), loose(name)) {
			continue
		}
		if found >= 0 {
			return -1, fmt.Errorf("%q could be column %q or %q; use the exact name", name, s[found].Name, field.Name)
		}
		found = i
	}
	if found < 0 {
		return -1, fmt.Errorf("there is no column %q among %s", name, strings.Join(s.Names(), ", "))
	}
	return found, nil
}
