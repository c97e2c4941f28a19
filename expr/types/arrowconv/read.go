package arrowconv

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/egret/egret/expr/types"
)

// A RowReader gives the rows of a record. It is safe for concurrent use.
type RowReader struct {
	record  arrow.Record
	columns []reader
}

// NewRowReader reads a record in the given schema, as [Conform] would. Release it after use.
func NewRowReader(schema types.Schema, record arrow.Record) (RowReader, error) {
	record, err := Conform(schema, record)
	if err != nil {
		return RowReader{}, err
	}
	r := RowReader{record, make([]reader, len(schema))}
	for i, column := range record.Columns() {
		r.columns[i] = readerFor(column, schema[i].Type)
	}
	return r, nil
}

// Len returns the count of rows.
func (r RowReader) Len() int { return int(r.record.NumRows()) }

// Value returns one column of a row. It shares no memory with the record.
func (r RowReader) Value(row, column int) types.Value { return r.columns[column](row) }

// Release frees what the reader holds of the record.
func (r RowReader) Release() { r.record.Release() }

// Rows returns all that a [RowReader] gives.
func Rows(schema types.Schema, record arrow.Record) ([]types.Row, error) {
	r, err := NewRowReader(schema, record)
	if err != nil {
		return nil, err
	}
	defer r.Release()
	width := len(schema)
	values, rows := make([]types.Value, r.Len()*width), make([]types.Row, r.Len())
	for n := range rows {
		rows[n], values = values[:width:width], values[width:]
		for i, read := range r.columns {
			rows[n][i] = read(n)
		}
	}
	return rows, nil
}

// Decode fills a struct from each row of a record, as [types.NewDecoder]
// describes. Item returns the struct for a row.
func Decode[T any](record arrow.Record, item func(row int) *T) error {
	schema, err := SchemaOf(record.Schema())
	if err != nil {
		return err
	}
	decoder, err := types.NewDecoder[T](schema)
	if err != nil {
		return err
	}
	readers := make([]reader, len(schema))
	for i, column := range record.Columns() {
		readers[i] = readerFor(column, schema[i].Type)
	}
	row := make(types.Row, len(schema))
	for n := range int(record.NumRows()) {
		for i, read := range readers {
			row[i] = read(n)
		}
		if err := decoder.Decode(row, item(n)); err != nil {
			return fmt.Errorf("row %d: %w", n, err)
		}
	}
	return nil
}

// A reader returns the value at a position. It shares no memory with the array.
type reader func(i int) types.Value

// readerFor takes the type that typeOf gives for the array.
func readerFor(column arrow.Array, t types.Type) reader {
	null := types.Null(t)
	if column.NullN() == column.Len() {
		return func(int) types.Value { return null }
	}
	read := presentReader(column, t)
	if column.NullN() == 0 {
		return read
	}
	return func(i int) types.Value {
		if column.IsNull(i) {
			return null
		}
		return read(i)
	}
}

func presentReader(column arrow.Array, t types.Type) reader {
	switch a := column.(type) {
	case *array.Dictionary:
		read := readerFor(a.Dictionary(), t)
		return func(i int) types.Value { return read(a.GetValueIndex(i)) }
	case *array.Map:
		return listReader(a, t, readerFor(a.Keys(), t.Key()), readerFor(a.Items(), t.Elem()))
	case array.ListLike:
		return listReader(a, t, readerFor(a.ListValues(), t.Elem()))
	case *array.Struct:
		return structReader(a, t)
	case *array.Boolean:
		return func(i int) types.Value { return types.BoolValue(a.Value(i)) }
	case valuesOf[string]:
		return func(i int) types.Value { return types.StringValue(strings.Clone(a.Value(i))) }
	case valuesOf[[]byte]:
		return func(i int) types.Value { return types.BytesValue(a.Value(i)) }
	case *array.Date32:
		return func(i int) types.Value { return types.DateValue(a.Value(i).ToTime()) }
	case *array.Date64:
		return func(i int) types.Value { return types.DateValue(a.Value(i).ToTime()) }
	case *array.Timestamp:
		unit := a.DataType().(*arrow.TimestampType).Unit
		return func(i int) types.Value { return types.TimeValue(a.Value(i).ToTime(unit)) }
	case *array.Duration:
		unit := a.DataType().(*arrow.DurationType).Unit.Multiplier()
		if unit > time.Millisecond {
			return func(i int) types.Value { return types.IntervalMillis(int64(a.Value(i)) * unit.Milliseconds()) }
		}
		return func(i int) types.Value { return types.IntervalMillis(int64(a.Value(i)) / int64(time.Millisecond/unit)) }
	default:
		return numberReader(column, t)
	}
}

type valuesOf[T any] interface{ Value(i int) T }

func numberReader(column arrow.Array, t types.Type) reader {
	switch a := column.(type) {
	case *array.Int8:
		return int32Reader(a)
	case *array.Int16:
		return int32Reader(a)
	case *array.Int32:
		return int32Reader(a)
	case *array.Uint8:
		return int32Reader(a)
	case *array.Uint16:
		return int32Reader(a)
	case *array.Uint32:
		return func(i int) types.Value { return types.Int64Value(int64(a.Value(i))) }
	case *array.Int64:
		return func(i int) types.Value { return types.Int64Value(a.Value(i)) }
	case *array.Uint64:
		return func(i int) types.Value { return types.DecimalValue(t, new(big.Int).SetUint64(a.Value(i))) }
	case *array.Float32:
		return func(i int) types.Value { return types.Float32Value(a.Value(i)) }
	case *array.Float64:
		return func(i int) types.Value { return types.Float64Value(a.Value(i)) }
	case *array.Decimal128:
		return func(i int) types.Value { return types.DecimalValue(t, a.Value(i).BigInt()) }
	default:
		panic(fmt.Sprintf("arrowconv: typeOf accepts %s, which has no reader", column.DataType()))
	}
}

func int32Reader[T int8 | int16 | int32 | uint8 | uint16](column valuesOf[T]) reader {
	return func(i int) types.Value { return types.Int32Value(int32(column.Value(i))) }
}

// listReader takes one reader for an array's elements, or two for a map's entries.
func listReader(column array.ListLike, t types.Type, parts ...reader) reader {
	return func(i int) types.Value {
		start, end := column.ValueOffsets(i)
		elems := make([]types.Value, 0, int(end-start)*len(parts))
		for at := int(start); at < int(end); at++ {
			for _, read := range parts {
				elems = append(elems, read(at))
			}
		}
		return types.NestedValue(t, elems...)
	}
}

func structReader(column *array.Struct, t types.Type) reader {
	readers := make([]reader, column.NumField())
	for i, field := range t.Fields() {
		readers[i] = readerFor(column.Field(i), field.Type)
	}
	return func(i int) types.Value {
		elems := make([]types.Value, len(readers))
		for f, read := range readers {
			elems[f] = read(i)
		}
		return types.NestedValue(t, elems...)
	}
}
