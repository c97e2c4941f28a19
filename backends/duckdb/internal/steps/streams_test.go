//go:build cgo

package steps_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/egrettest"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
)

// These tests pin what comparing final tables cannot: when rows come out, what
// happens to late ones, and when state goes.

type event struct {
	TS time.Time
	K  string
	V  int64
}

type (
	keyed struct {
		K string
		V int64
	}
	value    struct{ V int64 }
	optional struct{ V, V2 *int64 }
)

func at(seconds float64) time.Time {
	return time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(math.Round(seconds*1000)) * time.Millisecond)
}

func source(name string, delay time.Duration) expr.Table {
	return expr.CreateSource(name, connectors.Kafka{Topic: name}, ts, k, v).Watermark(ts, delay)
}

func second(t expr.Table) expr.Table { return t.Select(ts2.Set(ts), k2.Set(k), v2.Set(v)) }

func jobOf(t expr.Table) expr.Job {
	return expr.NewJob("test", expr.CreateSink("out", t, connectors.Console{}))
}

func start(t *testing.T, result expr.Table, tables ...egrettest.Table) *egrettest.Run {
	t.Helper()
	t.Parallel()
	return egrettest.Start(t, jobOf(result), tables...)
}

func wantCount(t *testing.T, what string, got, want int64) {
	t.Helper()
	if got != want {
		t.Errorf("%s: %d, want %d", what, got, want)
	}
}

func TestFilterAfterRunningTotal(t *testing.T) {
	total := v.Sum().Over(expr.PartitionBy(k).OrderBy(ts.Asc()))
	run := start(t, source("a", time.Second).Mutate(v2.Set(total)).Filter(v.Ge(lit.Int(10))))
	for i, n := range []int64{5, 20, 1, 30} {
		egrettest.Feed(run, "a", event{at(float64(i + 1)), "a", n})
	}
	run.AdvanceWatermark("a", at(60))
	egrettest.WantEmitted(run, "out", optional{new(int64(20)), new(int64(25))}, optional{new(int64(30)), new(int64(56))})
	wantCount(t, "rows of state", run.StateRows(), 1)
}

func TestOneFilterGuardsTheNext(t *testing.T) {
	run := start(t, source("a", 0).Filter(k.Ne(lit.String("n/a"))).Filter(k.Cast(types.Int32).Gt(lit.Int(0))))
	egrettest.Feed(run, "a", event{K: "12", V: 1}, event{K: "n/a", V: 2}, event{K: "0", V: 3}, event{K: "7", V: 4})
	egrettest.WantEmitted(run, "out", value{1}, value{4})
}

func TestFilterNeverFailsOnRowsThatAJoinRemoved(t *testing.T) {
	a, banned := source("a", 0), expr.CreateSource("banned", connectors.Rows{}, k2)
	allowed, positive := a.AntiJoin(banned, k.Eq(k2)), k.Cast(types.Int64).Gt(lit.Int(0))
	for name, result := range map[string]expr.Table{
		"predicate": allowed.Filter(positive),
		"column":    allowed.Mutate(v2.Set(k.Cast(types.Int64))).Filter(v2.Gt(lit.Int(0))),
		"union":     allowed.Union(a.Filter(v.Lt(lit.Int(0)))).Filter(positive),
	} {
		t.Run(name, func(t *testing.T) {
			run := start(t, result, egrettest.With("banned", struct{ K2 string }{"n/a"}))
			egrettest.Feed(run, "a", event{K: "12", V: 1}, event{K: "n/a", V: 2}, event{K: "0", V: 3})
			egrettest.WantEmitted(run, "out", value{1})
		})
	}
}

func TestConstantOverflowsOnlyWhereItIsReached(t *testing.T) {
	least := col.Int64("least") // a constant only once the two steps are merged
	run := start(t, source("a", 0).Mutate(least.Set(lit.Int(math.MinInt64))).Select(v.Set(expr.If(v.Gt(one), v.IntDiv(least.Abs()), v))))
	egrettest.Feed(run, "a", value{1})
	egrettest.WantEmitted(run, "out", value{1})
	if err := run.Failure(func() { egrettest.Feed(run, "a", value{2}) }); !strings.Contains(err.Error(), "Overflow") {
		t.Errorf("the overflow gave %v", err)
	}
}

