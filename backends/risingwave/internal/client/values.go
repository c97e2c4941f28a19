package client

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/egret/egret/expr/types"
)

// decodeRow reads the leading cells of a row as a schema's columns.
func decodeRow(schema types.Schema, cells [][]byte) (types.Row, error) {
	if len(cells) < len(schema) {
		return nil, fmt.Errorf("risingwave sent %d columns in place of %d", len(cells), len(schema))
	}
	row := make(types.Row, len(schema))
	for i, field := range schema {
		var err error
		switch {
		case cells[i] == nil:
			row[i] = types.Null(field.Type)
		case field.Type.IsNested():
			row[i], err = decodeJSON(field.Type, cells[i])
		default:
			row[i], err = decodeText(field.Type, string(cells[i]))
		}
		if err != nil {
			return nil, fmt.Errorf("reading column %q from risingwave: %w", field.Name, err)
		}
	}
	return row, nil
}

// decodeText reads a flat value as a session in UTC writes it, alone or within JSON.
func decodeText(t types.Type, text string) (types.Value, error) {
	switch t.Kind() {
	case types.KindString:
		return types.StringValue(text), nil
	case types.KindBool:
		b, err := strconv.ParseBool(text)
		return types.BoolValue(b), err
	case types.KindFloat32:
		f, err := strconv.ParseFloat(text, 32)
		return types.Float32Value(float32(f)), err
	case types.KindFloat64:
		f, err := strconv.ParseFloat(text, 64)
		return types.Float64Value(f), err
	case types.KindBytes:
		b, err := hex.DecodeString(strings.TrimPrefix(text, `\x`))
		return types.BytesValue(b), err
	case types.KindDate:
		day, err := time.Parse(time.DateOnly, text)
		return types.DateValue(day), err
	case types.KindTime:
		clock := strings.TrimSuffix(strings.TrimSuffix(text, "+00:00"), "+00")
		at, err := time.Parse(time.DateTime, strings.Replace(clock, "T", " ", 1))
		return types.TimeValue(at), err
	case types.KindDecimal:
		number, err := types.ParseDecimal(text)
		if err != nil {
			return number, err
		}
		return number.Convert(t)
	default:
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return types.Value{}, err
		}
		return types.Int64Value(n).Convert(t)
	}
}

func decodeJSON(t types.Type, data []byte) (types.Value, error) {
	if data = bytes.TrimSpace(data); len(data) == 0 || string(data) == "null" {
		return types.Null(t), nil
	}
	if !t.IsNested() {
		text := string(data)
		if data[0] == '"' {
			if err := json.Unmarshal(data, &text); err != nil {
				return types.Value{}, err
			}
		}
		return decodeText(t, text)
	}
	parts, kinds, err := split(t, data)
	elems := make([]types.Value, len(parts))
	for i := 0; i < len(parts) && err == nil; i++ {
		elems[i], err = decodeJSON(kinds[i%len(kinds)], parts[i])
	}
	return types.NestedValue(t, elems...), err
}

// split returns the JSON of a nested value's parts, and their types, which repeat.
func split(t types.Type, data []byte) (parts []json.RawMessage, kinds []types.Type, err error) {
	if t.Kind() == types.KindArray {
		err = json.Unmarshal(data, &parts)
		return parts, []types.Type{t.Elem()}, err
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return nil, nil, err
	}
	if t.Kind() == types.KindStruct {
		for _, field := range t.Fields() {
			parts, kinds = append(parts, members[field.Name]), append(kinds, field.Type)
		}
		return parts, kinds, nil
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		quoted, err := json.Marshal(key)
		if err != nil {
			return nil, nil, err
		}
		parts = append(parts, quoted, members[key])
	}
	return parts, []types.Type{t.Key(), t.Elem()}, nil
}
