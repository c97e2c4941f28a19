package expr

import (
	"time"

	"github.com/egret/egret/internal/tree"
)

// Grouped is a table's rows in groups. On a stream, groups within a window give
// their rows once, when it closes; other groups revise theirs as rows arrive.
type Grouped struct {
	t    tree.Table
	keys []tree.Output
}

// GroupBy groups the rows that agree on keys. NULL agrees with NULL.
func (t Table) GroupBy(keys ...Output) Grouped { return Grouped{t.t, outputsOf(keys)} }

// Agg gives one row of aggregates for the whole table. A stream has that row only while it has input.
func (t Table) Agg(outputs ...Output) Table { return t.GroupBy().Agg(outputs...) }

// Agg gives one row for each group: its keys, then outputs, which are made of aggregates and keys.
func (g Grouped) Agg(outputs ...Output) Table {
	return Table{&tree.Aggregate{Step: step(g.t), Keys: g.keys, Outputs: outputsOf(outputs)}}
}

// Top keeps the first count rows of each group. Ties break on the remaining columns.
func (g Grouped) Top(count int, order ...SortKey) Table {
	return Table{&tree.Top{Step: step(g.t), Keys: g.keys, Count: count, Order: sortKeys(order)}}
}

// TopRanked is [Grouped.Top] with each row's place, from 1, in the int64 column rank.
func (g Grouped) TopRanked(rank NumCol, count int, order ...SortKey) Table {
	if rank.c == nil {
		return broken(g.t, "TopRanked was given a zero column")
	}
	return Table{&tree.Top{Step: step(g.t), Keys: g.keys, Count: count, Order: sortKeys(order), Rank: rank.c}}
}

// KeepFirst keeps the earliest row of each group. If at has a watermark, the
// result is append-only, and of equally early rows any may be kept.
func (g Grouped) KeepFirst(at Operand[Time]) Table { return g.KeepFirstWithin(at, 0) }

// KeepLast keeps the latest row of each group.
func (g Grouped) KeepLast(at Operand[Time]) Table { return g.KeepLastWithin(at, 0) }

// KeepFirstWithin is [Grouped.KeepFirst] with the promise that the rows of a
// group lie at most within apart, so that a stream can then forget the group.
func (g Grouped) KeepFirstWithin(at Operand[Time], within time.Duration) Table {
	return Table{&tree.Keep{Step: step(g.t), Keys: g.keys, Time: nodeOf(at), Within: within}}
}

// KeepLastWithin is [Grouped.KeepLast] with the promise of [Grouped.KeepFirstWithin].
func (g Grouped) KeepLastWithin(at Operand[Time], within time.Duration) Table {
	return Table{&tree.Keep{Step: step(g.t), Keys: g.keys, Time: nodeOf(at), Within: within, Last: true}}
}
