package flink

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/shopspring/decimal"

	"github.com/egret/egret/backends/flink/internal/rest"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

func changesOf(page []rest.Row) []connectors.Change {
	changes := make([]connectors.Change, len(page))
	for i, row := range page {
		changes[i] = connectors.Insert
		if row.Kind == rest.UpdateBefore || row.Kind == rest.Delete {
			changes[i] = connectors.Delete
		}
	}
	return changes
}

func decodeRows(schema types.Schema, page []rest.Row) ([]types.Row, error) {
	rows := make([]types.Row, len(page))
	for i, row := range page {
		if len(row.Fields) != len(schema) {
			return nil, fmt.Errorf("flink sent a row of %d fields in place of %d", len(row.Fields), len(schema))
		}
		rows[i] = make(types.Row, len(schema))
		for j, field := range schema {
			var err error
			if rows[i][j], err = decode(field.Type, row.Fields[j]); err != nil {
				return nil, fmt.Errorf("reading %s from flink: %w", field.Name, err)
			}
		}
	}
	return rows, nil
}

func decode(t types.Type, data json.RawMessage) (types.Value, error) {
	switch {
	case data == nil || string(data) == "null":
		return types.Null(t), nil
	case t.IsNested():
		return decodeNested(t, data)
	}
	text, err := scalarText(data)
	if err != nil {
		return types.Value{}, err
	}
	return parse(t, text)
}

func scalarText(data json.RawMessage) (text string, err error) {
	if data[0] != '"' && data[0] != 'n' {
		return string(data), nil
	}
	err = json.Unmarshal(data, &text)
	return text, err
}

func parse(t types.Type, text string) (types.Value, error) {
	switch t.Kind() {
	case types.KindBool:
		b, err := strconv.ParseBool(text)
		return types.BoolValue(b), err
	case types.KindInt32:
		n, err := strconv.ParseInt(text, 10, 32)
		return types.Int32Value(int32(n)), err
	case types.KindInt64:
		n, err := strconv.ParseInt(text, 10, 64)
		return types.Int64Value(n), err
	case types.KindInterval:
		n, err := strconv.ParseInt(text, 10, 64)
		return types.IntervalMillis(n), err
	case types.KindFloat32:
		f, err := strconv.ParseFloat(text, 32)
		return types.Float32Value(float32(f)), err
	case types.KindFloat64:
		f, err := strconv.ParseFloat(text, 64)
		return types.Float64Value(f), err
	case types.KindDecimal:
		d, err := decimal.NewFromString(text)
		return types.DecimalValue(t, d.Shift(int32(t.Scale())).BigInt()), err
	case types.KindBytes:
		b, err := base64.StdEncoding.DecodeString(text)
		return types.BytesValue(b), err
	case types.KindDate:
		day, err := time.Parse(time.DateOnly, text)
		return types.DateValue(day), err
	case types.KindTime:
		at, err := time.Parse("2006-01-02T15:04:05", text)
		return types.TimeValue(at), err
	default:
		return types.StringValue(text), nil
	}
}

func decodeNested(t types.Type, data json.RawMessage) (types.Value, error) {
	var elems []types.Value
	var problems []error
	add := func(value types.Value, err error) { elems, problems = append(elems, value), append(problems, err) }

	var items []json.RawMessage
	var members map[string]json.RawMessage
	switch t.Kind() {
	case types.KindArray:
		problems = append(problems, json.Unmarshal(data, &items))
		for _, item := range items {
			add(decode(t.Elem(), item))
		}
	case types.KindMap:
		problems = append(problems, json.Unmarshal(data, &members))
		for _, key := range slices.Sorted(maps.Keys(members)) {
			add(parse(t.Key(), key))
			add(decode(t.Elem(), members[key]))
		}
	default:
		problems = append(problems, json.Unmarshal(data, &members))
		for _, field := range t.Fields() {
			add(decode(field.Type, members[field.Name]))
		}
	}
	return types.NestedValue(t, elems...), errors.Join(problems...)
}

// textRows runs a statement and returns its scalar fields as text, with "" for NULL.
func textRows(ctx context.Context, session *rest.Session, statement string) ([][]string, error) {
	rows, err := session.Rows(ctx, statement)
	if err != nil {
		return nil, explain(ctx, err)
	}
	texts := make([][]string, len(rows))
	for i, row := range rows {
		texts[i] = make([]string, len(row.Fields))
		for j, field := range row.Fields {
			if texts[i][j], err = scalarText(field); err != nil {
				return nil, err
			}
		}
	}
	return texts, nil
}
