package plan

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// Expr is a typed expression: a column, a literal or a call. Expressions are
// immutable and form a graph, so visit each pointer once, as [Expr.Visit] does.
type Expr struct {
	// Op is nil for a column or a literal.
	Op   *op.Op
	Args []*Expr
	// Column is the name of a column of the step's input.
	Column string
	// Value is a literal's value. It is never an array, map or struct, unless NULL or empty.
	Value *types.Value
	// Function is what [op.Native] calls.
	Function *op.Function
	// Site is where the user wrote it. It may be unknown.
	Site Site

	Type    types.Type
	NotNull bool
	// MayOverflow is set where this call must stop the job if its result does
	// not fit. It is clear where the operands' types prove that it fits.
	MayOverflow bool
	// MayFail is set where this call, or one inside it, can stop the job.
	MayFail bool

	// magnitude bounds an integer: its absolute value is at most 2^magnitude.
	magnitude uint8
	depth     uint32
}

// Depth returns how deeply calls nest in e.
func (e *Expr) Depth() int { return int(e.depth) }

// IsColumn reports whether e is a plain column.
func (e *Expr) IsColumn() bool { return e.Column != "" }

// IsLiteral reports whether e is a constant.
func (e *Expr) IsLiteral() bool { return e.Value != nil }

// Column returns the expression that reads a field.
func Column(f types.Field) *Expr {
	return &Expr{Column: f.Name, Type: f.Type, NotNull: f.NotNull, magnitude: typeMagnitude(f.Type)}
}

// Columns is [Column] for each field of a schema.
func Columns(schema types.Schema) []Expr {
	exprs := make([]Expr, len(schema))
	for i, field := range schema {
		exprs[i] = *Column(field)
	}
	return exprs
}

// Literal returns a constant. An array, map or struct becomes the call that builds it.
func Literal(v types.Value) *Expr {
	if elems := v.Elems(); len(elems) > 0 {
		maker := map[types.Kind]*op.Op{types.KindArray: op.MakeArray, types.KindMap: op.MakeMap, types.KindStruct: op.MakeStruct}
		args := make([]*Expr, len(elems))
		for i, elem := range elems {
			args[i] = Literal(elem)
		}
		return CallAs(v.Type(), maker[v.Type().Kind()], args...)
	}
	e := &Expr{Value: &v, Type: v.Type(), NotNull: !v.IsNull()}
	if v.Type().IsInteger() || v.Type() == types.Interval {
		e.magnitude = uint8(bits.Len64(uint64(max(v.Int(), -(v.Int() + 1)))))
	}
	return e
}

// Text returns a string constant.
func Text(s string) *Expr { return Literal(types.StringValue(s)) }

// Null returns the NULL of a type.
func Null(t types.Type) *Expr { return Literal(types.Null(t)) }

// NewCall types a call, converting operands as its signature asks.
func NewCall(o *op.Op, args ...*Expr) (*Expr, error) {
	args = slices.Clone(args)
	if slices.ContainsFunc(args, func(a *Expr) bool { return a.Type.Kind() == types.KindDecimal }) {
		exactDecimals(o, args)
	}
	operands := make([]types.Type, len(args))
	for i, arg := range args {
		operands[i] = arg.Type
	}
	result, err := o.Signature(operands)
	for i := 0; i < len(args) && err == nil; i++ {
		args[i], err = Cast(args[i], operands[i])
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", o, err)
	}
	return CallAs(result, o, args...), nil
}

// exactDecimals gives integer constants beside a decimal only the digits that
// they have, so that 1 - discount is not ten digits wider than discount.
func exactDecimals(o *op.Op, args []*Expr) {
	if o != op.Add && o != op.Sub && o != op.Mul {
		return
	}
	for i, arg := range args {
		if arg.IsLiteral() && arg.NotNull && arg.Type.IsInteger() {
			if v, err := types.ParseDecimal(arg.Value.Text()); err == nil {
				args[i] = Literal(v)
			}
		}
	}
}

