package expr

import (
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/internal/tree"
)

// Ordered has the methods of every kind that can be compared, which is all but
// arrays, maps and structs. Strings order by code point. NaN equals NaN and is
// above every other float.
type Ordered[T Operand[T]] struct{ Common[T] }

// Orderable is a value or a column of any kind that can be compared.
type Orderable interface {
	Value
	Asc() SortKey
}

// SortKey is a value to order by, with a direction. NULL sorts last in both.
type SortKey struct{ key tree.SortKey }

func sortKeys(keys []SortKey) []tree.SortKey {
	out := make([]tree.SortKey, len(keys))
	for i, k := range keys {
		out[i] = k.key
	}
	return out
}

func ordered[T Operand[T]](n *tree.Value) Ordered[T] { return Ordered[T]{Common[T]{n}} }

// Asc orders by v, least first.
func (v Ordered[T]) Asc() SortKey { return SortKey{tree.SortKey{Value: v.n}} }

// Desc orders by v, greatest first.
func (v Ordered[T]) Desc() SortKey { return SortKey{tree.SortKey{Value: v.n, Descending: true}} }

// Eq is v = other.
func (v Ordered[T]) Eq(other Operand[T]) Bool { return call[Bool](op.Eq, v.n, nodeOf(other)) }

// Ne is v ≠ other.
func (v Ordered[T]) Ne(other Operand[T]) Bool { return call[Bool](op.Ne, v.n, nodeOf(other)) }

// Lt is v < other.
func (v Ordered[T]) Lt(other Operand[T]) Bool { return call[Bool](op.Lt, v.n, nodeOf(other)) }

// Le is v ≤ other.
func (v Ordered[T]) Le(other Operand[T]) Bool { return call[Bool](op.Le, v.n, nodeOf(other)) }

// Gt is v > other.
func (v Ordered[T]) Gt(other Operand[T]) Bool { return call[Bool](op.Gt, v.n, nodeOf(other)) }

// Ge is v ≥ other.
func (v Ordered[T]) Ge(other Operand[T]) Bool { return call[Bool](op.Ge, v.n, nodeOf(other)) }

// Between is low ≤ v and v ≤ high.
func (v Ordered[T]) Between(low, high Operand[T]) Bool { return v.Ge(low).And(v.Le(high)) }

// IdenticalTo reports whether v and other are equal or both NULL. It is never NULL.
func (v Ordered[T]) IdenticalTo(other Operand[T]) Bool {
	return call[Bool](op.Identical, v.n, nodeOf(other))
}

// NullIf is NULL where v equals other, and v elsewhere.
func (v Ordered[T]) NullIf(other Operand[T]) T {
	return call[T](op.Case, v.Eq(other).n, nullLike(v.n), v.n)
}

// Clip is v, but no less than low and no more than high. A NULL limit does not apply.
func (v Ordered[T]) Clip(low, high Operand[T]) T {
	return call[T](op.Case, v.Lt(low).n, nodeOf(low), v.Gt(high).n, nodeOf(high), v.n)
}

// InTable reports whether v is among the values that column has in table, as
// SQL's IN does. Like [Exists], it is a whole predicate of a Filter, or the Not of one.
func (v Ordered[T]) InTable(table Table, column Operand[T]) Bool {
	return build[Bool](tree.Value{Form: tree.InTable, Table: table.t, Args: []*tree.Value{v.n, nodeOf(column)}})
}

// Min is the aggregate for the least value. Like all aggregates it passes over
// NULL, and like all but counts it is NULL if there is no value.
func (v Ordered[T]) Min() T { return call[T](op.Min, v.n) }

// Max is the aggregate for the greatest value.
func (v Ordered[T]) Max() T { return call[T](op.Max, v.n) }

// First is the aggregate for v in the row where by is least; of ties, the least v.
func (v Ordered[T]) First(by Orderable) T { return call[T](op.First, v.n, nodeOf(by)) }

// Last is the aggregate for v in the row where by is greatest; of ties, the greatest v.
func (v Ordered[T]) Last(by Orderable) T { return call[T](op.Last, v.n, nodeOf(by)) }

// CountDistinct is the aggregate that counts different values.
func (v Ordered[T]) CountDistinct() Num { return call[Num](op.CountDistinct, v.n) }

// ApproxCountDistinct estimates [Ordered.CountDistinct]. Engines may differ.
func (v Ordered[T]) ApproxCountDistinct() Num { return call[Num](op.ApproxCountDistinct, v.n) }

func in(v *tree.Value, values []*tree.Value) Bool {
	if len(values) == 0 {
		return call[Bool](op.Not, call[Bool](op.Identical, v, v).n) // false, and v is still checked
	}
	return call[Bool](op.In, append([]*tree.Value{v}, values...)...)
}

func nullLike(v *tree.Value) *tree.Value {
	return &tree.Value{Form: tree.NullLike, Args: []*tree.Value{v}}
}
