// Package tree holds a job as the user built it, with names still unresolved.
// Package expr builds these nodes and package compile reads them. They are
// immutable, and a nil node is a zero value that the user never set.
package tree

import (
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/callsite"
)

// Form is what sort of node a [Value] is.
type Form uint8

// The forms, each with the fields that it uses.
const (
	Mistake  Form = iota // Problem
	Column               // Field, and Table if it is tied to one
	Literal              // Constant
	NullLike             // the NULL of the type of Args[0]
	Call                 // Op of Args
	Cast                 // Args[0] to Field.Type
	TryCast              // likewise
	Widen                // likewise, where that type holds every value
	OrFail               // Args[0], stopping the job with Args[2] where it is NULL and Args[1] is not
	Where                // the aggregates in Args[0], over the rows where Args[1]
	Over                 // the aggregates in Args[0], over Frame
	Struct               // Args, under Names
	Member               // Field of the struct Args[0]
	Native               // Function of Args
	Exists               // whether Table has a row for which all of Args hold
	InTable              // whether Args[0] is among the values of Args[1] in Table
	Scalar               // the aggregate Args[0] over the rows of Table for which Args[1:] hold
)

// Value is an expression.
type Value struct {
	Site callsite.Site
	Form Form
	Op   *op.Op
	Args []*Value

	Field    types.Field
	Table    Table
	Constant *types.Value
	Frame    *Frame
	Function *op.Function
	Names    []string
	Problem  string
}

// Output is a value under a name. Field.Type is valid where the user declared it.
type Output struct {
	Site  callsite.Site
	Field types.Field
	Value *Value
}

// SortKey is a value to order by.
type SortKey struct {
	Value      *Value
	Descending bool
}

// Frame is the rows that an aggregate looks at for each row.
type Frame struct {
	Keys  []*Value
	Order []SortKey
	// Explicit is set where the user gave the rest.
	Explicit             bool
	Rows                 bool
	Preceding, Following int64
	Problem              string
}