func TestTrailingRange(t *testing.T) {
	frame := expr.PartitionBy(k).OrderBy(ts.Asc()).Range(500*time.Minute, 0)
	run := start(t, source("a", time.Second).Select(v.Set(v.Sum().Over(frame))))
	for i, minute := range []float64{0, 480, 500, 501} {
		egrettest.Feed(run, "a", event{at(minute * 60), "x", 1 << i})
	}
	run.AdvanceWatermark("a", at(502*60))
	egrettest.WantEmitted(run, "out", value{1}, value{3}, value{7}, value{14})
	wantCount(t, "rows of state", run.StateRows(), 3)
}

func TestLateRowAndUnfinishedWindow(t *testing.T) {
	run := start(t, source("a", 10*time.Second).Tumble(ts, time.Minute).Agg(v.Set(v.Sum())))
	egrettest.Feed(run, "a", event{at(10), "", 1}, event{at(50), "", 2}, event{at(120), "", 4})
	egrettest.WantEmitted(run, "out", value{3})
	egrettest.Feed(run, "a", event{at(30), "", 8})
	egrettest.Feed(run, "a", event{at(240), "", 16})
	egrettest.WantEmitted(run, "out", value{4})
	wantCount(t, "late rows", run.LateRows(), 1)
	wantCount(t, "rows of state", run.StateRows(), 1)
}

func TestWindowClosesAsTheWatermarkReachesItsEnd(t *testing.T) {
	run := start(t, source("a", 0).Hop(ts, time.Minute, 30*time.Second).Agg(v.Set(v.Sum())))
	egrettest.Feed(run, "a", event{at(29.999), "", 1})
	egrettest.Feed(run, "a", event{at(29.999), "", 2})
	egrettest.WantNothing(run, "out")
	run.AdvanceWatermark("a", at(30))
	egrettest.WantEmitted(run, "out", value{3})

	// It has missed one of its windows, and still counts in the other.
	egrettest.Feed(run, "a", event{at(1), "", 4})
	run.AdvanceWatermark("a", at(60))
	egrettest.WantEmitted(run, "out", value{7})
	wantCount(t, "late rows", run.LateRows(), 1)
	wantCount(t, "rows of state", run.StateRows(), 0)
}

func TestLongWindowKeepsLittleState(t *testing.T) {
	run := start(t, source("a", 0).Tumble(ts, time.Hour).GroupBy(k).Agg(v.Set(v.Sum())))
	const batches = 70
	for i := range batches {
		egrettest.Feed(run, "a", event{at(float64(i)), "x", 1}, event{at(float64(i)), "x", 2})
	}
	if kept := run.StateRows(); kept > 16 {
		t.Errorf("%d batches of one key left %d rows of state", batches, kept)
	}
	run.End()
	egrettest.WantEmitted(run, "out", keyed{"x", 3 * batches})
}

func TestSessionsMergeAndWaitForARowAtTheirEnd(t *testing.T) {
	run := start(t, source("a", 30*time.Second).Session(ts, 10*time.Second).GroupBy(k).Agg(v.Set(v.Sum())))
	egrettest.Feed(run, "a", event{at(0), "x", 1}, event{at(20), "x", 2})
	wantCount(t, "rows of state", run.StateRows(), 2)
	egrettest.Feed(run, "a", event{at(10), "x", 4})
	wantCount(t, "rows of state", run.StateRows(), 1)
	run.AdvanceWatermark("a", at(30))
	egrettest.Feed(run, "a", event{at(30), "x", 8}, event{at(29), "x", 16})
	egrettest.WantNothing(run, "out")
	run.AdvanceWatermark("a", at(40.001))
	egrettest.WantEmitted(run, "out", keyed{"x", 15})
	wantCount(t, "late rows", run.LateRows(), 1)
}

