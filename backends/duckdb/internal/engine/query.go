//go:build cgo

package engine

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/program"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/expr/types/arrowconv"
)

// Query implements [backends.Engine].
func (e *Engine) Query(ctx context.Context, d backends.Deployment) (array.RecordReader, error) {
	j, err := openJob(ctx, d.Program.(*program.Program), e.surroundings(d), connected{})
	if err != nil {
		return nil, err
	}
	if err = j.begin(ctx, func() {}); err == nil {
		err = j.step(ctx)
	}
	if err != nil {
		return nil, errors.Join(&backends.Failure{Job: d.Plan.Name, Cause: oneLine(err), Err: err}, j.close())
	}
	box := newOutbox(j.db, j.Sinks[0])
	records := func(yield func(arrow.Record, error) bool) {
		for batch, err := range box.batches(ctx, j.committed.Out, pageRows) {
			if !yield(batch.Record, err) {
				return
			}
		}
	}
	return arrowconv.NewRecordReader(box.Schema, records, j.close), nil
}

// Explain implements [backends.Engine]. It shows DuckDB's plan of each statement
// of a batch, over empty tables and without opening any connector.
func (e *Engine) Explain(ctx context.Context, d backends.Deployment) (text string, err error) {
	j := &job{Program: d.Program.(*program.Program)}
	defer func() { err = errors.Join(err, j.close()) }()
	if err := j.openDatabase(ctx); err != nil {
		return "", err
	}
	var setup []string
	for _, source := range j.Sources {
		setup = append(setup, codec.Empty(source.Input))
	}
	if err := j.db.Exec(ctx, append(setup, j.Steps.Setup...)...); err != nil {
		return "", err
	}
	advance := steps.Advance{Old: steps.Beginning, New: now()}
	batch := j.Steps.Batch(steps.Progress{Number: 1, Clock: advance, Arrivals: slices.Repeat([]steps.Arrival{{Watermark: advance}}, len(j.Sources))})
	statements := batch.Before
	for _, out := range batch.Outputs {
		statements = append(statements, out.Query)
	}
	var plans strings.Builder
	for _, statement := range slices.DeleteFunc(append(statements, batch.After...), func(s string) bool { return s == "" }) {
		fmt.Fprintf(&plans, "%s;\n", statement)
		err := j.db.Scan(ctx, "EXPLAIN "+statement, func(row []driver.Value) error {
			_, err := fmt.Fprintln(&plans, row[len(row)-1])
			return err
		})
		if err == nil {
			err = j.db.Exec(ctx, statement) // later ones read its table
		}
		if err != nil {
			return "", err
		}
	}
	return plans.String(), nil
}

func oneLine(err error) string { return strings.ReplaceAll(err.Error(), "\n", " ") }
