package spark_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
)

// Spark drops a row that is on the watermark, and lets a filter hold the
// watermark back. Each run here is one micro-batch, so the second sees the
// watermark of the first, which stands at 00:01:00.
func TestRowsOnTheWatermarkCount(t *testing.T) {
	t.Parallel()
	ctx, backend, name := enginetest.Context(t), spark(t), enginetest.Name(t)
	dropLater(t, backend, name)
	in := folder(t)
	all := events(connectors.Files{Path: in})
	a, b := all.Filter(key.Eq(lit.String("a"))), all.Filter(key.Eq(lit.String("b")))
	var sessions, unmatched collector
	both := expr.NewJob(name,
		expr.CreateSink("sessions", a.Session(at, 10*time.Second).Agg(total.Set(id.Sum())).Select(total), sessions.sink()),
		expr.CreateSink("unmatched", a.AntiJoin(b, at.Of(b).Between(at.Of(a), at.Of(a).Add(10*time.Second))).Select(id), unmatched.sink()))
	for i, content := range []string{
		event(50, "a", 1) + event(61, "other", 0),
		event(60, "a", 2) + event(60, "b", 0) + event(100, "a", 4) + event(600, "other", 0),
	} {
		add(t, in, fmt.Sprint(i, ".json"), content)
		must(t, backend.Run(ctx, both, once))
	}
	same(t, sessions.rows, "3", "4")
	same(t, unmatched.rows, "4")
}

func TestARunningResultOfAJoinGoesThroughAStage(t *testing.T) {
	t.Parallel()
	ctx, backend, name := enginetest.Context(t), spark(t), enginetest.Name(t)
	dropLater(t, backend, name)
	in, out := folder(t), enginetest.NewTopic(t, 1)
	sink := out.Connector()
	sink.Upsert, sink.Key = true, []string{"key", "rank"}
	all, rank := events(connectors.Files{Path: in}), col.Int64("rank")
	opened := all.Filter(id.Eq(lit.Int(0)))
	const noKey = `{"at":"2024-03-01T00:00:00Z","id":0}` // must not match itself
	top := job(name, all.SemiJoin(opened, key.Of(all).Eq(key.Of(opened))).GroupBy(key).TopRanked(rank, 2, id.Desc()).Select(key, rank, id), sink)
	for i, content := range []string{event(1, "a", 5) + event(2, "a", 0) + event(3, "b", 9) + noKey, event(4, "a", 7) + event(5, "a", 0)} {
		add(t, in, fmt.Sprint(i, ".json"), content)
		must(t, backend.Run(ctx, top, once))
	}
	latest := map[string]string{}
	for _, record := range out.Read(t) {
		latest[string(record.Key)] = string(record.Value)
	}
	same(t, slices.Collect(maps.Values(latest)), `{"key":"a","rank":1,"id":7}`, `{"key":"a","rank":2,"id":5}`)
}

func TestTotalsMeetASummaryOfThemselvesWithNoJoin(t *testing.T) {
	t.Parallel()
	const noKey = `{"at":"2024-03-01T00:00:09Z","id":9}` + "\n"
	in := folder(t, "a.json", event(1, "a", 1)+event(2, "a", 2)+event(3, "a", 2)+event(4, "b", 3)+event(5, "b", 3)+event(6, "c", 4)+noKey+event(70, "a", 5)+event(600, "z", 0))
	n, most := col.Int64("n"), col.Int64("most")
	counts := events(connectors.Files{Path: in}).Tumble(at, time.Minute).GroupBy(key, id).Agg(n.Set(expr.Count()))
	overall, ofKey := counts.GroupBy(expr.WindowStart).Agg(most.Set(n.Max())), counts.GroupBy(expr.WindowStart, key).Agg(most.Set(n.Max()))
	sameWindow := func(other expr.Table) expr.Bool { return expr.WindowStart.Of(counts).Eq(expr.WindowStart.Of(other)) }
	for name, c := range map[string]struct {
		table expr.Table
		joins bool
		want  []string
	}{
		"ties":        {counts.Join(overall, sameWindow(overall), n.Eq(most)), false, []string{"2 2", "3 2", "5 1"}},
		"by key":      {ofKey.Join(counts, sameWindow(ofKey), key.Of(counts).Eq(key.Of(ofKey))), false, []string{"1 2", "2 2", "3 2", "4 1", "5 1"}},
		"across keys": {counts.Join(ofKey, sameWindow(ofKey), n.Gt(most)), true, []string{"2 1", "2 1", "3 1", "3 1"}},
	} {
		var got collector
		summarized := job(enginetest.Name(t), c.table.Select(id, most), got.sink())
		compiled, err := backends.Compile(summarized, backends.Profile{Backend: "spark"}, once)
		must(t, err)
		if strings.Contains(compiled.Program.String(), "inner join") != c.joins {
			t.Errorf("%s: the program is\n%s", name, compiled.Program)
		}
		t.Run(name, func(t *testing.T) {
			if c.joins {
				enginetest.Long(t)
			}
			must(t, spark(t).Run(enginetest.Context(t), summarized, once))
			same(t, got.rows, c.want...)
		})
	}
}