func TestVarianceOfLargeValues(t *testing.T) {
	run := start(t, source("a", 0).Agg(v.Variance().As("v")))
	for n := range int64(3) {
		egrettest.Feed(run, "a", value{1e9 + n})
	}
	egrettest.WantRows(run, "out", struct{ V float64 }{1})
}

func TestOnlyTheWholeSumMustFit(t *testing.T) {
	run := start(t, source("a", 0).Tumble(ts, time.Minute).Agg(v.Set(v.Sum())))
	egrettest.Feed(run, "a", event{at(0), "", math.MaxInt64}, event{at(0), "", math.MaxInt64})
	egrettest.Feed(run, "a", event{at(0), "", -math.MaxInt64}, event{at(60), "", math.MaxInt64}, event{at(60), "", 1})
	egrettest.WantEmitted(run, "out", value{math.MaxInt64})
	if err := run.Failure(run.End); !strings.Contains(err.Error(), "out of range") {
		t.Errorf("the sum that does not fit gave %v", err)
	}
}

func TestTopEmitsOnlyWhatMoves(t *testing.T) {
	type ranked struct{ V, V2 int64 }
	run := start(t, source("a", 0).GroupBy(k).TopRanked(v2, 3, v.Desc()).Select(v, v2))
	egrettest.Feed(run, "a", event{V: 9}, event{V: 7}, event{V: 5}, event{V: 1})
	egrettest.WantEmitted(run, "out", ranked{9, 1}, ranked{7, 2}, ranked{5, 3})
	egrettest.Feed(run, "a", event{V: 2})
	egrettest.WantNothing(run, "out")
	egrettest.Feed(run, "a", event{V: 6})
	egrettest.WantChanges(run, "out", egrettest.Delete(ranked{5, 3}), egrettest.Insert(ranked{6, 3}))
	wantCount(t, "rows of state", run.StateRows(), 3)
}

func TestUpsertSinkGetsOneChangeForAKey(t *testing.T) {
	t.Parallel()
	few := source("a", 0).GroupBy(k).Agg(v.Set(v.Sum())).Filter(v.Lt(lit.Int(10)))
	run := egrettest.Start(t, expr.NewJob("test", expr.CreateSink("out", few, connectors.Kafka{Topic: "out", Upsert: true})))
	egrettest.Feed(run, "a", keyed{"p", 1}, keyed{"q", 1}, keyed{"r", 1}, keyed{"p", 1})
	egrettest.WantEmitted(run, "out", keyed{"p", 2}, keyed{"q", 1}, keyed{"r", 1})
	egrettest.Feed(run, "a", keyed{"p", 1}, keyed{"q", 9}, keyed{"r", 0})
	egrettest.WantChanges(run, "out", egrettest.Insert(keyed{"p", 3}), egrettest.Delete(keyed{"q", 1}))
	egrettest.WantRows(run, "out", keyed{"p", 3}, keyed{"r", 1})
}

func TestKeepFirstWaitsAndForgets(t *testing.T) {
	run := start(t, source("a", 10*time.Second).GroupBy(k).KeepFirstWithin(ts, time.Minute))
	egrettest.Feed(run, "a", event{at(5), "x", 1})
	egrettest.Feed(run, "a", event{at(3), "x", 2})
	egrettest.WantNothing(run, "out")
	run.AdvanceWatermark("a", at(63))
	egrettest.Feed(run, "a", event{at(63), "x", 3})
	run.AdvanceWatermark("a", at(63.001))
	egrettest.WantEmitted(run, "out", value{2})
	wantCount(t, "rows of state", run.StateRows(), 0)
}

