package random

import (
	"time"

	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
)

func (b builder) constant() expr.Num { return lit.Int(b.Int64N(6)) }

func (b builder) seconds() time.Duration {
	return time.Duration(pick(b.Rand, 5, 10, 20, 30)) * time.Second
}

// placesTies reports whether a step may depend on the order of rows with equal times.
func (b builder) placesTies(n node) bool { return !n.tied || !b.Sources[0].Stream }

func (b builder) filter(n node) node {
	return node{n.Filter(pick(b.Rand,
		count.Gt(b.constant()), count.Lt(b.constant()).Or(key.IsNull()), count.Mod(lit.Int(2)).Eq(lit.Int(0)), key.Ne(lit.String("b")),
		key.In("a", "😀").Or(amount.Gt(count)), amount.Le(b.constant()), at.Second().Lt(lit.Int(40)), count.IdenticalTo(b.constant()).Not(),
	)), n.tied}
}

func (b builder) mutate(n node) node {
	return node{n.Mutate(pick(b.Rand,
		count.Set(count.Mul(b.constant()).Sub(lit.Int(1))), count.Set(count.FillNull(key.Length())), count.Set(lit.Int(12).IntDiv(count)),
		count.Set(amount.Cast(types.Int64)), key.Set(expr.If(count.Gt(b.constant()), lit.String("high"), key)), key.Set(key.NullIf(lit.String("a"))),
		key.Set(count.Mod(lit.Int(3)).Text()), key.Set(lit.String("a")), amount.Set(expr.Greatest(amount, count)), amount.Set(amount.Add(count).Abs()),
	)), n.tied}
}

// aggregates returns outputs for the two columns of numbers.
func (b builder) aggregates() (forCount, forAmount expr.Num) {
	return pick(b.Rand, count.Sum(), expr.Count(), count.Min(), count.Max(), count.Count(), count.CountDistinct(),
			count.Sum().Where(amount.Gt(lit.Int(1))), count.First(amount), count.Last(at), expr.Collect(count).Index(lit.Int(1))),
		pick(b.Rand, amount.Sum(), amount.Min(), amount.Max(), amount.Mean().Floor(), count.Mean().Ceil())
}

func (b builder) outputs(more ...expr.Output) []expr.Output {
	forCount, forAmount := b.aggregates()
	return append(more, count.Set(forCount), amount.Set(forAmount))
}

func (b builder) windows(n node) expr.Windowed {
	slide := b.seconds()
	return n.Hop(at, pick(b.Rand, slide, slide, 2*slide, 3*slide), slide).Offset(pick(b.Rand, 0, 0, time.Second))
}

// closed gives each row of a window the window's time.
func closed(t expr.Table) node {
	return node{t.Select(at.Set(expr.WindowTime), key, count, amount), true}
}

func (b builder) window(n node) node {
	switch b.IntN(5) {
	case 0:
		return closed(n.Session(at, b.seconds()).GroupBy(key).Agg(b.outputs()...))
	case 1:
		return closed(b.windows(n).Agg(b.outputs(key.Set(key.Max()))...))
	default:
		return closed(b.windows(n).GroupBy(key).Agg(b.outputs()...))
	}
}

func (b builder) inWindow(n node) node {
	if b.IntN(2) == 0 {
		return closed(b.windows(n).Top(1+b.IntN(2), b.order()))
	}
	size := b.seconds()
	left, right := n.Tumble(at, size).Table(), b.other(n).Tumble(at, size).Table()
	return b.joined(left, right, expr.WindowStart.Of(left).Eq(expr.WindowStart.Of(right)), key.Of(left).Eq(key.Of(right)))
}

func (b builder) group(n node) node {
	latest := at.Set(at.Max())
	switch b.IntN(4) {
	case 0:
		// A stream with no input has no such row, and a batch has.
		return node{n.Agg(b.outputs(latest, key.Set(key.Min()), expr.Count().As("rows"))...).Filter(col.Int64("rows").Gt(lit.Int(0))).Select(at, key, count, amount), true}
	case 1:
		return node{n.Mutate(key.Set(count.Text())).GroupBy(key).Agg(b.outputs(latest)...), true}
	default:
		return node{n.GroupBy(key).Agg(b.outputs(latest)...), true}
	}
}

func (b builder) order() expr.SortKey {
	return pick(b.Rand, count.Desc(), count.Asc(), amount.Desc(), key.Asc())
}

