package flink

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/egret/egret/backends"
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

	next, stop := iter.Pull2(result.Pages(ctx))
	r := &reader{schema: arrowconv.Schema(query.Sink.Schema)}
	r.references.Store(1)
	r.close = func() {
		stop()
		e.close(ctx, session)
	}
	r.read = func() (arrow.Record, error) {
		page, err, more := next()
		if err != nil || !more {
			return nil, queryFailure(ctx, d.Plan.Name, soleSource(d.Plan), err)
		}
		rows, err := decodeRows(query.Sink.Schema, page)
		if err != nil {
			return nil, err
		}
		return arrowconv.Record(query.Sink.Schema, rows)
	}
	return r, nil
}

// reader gives a record for each page of a result.
type reader struct {
	schema *arrow.Schema
	// read returns nil at the end.
	read  func() (arrow.Record, error)
	close func()

	references atomic.Int64
	record     arrow.Record
	err        error
}

func (r *reader) Schema() *arrow.Schema { return r.schema }
func (r *reader) Record() arrow.Record  { return r.record }
func (r *reader) Err() error            { return r.err }
func (r *reader) Retain()               { r.references.Add(1) }

func (r *reader) Next() bool {
	r.releaseRecord()
	if r.err == nil {
		r.record, r.err = r.read()
	}
	return r.record != nil
}

func (r *reader) Release() {
	if r.references.Add(-1) == 0 {
		r.releaseRecord()
		r.close()
	}
}

func (r *reader) releaseRecord() {
	if r.record != nil {
		r.record.Release()
		r.record = nil
	}
}