func TestIntervalJoinMatchesAtOnceAndPadsOnTheWatermark(t *testing.T) {
	run := start(t, source("a", 0).LeftJoin(second(source("b", 0)), k.Eq(k2), ts2.Between(ts, ts.Add(10*time.Second))))
	egrettest.Feed(run, "a", event{at(0), "x", 1}, event{at(0), "y", 2})
	egrettest.Feed(run, "b", event{at(10), "x", 3})
	egrettest.WantEmitted(run, "out", optional{new(int64(1)), new(int64(3))})
	run.AdvanceWatermark("a", at(60))
	egrettest.WantNothing(run, "out")
	run.AdvanceWatermark("b", at(10.001))
	egrettest.WantEmitted(run, "out", optional{new(int64(2)), nil})

	egrettest.Feed(run, "b", event{at(5), "y", 4})
	run.AdvanceWatermark("b", at(60))
	egrettest.WantNothing(run, "out")
	wantCount(t, "late rows", run.LateRows(), 1)
	wantCount(t, "rows of state", run.StateRows(), 0)
}

func TestAsOfJoinToAChangelog(t *testing.T) {
	rates := expr.CreateSource("rates", connectors.Kafka{Topic: "rates", Upsert: true, Key: []string{"k"}}, ts, k, v).Watermark(ts, time.Minute)
	run := start(t, source("a", time.Minute).AsOfLeftJoin(second(rates), ts, ts2, k.Eq(k2)))
	egrettest.Feed(run, "a", event{at(5), "x", 1}, event{at(10), "x", 2}, event{at(25), "x", 3}, event{at(35), "x", 4}, event{at(15), "y", 5})
	egrettest.Feed(run, "rates", event{at(10), "x", 100}, event{at(20), "x", 199}, event{at(20), "x", 200}, event{at(10), "y", 300})
	egrettest.FeedDeletes(run, "rates", event{TS: at(30), K: "x"})
	run.AdvanceWatermark("a", at(40))
	egrettest.WantNothing(run, "out")
	run.Restart()
	run.AdvanceWatermark("rates", at(40))
	n := func(n int64) *int64 { return &n }
	egrettest.WantEmitted(run, "out", optional{n(1), nil}, optional{n(2), n(100)}, optional{n(3), n(200)}, optional{n(4), nil}, optional{n(5), n(300)})
	wantCount(t, "rows of state", run.StateRows(), 1)

	egrettest.FeedDeletes(run, "rates", struct{ K string }{"y"})
	egrettest.Feed(run, "a", event{at(50), "y", 6})
	run.End()
	egrettest.WantEmitted(run, "out", optional{n(6), nil})
	wantCount(t, "rows of state", run.StateRows(), 0)
}

func TestProcessingTime(t *testing.T) {
	t.Parallel()
	now := col.Time("now")
	stamped := expr.CreateSource("a", connectors.Kafka{Topic: "a"}, k, v).ProcessingTime(now)
	run := egrettest.Start(t, expr.NewJob("test",
		expr.CreateSink("windows", stamped.Tumble(now, time.Minute).Agg(v.Set(v.Sum())), connectors.Console{}),
		expr.CreateSink("first", stamped.GroupBy(k).KeepFirst(now), connectors.Console{}),
		expr.CreateSink("last", stamped.GroupBy(k).KeepLast(now), connectors.Console{}),
	))
	run.SetClock(at(59))
	egrettest.Feed(run, "a", keyed{"x", 2}, keyed{"x", 4}, keyed{"x", 1})
	egrettest.WantEmitted(run, "first", value{2})
	egrettest.WantRows(run, "last", value{1})
	egrettest.Feed(run, "a", keyed{"x", 8})
	egrettest.WantRows(run, "last", value{8})
	egrettest.WantNothing(run, "windows")
	run.SetClock(at(60))
	egrettest.WantEmitted(run, "windows", value{15})
}

