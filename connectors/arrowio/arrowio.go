// Package arrowio holds the connectors that carry Arrow records or Go structs
// between a job and the program that runs it.
package arrowio

import (
	"context"
	"errors"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
)

// Records is a source of Arrow records that the program holds. Their fields
// match the source's columns by name. The caller keeps them alive until the
// job ends.
type Records struct {
	Records []arrow.Record
	// Stream replays the records in order as a stream, which ends after the
	// last. Otherwise the source is bounded.
	Stream bool

	err error
}

// Kind returns "records".
func (Records) Kind() string { return "records" }

// Reads implements [connectors.Source].
func (r Records) Reads() connectors.Reads { return connectors.Reads{Bounded: !r.Stream} }

// Validate reports why [Structs] could not convert its items.
func (r Records) Validate() error { return r.err }

// Provides says which column of a schema the records lack, or returns nil.
func (r Records) Provides(schema types.Schema) error {
	for _, record := range r.Records {
		none := record.NewSlice(0, 0)
		conformed, err := arrowconv.Conform(schema, none)
		none.Release()
		if err != nil {
			return err
		}
		conformed.Release()
	}
	return nil
}

// Rows returns the records as rows of the source's declared schema.
func (r Records) Rows(schema types.Schema) ([]types.Row, error) {
	var all []types.Row
	for _, record := range r.Records {
		rows, err := arrowconv.Rows(schema, record)
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, r.err
}

// A Batch is the output of one micro-batch.
type Batch struct {
	// ID rises from batch to batch, and is the same when one is delivered again.
	ID int64
	// Record holds the rows. It is valid during the call; retain it to keep it.
	Record arrow.Record
	// Changes has an entry for each row, or is nil when all are inserts.
	Changes []connectors.Change
}

// Change returns what a row does to the result.
func (b Batch) Change(row int) connectors.Change {
	if b.Changes == nil {
		return connectors.Insert
	}
	return b.Changes[row]
}

// Callback is a sink that calls Go with each batch that has rows, one call at
// a time. An error stops the job, and a restart delivers that batch again.
type Callback struct {
	Handle func(ctx context.Context, batch Batch) error

	accepts func(types.Schema) error
}

// Kind returns "callback".
func (Callback) Kind() string { return "callback" }

// Writes implements [connectors.Sink].
func (Callback) Writes() connectors.Writes { return connectors.Writes{Changes: true} }

// Validate reports a missing function.
func (c Callback) Validate() error {
	if c.Handle == nil {
		return errors.New("a callback sink needs a function")
	}
	return nil
}

// Accepts says why the function cannot take rows of a schema, or returns nil.
func (c Callback) Accepts(schema types.Schema) error {
	if c.accepts == nil {
		return nil
	}
	return c.accepts(schema)
}
