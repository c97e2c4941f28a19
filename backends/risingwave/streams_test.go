package risingwave_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/egret/egret/backends/conformance"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/examples/nexmark/events"
	"github.com/egret/egret/examples/nexmark/queries"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
)

var (
	when  = col.Time("at_r")
	owner = col.String("k_r")
	size  = col.Int64("v_r")
	place = col.Int64("place")
)

// rewrites has a job for each way in which a stream's SQL departs from a batch's.
// Both tables are streams or both bounded; labels is always bounded.
var rewrites = map[string]func(left, right, labels expr.Table) expr.Table{
	"tumble_with_offset": func(left, _, _ expr.Table) expr.Table {
		return left.Tumble(at, time.Minute).Offset(7*time.Second).GroupBy(key).Agg(amount.Sum().As("total"), at.Max().As("last"))
	},
	"window_of_windows": func(left, _, _ expr.Table) expr.Table {
		return left.Hop(at, 30*time.Second, 10*time.Second).GroupBy(key).Agg(total.Set(amount.Sum())).
			Tumble(expr.WindowTime, 2*time.Minute).Agg(total.Max().As("most"))
	},
	"running_total_of_windows": func(left, _, _ expr.Table) expr.Table {
		return left.Tumble(at, time.Minute).GroupBy(key).Agg(total.Set(amount.Sum())).GroupBy(key).Agg(total.Max().As("most"))
	},
	"window_top": func(left, _, _ expr.Table) expr.Table {
		return left.Tumble(at, time.Minute).GroupBy(key).TopRanked(place, 2, amount.Desc())
	},
	"sessions": func(left, _, _ expr.Table) expr.Table {
		return left.Session(at, 10*time.Second).GroupBy(key).Agg(expr.Count().As("rows"), amount.Sum().As("total"), at.Min().As("first"))
	},
	"running_sum": func(left, _, _ expr.Table) expr.Table {
		return left.Mutate(total.Set(amount.Sum().Over(expr.PartitionBy(key).OrderBy(at.Asc()))))
	},
	"trailing_count": func(left, _, _ expr.Table) expr.Table {
		return left.Mutate(total.Set(expr.Count().Over(expr.OrderBy(at.Asc()).Range(20*time.Second, 0))))
	},
	"keep_first": func(left, _, _ expr.Table) expr.Table { return left.GroupBy(key).KeepFirst(at).Select(key, at) },
	"keep_last":  func(left, _, _ expr.Table) expr.Table { return left.GroupBy(key).KeepLast(at).Select(key, at) },
	"distinct":   func(left, _, _ expr.Table) expr.Table { return left.Select(key, amount).Distinct() },
	"global":     func(left, _, _ expr.Table) expr.Table { return left.Agg(amount.Min().As("least")) },
	"limit":      func(left, _, _ expr.Table) expr.Table { return left.OrderBy(amount.Desc()).Page(2, 5) },
	"interval_join": func(left, right, _ expr.Table) expr.Table {
		return left.Join(right, key.Eq(owner), nearby, amount.Ne(size)).Tumble(when, time.Minute).Agg(size.Sum().As("total"))
	},
	"interval_left_join": func(left, right, _ expr.Table) expr.Table { return left.LeftJoin(right, key.Eq(owner), nearby) },
	"interval_full_join": func(left, right, _ expr.Table) expr.Table { return left.FullJoin(right, key.Eq(owner), nearby) },
	"window_full_join": func(left, right, _ expr.Table) expr.Table {
		l, r := left.Tumble(at, time.Minute).Table(), right.Tumble(when, time.Minute).Table()
		return l.FullJoin(r, key.Eq(owner), amount.Eq(size), expr.WindowStart.Of(l).Eq(expr.WindowStart.Of(r)), expr.WindowEnd.Of(l).Eq(expr.WindowEnd.Of(r))).
			Select(at, key, when, size)
	},
	"window_variance": func(left, _, _ expr.Table) expr.Table {
		return left.Tumble(at, time.Minute).GroupBy(key).Agg(amount.Add(lit.Int(1e9)).Variance().As("spread"), at.Max().As("last"))
	},
	"global_variance":    func(left, _, _ expr.Table) expr.Table { return left.Agg(amount.Variance().As("spread")) },
	"interval_anti_join": func(left, right, _ expr.Table) expr.Table { return left.AntiJoin(right, key.Eq(owner), nearby) },
	"semi_join": func(left, right, _ expr.Table) expr.Table {
		return left.SemiJoin(right, key.Eq(owner), amount.Gt(size))
	},
	"lookup_left_join": func(left, _, labels expr.Table) expr.Table {
		return left.LeftJoin(labels, key.Eq(owner), amount.Gt(size))
	},
	"lookup_semi_join": func(left, _, labels expr.Table) expr.Table { return left.SemiJoin(labels, amount.Eq(size)) },
	"lookup_anti_join": func(left, _, labels expr.Table) expr.Table {
		return left.AntiJoin(labels.Filter(size.Gt(lit.Int(1))), amount.Eq(size))
	},
}