func TestStateExpires(t *testing.T) {
	a := source("a", 0)
	log := expr.CreateSource("a", connectors.Kafka{Topic: "a", Upsert: true, Key: []string{"k"}}, ts, k, v)
	for name, result := range map[string]expr.Table{
		"aggregate": a.GroupBy(k).Agg(v.Set(v.CountDistinct())),
		"distinct":  a.Select(k).Distinct(),
		"top":       a.GroupBy(k).Top(2, v.Asc()),
		"last":      a.GroupBy(k).KeepLast(ts),
		"join":      a.FullJoin(second(a), k.Eq(k2)),
		"as of":     a.AsOfJoin(second(a), ts, ts2, k.Eq(k2)),
		"running":   a.Mutate(v.Set(v.Sum().Over(expr.PartitionBy(k).OrderBy(ts.Asc())))),
		"changelog": log.GroupBy(k).Agg(v.Set(v.Max())),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := egrettest.Start(t, jobOf(result).ExpireState(time.Hour))
			egrettest.Feed(run, "a", event{at(0), "x", 1}, event{at(0), "y", 1})
			run.AdvanceWatermark("a", at(1))
			both := run.StateRows()
			run.SetClock(time.Unix(0, 0).Add(59 * time.Minute))
			wantCount(t, "rows of state within the hour", run.StateRows(), both)
			egrettest.Feed(run, "a", event{at(1), "y", 2})
			run.AdvanceWatermark("a", at(2))
			revised := run.StateRows()
			run.SetClock(time.Unix(0, 0).Add(90 * time.Minute))
			wantCount(t, "rows of state once x has gone", run.StateRows(), revised-both/2)
			run.SetClock(time.Unix(0, 0).Add(3 * time.Hour))
			wantCount(t, "rows of state at last", run.StateRows(), 0)
		})
	}
}

func TestColumnsNamedLikeTheEnginesOwn(t *testing.T) {
	l, r, rowid, odd := col.Int64("l"), col.Int64("r"), col.Int64("rowid"), col.String("source_1_input \"x\"\n$1 ?\u00a0")
	in := expr.CreateSource("a", connectors.Kafka{Topic: "a"}, l, r, rowid, odd)
	sums := in.GroupBy(odd, rowid).Agg(l.Set(l.Sum()), r.Set(r.Max())).GroupBy(odd).Top(1, l.Desc())
	run := start(t, sums.LeftJoin(in.Select(k.Set(odd)).Distinct(), odd.Eq(k)).Select(l, r, rowid))
	row := func(values ...int64) (row types.Row) {
		for _, n := range values {
			row = append(row, types.Int64Value(n))
		}
		return row
	}
	for _, fed := range []types.Row{row(3, 1, 7), row(2, 1, 8), row(2, 5, 8)} {
		egrettest.Feed(run, "a", append(fed, types.StringValue("x")))
	}
	egrettest.WantRows(run, "out", row(4, 5, 8))
}

func TestNestedValuesPassThroughState(t *testing.T) {
	list, dictionary, record := expr.ArrayOf(v, v), expr.MapOf(map[string]expr.Operand[expr.Num]{"v": v}), expr.StructOf(v, k)
	log := expr.CreateSource("a", connectors.Kafka{Topic: "a", Upsert: true, Key: []string{"k"}}, k, v)
	nested := log.Select(k, v, list.As("list"), dictionary.As("dictionary"), record.As("record"))
	run := start(t, nested.LeftJoin(log.Select(v2.Set(v)), v.Eq(v2)).OrderBy(v.Desc()).Limit(1))
	egrettest.Feed(run, "a", keyed{"x", 1}, keyed{"y", 2})
	egrettest.Feed(run, "a", keyed{"y", 0})
	type row struct {
		List       []int64
		Dictionary map[string]int64
		Record     keyed
	}
	egrettest.WantRows(run, "out", row{[]int64{1, 1}, map[string]int64{"v": 1}, keyed{"x", 1}})
}

func TestDeepAndWidePlans(t *testing.T) {
	a := source("a", 0)
	deep, wide := a, a
	for i := range int64(500) {
		deep = deep.Mutate(v.Set(v.Add(one))).Filter(v.Gt(lit.Int(i)))
		wide = wide.Union(a.Mutate(v.Set(lit.Int(i))))
	}
	run := start(t, deep.Union(wide).Agg(v.Set(v.Sum())))
	egrettest.Feed(run, "a", event{V: 1})
	egrettest.WantRows(run, "out", value{501 + 1 + 499*500/2})
}
