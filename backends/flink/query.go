package flink

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/rest"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
)

// queryName is the name in Flink of what is no job. No job can have it.
const queryName = "egret query"

func (e *engine) Query(ctx context.Context, d backends.Deployment) (array.RecordReader, error) {
	program, err := e.prepare(ctx, d, false)
	if err != nil {
		return nil, err
	}
	if len(program.Queries) != 1 {
		return nil, errors.New("a query has one sink, which returns its rows")
	}
	session, err := e.open(ctx, append(slices.Clip(program.Settings), backends.Setting{Key: "pipeline.name", Value: queryName}), program.Setup)
	if err != nil {
		return nil, err
	}
	query := program.Queries[0]
	result, err := session.Submit(ctx, query.SQL, nil)
	if err != nil {
		e.close(ctx, session)
		return nil, explain(ctx, err)
	}

	records := func(yield func(arrow.Record, error) bool) {
		for page, err := range result.Pages(ctx) {
			if err != nil {
				yield(nil, queryFailure(ctx, d.Plan.Name, soleSource(d.Plan), err))
				return
			}
			record, err := recordOf(query.Sink.Schema, page)
			if err != nil {
				yield(nil, err)
				return
			}
			more := yield(record, nil)
			if record.Release(); !more {
				return
			}
		}
	}
	return arrowconv.NewRecordReader(query.Sink.Schema, records, func() error {
		e.close(ctx, session)
		return nil
	}), nil
}

func recordOf(schema types.Schema, page []rest.Row) (arrow.Record, error) {
	rows, err := decodeRows(schema, page)
	if err != nil {
		return nil, err
	}
	return arrowconv.Record(schema, rows)
}
