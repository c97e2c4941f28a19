package arrowconv

import (
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/egret/egret/expr/types"
)

// Conform returns a new record of [Schema], whose columns are those of record
// that [types.Schema.Match] finds. A column is shared where its layout is
// right, and goes through [types.Value.Convert] where it is not.
func Conform(schema types.Schema, record arrow.Record) (arrow.Record, error) {
	names := make(types.Schema, record.NumCols())
	for i := range names {
		names[i].Name = record.ColumnName(i)
	}
	columns := make([]arrow.Array, 0, len(schema))
	defer func() {
		for _, column := range columns {
			column.Release()
		}
	}()
	for i, field := range schema {
		at := i
		if i >= len(names) || names[i].Name != field.Name {
			var err error
			if at, err = names.Match(field.Name); err != nil {
				return nil, err
			}
		}
		column, err := conformColumn(record.Column(at), field.Type)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
		columns = append(columns, column)
	}
	return array.NewRecord(Schema(schema), columns, record.NumRows()), nil
}

func conformColumn(column arrow.Array, t types.Type) (arrow.Array, error) {
	want := Type(t)
	if sameLayout(column.DataType(), want) {
		data := relabel(column.Data(), want)
		defer data.Release()
		return array.MakeFromData(data), nil
	}
	from, err := typeOf(column.DataType())
	if err != nil {
		return nil, err
	}
	builder := array.NewBuilder(memory.DefaultAllocator, want)
	defer builder.Release()
	builder.Reserve(column.Len())
	read := readerFor(column, from)
	for i := range column.Len() {
		value, err := read(i).Convert(t)
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", i, err)
		}
		Append(builder, value)
	}
	return builder.NewArray(), nil
}

// sameLayout reports whether the buffers of one type mean the same as the other.
func sameLayout(have, want arrow.DataType) bool {
	switch h := have.(type) {
	case *arrow.TimestampType:
		return want.ID() == arrow.TIMESTAMP && h.Unit == arrow.Microsecond
	case *arrow.Int64Type:
		return want.ID() == arrow.INT64 || want.ID() == arrow.DURATION
	case arrow.NestedType:
		w, nested := want.(arrow.NestedType)
		if !nested || h.ID() != w.ID() || h.NumFields() != w.NumFields() {
			return false
		}
		wanted := w.Fields()
		for i, field := range h.Fields() {
			if !sameLayout(field.Type, wanted[i].Type) || (h.ID() == arrow.STRUCT && field.Name != wanted[i].Name) {
				return false
			}
		}
		return true
	default:
		return arrow.TypeEqual(have, want)
	}
}

func relabel(data arrow.ArrayData, want arrow.DataType) arrow.ArrayData {
	var children []arrow.ArrayData
	if nested, ok := want.(arrow.NestedType); ok {
		for i, field := range nested.Fields() {
			child := relabel(data.Children()[i], field.Type)
			defer child.Release()
			children = append(children, child)
		}
	}
	return array.NewData(want, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
