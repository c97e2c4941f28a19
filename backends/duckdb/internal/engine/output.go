//go:build cgo

package engine

import (
	"context"
	"fmt"
	"io"

	"github.com/egret/egret/backends/duckdb/internal/program"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr/types"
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
	id := d.Batch
	for batch, err := range w.batches(ctx, d.Rows, size) {
		if batch.ID = id; err == nil {
			err = w.call(ctx, batch)
		}
		if err != nil {
			return err
		}
		id++
	}
	return nil
}

func (w callbackWriter) call(ctx context.Context, batch arrowio.Batch) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the callback panicked: %v", cause)
		}
	}()
	return w.callback.Handle(ctx, batch)
}