func TestProcessingTimeWindowsCloseOnASilentSource(t *testing.T) {
	t.Parallel()
	ctx, now := enginetest.Context(t), col.Time("now")
	var got collector
	source := expr.CreateSource("s", connectors.Files{Path: folder(t, "a.json", event(1, "a", 1)+event(2, "a", 2))}, id).ProcessingTime(now)
	running, err := spark(t).Start(ctx, job(enginetest.Name(t), source.Tumble(now, time.Second).Agg(total.Set(id.Sum())).Select(total), got.sink()), backends.RunOptions{})
	must(t, err)
	same(t, got.await(t, 1), "3")
	status, err := running.Status(ctx)
	must(t, err)
	if *status.RowsIn != 2 {
		t.Errorf("%d rows in, want 2", *status.RowsIn)
	}
}

func TestAReplayAround1970EndsItsWindows(t *testing.T) {
	t.Parallel()
	type row struct {
		At  time.Time `egret:"at"`
		Key string    `egret:"key"`
		ID  int64     `egret:"id"`
	}
	second := func(n int64) time.Time { return time.Unix(n, 0) }
	source := arrowio.Structs([]row{{second(-5), "a", 1}, {second(-6), "a", 2}, {second(-4), "b", 4}, {second(70), "c", 8}})
	source.Stream = true
	all := events(source)
	var first, shares collector
	minutes := all.Tumble(at, time.Minute).Table()
	must(t, spark(t).Run(enginetest.Context(t), expr.NewJob(enginetest.Name(t),
		expr.CreateSink("first", all.GroupBy(key).KeepFirstWithin(at, time.Minute).Select(id), first.sink()),
		expr.CreateSink("shares", minutes.Select(id, id.Sum().Over(expr.PartitionBy(expr.WindowStart, expr.WindowEnd)).As("of")), shares.sink()),
	), backends.RunOptions{}))
	same(t, first.rows, "2", "4", "8")
	same(t, shares.rows, "1 7", "2 7", "4 7", "8 8")
}

func TestAFloatBecomesADecimalByItsShortestDigits(t *testing.T) {
	t.Parallel()
	type number struct {
		X float64 `egret:"x"`
	}
	numbers := []number{{2e23}, {8.882967448845204e17}, {-5.569362845243539e18}, {2.4318295344832206e25}, {0.5}, {0}}
	random := rand.New(rand.NewPCG(1, 2))
	for exponent := 50; exponent < 122; exponent++ {
		numbers = append(numbers, number{math.Ldexp(1, exponent)})
		for range 50 {
			numbers = append(numbers, number{math.Ldexp(1+random.Float64(), exponent)})
		}
	}
	var want []string
	for _, n := range numbers {
		want = append(want, decimal.NewFromFloat(n.X).StringFixed(1))
	}
	x := col.Float64("x")
	same(t, rowsOf(t, spark(t), expr.FromStructs("s", numbers).Select(x.Cast(types.Decimal(38, 1)).As("exact"))), want...)
}

// The deepest job that is not refused must not overflow the server's stack.
func TestTheDepthLimitIsSafe(t *testing.T) {
	enginetest.Long(t)
	profile := enginetest.Profile(t, "spark")
	profile.NoRewrites = true
	table := expr.CreateSource("s", connectors.Generated{Count: 1}, id)
	steps := 0
	for ; ; steps++ {
		deeper := table.Select(id.Set(id.Add(lit.Int(1))))
		if _, err := backends.Compile(job("deep", deeper, connectors.Discard{}), profile, backends.RunOptions{}); err != nil {
			if !strings.Contains(err.Error(), "deep") {
				t.Fatal(err)
			}
			break
		}
		table = deeper
	}
	same(t, rowsOf(t, open(t, profile), table), fmt.Sprint(steps))
}
