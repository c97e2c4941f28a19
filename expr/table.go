package expr

import (
	"fmt"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/internal/callsite"
	"github.com/egret/egret/internal/tree"
)

// Table is rows: a stream, or a bounded table. Each method returns a new one.
type Table struct{ t tree.Table }

func step(inputs ...tree.Table) tree.Step { return tree.Step{Site: callsite.Here(), Inputs: inputs} }

// broken is a step that could not be built from input, which may be nil.
func broken(input tree.Table, format string, args ...any) Table {
	b := &tree.Broken{Step: step(), Problem: fmt.Sprintf(format, args...)}
	if input != nil {
		b.Inputs = []tree.Table{input}
	}
	return Table{b}
}

// Select gives just these columns.
func (t Table) Select(outputs ...Output) Table {
	return Table{&tree.Select{Step: step(t.t), Outputs: outputsOf(outputs)}}
}

// Mutate adds columns, or replaces those of the same name. Each value sees the
// columns of t, not the other outputs.
func (t Table) Mutate(outputs ...Output) Table {
	return Table{&tree.Select{Step: step(t.t), Outputs: outputsOf(outputs), Mutate: true}}
}

// Drop removes columns.
func (t Table) Drop(columns ...Column) Table {
	return Table{&tree.Drop{Step: step(t.t), Columns: nodesOf(columns)}}
}

// Rename gives a column another name.
func (t Table) Rename(column Column, to string) Table {
	return Table{&tree.Rename{Step: step(t.t), Column: nodeOf(column), To: to}}
}

// Filter keeps the rows where every predicate is true. A predicate can stop the
// job only on rows that earlier steps and predicates have kept. Exists and
// InTable count as coming last; Scalar and Over are computed first, for every row.
func (t Table) Filter(predicates ...Operand[Bool]) Table {
	return Table{&tree.Filter{Step: step(t.t), Predicates: nodesOf(predicates)}}
}

// Distinct drops repeated rows.
func (t Table) Distinct() Table { return Table{&tree.Distinct{Step: step(t.t)}} }

// OrderBy sorts the rows, for a Limit or for a bounded result that is shown or
// returned. A stream can be sorted only for a Limit.
func (t Table) OrderBy(order ...SortKey) Table {
	return Table{&tree.Sort{Step: step(t.t), Order: sortKeys(order)}}
}

// Limit keeps the first count rows. Ties break on the remaining columns, so
// every engine keeps the same ones.
func (t Table) Limit(count int) Table { return Table{&tree.Limit{Step: step(t.t), Count: count}} }

// Page is [Table.Limit] after skipping offset rows.
func (t Table) Page(offset, count int) Table {
	return Table{&tree.Limit{Step: step(t.t), Count: count, Offset: offset}}
}

// Union gives the rows of t and of the others, duplicates kept. Columns match by name.
func (t Table) Union(others ...Table) Table {
	return Table{&tree.Union{Step: step(append([]tree.Table{t.t}, tablesOf(others)...)...)}}
}

// Intersect gives the distinct rows that are in both tables. NULL matches NULL.
func (t Table) Intersect(other Table) Table { return Table{&tree.Compare{Step: step(t.t, other.t)}} }

// Except gives the distinct rows of t that are not in other. NULL matches NULL.
func (t Table) Except(other Table) Table {
	return Table{&tree.Compare{Step: step(t.t, other.t), Except: true}}
}

// Unnest gives each row once for each element of array, with the element in the
// column as. An empty or NULL array gives no row.
func Unnest[E Operand[E]](t Table, array Operand[Array[E]], as ColumnOf[E]) Table {
	return Table{&tree.Unnest{Step: step(t.t), Array: nodeOf(array), As: nodeOf(as)}}
}

// Extension describes a table that an engine makes in its own way: from raw SQL
// ([op.SQL], where {0} names the first input) or by a plugin. It is not
// portable, and a backend with no implementation refuses it by name.
type Extension struct {
	Name            string
	Columns         []Column
	Inputs          []Table
	Implementations []op.Implementation
	// Stream says that the table is unbounded even if its inputs are not.
	Stream bool
}

// Table returns the table that e describes.
func (e Extension) Table() Table {
	return Table{&tree.Extension{
		Step: step(tablesOf(e.Inputs)...), Name: e.Name, Columns: nodesOf(e.Columns),
		Implementations: append([]op.Implementation(nil), e.Implementations...), Stream: e.Stream,
	}}
}

func tablesOf(tables []Table) []tree.Table {
	nodes := make([]tree.Table, len(tables))
	for i, t := range tables {
		nodes[i] = t.t
	}
	return nodes
}