func (b builder) top(n node) node {
	rank := col.Int64("place")
	return node{pick(b.Rand,
		n.GroupBy(key).Top(1+b.IntN(3), b.order()),
		n.GroupBy(key).TopRanked(rank, 3, b.order()).Select(at, key, count.Set(rank), amount),
		n.OrderBy(b.order()).Page(b.IntN(2), 1+b.IntN(6)),
	), n.tied}
}

func (b builder) dedup(n node) node {
	group := n.GroupBy(pick[expr.Output](b.Rand, key, count))
	if !b.placesTies(n) || b.IntN(4) == 0 {
		return node{n.Mutate(amount.Set(lit.Float(1)), at.Set(at.Truncate(expr.Minute))).Distinct(), true}
	}
	return node{pick(b.Rand, group.KeepFirst(at), group.KeepLast(at), group.KeepFirstWithin(at, time.Hour)), false}
}

func (b builder) frame(n node) node {
	frame := expr.PartitionBy(key).OrderBy(at.Asc())
	aggregate := pick(b.Rand, count.Sum(), count.Max(), count.Count(), expr.Count())
	choices := []expr.Num{aggregate.Over(frame), aggregate.Over(frame.Range(b.seconds(), 0))}
	if b.placesTies(n) {
		choices = append(choices, aggregate.Over(frame.Rows(1+b.IntN(2), 0)), count.Lag(1).Over(frame), expr.RowNumber().Over(frame))
	}
	if !b.Sources[0].Stream || b.IntN(4) == 0 {
		ranked := expr.PartitionBy(key).OrderBy(b.order())
		choices = append(choices, expr.Rank().Over(ranked), expr.DenseRank().Over(ranked), count.Lead(1).Over(ranked),
			aggregate.Over(ranked.Rows(1, 1)), aggregate.Over(expr.PartitionBy(key)), aggregate.Over(frame.Range(b.seconds(), b.seconds())))
	}
	return node{n.Mutate(count.Set(pick(b.Rand, choices...))), n.tied}
}

func (b builder) unnest(n node) node {
	element := col.Int64("element")
	list := expr.ArrayOf(count, b.constant()).Remove(lit.Int(1))
	return node{expr.Unnest(n.Table, list, element).Select(at, key, count.Set(element), amount), true}
}

func (b builder) set(n node) node {
	other := b.other(n).Table
	coarse := func(t expr.Table) expr.Table {
		return t.Mutate(at.Set(at.Truncate(expr.Hour)), amount.Set(lit.Float(0)))
	}
	return node{pick(b.Rand, n.Union(other), n.Union(other), coarse(n.Table).Intersect(coarse(other)), coarse(n.Table).Except(coarse(other))), true}
}

func (b builder) join(n node) node {
	other := b.other(n)
	left, right := n.View(), other.View()
	on := pick(b.Rand, key.Of(left).Eq(key.Of(right)), key.Of(left).Eq(key.Of(right)), count.Of(left).Eq(count.Of(right)))
	switch choice := b.IntN(6); {
	case choice == 0 && !other.tied:
		return node{b.merged(pick(b.Rand, left.AsOfJoin, left.AsOfLeftJoin)(right, at, at, on), left, right), n.tied}
	case choice == 1:
		return b.joined(left, right, on, amount.Of(left).Lt(amount.Of(right)))
	case choice == 2:
		return b.joined(left, right, on)
	default:
		earliest := -pick(b.Rand, 0, b.seconds())
		return b.joined(left, right, on, at.Of(right).Between(at.Of(left).Add(earliest), at.Of(left).Add(earliest+b.seconds())))
	}
}

func (b builder) joined(left, right expr.Table, on ...expr.Operand[expr.Bool]) node {
	if b.IntN(4) == 0 {
		return node{pick(b.Rand, left.SemiJoin, left.AntiJoin)(right, on...).Select(at, key, count, amount), true}
	}
	return node{b.merged(pick(b.Rand, left.Join, left.Join, left.LeftJoin, left.RightJoin, left.FullJoin)(right, on...), left, right), true}
}

func (b builder) merged(joined, left, right expr.Table) expr.Table {
	return joined.Select(at.Of(left), key.Set(key.Of(left).FillNull(key.Of(right))), count.Of(left), amount.Of(right))
}

func (b builder) subquery(n node) node {
	outer, inner := n.View(), b.other(n).View()
	on := key.Of(outer).Eq(key.Of(inner))
	return node{outer.Filter(pick(b.Rand,
		count.InTable(inner, count), count.InTable(inner.Filter(count.Gt(b.constant())), count).Not(), expr.Exists(inner, on).Not(),
		count.Ge(expr.Scalar(inner, count.Min(), on)), count.Lt(expr.Scalar(inner, expr.Count())),
	)), n.tied}
}
