package limits

import (
	"strconv"
	"testing"

	_ "github.com/egret/egret" // registers the backends
	"github.com/egret/egret/backends"
	"github.com/egret/egret/expr"
)

func programSize(job expr.Job, backend string) (int, error) {
	compiled, err := backends.Compile(job, backends.Profile{Backend: backend, State: "/state"}, backends.RunOptions{})
	if err != nil {
		return 0, err
	}
	return len(compiled.Program.String()), nil
}

// BenchmarkCompileGrowth shows whether time is linear: ns/unit should not rise with the size.
// A job that is too large for an engine is timed up to its refusal, and has no bytes.
func BenchmarkCompileGrowth(b *testing.B) {
	for _, backend := range backends.Names() {
		for _, shape := range shapes {
			for n := 100; n <= min(shape.below, 10_000); n *= 10 {
				b.Run(backend+"/"+shape.name+"/"+strconv.Itoa(n), func(b *testing.B) {
					size := 0
					for b.Loop() {
						size, _ = programSize(shape.job(n), backend)
					}
					b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/unit")
					b.ReportMetric(float64(size)/float64(n), "bytes/unit")
				})
			}
		}
	}
}