var nearby = when.Gt(at.Add(-2 * time.Second)).And(when.Le(at.Add(5 * time.Second)))

// randomReadings has ties, equal rows, NULLs and gaps of exactly ten seconds.
func randomReadings(seed uint64, count int, stream bool) connectors.Rows {
	random, rows := rand.New(rand.NewPCG(seed, 0)), connectors.Rows{Stream: stream}
	now := time.Date(2024, time.March, 1, 0, 0, 0, 0, time.UTC)
	keys := []types.Value{types.StringValue("a"), types.StringValue("b"), types.Null(types.String)}
	amounts := []types.Value{types.Int64Value(1), types.Int64Value(2), types.Int64Value(3), types.Null(types.Int64)}
	for range count {
		now = now.Add(time.Duration([]int{0, 0, 2000, 5000, 10000, 10001}[random.IntN(6)]) * time.Millisecond)
		rows.Rows = append(rows.Rows, types.Row{types.TimeValue(now), keys[random.IntN(len(keys))], amounts[random.IntN(len(amounts))]})
	}
	return rows
}

func rewritten(name string, count int, stream bool) expr.Table {
	right := func(name string, rows connectors.Rows) expr.Table {
		return expr.CreateSource(name, rows, when, owner, size)
	}
	return rewrites[name](readings(randomReadings(1, count, stream)),
		right("others", randomReadings(2, count, stream)).Watermark(when, time.Second), right("labels", randomReadings(3, min(count, 5), false)))
}

// agrees compares a stream's queries with the batch of the same job, both on PostgreSQL.
func agrees(t *testing.T, stream, batch expr.Table) {
	t.Helper()
	backend := open(t, onPostgres(t))
	want, err := backend.Rows(t.Context(), batch)
	must(t, err)
	if len(want) == 0 {
		t.Fatal("the input gives this job no rows to compare")
	}
	if diff := conformance.Diff(want, newStandIn(t, discarding(stream)).rows(want[0])); diff != "" {
		t.Error(diff)
	}
}

func TestRewritesGiveTheRowsOfABatch(t *testing.T) {
	for name := range rewrites {
		t.Run(name, func(t *testing.T) { agrees(t, rewritten(name, 200, true), rewritten(name, 200, false)) })
	}
}

func TestNexmarkGivesTheRowsOfABatch(t *testing.T) {
	people, auctions, bids := events.Generator{Seed: 7, Count: 2400, PerSecond: 40, Hot: 0.1}.Split()
	site := func(stream bool) queries.Site {
		return queries.Site{
			People: rowsOf(t, people, stream), Auctions: rowsOf(t, auctions, stream), Bids: rowsOf(t, bids, stream),
			SideInput: rowsOf(t, queries.Labels(1020, 1100), false),
		}
	}
	for _, query := range queries.All {
		// The batch of q6 needs ARRAY_SUM, and the windows of q12 are of processing time.
		if query.Name != "q6" && query.Name != "q12" {
			t.Run(query.Name, func(t *testing.T) { agrees(t, query.Table(site(true)), query.Table(site(false))) })
		}
	}
}

func rowsOf[T any](t *testing.T, items []T, stream bool) connectors.Rows {
	rows, err := types.RowsOf(items)
	must(t, err)
	return connectors.Rows{Rows: rows, Stream: stream}
}
