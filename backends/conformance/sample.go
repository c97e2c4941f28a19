package conformance

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/egret/egret/backends/conformance/internal/reference"
	"github.com/egret/egret/backends/conformance/random"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
)

// Random cases share their input, and a query or a job, in batches of these sizes.
const (
	expressionsPerBatch = 10
	plansPerBatch       = 6
)

// setting returns a count from the environment.
func setting(t *testing.T, name string, otherwise uint64) uint64 {
	text := os.Getenv(name)
	if text == "" {
		return otherwise
	}
	n, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return n
}

// samples runs random cases. Batches and their cases are named by their seeds.
func (s *suite) samples(t *testing.T) {
	profile := s.Backend
	profile.Profile.NoRewrites = !profile.Profile.NoRewrites
	unrewritten := open(t, profile)
	batches := func(kind string, count, size uint64, run func(t *testing.T, prefix string, batch uint64, seeds []uint64)) {
		t.Run(kind, func(t *testing.T) {
			first := setting(t, "EGRET_SEED", 0)
			for batch := first; batch < first+(count+size-1)/size; batch++ {
				seeds := make([]uint64, size)
				for i := range seeds {
					seeds[i] = batch*size + uint64(i)
				}
				t.Run(fmt.Sprint(batch), func(t *testing.T) { run(t, fmt.Sprintf("random/%s/%d", kind, batch), batch, seeds) })
			}
		})
	}
	either := func(batch uint64) *suite { return []*suite{s, unrewritten}[batch%2] }
	batches("expressions", setting(t, "EGRET_EXPRESSIONS", 200), expressionsPerBatch, func(t *testing.T, prefix string, batch uint64, seeds []uint64) {
		either(batch).randomExpressions(t, prefix, batch, seeds)
	})
	batches("plans", setting(t, "EGRET_PLANS", 12), plansPerBatch, func(t *testing.T, prefix string, batch uint64, seeds []uint64) {
		g := relationGroup{cases: s.randomPlans(random.NewInput(batch, false), seeds)}
		t.Run("rewritten", func(t *testing.T) { s.relationGroup(t, prefix, g) })
		t.Run("as_written", func(t *testing.T) { unrewritten.relationGroup(t, prefix, g) })
	})
	if s.NewTopic != nil {
		batches("streams", setting(t, "EGRET_STREAMS", 6), plansPerBatch, func(t *testing.T, prefix string, batch uint64, seeds []uint64) {
			either(batch).randomStreams(t, prefix, batch, seeds)
		})
	}
}

// usesUnreliable reports whether a table has an operation that random cases must leave out.
func (s *suite) usesUnreliable(table expr.Table) (uses bool) {
	eachCall(table, func(call *plan.Expr) { uses = uses || slices.Contains(s.Unreliable, call.Op) })
	return uses
}

// eachCall visits the calls of a table that compiles.
func eachCall(table expr.Table, visit func(*plan.Expr)) {
	p, err := reference.Compile(table)
	must(err)
	var exprs []*plan.Expr
	for _, step := range p.Steps {
		exprs = append(exprs, plan.Expressions(step)...)
		if join, ok := step.(*plan.Join); ok {
			exprs = append(exprs, join.Condition())
		}
	}
	plan.VisitAll(exprs, func(e *plan.Expr) {
		if e.Op != nil {
			visit(e)
		}
	})
}

func scalarOf(name string, e random.Expression) scalar {
	return scalar{name: name, output: func(name string, except []int64) expr.Output {
		if len(except) == 0 {
			return e.As(name)
		}
		return e.Where(name, rowID.In(except...).Not())
	}}
}

func (s *suite) randomExpressions(t *testing.T, prefix string, batch uint64, seeds []uint64) {
	g, rows := scalarGroup{columns: random.Columns()}, random.Rows(batch, 12)
	for _, seed := range seeds {
		parts := random.Expressions(seed)
		c := scalarOf(fmt.Sprint(seed), parts[len(parts)-1])
		for _, part := range parts[:len(parts)-1] {
			c.parts = append(c.parts, scalarOf(c.name, part))
		}
		// One that stops the job for every row has no result to compare.
		hasResult := slices.ContainsFunc(rows, func(row types.Row) bool { _, err := g.result(c, row); return !errors.Is(err, reference.ErrStops) })
		if hasResult && !s.usesUnreliable(g.table().Select(c.output("v", nil))) {
			g.cases = append(g.cases, c)
		}
	}
	s.scalarGroup(t, prefix, g, rows)
}

func (s *suite) randomPlans(in random.Input, seeds []uint64) []relation {
	var cases []relation
	for _, seed := range seeds {
		if p := in.Plan(seed); !s.usesUnreliable(p.Table) {
			cases = append(cases, asBatch(fmt.Sprint(seed), p.Table))
		}
	}
	return cases
}

func (s *suite) randomStreams(t *testing.T, prefix string, batch uint64, seeds []uint64) {
	in := random.NewInput(batch, true)
	g := streamGroup{cases: s.randomPlans(in, seeds), echo: &in.Sources[0].Table, restart: batch%4 == 3}
	for _, source := range in.Sources {
		if !source.Stream {
			continue
		}
		f := feed{name: source.Name}
		for rows := range slices.Chunk(source.Rows, (len(source.Rows)+2)/3) {
			f.phases = append(f.phases, recordsOf(source.Schema, rows))
		}
		g.feeds = append(g.feeds, f)
	}
	s.streamGroup(t, prefix, g)
}

func recordsOf(schema types.Schema, rows []types.Row) []Record {
	records := make([]Record, len(rows))
	for i, row := range rows {
		records[i].Value = jsonOf(schema, row)
	}
	return records
}
