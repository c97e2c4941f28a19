//go:build cgo

package engine

import (
	"context"
	"database/sql/driver"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/duck"
	"github.com/egret/egret/backends/duckdb/internal/program"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
	"github.com/egret/egret/internal/console"
)

// A writer is the part of a sink that depends on its connector.
type writer interface {
	// stage keeps a query's rows where no reader of the sink sees them. It runs
	// inside the batch's transaction, and fills in the delivery.
	stage(ctx context.Context, query string, d *delivery) error
	// deliver publishes what was staged. After a crash it is called again.
	deliver(ctx context.Context, d delivery) error
	// tidy removes what was staged by a batch that never committed.
	tidy() error
	close()
}

// output is a sink at work.
type output struct {
	program.Sink
	writer
}

// shape describes what a sink stages, which another version of the job must
// agree on to deliver it.
func shape(sink program.Sink) string {
	switch sink.Connector.(type) {
	case connectors.Files, connectors.Kafka:
		return sink.Connector.Kind()
	}
	columns := sink.Schema.Names()
	for i, field := range sink.Schema {
		columns[i] += " " + field.Type.String()
	}
	if sink.Input.Props().Updating {
		return fmt.Sprintf("%s changes of %q", sink.Connector.Kind(), columns)
	}
	return fmt.Sprintf("%s rows of %q", sink.Connector.Kind(), columns)
}

// pageRows is the most rows of an outbox that Go holds at a time.
const pageRows = 1 << 15

// outbox stages a sink's rows in a table of the state. By itself it is the
// writer of a query, whose caller reads the table.
type outbox struct {
	program.Sink
	db    *duck.DB
	table string
}

func newOutbox(db *duck.DB, sink program.Sink) outbox {
	return outbox{sink, db, codec.Outbox(sink.Name)}
}

func (o outbox) stage(ctx context.Context, query string, d *delivery) (err error) {
	// The rows are numbered since a user's column may hide DuckDB's own rowid.
	d.Rows, err = o.db.Count(ctx, "CREATE OR REPLACE TABLE "+o.table+" AS\nSELECT *, row_number() OVER () AS __egret_place FROM (\n"+query+"\n)")
	return err
}

func (outbox) deliver(context.Context, delivery) error { return nil }
func (outbox) tidy() error                             { return nil }
func (outbox) close()                                  {}

// page returns the query of some columns of the staged rows in a range, counted from 0.
func (o outbox) page(columns string, from, to int64) string {
	return fmt.Sprintf("SELECT %s FROM %s WHERE __egret_place > %d AND __egret_place <= %d", columns, o.table, from, to)
}

// scan visits a range of plain rows. Changes is nil unless the sink's input is updating.
func (o outbox) scan(ctx context.Context, from, to int64, visit func(column int, value types.Value)) (changes []connectors.Change, err error) {
	columns, updating := codec.Names(o.Schema.Names()), o.Input.Props().Updating
	if updating {
		columns += ", CAST(" + steps.Weight + " AS TINYINT)"
	}
	err = o.db.Scan(ctx, o.page(columns, from, to), func(row []driver.Value) error {
		for i, field := range o.Schema {
			value, err := duck.Value(field.Type, row[i])
			if err != nil {
				return fmt.Errorf("column %q: %w", field.Name, err)
			}
			visit(i, value)
		}
		if updating {
			changes = append(changes, connectors.Change(row[len(o.Schema)].(int8)))
		}
		return nil
	})
	return changes, err
}

// pages visits all the plain rows of a delivery, some at a time.
func (o outbox) pages(ctx context.Context, d delivery, visit func([]types.Row, []connectors.Change) error) error {
	for from := int64(0); from < d.Rows; from += pageRows {
		var rows []types.Row
		changes, err := o.scan(ctx, from, from+pageRows, func(column int, value types.Value) {
			if column == 0 {
				rows = append(rows, make(types.Row, len(o.Schema)))
			}
			rows[len(rows)-1][column] = value
		})
		if err == nil {
			err = visit(rows, changes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o outbox) record(ctx context.Context, from, to int64) (arrow.Record, []connectors.Change, error) {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrowconv.Schema(o.Schema))
	defer builder.Release()
	changes, err := o.scan(ctx, from, to, func(column int, value types.Value) { arrowconv.Append(builder.Field(column), value) })
	if err != nil {
		return nil, nil, err
	}
	return builder.NewRecord(), changes, nil
}

type discardWriter struct{ outbox }

// stage hashes each row, so that DuckDB must compute all of it.
func (w discardWriter) stage(ctx context.Context, query string, d *delivery) (err error) {
	d.Rows, err = w.db.Count(ctx, "SELECT count(*), max(hash(*COLUMNS(*))) FROM (\n"+query+"\n)")
	return err
}

type consoleWriter struct {
	outbox
	to io.Writer
}

func (w consoleWriter) deliver(ctx context.Context, d delivery) error {
	return w.pages(ctx, d, func(rows []types.Row, changes []connectors.Change) error {
		return console.Print(w.to, w.Schema, rows, changes)
	})
}

type callbackWriter struct {
	outbox
	callback arrowio.Callback
	// paged is for a bounded job, whose one batch may be of any size.
	paged bool
}

func (w callbackWriter) deliver(ctx context.Context, d delivery) error {
	size := d.Rows
	if w.paged {
		size = pageRows
	}
	for from := int64(0); from < d.Rows; from += size {
		record, changes, err := w.record(ctx, from, from+size)
		if err == nil {
			err = w.call(ctx, arrowio.Batch{ID: d.Batch + from/size, Record: record, Changes: changes})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w callbackWriter) call(ctx context.Context, batch arrowio.Batch) (err error) {
	defer batch.Record.Release()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the callback panicked: %v", cause)
		}
	}()
	return w.callback.Handle(ctx, batch)
}
