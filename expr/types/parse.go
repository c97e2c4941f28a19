package types

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
)

// Parse is the inverse of [Value.Text] for a value that is not NULL or nested.
// A time may have any fraction and offset of RFC 3339. A decimal may have an
// exponent, and must fit t exactly.
func Parse(t Type, text string) (Value, error) {
	value, err := parse(t, text)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return Value{}, fmt.Errorf("%.100s does not fit %s", text, t)
	case err != nil:
		return Value{}, fmt.Errorf("%.100q is not a valid %s", text, t)
	}
	return value, nil
}

func parse(t Type, text string) (Value, error) {
	switch t.kind {
	case KindString:
		return StringValue(text), nil
	case KindBool:
		b, err := strconv.ParseBool(text)
		return BoolValue(b), err
	case KindInt32:
		n, err := strconv.ParseInt(text, 10, 32)
		return Int32Value(int32(n)), err
	case KindInt64, KindInterval:
		n, err := strconv.ParseInt(text, 10, 64)
		return Value{typ: t, present: true, number: n}, err
	case KindFloat32:
		f, err := strconv.ParseFloat(text, 32)
		return Float32Value(float32(f)), err
	case KindFloat64:
		f, err := strconv.ParseFloat(text, 64)
		return Float64Value(f), err
	case KindDecimal:
		return parseDecimalAs(t, text)
	case KindBytes:
		b, err := base64.StdEncoding.DecodeString(text)
		return BytesValue(b), err
	case KindDate:
		day, err := time.Parse(time.DateOnly, text)
		return DateValue(day), err
	case KindTime:
		at, err := time.Parse(time.RFC3339Nano, text)
		return TimeValue(at), err
	default:
		return Value{}, errors.ErrUnsupported
	}
}

// ParseJSON reads a value of any type from JSON, in which null, no text and a
// missing member are NULL, and a map or a struct is an object. It gives the text
// of each flat value and map key, unquoted, to flat. That is [Parse], or a function
// around it for an engine that has spellings of its own.
func ParseJSON(t Type, data []byte, flat func(Type, string) (Value, error)) (Value, error) {
	switch data = bytes.TrimSpace(data); {
	case len(data) == 0 || string(data) == "null":
		return Null(t), nil
	case t.IsNested():
		return parseNested(t, data, flat)
	case data[0] != '"':
		return flat(t, string(data))
	}
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return Value{}, err
	}
	return flat(t, text)
}

func parseNested(t Type, data []byte, flat func(Type, string) (Value, error)) (Value, error) {
	var elems []Value
	var err error
	add := func(value Value, problem error) {
		if elems = append(elems, value); err == nil {
			err = problem
		}
	}
	var items []json.RawMessage
	var members map[string]json.RawMessage
	switch t.kind {
	case KindArray:
		err = json.Unmarshal(data, &items)
		for _, item := range items {
			add(ParseJSON(t.Elem(), item, flat))
		}
	case KindMap:
		err = json.Unmarshal(data, &members)
		for _, key := range slices.Sorted(maps.Keys(members)) {
			add(flat(t.Key(), key))
			add(ParseJSON(t.Elem(), members[key], flat))
		}
	default:
		err = json.Unmarshal(data, &members)
		for _, field := range t.Fields() {
			add(ParseJSON(field.Type, members[field.Name], flat))
		}
	}
	return NestedValue(t, elems...), err
}
