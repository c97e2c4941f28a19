//go:build cgo

package duckdb_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
)

func TestChangedJobResumesOnlyIfItsStateFits(t *testing.T) {
	p, page := newPlace(t), col.String("page")
	visit := func(person string) string { return `{"name":"` + person + `","page":"home"}` }
	visits := expr.CreateSource("visits", p.in(nil), name, page).Distinct()
	p.write("a", lines(visit("p"), visit("p"), visit("q")))
	p.gives(visits, backends.Once, `"p" "home"`, `"q" "home"`)
	p.write("b", lines(visit("p"), visit("r")))

	database := func() string {
		data, err := os.ReadFile(p.path("state", "job", "state.duckdb"))
		p.must(err)
		return string(data)
	}
	before := database()
	wider := expr.CreateSource("visits", p.in(nil), name, page, col.String("device")).Distinct()
	_, err := p.collect(wider, backends.Once)
	if p.says(err, "no longer fits", "dedup", "--fresh"); !errors.Is(err, backends.ErrRefused) || database() != before {
		t.Errorf("got %v, want a refusal that leaves the state as it was", err)
	}
	p.gives(visits, backends.Once, `"r" "home"`)

	p.write("c", lines(visit("q"), visit("s"), visit("t")))
	p.gives(visits.Filter(name.Ne(lit.String("t"))), backends.Once, `"s" "home"`)

	var got collector
	p.must(p.open().Run(t.Context(), jobOf(wider.Select(name), got.sink()), backends.RunOptions{Mode: backends.Once, Fresh: true}))
	p.same(got.all(), `"p"`, `"q"`, `"r"`, `"s"`, `"t"`)
}

// Reordering columns leaves the fingerprint as it was, so it must leave the state's tables too.
func TestDistinctCountsResumeAfterColumnsAreReordered(t *testing.T) {
	p := newPlace(t)
	low, high := col.Int64("low"), col.Int64("high")
	split := ids(p.in(nil)).Select(
		low.Set(expr.When(id.Lt(lit.Int(3)), id).ElseNull()),
		high.Set(expr.When(id.Gt(lit.Int(1)), id).ElseNull()))
	run := func(table expr.Table, want ...string) {
		var got collector
		counts := table.Agg(low.CountDistinct().As("lows"), high.CountDistinct().As("highs"))
		p.must(p.run(expr.NewJob("job", expr.CreateSink("counts", counts, got.sink()), expr.CreateSink("all", split, connectors.Discard{})), backends.Once))
		p.same(got.all(), want...)
	}
	p.write("a", lines(event(0, 1), event(0, 2), event(0, 3)))
	run(split, "2 2")
	p.write("b", lines(event(0, 2), event(0, 3), event(0, 4)))
	run(split.Select(high, low), "-2 2", "2 3")
}

func TestNewerFormatIsRefused(t *testing.T) {
	p := newPlace(t)
	p.gives(ids(p.in(nil)), backends.Once)
	p.must(os.WriteFile(p.path("state", "job", "record.json"), []byte(`{"format": 2, "job": "job", "steps": 7}`), 0o600))
	_, err := p.collect(ids(p.in(nil)), backends.Once)
	p.says(err, "format 2", "upgrade")
}

func TestOthersSeeStopAndDropAJob(t *testing.T) {
	p := newPlace(t)
	p.profile.State = p.path("why?")
	p.says(p.run(jobOf(ids(p.in(nil)), connectors.Discard{}), backends.Once), "question mark")
	p.profile.State = p.path("it's 100% a #state")
	var got collector
	job := jobOf(ids(p.in(nil)), got.sink())
	running := p.start(job)
	p.write("a", lines(event(0, 1)))
	p.await(running, &got, "1")
	if _, err := p.open().Start(t.Context(), job, backends.RunOptions{}); !errors.Is(err, backends.ErrAlreadyRunning) {
		t.Fatalf("a second start gave %v", err)
	}
	enginetest.Eventually(t, func() error {
		if status := p.status(); status.State != backends.Running || *status.RowsOut != 1 {
			return errors.New(string(status.State))
		}
		return nil
	})

	found, err := p.open().Find(t.Context(), "job")
	p.must(err)
	p.must(found.Stop(enginetest.Context(t)))
	p.must(running.Wait(enginetest.Context(t)))
	if state := p.status().State; state != backends.Stopped {
		t.Errorf("the job is %s", state)
	}
	p.write("b", lines(event(0, 2)))
	p.await(p.start(job), &got, "1", "2")

	p.must(os.WriteFile(p.profile.State+"/job/notes.txt", nil, 0o600))
	p.must(p.open().Drop(enginetest.Context(t), "job"))
	p.same(p.files("it's 100% a #state"), "job/notes.txt")
	if _, err := p.open().Find(t.Context(), "job"); !errors.Is(err, backends.ErrNotFound) {
		t.Errorf("finding a dropped job gave %v", err)
	}
}

