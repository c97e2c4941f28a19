//go:build cgo

package steps_test

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
)

// Every random table has the columns ts, k and v, so that any step can follow any other.
var (
	ts, k, v    = col.Time("ts"), col.String("k"), col.Int64("v")
	ts2, k2, v2 = col.Time("ts2"), col.String("k2"), col.Int64("v2")
	id          = col.Int64("id")
	one         = lit.Int(1)
)

const delay = 3 * time.Second

// A table is a random stream.
type table struct {
	expr.Table
	text string
	// timed is set where ts carries a watermark and no row is revised.
	timed bool
}

// A generator makes plans that use all that the embedded backend runs, far
// beyond what every engine can. The rows of each have just one right answer.
type generator struct {
	*rand.Rand
	made []table
}

func oneOf[T any](g *generator, options ...T) T { return options[g.IntN(len(options))] }

func (g *generator) seconds(least, most int) time.Duration {
	return time.Duration(least+g.IntN(most-least+1)) * time.Second
}

var (
	streamA   = expr.CreateSource("a", connectors.Kafka{Topic: "a"}, ts, k, v).Watermark(ts, delay)
	streamB   = expr.CreateSource("b", connectors.Kafka{Topic: "b"}, ts, k, v).Watermark(ts, delay)
	changelog = expr.CreateSource("log", connectors.Kafka{Topic: "log", Upsert: true, Key: []string{"id"}}, ts, k, v, id)
	fixed     = expr.CreateSource("fixed", connectors.Rows{}, ts, k, v)
)

// stream returns a table of at most so many steps in a row.
func (g *generator) stream(depth int, timed bool) table {
	if t := (table{}); len(g.made) > 0 && g.IntN(6) == 0 {
		if t = oneOf(g, g.made...); t.timed || !timed {
			return t
		}
	}
	var t table
	switch {
	case depth == 0 && !timed && g.IntN(4) == 0:
		return table{changelog.Drop(id), "log", false}
	case depth == 0:
		return oneOf(g, table{streamA, "a", true}, table{streamB, "b", true})
	case timed || g.IntN(2) == 0:
		t = oneOf(g, g.rows, g.windows, g.windows, g.sessions, g.ordered, g.ordered, g.timeJoin, g.timeJoin, g.windowJoin)(depth - 1)
	default:
		t = oneOf(g, g.revising, g.revising, g.join)(depth - 1)
	}
	if timed && !t.timed {
		return g.stream(depth, timed)
	}
	g.made = append(g.made, t)
	return t
}

func (g *generator) other(depth int, timed bool) table {
	t := g.stream(g.IntN(depth+1), timed)
	t.Table = t.Select(ts2.Set(ts), k2.Set(k), v2.Set(v))
	return t
}

func (t table) then(next expr.Table, timed bool, format string, args ...any) table {
	return table{next, t.text + "." + fmt.Sprintf(format, args...), timed}
}

// whole turns a float into an integer that rounding errors do not change.
func whole(x expr.Num) expr.Num {
	return x.Mul(lit.Float(7)).Add(lit.Float(0.123456)).Floor().TryCast(types.Int64)
}

// measure returns a mix of aggregates, to each of which within adds a frame or nothing.
func (g *generator) measure(within func(expr.Num) expr.Num) (expr.Num, string) {
	sum, text := lit.Int(0), ""
	for range 1 + g.IntN(2) {
		options := []expr.Num{
			expr.Count(), v.Count(), v.Sum(), v.Min(), v.Max(), v.CountDistinct(), k.CountDistinct(), v.First(ts), v.Last(ts),
			v.Sum().Where(v.Gt(one)), v.Cast(types.Decimal(20, 2)).Sum(), expr.Collect(v).Index(one),
			v.Mean(), v.Variance(), v.VariancePop(), v.Cast(types.Float64).Sum(),
		}
		i := g.IntN(len(options))
		sum, text = sum.Mul(lit.Int(3)).Add(whole(within(options[i])).FillNull(lit.Int(-1))), fmt.Sprint(text, " #", i)
	}
	if g.IntN(4) == 0 { // counts that share their values
		for _, count := range []expr.Num{v.CountDistinct().Where(v.Gt(one)), v.CountDistinct().Where(ts.Second().Mod(lit.Int(2)).Eq(one)), v.CountDistinct()} {
			sum = sum.Mul(lit.Int(3)).Add(within(count))
		}
		text += " distinct"
	}
	return sum.Mod(lit.Int(101)), text
}

