// Package reference computes a plan over rows in memory, in plain Go, straight
// from the meanings in package op. It is written to be read, not to be fast, and
// shares no code with any backend, so that it can say which engine is right.
package reference

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var (
	// ErrStops says that the job must stop, as on an overflow.
	ErrStops = errors.New("the job stops")
	// ErrUndefined says that Egret promises no one answer: the input is out of
	// range, or the result hangs on the last bits of an inexact float.
	ErrUndefined = errors.New("the result is not defined")
)

// A call is an operation with its result type and its operands, none of them NULL.
type call struct {
	op     *op.Op
	result types.Type
	args   []types.Value
}

func (c call) null() (types.Value, error) { return types.Null(c.result), nil }

// strict holds the operations that give NULL for any NULL operand.
var strict = merge(numberOps, logicOps, stringOps, timeOps, convertOps, nestedOps)

type operations map[*op.Op]func(call) (types.Value, error)

func merge(tables ...operations) operations {
	all := operations{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	return all
}

// A wobble moves each inexact float a little, as another engine's mathematics
// library or order of summing might. The zero wobble moves nothing.
type wobble int

var wobbles = []wobble{1, 2, 3, 4}

func (w wobble) apply(o *op.Op, v types.Value, magnitude float64) types.Value {
	const slack = 1e-13
	if w == 0 || v.IsNull() || math.IsInf(v.Float(), 0) || math.IsInf(magnitude, 0) {
		return v
	}
	// The last two wobbles move different operations in different directions.
	direction := 1 - 2*float64(w%2)
	if w > 2 && len(o.Name)%2 == 0 {
		direction = -direction
	}
	return types.Float64Value(v.Float() + direction*slack*math.Abs(magnitude))
}

var inexact = []*op.Op{op.Pow, op.Exp, op.Ln, op.Log10, op.Sin, op.Cos, op.Tan, op.Asin, op.Acos, op.Atan, op.Atan2}

// An evaluation computes expressions over one row.
type evaluation struct {
	wobble wobble
	schema types.Schema
	row    types.Row
	done   map[*plan.Expr]types.Value
}

func (w wobble) over(schema types.Schema, row types.Row) *evaluation {
	return &evaluation{wobble: w, schema: schema, row: row, done: map[*plan.Expr]types.Value{}}
}

func (e *evaluation) value(x *plan.Expr) (types.Value, error) {
	switch {
	case x.IsLiteral():
		return *x.Value, nil
	case x.IsColumn():
		return e.row[e.schema.Index(x.Column)], nil
	}
	if v, ok := e.done[x]; ok {
		return v, nil
	}
	v, err := e.compute(x)
	if err != nil {
		return v, err
	}
	if x.NotNull && v.IsNull() {
		return v, fmt.Errorf("the plan says that %s is never NULL, but it is", x)
	}
	e.done[x] = v
	return v, nil
}

func (e *evaluation) values(exprs []*plan.Expr) ([]types.Value, error) {
	values := make([]types.Value, len(exprs))
	for i, x := range exprs {
		var err error
		if values[i], err = e.value(x); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (e *evaluation) holds(x *plan.Expr) (bool, error) {
	v, err := e.value(x)
	return err == nil && isTrue(v), err
}

func isTrue(v types.Value) bool { return !v.IsNull() && v.Bool() }

func (e *evaluation) compute(x *plan.Expr) (types.Value, error) {
	switch x.Op {
	case op.Case:
		return e.choose(x.Args)
	case op.Coalesce:
		for _, arg := range x.Args {
			if v, err := e.value(arg); err != nil || !v.IsNull() {
				return v, err
			}
		}
		return types.Null(x.Type), nil
	}
	args, err := e.values(x.Args)
	if err != nil {
		return types.Value{}, err
	}
	c := call{x.Op, x.Type, args}
	if compute := lenient[x.Op]; compute != nil {
		return compute(c)
	}
	compute := strict[x.Op]
	switch {
	case compute == nil:
		return types.Value{}, fmt.Errorf("%w: the reference has no %s", ErrUndefined, x.Op)
	case slices.ContainsFunc(args, types.Value.IsNull):
		return c.null()
	}
	v, err := compute(c)
	switch {
	case errors.Is(err, ErrStops) && x.Op.Overflows && !x.MayOverflow:
		return v, fmt.Errorf("the plan says that %s cannot overflow, but it does for %v", x, args)
	case err == nil && slices.Contains(inexact, x.Op):
		return e.wobble.apply(x.Op, v, v.Float()), nil
	}
	return v, err
}

func (e *evaluation) choose(args []*plan.Expr) (types.Value, error) {
	for ; len(args) > 1; args = args[2:] {
		chosen, err := e.holds(args[0])
		if err != nil {
			return types.Value{}, err
		}
		if chosen {
			return e.value(args[1])
		}
	}
	return e.value(args[0])
}

// Compare orders two values of one flat type as every sort does: NULL last, and
// NaN above all other floats.
func Compare(a, b types.Value) int {
	switch kind := a.Type().Kind(); {
	case a.IsNull() || b.IsNull():
		return compareBools(a.IsNull(), b.IsNull())
	case a.Type().IsFloat():
		if math.IsNaN(a.Float()) || math.IsNaN(b.Float()) {
			return compareBools(math.IsNaN(a.Float()), math.IsNaN(b.Float()))
		}
		return cmp.Compare(a.Float(), b.Float())
	case kind == types.KindDecimal:
		return exact(a).Cmp(exact(b))
	case kind == types.KindString:
		return strings.Compare(a.Text(), b.Text()) // UTF-8 orders as code points do.
	case kind == types.KindBytes:
		return bytes.Compare(a.Bytes(), b.Bytes())
	default:
		return cmp.Compare(a.Int(), b.Int())
	}
}

func compareBools(a, b bool) int {
	return cmp.Compare(types.BoolValue(a).Int(), types.BoolValue(b).Int())
}

func same(a, b types.Value) bool { return Compare(a, b) == 0 }

// exact returns an integer or a decimal, or a finite float as its shortest digits.
func exact(v types.Value) *big.Rat {
	if v.Type().IsFloat() {
		v = types.Float64Value(v.Float())
	}
	r, _ := new(big.Rat).SetString(v.Text())
	return r
}

// comparing returns the operation that tests the order of its two operands.
func comparing(orders ...int) func(call) (types.Value, error) {
	return func(c call) (types.Value, error) {
		return types.BoolValue(slices.Contains(orders, Compare(c.args[0], c.args[1]))), nil
	}
}

var logicOps = operations{
	op.Eq: comparing(0), op.Ne: comparing(-1, 1),
	op.Lt: comparing(-1), op.Le: comparing(-1, 0),
	op.Gt: comparing(1), op.Ge: comparing(0, 1),
	op.In: func(c call) (types.Value, error) {
		return types.BoolValue(position(c.args[1:], c.args[0]) >= 0), nil
	},
	op.Not: func(c call) (types.Value, error) { return types.BoolValue(!c.args[0].Bool()), nil },
}

// lenient holds the operations that look at NULL operands.
var lenient = operations{
	op.Identical:  comparing(0),
	op.IsNull:     func(c call) (types.Value, error) { return types.BoolValue(c.args[0].IsNull()), nil },
	op.NotNull:    func(c call) (types.Value, error) { return types.BoolValue(!c.args[0].IsNull()), nil },
	op.Greatest:   extreme(slices.MaxFunc),
	op.Least:      extreme(slices.MinFunc),
	op.And:        connective(false),
	op.Or:         connective(true),
	op.MakeArray:  nest,
	op.MakeMap:    nest,
	op.MakeStruct: nest,
	op.Fail: func(c call) (types.Value, error) {
		return types.Value{}, fmt.Errorf("%w: %s", ErrStops, c.args[0].Text())
	},
}

func nest(c call) (types.Value, error) { return types.NestedValue(c.result, c.args...), nil }

func present(values []types.Value) []types.Value {
	return slices.DeleteFunc(slices.Clone(values), types.Value.IsNull)
}

func extreme(pick func([]types.Value, func(a, b types.Value) int) types.Value) func(call) (types.Value, error) {
	return func(c call) (types.Value, error) {
		if values := present(c.args); len(values) > 0 {
			return pick(values, Compare), nil
		}
		return c.null()
	}
}

// connective is Or if true decides the result, and And if false does.
func connective(decisive bool) func(call) (types.Value, error) {
	return func(c call) (types.Value, error) {
		switch {
		case position(c.args, types.BoolValue(decisive)) >= 0:
			return types.BoolValue(decisive), nil
		case slices.ContainsFunc(c.args, types.Value.IsNull):
			return c.null()
		}
		return types.BoolValue(!decisive), nil
	}
}
