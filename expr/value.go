// Package expr is what a job is written in: tables, and typed values over their
// columns. Declare columns with package col and constants with package lit.
//
// Each kind of value is a Go type with that kind's methods only, so a wrong kind
// does not compile. Everything here is immutable and safe to share. Building
// never panics or fails: mistakes travel in the tree, and come out together,
// each with its file and line, when the job is compiled.
//
// A kind's page lists only its own methods. Every kind also has those of
// [Common], such as As, IsNull and Over, and all but arrays, maps and structs
// have those of [Ordered], such as Eq, Gt, Max and Desc. A column has its kind's
// methods and those of [Declared].
//
// Unless a method says otherwise, NULL in gives NULL out, indexes start at 0,
// strings count code points and calendar fields are those of UTC.
package expr

import (
	"fmt"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/callsite"
	"github.com/egret/egret/internal/tree"
)

// Value is a value of any kind.
type Value interface{ node() *tree.Value }

// Operand is a value or a column of kind T, such as [Num] or [Str].
// Package lit makes one of a Go constant.
type Operand[T any] interface {
	Value
	// Go's compiler names this method when it is given a Go value, as in amount.Gt(0).
	constantFromPackageLit()
	wrap(*tree.Value) T
	holds(types.Type) bool
}

// Common has the methods of every kind of value.
type Common[T Operand[T]] struct{ n *tree.Value }

func (v Common[T]) node() *tree.Value     { return v.n }
func (Common[T]) constantFromPackageLit() {}

// As names the value as an output. To use it in a later step, declare a column and Set that.
func (v Common[T]) As(name string) Output {
	return named{Site: callsite.Here(), Field: types.Field{Name: name}, Value: v.n}
}

// IsNull reports whether v is NULL.
func (v Common[T]) IsNull() Bool { return call[Bool](op.IsNull, v.n) }

// NotNull reports whether v is not NULL.
func (v Common[T]) NotNull() Bool { return call[Bool](op.NotNull, v.n) }

// FillNull is v, or fallback where v is NULL.
func (v Common[T]) FillNull(fallback Operand[T]) T {
	return call[T](op.Coalesce, v.n, nodeOf(fallback))
}

// OrFail is v, and stops the job where v is NULL although cause is not. The
// error shows message, then the value of cause.
func (v Common[T]) OrFail(message string, cause Orderable) T {
	return build[T](tree.Value{Form: tree.OrFail, Args: []*tree.Value{v.n, nodeOf(cause), text(message)}})
}

// Count is the aggregate that counts the rows where v is not NULL.
func (v Common[T]) Count() Num { return call[Num](op.Count, v.n) }

// Where has the aggregates in v look only at the rows where condition is true.
func (v Common[T]) Where(condition Operand[Bool]) T {
	return build[T](tree.Value{Form: tree.Where, Args: []*tree.Value{v.n, nodeOf(condition)}})
}

// Over computes the aggregates and ranks in v for each row, across its frame.
func (v Common[T]) Over(frame Frame) T {
	if frame.f == nil {
		frame.f = &tree.Frame{}
	}
	return build[T](tree.Value{Form: tree.Over, Args: []*tree.Value{v.n}, Frame: frame.f})
}

// Lag is v so many rows earlier, or NULL if there is no such row. It needs [Common.Over].
func (v Common[T]) Lag(rows int) T { return call[T](op.Lag, v.n, count("Lag", rows, 1, maxCount)) }

// Lead is v so many rows later, or NULL if there is no such row. It needs [Common.Over].
func (v Common[T]) Lead(rows int) T { return call[T](op.Lead, v.n, count("Lead", rows, 1, maxCount)) }

// Constant returns a constant of kind T. Package lit has the usual ones.
func Constant[T Operand[T]](v types.Value) T {
	if problem := misfit[T](v.Type()); problem != nil {
		return wrap[T](problem)
	}
	return build[T](tree.Value{Form: tree.Literal, Constant: &v})
}

// ValueOf returns an operand as a value, which has its kind's methods.
func ValueOf[T Operand[T]](operand Operand[T]) T { return wrap[T](nodeOf(operand)) }

// Invalid returns a value that makes the compiler refuse the job with err. It
// lets code that builds values report a mistake as package expr does.
func Invalid[T Operand[T]](err error) T { return wrap[T](mistake("%v", err)) }

// Native calls a function that Egret does not define: an engine's own, or the
// user's. It is not portable, and a backend with no implementation refuses it.
func Native[T Operand[T]](function *op.Function, operands ...Value) T {
	if function == nil {
		return wrap[T](mistake("the native function is nil"))
	}
	if problem := misfit[T](function.Result); problem != nil {
		return wrap[T](problem)
	}
	return build[T](tree.Value{Form: tree.Native, Function: function, Args: nodesOf(operands)})
}

// misfit returns a mistake unless values of kind T can have the type t.
func misfit[T Operand[T]](t types.Type) *tree.Value {
	var kind T
	if err := t.Validate(); err != nil {
		return mistake("%v", err)
	}
	if !kind.holds(t) {
		return mistake("%T cannot be of type %s", kind, t)
	}
	return nil
}

func wrap[T Operand[T]](n *tree.Value) T {
	var kind T
	return kind.wrap(n)
}

func build[T Operand[T]](n tree.Value) T {
	n.Site = callsite.Here()
	return wrap[T](&n)
}

func call[T Operand[T]](o *op.Op, args ...*tree.Value) T {
	return wrap[T](&tree.Value{Site: callsite.Here(), Form: tree.Call, Op: o, Args: args})
}

func cast[T Operand[T]](form tree.Form, v *tree.Value, to types.Type) T {
	if problem := misfit[T](to); problem != nil {
		return wrap[T](problem)
	}
	return build[T](tree.Value{Form: form, Args: []*tree.Value{v}, Field: types.Field{Type: to}})
}

func mistake(format string, args ...any) *tree.Value {
	return &tree.Value{Site: callsite.Here(), Form: tree.Mistake, Problem: fmt.Sprintf(format, args...)}
}

// literal is a constant operand. Its errors are reported at the call that holds it.
func literal(v types.Value) *tree.Value { return &tree.Value{Form: tree.Literal, Constant: &v} }

func text(s string) *tree.Value { return literal(types.StringValue(s)) }

func integer(n int64) Num {
	if n == int64(int32(n)) {
		return wrap[Num](literal(types.Int32Value(int32(n))))
	}
	return wrap[Num](literal(types.Int64Value(n)))
}

func float(f float64) Num { return wrap[Num](literal(types.Float64Value(f))) }

// maxCount bounds constant counts, such as a width or a lag.
const maxCount = 1 << 20

func count(method string, n, least, most int) *tree.Value {
	if n < least || n > most {
		return mistake("%s takes a count from %d to %d, not %d", method, least, most, n)
	}
	return integer(int64(n)).n
}

func nodeOf(v Value) *tree.Value {
	if v == nil {
		return nil
	}
	return v.node()
}

func nodesOf[V Value](values []V) []*tree.Value {
	nodes := make([]*tree.Value, len(values))
	for i, v := range values {
		nodes[i] = nodeOf(v)
	}
	return nodes
}
