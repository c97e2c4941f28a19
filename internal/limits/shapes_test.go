package limits

import (
	"strconv"
	"strings"
	"time"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
)

// shape is a job that grows with n in one way.
type shape struct {
	name string
	job  func(n int) expr.Job
	// below is an n just within the limits, and far is well past one, whose refusal says why.
	below, far int
	why        string
}

var (
	at, text = col.Time("at"), col.String("text")
	x, whole = col.Float64("x"), col.Int64("whole")
	topic    = connectors.Kafka{Topic: "events"}
	stream   = expr.CreateSource("in", topic, at, text, x, whole).Watermark(at, time.Second)
	bounded  = connectors.Kafka{Topic: "events", Bounded: true}
	table    = expr.CreateSource("in", bounded, x, whole)
	one      = lit.Int(1)
)

const (
	steps    = "over 50000 steps"
	width    = "over 20000 columns in one table"
	columns  = "over 1000000 columns, summed over its steps"
	stored   = "over 50000 columns, summed over its sources and sinks"
	operands = "over 500000 operands"
	levels   = "over 20000 levels"
	bytes    = "over 33554432 bytes of names and constants"
	parts    = "nested over 32 deep or has over 10000 parts"
)

var shapes = []shape{
	{"steps", chain(stream, 2, func(t expr.Table) expr.Table { return t.Mutate(x.Set(x.Add(one))).Filter(x.Gt(one)) }), 49_990, 1_000_000, steps},
	{"checked_steps", chain(stream, 2, func(t expr.Table) expr.Table { return t.Mutate(whole.Set(whole.Add(one))).Filter(whole.Gt(one)) }), 49_990, 1_000_000, steps},
	{"merged_steps", chain(stream, 1, func(t expr.Table) expr.Table { return t.Mutate(x.Set(x.Add(one).Mul(x).Abs().Neg())) }), 49_990, 400_000, steps},
	{"groups", chain(table, 1, func(t expr.Table) expr.Table { return t.GroupBy(whole).Agg(x.Set(x.Max())) }), 49_990, 1_000_000, steps},
	{"timed_steps", chain(stream, 1, func(t expr.Table) expr.Table { return t.GroupBy(whole).KeepFirst(at) }), 49_990, 1_000_000, steps},
	{"shared_unions", chain(stream, 1, func(t expr.Table) expr.Table { return t.Union(t) }), 24_000, 1_000_000, steps},
	{"shared_joins", chain(table, 2, func(t expr.Table) expr.Table {
		twin := t.View()
		return t.SemiJoin(twin, whole.Of(t).Eq(whole.Of(twin)))
	}), 49_990, 1_000_000, steps},
	{"branches", func(n int) expr.Job {
		all := stream
		for i := range n / 2 {
			all = all.Union(stream.Mutate(whole.Set(lit.Int(int64(i)))))
		}
		return jobOf(all)
	}, 49_990, 1_000_000, steps},
	{"sinks", func(n int) expr.Job { return sinks(n, stream.Select(x)) }, 49_990, 500_000, stored},

	{"columns", func(n int) expr.Job {
		t, c := wideSource(topic, n)
		return sinks(1, t.Mutate(each(c, func(c expr.NumCol) expr.Output { return c.Set(c.Neg()) })...))
	}, 20_000, 1_000_000, width},
	{"aggregates", wide(func(t expr.Table, c []expr.NumCol) expr.Table {
		return t.GroupBy(c[0]).Agg(each(c[1:], func(c expr.NumCol) expr.Output { return c.Set(c.Max()) })...)
	}), 20_000, 200_000, width},
	{"keys", wide(func(t expr.Table, _ []expr.NumCol) expr.Table { return t.Union(t).Distinct() }), 20_000, 200_000, width},
	{"ties", wide(func(t expr.Table, c []expr.NumCol) expr.Table { return t.GroupBy(c[0]).Top(3, c[1].Desc()) }), 20_000, 200_000, width},
	{"wide_steps", func(n int) expr.Job {
		t, c := wideSource(topic, 100)
		for range n / 200 {
			t = t.Mutate(c[0].Set(c[0].Neg())).Filter(c[0].Gt(one))
		}
		return jobOf(t)
	}, 990_000, 4_000_000, columns},
	{"wide_sinks", func(n int) expr.Job {
		t, _ := wideSource(topic, 1000)
		return sinks(max(n/1000, 1), t)
	}, 49_000, 100_000_000, stored},
	{"frames", func(n int) expr.Job {
		return jobOf(table.Mutate(numbered(n, func(i int, name string) expr.Output {
			return x.Sum().Over(expr.OrderBy(whole.Asc()).Rows(i, 0)).As(name)
		})...))
	}, 1_400, 19_000, columns},

	{"shared", nest(func(v expr.Num) expr.Num { return v.Add(v) }), 20_000, 1_000_000, levels},
	{"guarded", nest(expr.Num.Ln), 20_000, 1_000_000, levels},
	{"operands", func(n int) expr.Job {
		var sum func(terms int) expr.Num
		sum = func(terms int) expr.Num {
			if terms < 2 {
				return x.Num
			}
			return sum(terms / 2).Add(sum(terms - terms/2))
		}
		return jobOf(stream.Select(x.Set(sum(n / 2))))
	}, 500_000, 4_000_000, operands},
	{"list", func(n int) expr.Job {
		return jobOf(stream.Filter(text.In(numbered(n, func(_ int, name string) string { return name })...)))
	}, 499_990, 2_000_000, operands},
	{"constants", func(n int) expr.Job {
		long := lit.String(strings.Repeat("a", 1<<10))
		return jobOf(stream.Select(numbered(n/10+1, func(_ int, name string) expr.Output {
			return text.Concat(long, long, long, long, long, long, long, long, long, long).As(name)
		})...))
	}, 32_000, 190_000, bytes},
	{"long_spellings", func(n int) expr.Job {
		// A class of letters is kilobytes long where it must be spelled out.
		return chain(stream, 1, func(t expr.Table) expr.Table { return t.Filter(text.Matches(`\pL`)) })(n)
	}, 49_990, 60_000, steps},
	{"shared_types", func(n int) expr.Job {
		t := types.Int64
		for range n {
			t = types.Struct(types.Field{Name: "a", Type: t}, types.Field{Name: "b", Type: t})
		}
		return jobOf(expr.CreateSource("in", topic, expr.Columns(types.Schema{{Name: "pairs", Type: t}})...))
	}, 12, 1_000_000, parts},
}

