//go:build cgo

package engine

import (
	"context"
	"database/sql/driver"
	"fmt"
	"iter"
	"slices"
	"sync"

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
)

// pageRows is the most rows in a page of an outbox. Go holds two pages at a time.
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

// ahead yields the pages of so many rows, and fetches each while the one before
// is in use. The loop over it must therefore leave the database alone.
func ahead[P any](rows, size int64, fetch func(from, to int64) (P, error)) iter.Seq2[P, error] {
	return func(yield func(P, error) bool) {
		if rows == 0 {
			return
		}
		var fetching sync.WaitGroup
		defer fetching.Wait()
		next, err := fetch(0, min(size, rows))
		for from := size; from < rows && err == nil; from += size {
			page := next
			fetching.Go(func() { next, err = fetch(from, min(from+size, rows)) })
			if !yield(page, nil) {
				return
			}
			fetching.Wait()
		}
		yield(next, err)
	}
}

// scan visits a range of plain rows. Changes is nil unless the sink's input is updating.
func (o outbox) scan(ctx context.Context, from, to int64, visit func(column int, value driver.Value) error) (changes []connectors.Change, err error) {
	columns, updating := codec.Names(o.Schema.Names()), o.Input.Props().Updating
	if updating {
		columns += ", CAST(" + steps.Weight + " AS TINYINT)"
	}
	err = o.db.Scan(ctx, o.page(columns, from, to), func(row []driver.Value) error {
		for i := range o.Schema {
			if err := visit(i, row[i]); err != nil {
				return fmt.Errorf("column %q: %w", o.Schema[i].Name, err)
			}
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
	fetch := func(from, to int64) (page Output, err error) {
		values := make([]types.Value, 0, int(to-from)*len(o.Schema))
		page.Changes, err = o.scan(ctx, from, to, func(column int, given driver.Value) error {
			value, err := duck.Value(o.Schema[column].Type, given)
			values = append(values, value)
			return err
		})
		page.Rows = slices.AppendSeq(make([]types.Row, 0, to-from), slices.Chunk(types.Row(values), len(o.Schema)))
		return page, err
	}
	for page, err := range ahead(d.Rows, pageRows, fetch) {
		if err == nil {
			err = visit(page.Rows, page.Changes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// batches yields so many staged rows as Arrow. Their memory is Go's, so they need no release.
func (o outbox) batches(ctx context.Context, rows, size int64) iter.Seq2[arrowio.Batch, error] {
	return ahead(rows, size, func(from, to int64) (arrowio.Batch, error) {
		builder := array.NewRecordBuilder(memory.NewGoAllocator(), arrowconv.Schema(o.Schema))
		builder.Reserve(int(to - from))
		changes, err := o.scan(ctx, from, to, func(column int, value driver.Value) error {
			return duck.Append(builder.Field(column), o.Schema[column].Type, value)
		})
		if err != nil {
			return arrowio.Batch{}, err
		}
		return arrowio.Batch{Record: builder.NewRecord(), Changes: changes}, nil
	})
}
