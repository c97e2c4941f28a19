package expr

import (
	"time"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/internal/tree"
)

// Frame says which rows [Common.Over] looks at for each row. With no order that
// is the row's whole partition; with an order, the rows up to it and those that
// tie with it. The zero Frame is the whole table.
//
// On a stream, a frame that is ordered by the watermarked time alone and does
// not look ahead gives an append-only result.
type Frame struct{ f *tree.Frame }

// Unlimited is an end of a frame that reaches the end of the partition.
const Unlimited = -1

// PartitionBy begins a frame of the rows that agree on keys.
func PartitionBy(keys ...Orderable) Frame { return Frame{&tree.Frame{Keys: nodesOf(keys)}} }

// OrderBy begins a frame over all rows.
func OrderBy(order ...SortKey) Frame { return Frame{}.OrderBy(order...) }

func (f Frame) with(change func(*tree.Frame)) Frame {
	var copied tree.Frame
	if f.f != nil {
		copied = *f.f
	}
	change(&copied)
	return Frame{&copied}
}

// OrderBy orders each partition. Where the place of tied rows matters, the
// table's other columns break the tie.
func (f Frame) OrderBy(order ...SortKey) Frame {
	return f.with(func(f *tree.Frame) { f.Order = sortKeys(order) })
}

// Rows limits the frame to so many rows before and after the current one.
func (f Frame) Rows(preceding, following int) Frame {
	return f.with(func(f *tree.Frame) {
		f.Explicit, f.Rows, f.Preceding, f.Following = true, true, int64(preceding), int64(following)
		if min(preceding, following) < Unlimited || max(preceding, following) > maxCount {
			f.Problem = "Rows takes counts from 0 to about a million, or Unlimited"
		}
	})
}

// Range limits the frame to the rows whose time, the one key of the order, is
// at most so far before and after the current row's, to the millisecond.
func (f Frame) Range(preceding, following time.Duration) Frame {
	return f.with(func(f *tree.Frame) {
		reach := func(d time.Duration) int64 {
			if d == Unlimited {
				return Unlimited
			}
			if d < 0 || d%time.Millisecond != 0 {
				f.Problem = "Range takes whole milliseconds from 0, or Unlimited"
			}
			return d.Milliseconds()
		}
		f.Explicit, f.Rows, f.Preceding, f.Following = true, false, reach(preceding), reach(following)
	})
}

// RowNumber is a row's place in its partition, from 1. It needs [Common.Over].
func RowNumber() Num { return call[Num](op.RowNumber) }

// Rank is one more than the count of rows ordered before this one. It needs [Common.Over].
func Rank() Num { return call[Num](op.Rank) }

// DenseRank is [Rank] with no gaps after ties.
func DenseRank() Num { return call[Num](op.DenseRank) }