// Call is [NewCall] for operands that are known to fit. It panics if they do not.
func Call(o *op.Op, args ...*Expr) *Expr {
	e, err := NewCall(o, args...)
	if err != nil {
		panic("plan: " + err.Error())
	}
	return e
}

// CallAs builds a call of a stated type from operands that need no conversion.
func CallAs(result types.Type, o *op.Op, args ...*Expr) *Expr {
	e := &Expr{Op: o, Args: args, Type: result}
	e.NotNull = neverNull(o, args)
	e.magnitude, e.MayOverflow = reach(e)
	e.MayFail = e.MayOverflow || o == op.Fail || o == op.Native
	e.inherit()
	return e
}

// inherit takes in what holds of a call because it holds of an operand.
func (e *Expr) inherit() {
	for _, arg := range e.Args {
		e.MayFail, e.depth = e.MayFail || arg.MayFail, max(e.depth, arg.depth+1)
	}
}

func neverNull(o *op.Op, args []*Expr) bool {
	nullable := func(a *Expr) bool { return !a.NotNull }
	switch {
	case o.Nulls == op.NeverIsNull:
		return true
	case o.Nulls == op.IfAnyNull:
		return !slices.ContainsFunc(args, nullable)
	case o.Nulls == op.IfAllNull:
		return slices.ContainsFunc(args, func(a *Expr) bool { return a.NotNull })
	case o == op.Case:
		for i := 1; i < len(args); i += 2 {
			if nullable(args[i]) {
				return false
			}
		}
		return args[len(args)-1].NotNull
	default:
		return false
	}
}

func typeMagnitude(t types.Type) uint8 {
	if t.Kind() == types.KindInt32 {
		return 31
	}
	return 63
}

// reach bounds a call's result, and says whether that may pass its type.
func reach(e *Expr) (magnitude uint8, mayOverflow bool) {
	limit := typeMagnitude(e.Type)
	switch {
	case e.Type.Kind() == types.KindDecimal:
		return limit, e.Op.Overflows && e.Type.Precision() == types.MaxPrecision && e.Op != op.Neg && e.Op != op.Abs
	case !e.Type.IsInteger():
		return limit, false
	}
	switch e.Op {
	case op.Add, op.Sub:
		magnitude = max(e.Args[0].magnitude, e.Args[1].magnitude) + 1
	case op.Mul:
		magnitude = e.Args[0].magnitude + e.Args[1].magnitude
	case op.Neg, op.Abs:
		magnitude = e.Args[0].magnitude
	case op.IntDiv:
		if divisor := e.Args[1]; divisor.IsLiteral() && divisor.Value.Int() != -1 {
			return e.Args[0].magnitude, false
		}
		magnitude = e.Args[0].magnitude
	case op.Mod:
		return min(e.Args[0].magnitude, e.Args[1].magnitude), false
	case op.Widen, op.Round, op.Floor, op.Ceil:
		return min(e.Args[0].magnitude, limit), false
	case op.ToEpoch:
		return 58, false // microseconds to the year 9999
	default:
		return limit, e.Op.Overflows
	}
	return min(magnitude, limit), magnitude >= limit
}

// And joins predicates. Of none it is true. It nests them evenly, since
// engines walk expressions on a small stack.
func And(terms ...*Expr) *Expr {
	switch len(terms) {
	case 0:
		return Literal(types.BoolValue(true))
	case 1:
		return terms[0]
	default:
		half := (len(terms) + 1) / 2
		return CallAs(types.Bool, op.And, And(terms[:half]...), And(terms[half:]...))
	}
}

// If is then where condition is true, and otherwise elsewhere. The results have one type.
func If(condition, then, otherwise *Expr) *Expr {
	return CallAs(then.Type, op.Case, condition, then, otherwise)
}
