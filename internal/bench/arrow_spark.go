package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/internal/engines"
)

// arrowFromSpark fetches one generated table with Egret and with PySpark's toArrow, by turns.
func (b *bench) arrowFromSpark(ctx context.Context) (err error) {
	const rounds = 5
	plain, err := b.startPySpark(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, plain.close()) }()
	backend, err := backends.Open(backends.Profile{Backend: "spark", Address: b.engines.Env()[engines.EnvSpark]})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, backend.Close()) }()

	b.table(fmt.Sprintf("Arrow results from Spark: two integers and a string. Times are medians of %d, after one round to warm up.", rounds),
		"Rows", "Egret", "PySpark's toArrow", "PySpark / Egret")
	for _, rows := range []int64{1000, 10_000_000} {
		table := expr.CreateSource("numbers", connectors.Generated{Count: rows}, col.Int64("n"), col.Int32("small"), col.String("text"))
		sql := fmt.Sprintf("SELECT id AS n, int(id) AS small, string(id) AS text FROM range(%d)", rows)
		var ours, theirs []time.Duration
		for range rounds + 1 {
			took, sums, errOurs := fetchArrow(ctx, backend, table)
			answer, errTheirs := plain.ask(pysparkRequest{Query: sql})
			if err := errors.Join(errOurs, errTheirs); err != nil {
				return err
			}
			if !slices.Equal(sums, answer.Sums) {
				return fmt.Errorf("the columns add up to %d in Go and to %d in Python", sums, answer.Sums)
			}
			ours, theirs = append(ours, took), append(theirs, answer.took())
		}
		egret, python := percentile(ours[1:], 50), percentile(theirs[1:], 50)
		b.row(strconv.FormatInt(rows, 10), millis(egret), millis(python), times(python.Seconds()/egret.Seconds()))
	}
	return nil
}

// fetchArrow holds the whole result, as toArrow does. It returns the sum of each
// column: of its numbers, or of the lengths of its texts.
func fetchArrow(ctx context.Context, backend *backends.Backend, table expr.Table) (took time.Duration, sums []int64, err error) {
	start := time.Now()
	reader, err := backend.Query(ctx, table)
	if err != nil {
		return 0, nil, err
	}
	defer reader.Release()
	var records []arrow.Record
	for reader.Next() {
		reader.Record().Retain()
		records = append(records, reader.Record())
	}
	took, sums = time.Since(start), make([]int64, reader.Schema().NumFields())
	for _, record := range records {
		for i, column := range record.Columns() {
			for row := range column.Len() {
				switch values := column.(type) {
				case *array.Int64:
					sums[i] += values.Value(row)
				case *array.Int32:
					sums[i] += int64(values.Value(row))
				case *array.String:
					sums[i] += int64(values.ValueLen(row))
				}
			}
		}
		record.Release()
	}
	return took, sums, reader.Err()
}
