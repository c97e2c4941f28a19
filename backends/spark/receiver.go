package spark

import (
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/lower"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
	"github.com/egret/egret/internal/console"
)

// batch is the records of one micro-batch, or all those of a batch job.
type batch = iter.Seq2[arrow.Record, error]

// receiver is a sink that this process writes.
type receiver struct {
	receive func(ctx context.Context, id int64, records batch) error
	// close may be nil.
	close func(context.Context)
}

func (r *driven) openReceivers(ctx context.Context, d backends.Deployment) error {
	r.receivers = map[*lower.Query]receiver{}
	for _, q := range r.program.Queries {
		if !q.Delivers() {
			continue
		}
		switch c := q.Sink.Connector.(type) {
		case connectors.Console:
			r.receivers[q] = printer(d.Output, q.Sink.Schema)
		case arrowio.Callback:
			r.receivers[q] = caller(c, r.program.Stream)
		default:
			_ = ctx
			return fmt.Errorf("sink %s (%s) takes the rows of a query, not of a job", q.Sink.Name, c.Kind())
		}
	}
	return nil
}

func (r *driven) closeReceivers(ctx context.Context) {
	for _, receiver := range r.receivers {
		if receiver.close != nil {
			receiver.close(context.WithoutCancel(ctx))
		}
	}
}

func printer(output io.Writer, schema types.Schema) receiver {
	return receiver{receive: func(_ context.Context, _ int64, records batch) error {
		var all []types.Row
		for record, err := range records {
			if err != nil {
				return err
			}
			rows, err := arrowconv.Rows(schema, record)
			if err != nil {
				return err
			}
			all = append(all, rows...)
		}
		return console.Print(output, schema, all, nil)
	}}
}

// caller hands over a micro-batch whole, so that its id stands for the same rows
// when it comes again. A batch job is never retried, and goes record by record.
func caller(callback arrowio.Callback, stream bool) receiver {
	return receiver{receive: func(ctx context.Context, id int64, records batch) error {
		if stream {
			records = joined(records)
		}
		for record, err := range records {
			if err == nil {
				err = callback.Handle(ctx, arrowio.Batch{ID: id, Record: record})
			}
			if err != nil {
				return err
			}
			id++
		}
		return nil
	}}
}

// joined yields the rows of records as one record.
func joined(records batch) batch {
	return func(yield func(arrow.Record, error) bool) {
		var parts []arrow.Record
		for record, err := range records {
			if err != nil {
				yield(nil, err)
				return
			}
			record.Retain()
			parts = append(parts, record)
		}
		if len(parts) > 0 {
			yield(concatenate(parts))
		}
	}
}

// concatenate leaves its records to the garbage collector, which owns their memory.
func concatenate(parts []arrow.Record) (arrow.Record, error) {
	if len(parts) == 1 {
		return parts[0], nil
	}
	columns := make([]arrow.Array, parts[0].NumCols())
	for i := range columns {
		pieces := make([]arrow.Array, len(parts))
		for j, part := range parts {
			pieces[j] = part.Column(i)
		}
		var err error
		if columns[i], err = array.Concatenate(pieces, memory.NewGoAllocator()); err != nil {
			return nil, err
		}
	}
	return array.NewRecord(parts[0].Schema(), columns, -1), nil
}
