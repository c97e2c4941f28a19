package random

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/egret/egret/backends/conformance/internal/reference"
	"github.com/egret/egret/compile"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
)

// Every source and every step has these columns, so that any step can follow any other.
var at, key, count, amount = col.Time("at"), col.String("k"), col.Int64("v"), col.Float64("x")

var (
	firstEvent = time.Date(2024, time.March, 1, 0, 0, 0, 0, time.UTC)
	horizon    = firstEvent.Add(90 * day)
)

// A Source is rows that a [Plan] reads, through [connectors.Rows].
type Source struct {
	Name   string
	Schema types.Schema
	// Rows are in the order of arrival, out of order by no more than the delay.
	// A stream ends with rows so late that they close every window. The plan
	// leaves those out, so that the stream's result is also that of a batch.
	Rows   []types.Row
	Stream bool
	// Table is all of Rows.
	Table expr.Table
}

// A Plan is a table that compiles, and has at least one row.
type Plan struct {
	Table expr.Table
	// Sources are those that Table reads.
	Sources []Source
	// Text has a line for each step.
	Text string
}

// Want returns the plan's rows, computed in plain Go.
func (p Plan) Want() ([]types.Row, error) { return reference.Rows(p.Table) }

// Stream returns a plan over streams, whose result does not depend on how their rows are cut into batches.
func Stream(seed uint64) Plan { return NewInput(seed, true).Plan(seed) }

// An Input is sources that several plans can share, in one job.
type Input struct {
	// Sources are two tables of events and then a small bounded one.
	Sources []Source
}

// NewInput returns sources whose events are streams, or else bounded.
func NewInput(seed uint64, streams bool) Input {
	r := newRand(seed)
	return Input{[]Source{newSource(r, "first", 24, streams), newSource(r, "second", 12, streams), newSource(r, "fixed", 5, false)}}
}

func newSource(r *rand.Rand, name string, rows int, stream bool) Source {
	s := Source{Name: name, Schema: types.Schema{at.Field(), key.Field(), count.Field(), amount.Field()}, Stream: stream}
	orNull := func(v types.Value) types.Value {
		if r.IntN(8) == 0 {
			return types.Null(v.Type())
		}
		return v
	}
	add := func(t time.Time) {
		s.Rows = append(s.Rows, types.Row{
			types.TimeValue(t), orNull(types.StringValue(pick(r, "a", "a", "b", "c", "😀"))),
			// Quarters add up exactly, in any order.
			orNull(types.Int64Value(r.Int64N(9) - 2)), orNull(types.Float64Value(float64(r.IntN(20)-4) / 4)),
		})
	}
	delay := pick(r, 0, 5*time.Second, 20*time.Second)
	arrival := map[int64]int64{}
	for t := firstEvent; len(s.Rows) < rows; {
		// Rows often fall on the edges of windows and frames, and never on one time.
		next := t.Truncate(5 * time.Second).Add(pick(r, time.Second, 5*time.Second-time.Millisecond, 5*time.Second, 5*time.Second, 240*time.Second/time.Duration(rows)))
		if next.After(t) {
			t = next
			add(t)
			arrival[t.UnixMicro()] = t.Add(pick(r, 0, delay/2, delay)).UnixMicro()
		}
	}
	slices.SortFunc(s.Rows, func(a, b types.Row) int {
		return cmp.Or(cmp.Compare(arrival[a[0].Int()], arrival[b[0].Int()]), cmp.Compare(b[0].Int(), a[0].Int()))
	})
	if stream {
		add(horizon.Add(30 * day))
		add(horizon.Add(60 * day))
	}
	s.Table = expr.CreateSource(name, connectors.Rows{Rows: s.Rows, Stream: stream}, at, key, count, amount)
	if stream {
		s.Table = s.Table.Watermark(at, delay)
	}
	return s
}

// Plan returns a plan over the input.
func (in Input) Plan(seed uint64) Plan {
	const mostRows = 200
	for b := (builder{newRand(seed), in}); ; {
		p := Plan{Table: b.grow(b.source(0), 1+b.IntN(4)).Table}
		compiled, _ := compiled(p.Table)
		if rows, err := p.Want(); err != nil || len(rows) == 0 || len(rows) > mostRows {
			continue
		}
		for _, source := range in.Sources {
			if slices.ContainsFunc(compiled.Sources, func(s *plan.Source) bool { return s.Name == source.Name }) {
				p.Sources = append(p.Sources, source)
			}
		}
		var text strings.Builder
		for _, step := range compiled.Steps {
			var inputs []string
			for _, input := range step.Inputs() {
				inputs = append(inputs, (*input).Props().Label)
			}
			fmt.Fprintf(&text, "%s%v: %s\n", step.Props().Label, inputs, step.Describe())
		}
		p.Text = text.String()
		return p
	}
}

func compiled(t expr.Table) (*plan.Plan, error) {
	return compile.Job(expr.NewJob("random", expr.CreateSink("results", t, connectors.Discard{})), compile.Options{})
}

type builder struct {
	*rand.Rand
	Input
}

// A node is a table with the four columns.
type node struct {
	expr.Table
	// tied is set where rows of a stream may have equal times. Which of those
	// comes first is left open, so no later step may depend on it.
	tied bool
}

func (b builder) source(i int) node {
	if !b.Sources[i].Stream {
		return node{Table: b.Sources[i].Table}
	}
	return node{Table: b.Sources[i].Table.Filter(at.Lt(lit.Time(horizon)))}
}

// grow adds steps. It draws again where the compiler refuses one, as it does a window with no watermark.
func (b builder) grow(n node, steps int) node {
	for steps > 0 {
		next := pick(b.Rand, b.filter, b.mutate, b.window, b.window, b.inWindow, b.group, b.top, b.dedup, b.frame, b.unnest, b.set, b.join, b.join, b.subquery)(n)
		if _, err := compiled(next.Table); err == nil {
			n, steps = next, steps-1
		}
	}
	return n
}

// other returns a second input: the first again, or a source with at most one step.
func (b builder) other(n node) node {
	if b.IntN(5) == 0 {
		return node{n.View(), n.tied}
	}
	return b.grow(b.source(pick(b.Rand, 1, 1, 1, 2)), b.IntN(3)/2)
}