func plain(x expr.Num) expr.Num { return x }

func (g *generator) rows(depth int) table {
	t := g.stream(depth, g.IntN(2) == 0)
	switch g.IntN(5) {
	case 0:
		return t.then(t.Filter(v.Mod(lit.Int(3)).Ne(one)), t.timed, "filter")
	case 1:
		return t.then(expr.Unnest(t.Table, expr.ArrayOf(v, v.Mod(lit.Int(2))), v2).Select(ts, k, v.Set(v2)), t.timed, "unnest")
	case 2:
		return t.then(t.Distinct(), t.timed, "distinct")
	case 3:
		right := fixed.Select(k2.Set(k), v2.Set(v))
		kind := g.IntN(4)
		return t.then(joined(t.Table, right, kind, k.Eq(k2), v.Ne(v2)), t.timed, "lookup(%d)", kind)
	default:
		u := g.stream(g.IntN(depth+1), t.timed)
		return t.then(t.Union(u.Table), t.timed && u.timed, "union(%s)", u.text)
	}
}

func (g *generator) shape() (func(expr.Table, expr.TimeCol) expr.Windowed, string) {
	slide := g.seconds(2, 5)
	size, offset := slide*time.Duration(1+g.IntN(3)), g.seconds(0, 1)
	return func(t expr.Table, at expr.TimeCol) expr.Windowed {
		return t.Hop(at, size, slide).Offset(offset)
	}, fmt.Sprintf("hop(%v,%v,%v)", size, slide, offset)
}

func (g *generator) windows(depth int) table {
	t := g.stream(depth, true)
	window, text := g.shape()
	w, start, end := window(t.Table, ts), expr.WindowStart, expr.WindowEnd
	measure, measured := g.measure(plain)
	kind := g.IntN(8)
	var out expr.Table
	switch kind {
	case 0:
		out = w.Agg(v.Set(measure)).Mutate(k.Set(lit.String("x")))
	case 1:
		out = w.GroupBy(k).Top(1+g.IntN(3), v.Desc())
	case 2:
		out = w.GroupBy(k).Agg(v.Set(measure)).GroupBy(start, end).Top(2, v.Asc())
	case 3:
		out = w.Table().Filter(ts.Gt(start)).GroupBy(start, end, k).Agg(v.Set(measure))
	case 4:
		out = w.Table().Mutate(v.Set(v.Max().Over(expr.PartitionBy(start, end, k))))
	case 5:
		u := g.stream(g.IntN(depth+1), true)
		counts := func(w expr.Windowed) expr.Table { return w.GroupBy(k).Agg(v.Set(expr.Count())) }
		out, text = counts(w).Union(counts(window(u.Table, ts))).GroupBy(start, end, k).Agg(v.Set(v.Sum())), text+".with("+u.text+")"
	default:
		out = w.GroupBy(k).Agg(v.Set(measure))
	}
	return t.then(out.Select(ts.Set(expr.WindowTime), k, v), true, "%s.windows(%d,%s)", text, kind, measured)
}

func (g *generator) sessions(depth int) table {
	t, gap := g.stream(depth, true), g.seconds(1, 3)
	measure, measured := g.measure(plain)
	length := expr.WindowEnd.Epoch(time.Second).Sub(expr.WindowStart.Epoch(time.Second))
	kind := g.IntN(4)
	var out expr.Table
	switch kind {
	case 0:
		out = t.Session(ts, gap).Agg(v.Set(measure)).Mutate(k.Set(lit.String("x")))
	case 1:
		out = t.Session(ts, gap).GroupBy(k).Agg(v.Set(expr.Count().Where(ts.Gt(expr.WindowStart))))
	default:
		out = t.Session(ts, gap).GroupBy(k).Agg(v.Set(measure))
	}
	return t.then(out.Select(ts.Set(expr.WindowTime), k, v.Set(v.Add(length))), true, "session(%v,%d,%s)", gap, kind, measured)
}

