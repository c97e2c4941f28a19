//go:build cgo

package egrettest_test

import (
	"fmt"
	"runtime"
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

// spy takes the complaints that would fail a test.
type spy struct {
	testing.TB
	complaints []string
}

func (s *spy) Errorf(format string, args ...any) {
	s.complaints = append(s.complaints, fmt.Sprintf(format, args...))
}

func (s *spy) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

func complaints(t *testing.T, test func(testing.TB)) string {
	s, done := &spy{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(s)
	}()
	<-done
	return strings.Join(s.complaints, "\n")
}

func TestComplaints(t *testing.T) {
	closed := func(t testing.TB) *egrettest.Run {
		run := egrettest.Start(t, totalsJob())
		egrettest.Feed(run, "payments", Payment{noon, "north", 0.1}, Payment{noon, "north", 0.2})
		run.End()
		return run
	}
	for _, c := range []struct {
		name, want string
		test       func(testing.TB)
	}{
		{"rounding", "", func(t testing.TB) { egrettest.WantEmitted(closed(t), "totals", Total{"north", 0.3}) }},
		{"wrong row", "missing    [\"north\" 0.31]\n  unexpected [\"north\" 0.3", func(t testing.TB) {
			egrettest.WantEmitted(closed(t), "totals", Total{"north", 0.31})
		}},
		{"one row for two", "missing", func(t testing.TB) { egrettest.WantRows(closed(t), "totals", Total{"north", 0.3}, Total{"north", 0.3}) }},
		{"output", "unexpected", func(t testing.TB) { egrettest.WantNothing(closed(t), "totals") }},
		{"wrong kind", "missing", func(t testing.TB) { egrettest.WantChanges(closed(t), "totals", egrettest.Delete(Total{"north", 0.3})) }},
		{"unknown sink", `no sink "total", only ["totals"]`, func(t testing.TB) { egrettest.WantNothing(closed(t), "total") }},
		{"unknown source", `no source "pay"`, func(t testing.TB) { egrettest.Feed(closed(t), "pay", Payment{}) }},
		{"missing field", `no column "at"`, func(t testing.TB) { egrettest.Feed(closed(t), "payments", Shop{}) }},
		{"after the end", "has ended", func(t testing.TB) { egrettest.Feed(closed(t), "payments", Payment{At: noon}) }},
		{"no failure", "did not fail", func(t testing.TB) { _ = closed(t).Failure(func() {}) }},
		{"no table", `With("shops", ...)`, func(t testing.TB) { egrettest.Start(t, citiesJob()) }},
		{"table for a stream", "use Feed", func(t testing.TB) { egrettest.Start(t, totalsJob(), egrettest.With("payments", Payment{})) }},
		{"refused job", "amont", func(t testing.TB) {
			egrettest.Start(t, expr.NewJob("j", expr.CreateSink("out", payments.Select(col.Float64("amont")), connectors.Console{})))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if got := complaints(t, c.test); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
				t.Errorf("the kit said %q, want %q", got, c.want)
			}
		})
	}
}

func TestFailedBatchLeavesNoTrace(t *testing.T) {
	type sum struct{ Sum int64 }
	sums := payments.Agg(shop.Cast(types.Int32).Sum().As("sum"))
	run := egrettest.Start(t, expr.NewJob("sums", expr.CreateSink("sums", sums, connectors.Console{})))
	egrettest.Feed(run, "payments", Payment{Shop: "1"})
	err := run.Failure(func() { egrettest.Feed(run, "payments", Payment{Shop: "2"}, Payment{Shop: "two"}) })
	if !strings.Contains(err.Error(), "two") {
		t.Errorf("the failure %q does not show the value", err)
	}
	egrettest.Feed(run, "payments", Payment{Shop: "4"})
	egrettest.WantRows(run, "sums", sum{5})
}

func TestJobThatHoldsItsRows(t *testing.T) {
	shops := expr.FromStructs("shops", []Shop{{"north", "Oslo"}})
	run := egrettest.Start(t, expr.NewJob("copy", expr.CreateSink("copy", shops, connectors.Console{})))
	run.Restart()
	egrettest.WantEmitted(run, "copy", Shop{"north", "Oslo"})
}

func TestStructsNeedNoTags(t *testing.T) {
	type order struct {
		ID    int
		Total string
		Due   time.Time
	}
	type row struct {
		ID    int
		Total string
	}
	id := col.Int64("id")
	orders := expr.CreateSource("orders", connectors.Kafka{Topic: "orders", Upsert: true}, id, col.Decimal("total", 6, 2), col.Date("due")).PrimaryKey(id)
	run := egrettest.Start(t, expr.NewJob("copy", expr.CreateSink("copy", orders, connectors.Console{})))
	egrettest.Feed(run, "orders", order{1, "5.5", noon}, order{2, "7", noon})
	egrettest.FeedDeletes(run, "orders", order{ID: 2})
	egrettest.WantRows(run, "copy", row{1, "5.50"})
}

func TestRankedSessionsOfAnHour(t *testing.T) {
	type best struct {
		Shop    string
		Seconds float64
		Rank    int
	}
	length, gap := col.Float64("seconds"), lit.Interval(time.Minute)
	sessions := payments.Session(at, time.Minute).GroupBy(shop).Agg(length.Set(expr.WindowEnd.Sub(expr.WindowStart).Sub(gap).Seconds()))
	longest := sessions.Tumble(expr.WindowTime, time.Hour).TopRanked(col.Int64("rank"), 2, length.Desc())
	run := egrettest.Start(t, expr.NewJob("longest", expr.CreateSink("longest", longest, connectors.Console{})))
	egrettest.Feed(run, "payments", Payment{noon, "north", 1}, Payment{noon, "south", 1}, Payment{noon.Add(1500 * time.Millisecond), "south", 1})
	run.AdvanceWatermark("payments", noon.Add(time.Hour))
	egrettest.WantNothing(run, "longest")
	run.AdvanceWatermark("payments", noon.Add(time.Hour+time.Millisecond))
	egrettest.WantEmitted(run, "longest", best{"south", 1.5, 1}, best{"north", 0, 2})
}
