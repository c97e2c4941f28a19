package expr

import (
	"slices"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// Bool is true, false or NULL, with SQL's three-valued logic.
type Bool struct{ Ordered[Bool] }

func (Bool) wrap(n *tree.Value) Bool { return Bool{ordered[Bool](n)} }
func (Bool) holds(t types.Type) bool { return t == types.Bool }

// And is true if both are. Where v is false, other cannot stop the job.
func (v Bool) And(other Operand[Bool]) Bool { return call[Bool](op.And, v.n, nodeOf(other)) }

// Or is true if either is. Where v is true, other cannot stop the job.
func (v Bool) Or(other Operand[Bool]) Bool { return call[Bool](op.Or, v.n, nodeOf(other)) }

// Not is the opposite of v.
func (v Bool) Not() Bool { return call[Bool](op.Not, v.n) }

// Any is the aggregate for whether v is true in some row.
func (v Bool) Any() Bool { return v.Max() }

// All is the aggregate for whether v is true in every row where it is not NULL.
func (v Bool) All() Bool { return v.Min() }

// Cast is 1 for true and 0 for false, in a numeric type.
func (v Bool) Cast(to types.Type) Num { return cast[Num](tree.Cast, v.n, to) }

// Text is "true" or "false".
func (v Bool) Text() Str { return cast[Str](tree.Cast, v.n, types.String) }

// If is then where condition is true, and otherwise where it is false or NULL.
// Only the chosen one can stop the job.
func If[T Operand[T]](condition Operand[Bool], then, otherwise Operand[T]) T {
	return call[T](op.Case, nodeOf(condition), nodeOf(then), nodeOf(otherwise))
}

// Cases is a choice that [When] began.
type Cases[T Operand[T]] struct{ args []*tree.Value }

// When begins a choice: the result is that of the first condition that is true.
func When[T Operand[T]](condition Operand[Bool], then Operand[T]) Cases[T] {
	return Cases[T]{}.When(condition, then)
}

// When adds a case.
func (c Cases[T]) When(condition Operand[Bool], then Operand[T]) Cases[T] {
	return Cases[T]{append(slices.Clip(c.args), nodeOf(condition), nodeOf(then))}
}

// Else ends the choice with its result for when no condition is true.
func (c Cases[T]) Else(otherwise Operand[T]) T { return c.end(nodeOf(otherwise)) }

// ElseNull ends the choice with NULL for when no condition is true.
func (c Cases[T]) ElseNull() T {
	if len(c.args) == 0 {
		return c.end(nil)
	}
	return c.end(nullLike(c.args[1]))
}

func (c Cases[T]) end(otherwise *tree.Value) T {
	if len(c.args) == 0 {
		return wrap[T](otherwise)
	}
	return call[T](op.Case, append(slices.Clip(c.args), otherwise)...)
}

// Coalesce is the first of its operands that is not NULL.
func Coalesce[T Operand[T]](first, second Operand[T], more ...Operand[T]) T {
	return call[T](op.Coalesce, append([]*tree.Value{nodeOf(first), nodeOf(second)}, nodesOf(more)...)...)
}

// Greatest is the greatest of its operands that are not NULL.
func Greatest[T Operand[T]](first, second Operand[T], more ...Operand[T]) T {
	return fold(op.Greatest, first, second, more)
}

// Least is the least of its operands that are not NULL.
func Least[T Operand[T]](first, second Operand[T], more ...Operand[T]) T {
	return fold(op.Least, first, second, more)
}

func fold[T Operand[T]](o *op.Op, first, second Operand[T], more []Operand[T]) T {
	result := call[T](o, nodeOf(first), nodeOf(second))
	for _, next := range more {
		result = call[T](o, result.node(), nodeOf(next))
	}
	return result
}

// Exists reports whether table has a row for which all of on hold. They may use
// the columns of table and of the table being filtered. It is a whole predicate
// of a Filter, or the Not of one.
func Exists(table Table, on ...Operand[Bool]) Bool {
	return build[Bool](tree.Value{Form: tree.Exists, Table: table.t, Args: nodesOf(on)})
}

// Scalar is an aggregate over another table, for use in a Filter, Select or
// Mutate. Each of on is an equality between the two tables, and narrows the
// aggregate to the rows that match.
func Scalar[T Operand[T]](table Table, aggregate Operand[T], on ...Operand[Bool]) T {
	return build[T](tree.Value{Form: tree.Scalar, Table: table.t, Args: append([]*tree.Value{nodeOf(aggregate)}, nodesOf(on)...)})
}
