package conformance

import (
	"slices"
	"time"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

// Streams end with rows that lie past the horizon, so that every window before
// it closes. The jobs leave those rows out.
const (
	horizon = "2024-06-01"
	closing = "2024-07-01 end; 2024-08-01 end"
)

// A stream is a source with event time, and the feed that holds its rows.
type stream struct {
	feed
	// all is the source, and rows the part of it before the horizon.
	all, rows expr.Table
}

// streamOf returns a stream of columns, the first of them its event time.
func streamOf(name string, delay time.Duration, columns []expr.Column, phases ...string) stream {
	s, schema := stream{feed: feed{name: name}}, schemaOf(columns)
	var source connectors.Rows
	for _, phase := range phases {
		rows := rowsOf(schema, lines(phase))
		s.phases, source.Rows = append(s.phases, recordsOf(schema, rows)), append(source.Rows, rows...)
	}
	source.Stream = true
	eventTime := col.Time(schema[0].Name)
	s.all = expr.CreateSource(name, source, columns...).Watermark(eventTime, delay)
	s.rows = s.all.Filter(eventTime.Lt(lit.Time(instant(horizon))))
	return s
}

// over returns a group whose job is paced by the first of its streams.
func over(name string, streams []stream, cases ...relation) streamGroup {
	g := streamGroup{name: name, cases: cases, echo: &streams[0].all}
	for _, s := range streams {
		g.feeds = append(g.feeds, s.feed)
	}
	return g
}

var eventColumns = []expr.Column{at, key, val}

// Both streams are out of order by up to their delay, also from phase to phase.
// No two rows of a stream have one time.
var (
	events = streamOf("events", 10*time.Second, eventColumns,
		"00:00:05 a 1; 00:00:01 b 7; 00:00:30 a 3; 00:00:20 - 4; 00:00:31 b -; 00:01:05 a 5",
		"00:00:55 b 7; 00:00:59.999 a 9; 00:01:00 c 2; 00:01:15 a 5; 00:01:40 - 6; 00:03:00 b 8; 00:02:50 a 1; "+closing)
	offers = streamOf("offers", 10*time.Second, []expr.Column{since, key, wal},
		"00:00:05 a 10; 00:00:11 b 20; 00:00:21 - 30; 00:01:02 d 40",
		"00:00:52 a 50; 00:01:25 a 60; 00:02:55 b 70; 00:04:00 c 80; "+closing)
)

var (
	sumAndCount = []expr.Output{total.Set(val.Sum()), expr.Count().As("n")}
	sameKey     = key.Of(events.rows).Eq(key.Of(offers.rows))
	pairs       = []expr.Output{at, val, wal}
)

func streamGroups() []streamGroup {
	return slices.Concat([]streamGroup{
		streamWindows(), withinWindows(), updating(), ordered(), timedJoins(), regularJoins(), changelogs(), restarts(), expiry(),
	}, watermarks(), fieldStreams())
}

func streamWindows() streamGroup {
	e := events.rows
	minutes := e.Tumble(at, time.Minute)
	return over("windows", []stream{events},
		gives("tumble", minutes.Agg(sumAndCount...), "00:00 00:01 31 7; 00:01 00:02 18 4; 00:02 00:03 1 1; 00:03 00:04 8 1"),
		asBatch("every_aggregate", minutes.Offset(20*time.Second).GroupBy(key).Agg(val.Mean().As("mean"), val.Variance().As("variance"),
			val.Min().As("min"), at.Max().As("max"), val.First(at).As("first"), val.Last(at).As("last"), expr.Collect(val).As("all"),
			val.Sum().Where(val.Gt(lit.Int(3))).As("large"))),
		asBatch("count_distinct", minutes.Agg(key.CountDistinct().As("keys"), val.CountDistinct().As("values"))),
		asBatch("hop", e.Hop(at, time.Minute, 20*time.Second).Offset(5*time.Second).GroupBy(key).Agg(sumAndCount...)),
		asBatch("week", e.Tumble(at, 7*day).Agg(sumAndCount...)),
		asBatch("session", e.Session(at, 25*time.Second).GroupBy(key).Agg(sumAndCount...)),
		asBatch("session_with_no_key", e.Session(at, 15*time.Second).Agg(sumAndCount...)),
		asBatch("window_of_windows", e.Tumble(at, 30*time.Second).GroupBy(key).Agg(sumAndCount...).
			Tumble(expr.WindowTime, 2*time.Minute).Agg(total.Max().As("most"))),
	)
}

func withinWindows() streamGroup {
	e, o := events.rows, offers.rows
	minutes := e.Tumble(at, time.Minute)
	sums := minutes.GroupBy(key).Agg(sumAndCount...)
	left, right := minutes.Table(), o.Tumble(since, time.Minute).Table()
	on := []expr.Operand[expr.Bool]{expr.WindowStart.Of(left).Eq(expr.WindowStart.Of(right)), key.Of(left).Eq(key.Of(right))}
	best := minutes.Agg(wal.Set(val.Max()))
	return over("within_windows", []stream{events, offers},
		asBatch("top", minutes.GroupBy().TopRanked(place, 2, val.Desc())),
		asBatch("top_of_aggregates", sums.GroupBy(expr.WindowStart, expr.WindowEnd).Top(1, total.Desc())),
		asBatch("aggregate_of_aggregates", sums.GroupBy(expr.WindowEnd).Agg(total.Max().As("most"))),
		asBatch("distinct", left.Select(expr.WindowStart, expr.WindowEnd, key).Distinct()),
		asBatch("join", left.Join(right, on...).Select(pairs...)),
		asBatch("left_join", left.LeftJoin(right, on...).Select(pairs...)),
		asBatch("full_join", left.FullJoin(right, on...).Select(pairs...)),
		asBatch("anti_join", left.AntiJoin(right, on...).Select(at)),
		asBatch("join_of_aggregates", sums.Join(best, expr.WindowEnd.Of(sums).Eq(expr.WindowEnd.Of(best)), total.Ge(wal)).Select(key, total, wal)),
		asBatch("union", e.Union(o.Select(at.Set(since), key, val.Set(wal))).Tumble(at, time.Minute).Agg(sumAndCount...)),
	)
}

func updating() streamGroup {
	e := events.rows
	totals := e.GroupBy(key).Agg(total.Set(val.Sum()), wal.Set(expr.Count()))
	return over("updating", []stream{events},
		gives("running", totals, "a 24 6; b 22 4; c 2 1; - 10 2"),
		asBatch("every_aggregate", e.GroupBy(key).Agg(val.Mean().As("mean"), val.Variance().As("variance"), val.Min().As("min"),
			val.CountDistinct().As("distinct"), val.Last(at).As("last"), expr.Collect(val).As("all"))),
		asBatch("no_key", e.Agg(sumAndCount...)),
		// The rows of a and b pass the filter at first, and are then withdrawn.
		asBatch("filter_withdraws", totals.Filter(total.Lt(lit.Int(15)))),
		asBatch("aggregate_of_aggregates", totals.GroupBy(wal).Agg(total.Min().As("min"), total.Max().As("max"), total.Mean().As("mean"),
			total.CountDistinct().As("distinct"))),
		asBatch("top", e.GroupBy(key).TopRanked(place, 2, val.Desc())),
		asBatch("top_of_aggregates", totals.OrderBy(total.Asc()).Limit(2)),
		asBatch("keep_last", e.GroupBy(key).KeepLast(at)),
		asBatch("aggregate_of_keep_last", e.GroupBy(key).KeepLast(at).GroupBy(val.Mod(lit.Int(2)).As("odd")).Agg(sumAndCount...)),
		asBatch("except", e.Select(val).Except(e.Select(val.Set(val.Add(lit.Int(2)))))),
	)
}

func ordered() streamGroup {
	e := events.rows
	framed := func(frame expr.Frame) expr.Table {
		return e.Select(at, val.Sum().Over(frame).As("sum"), val.Max().Over(frame).As("max"), expr.Count().Over(frame).As("n"))
	}
	return over("ordered", []stream{events},
		asBatch("unnest", expr.Unnest(e, expr.ArrayOf(val, val.Neg()), wal).Filter(wal.Ne(lit.Int(5))).Select(at, wal)),
		asBatch("distinct", e.Select(key, val).Distinct()),
		gives("keep_first", e.GroupBy(key).KeepFirst(at), "00:00:05 a 1; 00:00:01 b 7; 00:00:20 - 4; 00:01:00 c 2"),
		// The earliest of the odd values arrives after another.
		asBatch("keep_first_out_of_order", e.GroupBy(val.Mod(lit.Int(2)).As("odd")).KeepFirst(at)),
		asBatch("keep_first_within", e.GroupBy(val).KeepFirstWithin(at, 5*time.Minute)),
		asBatch("keep_last_within", e.GroupBy(val).KeepLastWithin(at, 5*time.Minute)),
		asBatch("running_total", framed(byTime)),
		asBatch("trailing_range", framed(byTime.Range(25*time.Second, 0))),
		asBatch("trailing_rows", framed(expr.OrderBy(at.Asc()).Rows(2, 0))),
		asBatch("lag", e.Select(at, val.Lag(1).Over(byTime).As("previous"))),
		asBatch("row_number", e.Select(at, expr.RowNumber().Over(byTime).As("n"))),
		asBatch("lead", e.Select(at, val.Lead(1).Over(byTime).As("next"))),
	)
}

func timedJoins() streamGroup {
	e, o := events.rows, offers.rows
	near := since.Between(at.Add(-8*time.Second), at.Add(10*time.Second))
	names := tableOf("names", lines("a 100; a 101; b 200; - 300"), key, wal)
	named := key.Of(e).Eq(key.Of(names))
	return over("timed_joins", []stream{events, offers},
		gives("interval", e.Join(o, sameKey, near).Select(pairs...), "00:00:05 1 10; 00:00:01 7 20; 00:00:59.999 9 50; 00:01:15 5 60; 00:03:00 8 70"),
		gives("interval_exact", e.Join(o, at.Add(10*time.Second).Eq(since)).Select(pairs...), "00:00:01 7 20; 00:01:15 5 60"),
		asBatch("interval_left", e.LeftJoin(o, sameKey, near).Select(pairs...)),
		asBatch("interval_full", e.FullJoin(o, sameKey, near).Select(pairs...)),
		asBatch("interval_semi", e.SemiJoin(o, sameKey, near)),
		asBatch("interval_anti", e.AntiJoin(o, sameKey, near)),
		asBatch("window_after_interval", e.Join(o, sameKey, near).Tumble(at, time.Minute).Agg(wal.Sum().As("sum"))),
		asBatch("lookup", e.Join(names, named).Select(pairs...)),
		asBatch("lookup_left", e.LeftJoin(names, named).Select(pairs...)),
		asBatch("lookup_anti", e.AntiJoin(names, named)),
		asBatch("window_after_lookup", e.Join(names, named).Tumble(at, time.Minute).Agg(wal.Sum().As("sum"))),
		asBatch("as_of", e.AsOfJoin(o, at, since, sameKey).Select(pairs...)),
		asBatch("as_of_left", e.AsOfLeftJoin(o, at, since, sameKey).Select(pairs...)),
	)
}

func regularJoins() streamGroup {
	e, o := events.rows, offers.rows
	totals := e.GroupBy(key).Agg(total.Set(val.Sum()))
	return over("regular_joins", []stream{events, offers},
		asBatch("inner", e.Join(o, sameKey).Select(pairs...)),
		asBatch("left", e.LeftJoin(o, sameKey, wal.Gt(val.Mul(lit.Int(9)))).Select(pairs...)),
		asBatch("full", e.FullJoin(o, sameKey).Select(val, wal)),
		asBatch("semi", e.SemiJoin(o, sameKey)),
		asBatch("anti", e.AntiJoin(o, sameKey)),
		asBatch("to_aggregate", o.Join(totals, key.Of(o).Eq(key.Of(totals))).Select(wal, total)),
		asBatch("scalar_subquery", e.Filter(val.Gt(expr.Scalar(o, wal.Mean().Div(lit.Int(8)))))),
	)
}

func changelogs() streamGroup {
	rates := feed{name: "rates", settings: func(k *connectors.Kafka) { k.Upsert, k.Key = true, []string{"k"} }}
	version := func(k, from, w string) Record {
		return Record{`{"k":"` + k + `"}`, `{"k":"` + k + `","since":"` + instant(from).Format(time.RFC3339) + `","w":` + w + `}`}
	}
	rates.phases = [][]Record{
		{version("a", "00:00:00", "10"), version("b", "00:00:02", "20"), version("gone", "00:00:03", "1"), version("a", "00:01:00", "30")},
		{version("b", "00:00:55", "40"), {Key: `{"k":"gone"}`}, version("c", "00:02:00", "50"), version("end", "2024-08-01", "0")},
	}
	r := expr.CreateSource("rates", connectors.Kafka{Topic: "rates", Upsert: true, Key: []string{"k"}}, key, since, wal).Watermark(since, 10*time.Second)
	e := events.rows
	g := over("changelogs", []stream{events},
		gives("table", r.Select(key, wal), "a 30; b 40; c 50; end 0"),
		gives("aggregate", r.GroupBy(wal.Gt(lit.Int(35)).As("high")).Agg(wal.Sum().As("sum"), wal.Max().As("max"), expr.Count().As("n")), "true 90 50 2; false 30 30 2"),
		gives("as_of", e.AsOfJoin(r, at, since, key.Of(e).Eq(key.Of(r))).Select(val, wal), "1 10; 3 10; 9 10; 5 30; 5 30; 1 30; - 20; 7 40; 8 40"),
	)
	g.feeds = append(g.feeds, rates)
	return g
}

func restarts() streamGroup {
	e, o := events.rows, offers.rows
	g := over("restarts", []stream{events, offers},
		asBatch("window", e.Tumble(at, time.Minute).GroupBy(key).Agg(sumAndCount...)),
		asBatch("running", e.GroupBy(key).Agg(sumAndCount...)),
		asBatch("interval_join", e.LeftJoin(o, sameKey, since.Between(at.Add(-20*time.Second), at)).Select(pairs...)),
	)
	g.restart = true
	return g
}

func expiry() streamGroup {
	g := over("expiry", []stream{events}, asBatch("not_yet", events.rows.GroupBy(key).Agg(sumAndCount...)))
	g.expire = day
	return g
}
