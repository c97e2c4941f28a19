// Package op declares each operation once: its name, signature and meaning.
// A backend spells these operations, or refuses them.
//
// Unless its meaning says otherwise, an operation gives NULL when any operand
// is NULL, indexes start at 0, strings count code points and calendar fields
// are those of UTC. Operands called constant are always literals.
//
// What package expr offers beyond these (between, clip, like, strict casts and
// more) it builds out of them.
package op

import (
	"slices"

	"github.com/egret/egret/expr/types"
)

// Class says which rows an operation looks at.
type Class uint8

// The classes of operation.
const (
	Scalar    Class = iota // one row
	Aggregate              // a group or a frame of rows
	Analytic               // a row's place in its partition
)

// Nulls says when an operation gives NULL.
type Nulls uint8

// The rules for NULL.
const (
	IfAnyNull   Nulls = iota // at most when an operand is NULL
	IfAllNull                // only when every operand is NULL
	IfNoValue                // an aggregate: only when it saw no value
	MaybeNull                // also for some other operands
	NeverIsNull              // never
)

// Signature works out a result type. It overwrites each of operands with the
// type that the compiler must first convert that operand to.
type Signature func(operands []types.Type) (types.Type, error)

// Op is an operation. There is one Op value for each, so compare pointers.
type Op struct {
	Name    string
	Meaning string
	Class   Class
	Nulls   Nulls
	// Signature is nil where the caller states the result type, as in a conversion.
	Signature Signature
	// Overflows is set where an integer or decimal result may not fit its type,
	// which stops the job.
	Overflows bool
}

func (o *Op) String() string { return o.Name }

var all []*Op

// All returns every operation, in a fixed order.
func All() []*Op { return slices.Clone(all) }

func declare(name string, class Class, signature Signature, nulls Nulls, meaning string) *Op {
	o := &Op{Name: name, Meaning: meaning, Class: class, Nulls: nulls, Signature: signature}
	all = append(all, o)
	return o
}

// total declares a scalar operation that has a value for all operands but NULL.
func total(name string, signature Signature, meaning string) *Op {
	return declare(name, Scalar, signature, IfAnyNull, meaning)
}

// partial declares a scalar operation that gives NULL outside its domain.
func partial(name string, signature Signature, meaning string) *Op {
	return declare(name, Scalar, signature, MaybeNull, meaning)
}

func overflows(o *Op) *Op {
	o.Overflows = true
	return o
}
