//go:build cgo

package steps_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret/backends/conformance"
	"github.com/egret/egret/backends/conformance/random"
	"github.com/egret/egret/backends/duckdb"
	"github.com/egret/egret/compile"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
)

// seeds runs a test for so many seeds, or for EGRET_PLANS of them from EGRET_SEED.
func seeds(t *testing.T, count uint64, test func(*testing.T, uint64)) {
	first, _ := strconv.ParseUint(os.Getenv("EGRET_SEED"), 10, 64)
	if asked, err := strconv.ParseUint(os.Getenv("EGRET_PLANS"), 10, 64); err == nil {
		count = asked
	}
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			test(t, seed)
		})
	}
}

// A record is a row that arrives at a source.
type record struct {
	source string
	change connectors.Change
	row    types.Row
}

// arrivals interleaves the rows of each stream, which stay in their order.
func arrivals(chance *rand.Rand, streams ...[]record) []record {
	var all []record
	for {
		if streams = slices.DeleteFunc(streams, func(s []record) bool { return len(s) == 0 }); len(streams) == 0 {
			return all
		}
		i := chance.IntN(len(streams))
		run := 1 + chance.IntN(min(4, len(streams[i])))
		all, streams[i] = append(all, streams[i][:run]...), streams[i][run:]
	}
}

func inserts(source string, rows []types.Row) []record {
	records := make([]record, len(rows))
	for i, row := range rows {
		records[i] = record{source, connectors.Insert, row}
	}
	return records
}

// A replay is a job that is fed by hand, and the tables that its sinks hold.
type replay struct {
	*duckdb.Stepper
	t    *testing.T
	plan *plan.Plan
	// tables counts each row, by sink.
	tables map[string]map[string]int
	rows   map[string]types.Row
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newReplay(t *testing.T, job expr.Job, options compile.Options) *replay {
	p := must(compile.Job(job, options))(t)
	r := &replay{must(duckdb.NewStepper(p))(t), t, p, map[string]map[string]int{}, map[string]types.Row{}}
	t.Cleanup(func() { check(t, r.Close()) })
	for _, sink := range p.Sinks {
		r.tables[sink.Name] = map[string]int{}
	}
	return r
}

// step runs one batch, and checks that it changes each sink's table in a way that can be.
func (r *replay) step(records []record) {
	for _, rec := range records {
		if slices.ContainsFunc(r.plan.Sources, func(s *plan.Source) bool { return s.Name == rec.source }) {
			check(r.t, r.Feed(rec.source, rec.change, rec.row))
		}
	}
	for sink, output := range must(r.Step(r.t.Context()))(r.t) {
		table, lost := r.tables[sink], map[string]bool{}
		for i, row := range output.Rows {
			text := fmt.Sprint(row)
			r.rows[text] = row
			switch {
			case output.Changes == nil || output.Changes[i] == connectors.Insert:
				if table[text]++; lost[text] {
					r.t.Errorf("one batch took %s out of %s and put it back", text, sink)
				}
			case table[text] == 0:
				r.t.Errorf("%s lost %s, which it did not have", sink, text)
			default:
				lost[text] = true
				if table[text]--; table[text] == 0 {
					delete(table, text)
				}
			}
		}
	}
}

// stream feeds records in random cuts, with restarts between.
func (r *replay) stream(chance *rand.Rand, bounded, records []record) {
	r.step(bounded)
	for most := 1 + chance.IntN(12); len(records) > 0; {
		cut := min(1+chance.IntN(most), len(records))
		r.step(records[:cut])
		if records = records[cut:]; chance.IntN(12) == 0 {
			check(r.t, r.Restart(r.t.Context()))
		}
	}
	if r.Late() > 0 {
		r.t.Errorf("%d rows within the delay were dropped as late", r.Late())
	}
}

// The batch is written as plain SQL, so it shares no incremental code with the stream.
func TestStreamEqualsBatch(t *testing.T) {
	seeds(t, 50, func(t *testing.T, seed uint64) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
		result := g.stream(1+g.IntN(3), false)
		sinks := []expr.Sink{expr.CreateSink("result", result.Table, connectors.Console{})}
		if t.Log(result.text); g.IntN(3) == 0 {
			part := oneOf(g, g.made...)
			sinks = append(sinks, expr.CreateSink("part", part.Table, connectors.Console{}))
			t.Log(part.text)
		}
		job := expr.NewJob("random", sinks...)

		start := oneOf(g, time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC), time.Unix(-12, 0))
		changes := inserts("log", g.records(start, 16))
		for i := range changes {
			changes[i].row = append(changes[i].row, types.Int64Value(g.Int64N(6)))
			changes[i].change = oneOf(g, connectors.Insert, connectors.Insert, connectors.Delete)
		}
		bounded := inserts("fixed", g.records(start, 5))
		records := arrivals(g.Rand, inserts("a", g.records(start, 18)), inserts("b", g.records(start, 18)), changes)

		batch := newReplay(t, job, compile.Options{Batch: true})
		batch.step(slices.Concat(bounded, records))
		stream := newReplay(t, job, compile.Options{NoRewrites: g.IntN(4) == 0})
		stream.stream(g.Rand, bounded, records)
		stream.End()
		stream.step(nil)
		t.Logf("%d different rows", len(batch.tables["result"]))
		if diff := cmp.Diff(batch.tables, stream.tables); diff != "" {
			t.Errorf("(-batch +stream)\n%s", diff)
		}

		keepsForEver := func(step plan.Node) bool {
			props := step.Props()
			return props.State == plan.Unbounded || (props.State == plan.Limited && props.Updating)
		}
		if kept := must(stream.StateRows(t.Context()))(t); kept > 0 && !slices.ContainsFunc(stream.plan.Steps, keepsForEver) {
			t.Errorf("%d rows of state outlast the last watermark", kept)
		}
	})
}

// These plans are those that every engine must run, and their rows come from plain Go.
func TestStreamEqualsReference(t *testing.T) {
	seeds(t, 20, func(t *testing.T, seed uint64) {
		p, chance := random.Stream(seed), rand.New(rand.NewPCG(seed, 2))
		t.Log(p.Text)
		var bounded []record
		var streams [][]record
		for _, source := range p.Sources {
			if source.Stream {
				streams = append(streams, inserts(source.Name, source.Rows))
			} else {
				bounded = append(bounded, inserts(source.Name, source.Rows)...)
			}
		}
		stream := newReplay(t, jobOf(p.Table), compile.Options{})
		stream.stream(chance, bounded, arrivals(chance, streams...))
		var got []types.Row
		for text, count := range stream.tables["out"] {
			got = append(got, slices.Repeat([]types.Row{stream.rows[text]}, count)...)
		}
		if diff := conformance.Diff(must(p.Want())(t), got); diff != "" {
			t.Error(diff)
		}
	})
}
