//go:build cgo && linux

package main

import (
	"context"
	"testing"

	"github.com/egret/egret/internal/engines"
	"github.com/egret/egret/internal/enginetest"
)

func newTransfer(t testing.TB, rows int64) *transfer {
	return &transfer{rows: rows, dir: t.TempDir(), servers: map[string]string{engines.EnvKafka: enginetest.Kafka(t), engines.EnvPostgres: enginetest.Postgres(t)}}
}

func TestEveryRowPasses(t *testing.T) {
	const severalPages = 70_001
	for _, p := range passages {
		must(t, newTransfer(t, severalPages).run(t.Context(), p))
	}
	lossy := passage{"lossy", func(_ context.Context, t *transfer) (tally, error) { return t.counted(t.rows - 1), nil }}
	wantError(t, newTransfer(t, 10).run(t.Context(), lossy), "want")
}

// BenchmarkPassages is for profiling.
func BenchmarkPassages(b *testing.B) {
	for _, p := range passages {
		b.Run(p.name, func(b *testing.B) {
			t := newTransfer(b, 1_000_000)
			for b.Loop() {
				t.printed = printedSales{}
				if err := t.run(b.Context(), p); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(t.cpu.Nanoseconds())/float64(t.rows), "cpu-ns/row")
			b.ReportMetric(float64(t.allocated)/float64(t.rows), "B/row")
		})
	}
}
