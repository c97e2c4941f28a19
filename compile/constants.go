package compile

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// folded returns the value of integer arithmetic on constants, and any other
// call as it is. Left to an engine, a constant that overflows would stop the
// job on some even in a branch that no row takes.
func folded(call *plan.Expr) (*plan.Expr, error) {
	if call.Type != types.Int64 || slices.ContainsFunc(call.Args, func(arg *plan.Expr) bool { return !arg.IsLiteral() || !arg.NotNull }) {
		return call, nil
	}
	a, b := big.NewInt(call.Args[0].Value.Int()), big.NewInt(call.Args[len(call.Args)-1].Value.Int())
	switch {
	case call.Op == op.Add:
		a.Add(a, b)
	case call.Op == op.Sub:
		a.Sub(a, b)
	case call.Op == op.Mul:
		a.Mul(a, b)
	case call.Op == op.Neg:
		a.Neg(a)
	case call.Op == op.Abs:
		a.Abs(a)
	case call.Op == op.IntDiv && b.Sign() != 0:
		a.Quo(a, b)
	default:
		return call, nil
	}
	if !a.IsInt64() {
		return nil, fmt.Errorf("the constant %s overflows int64", call)
	}
	return plan.Literal(types.Int64Value(a.Int64())), nil
}

// checkConstant says why not every engine could hold v.
func checkConstant(v types.Value) error {
	if v.IsNull() {
		return nil
	}
	switch v.Type().Kind() {
	case types.KindString:
		if err := types.ValidateText(v.Text()); err != nil {
			return fmt.Errorf("a string constant %w; use bytes for anything else", err)
		}
	case types.KindDate, types.KindTime:
		if year := v.Time().Year(); year < 1 || year > 9999 {
			return fmt.Errorf("the year %d is not between 1 and 9999", year)
		}
	default:
		for _, elem := range v.Elems() {
			if err := checkConstant(elem); err != nil {
				return err
			}
		}
	}
	return nil
}

func truth(b bool) *plan.Expr { return plan.Literal(types.BoolValue(b)) }
