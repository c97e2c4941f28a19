package conformance

import (
	"time"

	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

var (
	place  = col.Int64("place")
	scores = tableOf("scores", lines("a 10 3; a 10 1; a 10 2; a 5 4; a - 5; b - 6; - 7 7"), key, val, wal)
)

func ranks() relationGroup {
	best := expr.PartitionBy(key).OrderBy(val.Desc())
	visits := tableOf("visits", lines("a 00:00:02 1; a 00:00:01 2; a 00:00:03 3; a - 4; - 00:00:01 5"), key, at, wal)
	return relationGroup{name: "ranks", cases: []relation{
		gives("top_breaks_ties", scores.GroupBy(key).Top(2, val.Desc()).Select(wal), "1; 2; 6; 7"),
		gives("top_has_null_last", scores.GroupBy(key).Top(1, val.Asc()).Select(wal), "4; 6; 7"),
		gives("top_ranked", scores.GroupBy(key).TopRanked(place, 4, val.Desc()).Select(wal, place), "1 1; 2 2; 3 3; 4 4; 6 1; 7 1"),
		gives("top_of_duplicates", rights.GroupBy(key).Top(5, wal.Asc()).Select(wal), "2; 2; 1; 4; 5"),
		gives("limit_with_no_order", scores.Limit(2).Select(wal), "4; 1"),
		gives("limit_then_filter", scores.OrderBy(wal.Desc()).Limit(3).Filter(wal.Lt(lit.Int(7))).Select(wal), "6; 5"),
		gives("page_past_the_end", scores.OrderBy(wal.Asc()).Page(6, 5).Select(wal), "7"),
		gives("keep_first", visits.GroupBy(key).KeepFirst(at).Select(wal), "2; 5"),
		gives("keep_last", visits.GroupBy(key).KeepLast(at).Select(wal), "3; 5"),
		gives("places", scores.Select(wal, expr.RowNumber().Over(best).As("n"), expr.Rank().Over(best).As("r"), expr.DenseRank().Over(best).As("d")),
			"1 1 1 1; 2 2 1 1; 3 3 1 1; 4 4 4 2; 5 5 5 3; 6 1 1 1; 7 1 1 1"),
		gives("filter_on_rank", scores.Filter(expr.Rank().Over(best).Eq(lit.Int(1))).Select(wal), "1; 2; 3; 6; 7"),
		gives("lag_and_lead", scores.Select(wal, wal.Lag(1).Over(best).As("lag"), val.Lead(2).Over(best).As("lead")),
			"1 - 10; 2 1 5; 3 2 -; 4 3 -; 5 4 -; 6 - -; 7 - -"),
	}}
}

func frames() relationGroup {
	ascending := expr.PartitionBy(key).OrderBy(val.Asc())
	some := scores.Filter(key.Eq(lit.String("a")))
	sum := func(frame expr.Frame) expr.Table { return some.Select(wal, total.Set(wal.Sum().Over(frame))) }
	ticks := tableOf("ticks", lines("a 00:00:00 1; a 00:00:01 2; a 00:00:01 4; a 00:00:02.001 8; a - 16; a - 32"), key, at, val)
	within := func(frame expr.Frame) expr.Table { return ticks.Select(val, total.Set(val.Sum().Over(frame))) }
	pair := ascending.Rows(1, 0)
	return relationGroup{name: "frames", cases: []relation{
		gives("whole_table", scores.Select(wal.Max().Over(expr.Frame{}).As("m")), "7; 7; 7; 7; 7; 7; 7"),
		gives("whole_partition", scores.Select(wal, expr.Count().Over(expr.PartitionBy(key)).As("n")), "1 5; 2 5; 3 5; 4 5; 5 5; 6 1; 7 1"),
		gives("running_with_ties", sum(ascending), "4 4; 1 10; 2 10; 3 10; 5 15"),
		gives("running_rows", sum(ascending.Rows(expr.Unlimited, 0)), "4 4; 1 5; 2 7; 3 10; 5 15"),
		gives("sliding_rows", sum(ascending.Rows(1, 1)), "4 5; 1 7; 2 6; 3 10; 5 8"),
		gives("rows_ahead", sum(ascending.Rows(0, expr.Unlimited)), "4 15; 1 11; 2 10; 3 8; 5 5"),
		gives("only_ties", sum(ascending.Range(0, 0)), "4 4; 1 6; 2 6; 3 6; 5 5"),
		gives("range_back", within(byTime.Range(time.Second, 0)), "1 1; 2 7; 4 7; 8 8; 16 48; 32 48"),
		gives("range_both_ways", within(byTime.Range(time.Millisecond, 1001*time.Millisecond)), "1 7; 2 14; 4 14; 8 8; 16 48; 32 48"),
		gives("range_descending", within(expr.OrderBy(at.Desc()).Range(time.Second, 0)), "8 8; 2 6; 4 6; 1 7; 16 48; 32 48"),
		gives("range_of_days", within(byTime.Range(400*day, 0)), "1 1; 2 7; 4 7; 8 15; 16 48; 32 48"),
		gives("common_aggregates", some.Select(wal, val.Count().Over(pair).As("n"), val.Mean().Over(pair).As("mean"),
			val.Min().Over(pair).As("min"), val.Max().Where(wal.Gt(lit.Int(3))).Over(pair).As("max")),
			"4 1 5 5 5; 1 2 7.5 5 5; 2 2 10 10 -; 3 2 10 10 -; 5 1 10 10 -"),
		gives("variance", some.Select(wal, wal.Variance().Over(pair).As("v")), "4 -; 1 4.5; 2 0.5; 3 0.5; 5 2"),
		gives("count_distinct", some.Select(wal, val.CountDistinct().Over(ascending).As("n")), "4 1; 1 2; 2 2; 3 2; 5 2"),
		gives("first_and_last", some.Select(wal, wal.First(val).Over(pair).As("f"), wal.Last(val).Over(pair).As("l")), "4 4 4; 1 4 1; 2 1 2; 3 2 3; 5 3 3"),
		gives("string_join", some.Select(wal, wal.Text().GroupConcat("+").Over(pair).As("j")), "4 4; 1 1+4; 2 1+2; 3 2+3; 5 3+5"),
	}}
}

func windows() relationGroup {
	events := tableOf("events", lines("00:00:00 a 1; 00:00:59.999999 a 2; 00:01:00 b 4; 00:02:30 a 8; - a 16"), at, key, val)
	early := tableOf("early", lines("1969-12-31T23:59:59.999999 1; 1970-01-01 2; 1969-06-15T12:34:56 4"), at, val)
	clicks := tableOf("clicks", lines("00:00:00 a 1; 00:00:10 a 2; 00:00:20.001 a 4; 00:00:15 b 8; 00:00:15 - 16; 00:00:16 - 32; - a 64"), at, key, val)
	sum := total.Set(val.Sum())
	minutes := events.Tumble(at, time.Minute)
	counts, sums := minutes.Agg(wal.Set(expr.Count())), minutes.Agg(sum)
	return relationGroup{name: "windows", cases: []relation{
		gives("tumble", minutes.GroupBy(key).Agg(sum), "00:00 00:01 a 3; 00:01 00:02 b 4; 00:02 00:03 a 8"),
		gives("tumble_rows", minutes.Table().Select(val, expr.WindowStart, expr.WindowTime),
			"1 00:00 00:00:59.999; 2 00:00 00:00:59.999; 4 00:01 00:01:59.999; 8 00:02 00:02:59.999"),
		gives("tumble_offset", minutes.Offset(-15*time.Second).Agg(sum), "2024-02-29T23:59:45 00:00:45 1; 00:00:45 00:01:45 6; 00:01:45 00:02:45 8"),
		gives("tumble_7_minutes", events.Tumble(at, 7*time.Minute).Agg(sum), "2024-02-29T23:55 00:02 7; 00:02 00:09 8"),
		gives("tumble_week", events.Tumble(at, 7*day).Agg(sum), "2024-02-29 2024-03-07 15"),
		gives("tumble_week_from_monday", events.Tumble(at, 7*day).Offset(4*day).Agg(sum), "2024-02-26 2024-03-04 15"),
		gives("tumble_before_1970", early.Tumble(at, day).Agg(sum), "1969-12-31 1970-01-01 1; 1970-01-01 1970-01-02 2; 1969-06-15 1969-06-16 4"),
		gives("hop", events.Hop(at, 2*time.Minute, time.Minute).Agg(sum), "2024-02-29T23:59 00:01 3; 00:00 00:02 7; 00:01 00:03 12; 00:02 00:04 8"),
		gives("hop_offset", events.Hop(at, 2*time.Hour, time.Hour).Offset(time.Minute).Agg(sum),
			"2024-02-29T22:01 00:01 3; 2024-02-29T23:01 01:01 15; 00:01 02:01 12"),
		gives("session", clicks.Session(at, 10*time.Second).GroupBy(key).Agg(sum),
			"00:00:00 00:00:20 a 3; 00:00:20.001 00:00:30.001 a 4; 00:00:15 00:00:25 b 8; 00:00:15 00:00:26 - 48"),
		gives("session_with_no_key", clicks.Session(at, 5*time.Second).Agg(sum), "00:00:00 00:00:05 1; 00:00:10 00:00:25.001 62"),
		gives("window_of_windows", sums.Tumble(expr.WindowTime, 2*time.Minute).Agg(total.Max().As("m")), "00:00 00:02 4; 00:02 00:04 8"),
		gives("top_in_window", minutes.Top(1, val.Desc()).Select(expr.WindowStart, val), "00:00 2; 00:01 4; 00:02 8"),
		gives("join_in_window", counts.Join(sums, expr.WindowStart.Of(counts).Eq(expr.WindowStart.Of(sums))).Select(wal, total), "2 3; 1 4; 1 8"),
	}}
}