func (g *generator) frame() (expr.Frame, string) {
	frame := oneOf(g, expr.PartitionBy(k), expr.PartitionBy(k), expr.PartitionBy()).OrderBy(ts.Asc())
	back := oneOf(g, 0, 1, 3, expr.Unlimited)
	switch {
	case g.IntN(2) == 0:
		return frame.Rows(back, 0), fmt.Sprint("rows ", back)
	case back == expr.Unlimited:
		return frame.Range(expr.Unlimited, 0), "running"
	default:
		return frame.Range(time.Duration(back)*time.Second, 0), fmt.Sprint("range ", back)
	}
}

func (g *generator) over(t table) table {
	frame, text := g.frame()
	measure, measured := g.measure(func(x expr.Num) expr.Num { return x.Over(frame) })
	options := []expr.Num{expr.RowNumber(), expr.Rank(), expr.DenseRank(), v.Lag(1), v.Lag(3)}
	extra := g.IntN(2 * len(options))
	if extra < len(options) {
		measure = measure.Add(options[extra].Over(frame))
	}
	return t.then(t.Mutate(v.Set(measure)), t.timed, "over(%s,%s,%d)", text, measured, extra)
}

// moment is a key whose rows lie within a second of each other.
var moment = ts.Epoch(time.Second).IntDiv(lit.Int(2)).As("moment")

func (g *generator) ordered(depth int) table {
	t := g.stream(depth, true)
	switch kind := g.IntN(8); kind {
	case 0:
		return t.then(t.GroupBy(k, v).KeepFirst(ts), true, "first")
	case 1:
		return t.then(t.GroupBy(k, v).KeepLast(ts), false, "last")
	case 2:
		return t.then(t.GroupBy(k, v, moment).KeepFirstWithin(ts, 3*time.Second).Select(ts, k, v), true, "firstWithin")
	case 3:
		return t.then(t.GroupBy(k, v, moment).KeepLastWithin(ts, 3*time.Second).Select(ts, k, v), false, "lastWithin")
	default:
		return g.over(t)
	}
}

// The kinds of join, as joined numbers them.
const (
	inner = iota
	left
	semi
	anti
	full
)

func joined(t, right expr.Table, kind int, on ...expr.Operand[expr.Bool]) expr.Table {
	out := []func(expr.Table, ...expr.Operand[expr.Bool]) expr.Table{t.Join, t.LeftJoin, t.SemiJoin, t.AntiJoin, t.FullJoin}[kind](right, on...)
	if kind == semi || kind == anti {
		return out
	}
	return out.Mutate(v.Set(v.FillNull(lit.Int(7)).Mul(lit.Int(5)).Add(v2.FillNull(lit.Int(11))).Mod(lit.Int(101)))).Drop(k2, v2)
}

func (g *generator) condition() ([]expr.Operand[expr.Bool], string) {
	i := g.IntN(6)
	options := [][]expr.Operand[expr.Bool]{{k.Eq(k2), v.Lt(v2)}, {k.Eq(k2), v.Eq(v2)}, {v.Sub(v2).Eq(one)}, {k.Eq(k2)}}
	return options[min(i, len(options)-1)], fmt.Sprint("on ", i)
}

func (g *generator) timeJoin(depth int) table {
	t, u := g.stream(depth, true), g.other(depth, true)
	if g.IntN(3) == 0 {
		// Of versions with equal times any may match, so only the time is looked at.
		join := oneOf(g, t.AsOfJoin, t.AsOfLeftJoin)
		return t.then(join(u.Table, ts, ts2, k.Eq(k2)).Select(ts, k, v.Set(ts2.Epoch(time.Second).Mod(lit.Int(101)))), true, "asOf(%s)", u.text)
	}
	on, text := g.condition()
	kind, lower := g.IntN(5), g.seconds(-4, 2)
	upper := lower + g.seconds(0, 5)
	out := joined(t.Table, u.Table, kind, append(on, ts2.Between(ts.Add(lower), ts.Add(upper)))...)
	if kind == inner && g.IntN(2) == 0 {
		out, text = out.Mutate(ts.Set(ts2)), text+" right time"
	}
	return t.then(out.Select(ts, k, v), kind != full, "interval(%d,%v,%v,%s,%s)", kind, lower, upper, text, u.text)
}

