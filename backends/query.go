package backends

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
)

// Query computes a table as a batch, treating its input as complete, and
// streams the rows in the schema of [arrowconv.Schema]. ctx covers the
// reading. Check the reader's Err after the last record, and release it.
func (b *Backend) Query(ctx context.Context, table expr.Table) (array.RecordReader, error) {
	reader, _, err := b.query(ctx, table)
	return reader, err
}

func (b *Backend) query(ctx context.Context, table expr.Table, accepts ...func(types.Schema) error) (array.RecordReader, types.Schema, error) {
	profile := b.profile
	profile.partial, profile.Sinks, profile.sinkBindings = true, nil, nil
	job := expr.NewJob("query", expr.CreateSink("results", table, connectors.Results{}))
	engine, d, err := b.deploy(ctx, job, profile, RunOptions{Mode: Batch})
	if err != nil {
		return nil, nil, err
	}
	schema := d.Plan.Sinks[0].Schema
	for _, check := range accepts {
		if err := check(schema); err != nil {
			return nil, nil, Refusef("%w", err)
		}
	}
	reader, err := engine.Query(ctx, d)
	if err != nil {
		return nil, nil, b.redactor.error(err)
	}
	return redactingReader{reader, &b.redactor}, schema, nil
}

type redactingReader struct {
	array.RecordReader
	redactor *redactor
}

func (r redactingReader) Err() error { return r.redactor.error(r.RecordReader.Err()) }

// Rows is [Backend.Query] with the whole result as rows.
func (b *Backend) Rows(ctx context.Context, table expr.Table) ([]types.Row, error) {
	reader, schema, err := b.query(ctx, table)
	if err != nil {
		return nil, err
	}
	return gather(reader, func(record arrow.Record) ([]types.Row, error) { return arrowconv.Rows(schema, record) })
}

// Collect is [Backend.Query] with the whole result as structs, which
// [types.NewDecoder] fills. A struct that does not fit the table is refused
// before the query runs.
func Collect[T any](ctx context.Context, b *Backend, table expr.Table) ([]T, error) {
	reader, _, err := b.query(ctx, table, func(schema types.Schema) error {
		_, err := types.NewDecoder[T](schema)
		return err
	})
	if err != nil {
		return nil, err
	}
	return gather(reader, func(record arrow.Record) ([]T, error) {
		items := make([]T, record.NumRows())
		return items, arrowconv.Decode(record, func(i int) *T { return &items[i] })
	})
}

// gather joins the pages at the end, which copies each once.
func gather[T any](reader array.RecordReader, convert func(arrow.Record) ([]T, error)) ([]T, error) {
	defer reader.Release()
	var pages [][]T
	for first := 0; reader.Next(); {
		page, err := convert(reader.Record())
		if err != nil && first > 0 {
			err = fmt.Errorf("in the rows from %d: %w", first, err)
		}
		if err != nil {
			return nil, err
		}
		pages, first = append(pages, page), first+len(page)
	}
	if err := reader.Err(); err != nil {
		return nil, err
	}
	return slices.Concat(pages...), nil
}