func TestLookupTableIsReadAtEachStart(t *testing.T) {
	p := newPlace(t)
	events := expr.CreateSource("in", connectors.Files{Path: p.path("in", "events")}, id)
	names := expr.CreateSource("names", connectors.Files{Path: p.path("in", "names"), Bounded: true}, n, name)
	table := events.Join(names, id.Eq(n)).Select(name)
	for _, label := range []string{`"old"`, `"new"`} {
		p.write("names", lines(`{"n":1,"name":`+label+`}`))
		p.append("events", lines(event(0, 1)))
		p.gives(table, backends.Once, label)
	}
}

func TestStateIsKeptByDefaultOnlyWhereItMatters(t *testing.T) {
	p := newPlace(t)
	p.profile.State = ""
	t.Chdir(p.path("in"))
	t.Setenv("TMPDIR", p.path("in"))
	p.gives(ids(connectors.Rows{Rows: []types.Row{{types.Int64Value(1)}}, Stream: true}), backends.Stream, "1")
	if left, err := os.ReadDir("."); len(left) > 0 || err != nil {
		t.Fatalf("rows in memory left %v, %v", left, err)
	}
	p.write("a", lines(event(0, 1)))
	p.gives(ids(p.in(nil)), backends.Once, "1")
	p.gives(ids(p.in(nil)), backends.Once)
}

func TestNoGoroutineOutlivesAJob(t *testing.T) {
	p, in, out, table := newPlace(t), enginetest.NewTopic(t, 2), enginetest.NewTopic(t, 1), enginetest.NewTable(t, "id bigint")
	in.Produce(t, 0, event(0, 1))
	ctx := enginetest.Context(t)
	before := goleak.IgnoreCurrent()
	var got collector
	source := ids(in.Connector()).Union(expr.CreateSource("files", p.in(nil), id))
	job := p.start(expr.NewJob("job",
		expr.CreateSink("kafka", source, out.Connector()), expr.CreateSink("postgres", source, table.Connector()), expr.CreateSink("go", source, got.sink())))
	p.await(job, &got, "1")
	p.must(job.Stop(ctx))
	enginetest.Eventually(t, func() error { return goleak.Find(before) })
	p.same(p.files("state"), "job/id", "job/lock", "job/record.json", "job/state.duckdb", "job/status.json")
}

func TestStuckSinkHoldsBackTheSourceAndCanBeCutShort(t *testing.T) {
	p, entered := newPlace(t), make(chan struct{})
	table := ids(connectors.Generated{PerSecond: 1 << 40})
	job := p.start(jobOf(table, arrowio.Callback{Handle: func(ctx context.Context, _ arrowio.Batch) error {
		close(entered)
		<-ctx.Done()
		return ctx.Err()
	}}))
	<-entered
	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := job.Stop(brief); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("Stop gave %v", err)
	}
	p.must(job.Wait(enginetest.Context(t)))
	if status := p.status(); status.State != backends.Stopped || *status.RowsIn > 1<<19 {
		t.Errorf("the job is %s, having read %d rows, want one batch at most", status.State, *status.RowsIn)
	}
}

func TestExplainShowsDuckDBsPlan(t *testing.T) {
	p := newPlace(t)
	table := perMinute(expr.CreateSource("in", connectors.Kafka{Topic: "nowhere"}, at, id).Watermark(at, 0))
	plan, err := p.open().Explain(t.Context(), jobOf(table, connectors.Console{}), backends.RunOptions{})
	if p.must(err); !strings.Contains(strings.ToLower(plan), "scan") {
		t.Errorf("got\n%s", plan)
	}
	p.same(p.files("."))
}
