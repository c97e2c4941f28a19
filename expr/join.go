package expr

import "github.com/egret/egret/internal/tree"

func (t Table) join(kind tree.JoinKind, right Table, on []Operand[Bool]) Table {
	if len(on) == 0 {
		return broken(t.t, "a join needs a condition; for every pair of rows use CrossJoin")
	}
	return Table{&tree.Join{Step: step(t.t, right.t), Kind: kind, On: nodesOf(on)}}
}

// Join gives each pair of rows for which all of on hold. A name that both sides
// have needs [Declared.Of], unless the join equates the two columns.
//
// The condition decides what a stream must remember. With a bounded table it is
// a lookup. Streams that are joined on their windows' bounds, or whose
// watermarked times must lie within a constant distance of each other, forget
// rows as time passes. Any other join of streams keeps every row.
func (t Table) Join(right Table, on ...Operand[Bool]) Table { return t.join(tree.Inner, right, on) }

// LeftJoin is [Table.Join], and each row of t with no match, beside NULLs.
func (t Table) LeftJoin(right Table, on ...Operand[Bool]) Table { return t.join(tree.Left, right, on) }

// RightJoin is [Table.Join], and each row of right with no match, beside NULLs.
func (t Table) RightJoin(right Table, on ...Operand[Bool]) Table {
	return t.join(tree.Right, right, on)
}

// FullJoin is [Table.Join], and each row of either side with no match, beside NULLs.
func (t Table) FullJoin(right Table, on ...Operand[Bool]) Table { return t.join(tree.Full, right, on) }

// SemiJoin keeps the rows of t that have a match in right.
func (t Table) SemiJoin(right Table, on ...Operand[Bool]) Table { return t.join(tree.Semi, right, on) }

// AntiJoin keeps the rows of t that have no match in right.
func (t Table) AntiJoin(right Table, on ...Operand[Bool]) Table { return t.join(tree.Anti, right, on) }

// CrossJoin gives every pair of rows.
func (t Table) CrossJoin(right Table) Table { return Table{&tree.Join{Step: step(t.t, right.t)}} }

// AsOfJoin joins each row of t to the version of its key that held at its time:
// the row of versions that agrees on the equalities in on and has the latest
// since at or before at. At is a column of t, and since one of versions.
func (t Table) AsOfJoin(versions Table, at, since Operand[Time], on ...Operand[Bool]) Table {
	return t.asOf(tree.Inner, versions, at, since, on)
}

// AsOfLeftJoin is [Table.AsOfJoin], and each row of t with no version, beside NULLs.
func (t Table) AsOfLeftJoin(versions Table, at, since Operand[Time], on ...Operand[Bool]) Table {
	return t.asOf(tree.Left, versions, at, since, on)
}

func (t Table) asOf(kind tree.JoinKind, versions Table, at, since Operand[Time], on []Operand[Bool]) Table {
	return Table{&tree.Join{Step: step(t.t, versions.t), Kind: kind, On: nodesOf(on), AsOf: []*tree.Value{nodeOf(at), nodeOf(since)}}}
}

// View is t under a new identity, so that [Declared.Of] can tell the sides of a self-join apart.
func (t Table) View() Table { return Table{&tree.View{Step: step(t.t)}} }
