package arrowio

import (
	"context"
	"fmt"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
)

// Structs returns a bounded source of a copy of items. Fields are named as in
// [types.SchemaOf]. An item that cannot be converted is a compile error.
func Structs[T any](items []T) Records {
	schema, err := types.SchemaOf[T]()
	if err != nil {
		return Records{err: err}
	}
	const rowsPerRecord = 1 << 14
	var source Records
	for start := 0; start < len(items); start += rowsPerRecord {
		record, err := arrowconv.Encode(schema, items[start:min(start+rowsPerRecord, len(items))])
		if err != nil {
			return Records{err: fmt.Errorf("in the items from %d: %w", start, err)}
		}
		source.Records = append(source.Records, record)
	}
	return source
}

// A Changed is a row of a changelog.
type Changed[T any] struct {
	Change connectors.Change
	Row    T
}

// ForEachBatch returns a sink that calls handle with each batch as structs,
// which [types.NewDecoder] fills. The id is that of [Batch].
func ForEachBatch[T any](handle func(ctx context.Context, id int64, rows []Changed[T]) error) Callback {
	if handle == nil {
		return Callback{}
	}
	return Callback{
		Handle: func(ctx context.Context, batch Batch) error {
			rows := make([]Changed[T], batch.Record.NumRows())
			for i := range rows {
				rows[i].Change = batch.Change(i)
			}
			if err := arrowconv.Decode(batch.Record, func(i int) *T { return &rows[i].Row }); err != nil {
				return err
			}
			return handle(ctx, batch.ID, rows)
		},
		accepts: func(schema types.Schema) error {
			_, err := types.NewDecoder[T](schema)
			return err
		},
	}
}

// ForEach returns a sink that calls handle with each row as a struct. After an
// error, a restart delivers the rows of that whole batch again.
func ForEach[T any](handle func(ctx context.Context, change connectors.Change, row T) error) Callback {
	if handle == nil {
		return Callback{}
	}
	return ForEachBatch(func(ctx context.Context, _ int64, rows []Changed[T]) error {
		for _, changed := range rows {
			if err := handle(ctx, changed.Change, changed.Row); err != nil {
				return err
			}
		}
		return nil
	})
}
