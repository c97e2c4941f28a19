package op

import (
	"fmt"

	"github.com/egret/egret/expr/types"
)

// Short names keep the declarations one line each.
var (
	boolean  = types.Bool
	int32T   = types.Int32
	int64T   = types.Int64
	float64T = types.Float64
	text     = types.String
	bytesT   = types.Bytes
	date     = types.Date
	instant  = types.Time
)

// takes is the signature with fixed parameters, the last of which may repeat.
func takes(params ...types.Type) parameters { return params }

type parameters []types.Type

func (params parameters) gives(result types.Type) Signature {
	return func(operands []types.Type) (types.Type, error) {
		for i := range operands {
			if err := accept(operands, i, params[min(i, len(params)-1)]); err != nil {
				return types.Type{}, err
			}
		}
		return result, nil
	}
}

// accept converts one operand to want, if that needs no cast from the user.
func accept(operands []types.Type, i int, want types.Type) error {
	got := operands[i]
	switch {
	case got.Equal(want), want == float64T && got.IsNumeric(), want == int64T && got.IsInteger():
		operands[i] = want
		return nil
	case want == int64T:
		return fmt.Errorf("needs an integer, not %s", got)
	default:
		return fmt.Errorf("needs %s, not %s", want, got)
	}
}

// gives is the signature that takes its operands as they are.
func gives(result types.Type) Signature {
	return func([]types.Type) (types.Type, error) { return result, nil }
}

func first(operands []types.Type) (types.Type, error) { return operands[0], nil }

// unify converts every operand to their common type, which is also the result.
func unify(operands []types.Type) (types.Type, error) {
	common := operands[0]
	for _, t := range operands[1:] {
		var err error
		if common, err = types.Common(common, t); err != nil {
			return common, err
		}
	}
	for i := range operands {
		operands[i] = common
	}
	return common, nil
}

// flat restricts a signature to operands that have an order and an equality.
func flat(signature Signature) Signature {
	return func(operands []types.Type) (types.Type, error) {
		for _, t := range operands {
			if t.IsNested() {
				return t, fmt.Errorf("cannot compare values of type %s", t)
			}
		}
		return signature(operands)
	}
}

// then replaces the result of a signature.
func (s Signature) then(result func(types.Type) types.Type) Signature {
	return func(operands []types.Type) (types.Type, error) {
		t, err := s(operands)
		if err != nil {
			return t, err
		}
		return result(t), nil
	}
}

func always(result types.Type) func(types.Type) types.Type {
	return func(types.Type) types.Type { return result }
}

var comparison = flat(unify).then(always(boolean))

// arithmetic computes in float64 if any operand is a float, else in int64 if
// all are integers, else as decimals with the digits that rule gives.
func arithmetic(rule func(a, b types.Type) (precision, scale int)) Signature {
	return func(operands []types.Type) (types.Type, error) {
		a, b := operands[0], operands[len(operands)-1]
		switch {
		case a.IsFloat() || b.IsFloat():
			return takes(float64T).gives(float64T)(operands)
		case a.IsInteger() && b.IsInteger():
			return takes(int64T).gives(int64T)(operands)
		}
		for i, t := range operands {
			operands[i] = t.AsDecimal()
		}
		return cappedDecimal(rule(a.AsDecimal(), b.AsDecimal()))
	}
}

// safeScale is the most fraction digits that Spark and Flink keep when a
// decimal result would pass the greatest precision.
const safeScale = 6

func cappedDecimal(precision, scale int) (types.Type, error) {
	if precision > types.MaxPrecision && scale > safeScale {
		return types.Type{}, fmt.Errorf("would need decimal(%d,%d), and past %d digits at most %d may follow the point",
			precision, scale, types.MaxPrecision, safeScale)
	}
	return types.Decimal(min(precision, types.MaxPrecision), scale), nil
}

func sumDigits(a, b types.Type) (precision, scale int) {
	precision, scale = widerDigits(a, b)
	return precision + 1, scale
}

func widerDigits(a, b types.Type) (precision, scale int) {
	scale = max(a.Scale(), b.Scale())
	return max(a.WholeDigits(), b.WholeDigits()) + scale, scale
}

func productDigits(a, b types.Type) (precision, scale int) {
	return a.Precision() + b.Precision() + 1, a.Scale() + b.Scale()
}

func wholeDigits(a, _ types.Type) (precision, scale int) { return a.WholeDigits() + 1, 0 }

// rounding leaves the constant count of digits, its second operand, alone.
func rounding(operands []types.Type) (types.Type, error) {
	return arithmetic(sumDigits)(operands[:1])
}

func summing(operands []types.Type) (types.Type, error) {
	return arithmetic(func(a, _ types.Type) (int, int) { return types.MaxPrecision, a.Scale() })(operands)
}

// branches unifies the results of a Case, which stand between its conditions.
func branches(operands []types.Type) (types.Type, error) {
	isResult := func(i int) bool { return i%2 == 1 || i == len(operands)-1 }
	return unifyWhere(operands, isResult)
}

func unifyWhere(operands []types.Type, chosen func(i int) bool) (types.Type, error) {
	var picked []types.Type
	for i, t := range operands {
		if chosen(i) {
			picked = append(picked, t)
		}
	}
	common, err := unify(picked)
	for i := range operands {
		if chosen(i) {
			operands[i] = common
		}
	}
	return common, err
}

// indexed takes an array and integers, and gives the array's type.
func indexed(operands []types.Type) (types.Type, error) {
	return takes(operands[0], int64T).gives(operands[0])(operands)
}

// searched takes an array of comparable elements and, it may be, one such
// element. It gives the array's type.
func searched(operands []types.Type) (types.Type, error) {
	elements := append([]types.Type{operands[0].Elem()}, operands[1:]...)
	common, err := flat(unify)(elements)
	copy(operands, elements)
	operands[0] = types.Array(common)
	return operands[0], err
}

// keyed takes a map and one of its keys, and gives the type of its values.
func keyed(operands []types.Type) (types.Type, error) {
	return takes(operands[0], operands[0].Key()).gives(operands[0].Elem())(operands)
}

func entries(operands []types.Type) (types.Type, error) {
	key, err := unifyWhere(operands, func(i int) bool { return i%2 == 0 })
	if err != nil {
		return key, err
	}
	value, err := unifyWhere(operands, func(i int) bool { return i%2 == 1 })
	if err != nil {
		return value, err
	}
	result := types.Map(key, value)
	return result, result.Validate()
}
