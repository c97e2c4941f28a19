package main

import (
	"strconv"
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/examples/nexmark/queries"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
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

// shapes are jobs that grow with n in one way each.
var shapes = []struct {
	name  string
	table func(n int) expr.Table
}{
	{"steps", func(n int) expr.Table {
		x := col.Float64("x")
		table := expr.CreateSource("in", topic, x)
		for range n / 2 {
			table = table.Mutate(x.Set(x.Add(lit.Float(1)))).Filter(x.Gt(lit.Float(0)))
		}
		return table
	}},
	{"checked steps", func(n int) expr.Table {
		x := col.Int64("x")
		table := expr.CreateSource("in", topic, x)
		for range n / 2 {
			table = table.Mutate(x.Set(x.Add(lit.Int(1)))).Filter(x.Gt(lit.Int(0)))
		}
		return table
	}},
	{"columns", func(n int) expr.Table {
		columns, outputs := make([]expr.Column, n), make([]expr.Output, n)
		for i := range n {
			c := col.Float64("c" + strconv.Itoa(i))
			columns[i], outputs[i] = c, c.Set(c.Neg())
		}
		return expr.CreateSource("in", topic, columns...).Mutate(outputs...)
	}},
	{"shared", func(n int) expr.Table {
		x := col.Float64("x")
		doubled := x.Num
		for range n {
			doubled = doubled.Add(doubled)
		}
		return expr.CreateSource("in", topic, x).Select(x.Set(doubled))
	}},
	{"branches", func(n int) expr.Table {
		source := expr.CreateSource("in", topic, col.Int64("x"))
		table := source.Mutate(lit.Int(0).As("tag"))
		for i := range n {
			table = table.Union(source.Mutate(lit.Int(int64(i)).As("tag")))
		}
		return table
	}},
}

// BenchmarkCompileGrowth shows whether time is linear: ns/unit should not rise with the size.
// A job that is too large for an engine is timed up to its refusal.
func BenchmarkCompileGrowth(b *testing.B) {
	for _, backend := range backends.Names() {
		for _, shape := range shapes {
			for _, n := range []int{100, 1000, 10_000} {
				b.Run(backend+"/"+shape.name+"/"+strconv.Itoa(n), func(b *testing.B) {
					size := 0
					for b.Loop() {
						job := expr.NewJob("job", expr.CreateSink("out", shape.table(n), topic))
						if c, err := backends.Compile(job, backends.Profile{Backend: backend, State: "/state"}, backends.RunOptions{}); err == nil {
							size = len(c.Program.String())
						}
					}
					b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/unit")
					b.ReportMetric(float64(size)/float64(n), "bytes/unit")
				})
			}
		}
	}
}