func jobOf(t expr.Table) expr.Job {
	return expr.NewJob("job", expr.CreateSink("out", t, connectors.Discard{}))
}

func sinks(n int, t expr.Table) expr.Job {
	return expr.NewJob("job", numbered(n, func(_ int, name string) expr.Sink { return expr.CreateSink(name, t, topic) })...)
}

// chain repeats next, which adds so many steps.
func chain(start expr.Table, adds int, next func(expr.Table) expr.Table) func(int) expr.Job {
	return func(n int) expr.Job {
		t := start
		for range n / adds {
			t = next(t)
		}
		return jobOf(t)
	}
}

func nest(next func(expr.Num) expr.Num) func(int) expr.Job {
	return func(n int) expr.Job {
		v := x.Num
		for range n {
			v = next(v)
		}
		return jobOf(stream.Select(x.Set(v)))
	}
}

func wideSource(source connectors.Source, n int) (expr.Table, []expr.NumCol) {
	c := numbered(n, func(_ int, name string) expr.NumCol { return col.Float64(name) })
	return expr.CreateSource("in", source, each(c, func(c expr.NumCol) expr.Column { return c })...), c
}

func wide(step func(expr.Table, []expr.NumCol) expr.Table) func(int) expr.Job {
	return func(n int) expr.Job { return jobOf(step(wideSource(bounded, n))) }
}

func numbered[T any](n int, item func(i int, name string) T) []T {
	items := make([]T, n)
	for i := range items {
		items[i] = item(i, "c"+strconv.Itoa(i))
	}
	return items
}

func each[T, U any](items []T, change func(T) U) []U {
	return numbered(len(items), func(i int, _ string) U { return change(items[i]) })
}