func (g *generator) windowJoin(depth int) table {
	t, u := g.stream(depth, true), g.stream(g.IntN(depth+1), true)
	window, text := g.shape()
	side := func(t table) expr.Table {
		if g.IntN(2) == 0 {
			return window(t.Table, ts).Table()
		}
		return window(t.Table, ts).GroupBy(k).Agg(v.Set(v.Sum()))
	}
	start2, end2, kind := col.Time("start2"), col.Time("end2"), g.IntN(5)
	right := side(u).Select(start2.Set(expr.WindowStart), end2.Set(expr.WindowEnd), k2.Set(k), v2.Set(v))
	on, condition := g.condition()
	out := joined(side(t), right, kind, append(on, expr.WindowStart.Eq(start2), expr.WindowEnd.Eq(end2))...)
	at := expr.Operand[expr.Time](expr.WindowTime)
	if kind == full {
		at = expr.WindowEnd
	}
	return t.then(out.Select(ts.Set(at), k, v), kind != full, "%s.windowJoin(%d,%s,%s)", text, kind, condition, u.text)
}

func (g *generator) join(depth int) table {
	t, u := g.stream(depth, false), g.other(depth, false)
	switch g.IntN(8) {
	case 0:
		t = table{fixed, "fixed", false}
	case 1:
		return t.then(t.Union(fixed), false, "union(fixed)")
	}
	on, text := g.condition()
	kind := g.IntN(5)
	return t.then(joined(t.Table, u.Table, kind, on...).Select(ts, k, v), false, "join(%d,%s,%s)", kind, text, u.text)
}

func (g *generator) revising(depth int) table {
	t := g.stream(depth, false)
	measure, measured := g.measure(plain)
	epoch := ts.Set(lit.Time(time.Unix(0, 0)))
	switch kind := g.IntN(9); kind {
	case 0:
		// A batch has its one row even with no input.
		rows := col.Int64("rows")
		return t.then(t.Agg(v.Set(measure), rows.Set(expr.Count())).Filter(rows.Ge(one)).Select(epoch, k.Set(lit.String("x")), v), false, "agg(%s)", measured)
	case 1:
		return t.then(t.GroupBy(k).Agg(v.Set(v.Sum().Add(v.Count()).Add(whole(v.Mean())))).Select(epoch, k, v), false, "sums")
	case 2:
		return t.then(t.GroupBy(k).Top(1+g.IntN(3), v.Desc()), false, "top")
	case 3:
		return t.then(t.GroupBy(k).TopRanked(v2, 3, v.Asc()).Select(ts, k, v.Set(v.Mul(lit.Int(4)).Add(v2))), false, "ranked")
	case 4:
		return t.then(t.OrderBy(v.Desc()).Page(g.IntN(3), 1+g.IntN(3)), false, "page")
	case 5:
		return t.then(t.Mutate(v.Set(v.Lead(1).Over(expr.PartitionBy(k).OrderBy(ts.Desc())))), false, "lead")
	case 6:
		return g.over(t)
	default:
		return t.then(t.GroupBy(k).Agg(v.Set(measure), ts.Set(ts.Max())).Select(ts, k, v), false, "groups(%s)", measured)
	}
}

// records returns rows in an order of arrival that strays from that of time by
// up to the whole delay. Times are coarse, so that they tie and fall on edges.
func (g *generator) records(latest time.Time, count int) []types.Row {
	rows := make([]types.Row, count)
	for i := range rows {
		at := latest.Add(oneOf(g, g.seconds(-3, 3), g.seconds(0, 2), g.seconds(0, 6), -time.Millisecond))
		if at.After(latest) {
			latest = at
		}
		rows[i] = types.Row{
			types.TimeValue(at),
			oneOf(g, types.StringValue("x"), types.StringValue("x"), types.StringValue("y"), types.StringValue("z"), types.Null(types.String)),
			oneOf(g, types.Null(types.Int64), types.Int64Value(g.Int64N(4)), types.Int64Value(g.Int64N(4)), types.Int64Value(g.Int64N(9))),
		}
	}
	return rows
}
