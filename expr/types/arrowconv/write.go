package arrowconv

import (
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/egret/egret/expr/types"
)

// Record returns rows as a record of [Schema]. Values of other types than
// their columns' go through [types.Value.Convert].
func Record(schema types.Schema, rows []types.Row) (arrow.Record, error) {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, Schema(schema))
	defer builder.Release()
	builder.Reserve(len(rows))
	for n, row := range rows {
		if len(row) != len(schema) {
			return nil, fmt.Errorf("row %d has %d values for %d columns", n, len(row), len(schema))
		}
		for i, value := range row {
			value, err := value.Convert(schema[i].Type)
			if err != nil {
				return nil, fmt.Errorf("row %d, column %q: %w", n, schema[i].Name, err)
			}
			Append(builder.Field(i), value)
		}
	}
	return builder.NewRecord(), nil
}

// Encode returns structs as a record of [Schema], as [types.NewEncoder] describes.
func Encode[T any](schema types.Schema, items []T) (arrow.Record, error) {
	encoder, err := types.NewEncoder[T](schema)
	if err != nil {
		return nil, err
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, Schema(schema))
	defer builder.Release()
	builder.Reserve(len(items))
	row := make(types.Row, len(schema))
	for n := range items {
		if err := encoder.Encode(&items[n], row); err != nil {
			return nil, fmt.Errorf("row %d: %w", n, err)
		}
		for i, column := range builder.Fields() {
			Append(column, row[i])
		}
	}
	return builder.NewRecord(), nil
}

// Append adds a value to a builder of the [Type] of that value.
func Append(builder array.Builder, value types.Value) {
	if value.IsNull() {
		builder.AppendNull()
		return
	}
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		b.Append(value.Bool())
	case *array.Int32Builder:
		b.Append(int32(value.Int()))
	case *array.Int64Builder:
		b.Append(value.Int())
	case *array.Float32Builder:
		b.Append(float32(value.Float()))
	case *array.Float64Builder:
		b.Append(value.Float())
	case *array.Decimal128Builder:
		b.Append(decimal128.FromBigInt(value.Unscaled()))
	case *array.StringBuilder:
		b.Append(value.Text())
	case *array.BinaryBuilder:
		b.Append(value.Bytes())
	case *array.Date32Builder:
		b.Append(arrow.Date32(value.Int()))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(value.Int()))
	case *array.DurationBuilder:
		b.Append(arrow.Duration(value.Int()))
	default:
		appendNested(builder, value.Elems())
	}
}

func appendNested(builder array.Builder, elems []types.Value) {
	switch b := builder.(type) {
	case *array.ListBuilder:
		b.Append(true)
		for _, elem := range elems {
			Append(b.ValueBuilder(), elem)
		}
	case *array.MapBuilder:
		b.Append(true)
		for i := 0; i < len(elems); i += 2 {
			Append(b.KeyBuilder(), elems[i])
			Append(b.ItemBuilder(), elems[i+1])
		}
	case *array.StructBuilder:
		b.Append(true)
		for i, elem := range elems {
			Append(b.FieldBuilder(i), elem)
		}
	default:
		panic(fmt.Sprintf("arrowconv: %s is not the Arrow form of any type", builder.Type()))
	}
}
