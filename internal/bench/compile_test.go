package main

import (
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/examples/nexmark/queries"
)

// BenchmarkCompileNexmark builds and compiles every query that a backend accepts, down to its text.
func BenchmarkCompileNexmark(b *testing.B) {
	for _, backend := range backends.Names() {
		b.Run(backend, func(b *testing.B) {
			compiled := 0
			for b.Loop() {
				for _, query := range queries.All {
					if _, err := programText(query, backend); err == nil {
						compiled++
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(compiled), "µs/query")
		})
	}
}
