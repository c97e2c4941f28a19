//go:build cgo

package steps_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/egret/egret/backends/duckdb/internal/duck"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/compile"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
)

// BenchmarkBatchAgainstState times one committed batch of 100 rows, whose keys
// are either the newest or spread over all that the state holds.
func BenchmarkBatchAgainstState(b *testing.B) {
	in := expr.CreateSource("in", connectors.Kafka{Topic: "in"}, ts, id, v).Watermark(ts, 0)
	for _, step := range []struct {
		name   string
		result expr.Table
	}{
		{"window", in.Tumble(ts, 24*time.Hour).GroupBy(id).Agg(v.Set(v.Sum()))},
		{"aggregate", in.GroupBy(id).Agg(v.Set(v.Sum()))},
		{"top", in.GroupBy(id).Top(3, v.Desc())},
		{"join", in.Join(in.Select(v2.Set(id)).Distinct(), id.Eq(v2))},
	} {
		for _, keys := range []int{10_000, 1_000_000, 8_000_000} {
			b.Run(fmt.Sprintf("%s/keys=%d", step.name, keys), func(b *testing.B) {
				run := batches(b, step.result)
				run(keys, "range")
				for name, key := range map[string]string{
					"newest": fmt.Sprint(keys, " - 1 - CAST(random() * 5000 AS BIGINT)"),
					"spread": fmt.Sprint("CAST(random() * ", keys, " AS BIGINT)"),
				} {
					b.Run(name, func(b *testing.B) {
						for b.Loop() {
							run(100, key)
						}
					})
				}
			})
		}
	}
}

// batches returns a function that commits a batch of so many rows to a state
// file. Key is SQL over range, the row's number.
func batches(b *testing.B, result expr.Table) func(rows int, key string) {
	ctx := b.Context()
	program := must(steps.Lower(must(compile.Job(jobOf(result), compile.Options{}))(b)))(b)
	db := must(duck.Open(ctx, duck.Config{}))(b)
	b.Cleanup(func() { check(b, db.Close()) })
	check(b, db.Exec(ctx, "ATTACH "+steps.Literal(filepath.Join(b.TempDir(), "state.duckdb")), "USE state"))
	check(b, db.Exec(ctx, program.Setup...))

	var number int64
	return func(rows int, key string) {
		number++
		moved := steps.Advance{Old: steps.Millis(number - 1), New: steps.Millis(number)}
		batch := program.Batch(steps.Progress{Number: number, Arrivals: []steps.Arrival{{Punctual: true, Watermark: moved}}})
		check(b, db.Exec(ctx, "BEGIN", fmt.Sprintf(
			"CREATE OR REPLACE TEMP TABLE %s AS SELECT epoch_ms(%d) AS ts, %s AS id, range + %[2]d AS v FROM range(%[4]d)",
			program.Inputs[0].Table, number, key, rows)))
		check(b, db.Exec(ctx, batch.Before...))
		if query := batch.Outputs[0].Query; query != "" {
			check(b, db.Exec(ctx, "CREATE OR REPLACE TEMP TABLE output AS "+query))
		}
		check(b, db.Exec(ctx, append(batch.After, "COMMIT")...))
		if number == 1 {
			check(b, db.Exec(ctx, "CHECKPOINT"))
		}
	}
}
