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
	"github.com/egret/egret/internal/pgsink"
)

// page is a part of a micro-batch that fits in memory, or all of a batch job.
type page = iter.Seq2[arrow.Record, error]

// receiver is a sink that this process writes.
type receiver struct {
	receive func(ctx context.Context, id int64, pages []page) error
	// close may be nil.
	close func()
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
		case connectors.Postgres:
			var err error
			if r.receivers[q], err = postgres(ctx, c, q, d.Options); err != nil {
				return fmt.Errorf("sink %s: %w", q.Sink.Name, err)
			}
		default:
			return fmt.Errorf("sink %s (%s) takes the rows of a query, not of a job", q.Sink.Name, c.Kind())
		}
	}
	return nil
}

func (r *driven) closeReceivers() {
	for _, receiver := range r.receivers {
		if receiver.close != nil {
			receiver.close()
		}
	}
}

// printer gathers rows, so that a table's columns line up.
func printer(output io.Writer, schema types.Schema) receiver {
	return receiver{receive: func(_ context.Context, _ int64, pages []page) error {
		var held []types.Row
		printed := false
		err := decoded(schema, pages)(func(rows []types.Row, _ []connectors.Change) (err error) {
			if held = append(held, rows...); len(held) >= lower.PageRows {
				held, printed, err = nil, true, console.Print(output, schema, held, nil)
			}
			return err
		})
		if err != nil || (printed && held == nil) {
			return err
		}
		return console.Print(output, schema, held, nil)
	}}
}

func postgres(ctx context.Context, c connectors.Postgres, q *lower.Query, options backends.Options) (receiver, error) {
	writer, err := pgsink.Open(ctx, pgsink.Config{
		Connector: c, Password: options.Reveal(c.Password), Settings: options.Raw(c.Options),
		Schema: q.Sink.Schema, Key: q.Sink.Key, ID: q.Outbox,
	})
	if err != nil {
		return receiver{}, err
	}
	return receiver{close: writer.Close, receive: func(ctx context.Context, id int64, pages []page) error {
		return writer.Write(ctx, id, decoded(q.Sink.Schema, pages))
	}}, nil
}

func decoded(schema types.Schema, pages []page) pgsink.Pages {
	return func(send func([]types.Row, []connectors.Change) error) error {
		for _, records := range pages {
			for record, err := range records {
				var rows []types.Row
				if err == nil {
					rows, err = arrowconv.Rows(schema, record)
				}
				if err == nil {
					err = send(rows, nil)
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	}
}

// caller hands over each page of a stream whole, so that its id stands for the same
// rows when it comes again. A batch job is never retried, and goes record by record.
func caller(callback arrowio.Callback, stream bool) receiver {
	const idsPerBatch = 1_000_000
	return receiver{receive: func(ctx context.Context, batch int64, pages []page) error {
		id := batch * idsPerBatch
		for _, records := range pages {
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
		}
		return nil
	}}
}

// joined yields the rows of records as one record.
func joined(records page) page {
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
