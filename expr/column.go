package expr

import (
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/callsite"
	"github.com/egret/egret/internal/tree"
)

// Output is a value with a name: a column, or the result of As or Set.
type Output interface {
	// Go's compiler names this method when it is given a bare value.
	namedWithAsOrSet() tree.Output
}

type named tree.Output

func (n named) namedWithAsOrSet() tree.Output { return tree.Output(n) }

func outputsOf[O Output](outputs []O) []tree.Output {
	out := make([]tree.Output, len(outputs))
	for i, o := range outputs {
		if Output(o) != nil {
			out[i] = o.namedWithAsOrSet()
		}
	}
	return out
}

// Column is a declared column of any kind.
type Column interface {
	Value
	Output
	// Field returns the column's name and type.
	Field() types.Field
}

// ColumnOf is a declared column of kind T.
type ColumnOf[T any] interface {
	Column
	Operand[T]
}

// Declarable is the column types, such as [NumCol].
type Declarable[C any] interface{ declare(*tree.Value) C }

// Declared has the methods of every column. A column is declared once, and
// stands for the column of that name in whichever table it is used on. That
// column's type must be the declared one, or one that the declared type holds.
type Declared[T Operand[T], C Declarable[C]] struct{ c *tree.Value }

// Declare returns a column of the column type C. Package col has the usual ones.
func Declare[C Declarable[C]](field types.Field) C {
	var column C
	return column.declare(&tree.Value{Site: callsite.Here(), Form: tree.Column, Field: field})
}

// declared checks that a column's type suits its kind.
func declared[T Operand[T], C Declarable[C]](n *tree.Value) (T, Declared[T, C]) {
	if problem := misfit[T](n.Field.Type); problem != nil {
		problem.Site, problem.Field, problem.Problem = n.Site, n.Field, "column "+n.Field.Name+": "+problem.Problem
		n = problem
	}
	return wrap[T](n), Declared[T, C]{n}
}

// Field returns the column's name and type.
func (d Declared[T, C]) Field() types.Field {
	if d.c == nil {
		return types.Field{}
	}
	return d.c.Field
}

func (d Declared[T, C]) namedWithAsOrSet() tree.Output {
	return tree.Output{Field: types.Field{Name: d.Field().Name}, Value: d.c}
}

// Set gives the column a value, which the column's type must hold.
func (d Declared[T, C]) Set(value Operand[T]) Output {
	return named{Site: callsite.Here(), Field: d.Field(), Value: nodeOf(value)}
}

// Of ties the column to one side of a join.
func (d Declared[T, C]) Of(table Table) C {
	if table.t == nil {
		table = broken(nil, "Of was given a zero Table")
	}
	return d.with(func(n *tree.Value) { n.Table = table.t })
}

// Required declares, for a source, that a record with no value here is a bad record.
func (d Declared[T, C]) Required() C { return d.with(func(n *tree.Value) { n.Field.NotNull = true }) }

func (d Declared[T, C]) with(change func(*tree.Value)) C {
	n := tree.Value{Form: tree.Column}
	if d.c != nil {
		n = *d.c
	}
	change(&n)
	var column C
	return column.declare(&n)
}

// Within is the field of this name in a struct.
func (d Declared[T, C]) Within(record Operand[Struct]) T {
	return build[T](tree.Value{Form: tree.Member, Field: d.Field(), Args: []*tree.Value{nodeOf(record)}})
}

// Columns declares each field of a schema, for a source whose columns are known only at run time.
func Columns(schema types.Schema) []Column {
	site, columns := callsite.Here(), make([]Column, len(schema))
	for i, field := range schema {
		columns[i] = anyColumn{&tree.Value{Site: site, Form: tree.Column, Field: field}}
	}
	return columns
}

type anyColumn struct{ n *tree.Value }

func (c anyColumn) node() *tree.Value  { return c.n }
func (c anyColumn) Field() types.Field { return c.n.Field }
func (c anyColumn) namedWithAsOrSet() tree.Output {
	return tree.Output{Field: types.Field{Name: c.n.Field.Name}, Value: c.n}
}
