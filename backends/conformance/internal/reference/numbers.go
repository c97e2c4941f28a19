package reference

import (
	"fmt"
	"math"
	"math/big"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var numberOps = operations{
	op.Add:    binary((*big.Rat).Add, func(a, b float64) float64 { return a + b }),
	op.Sub:    binary((*big.Rat).Sub, func(a, b float64) float64 { return a - b }),
	op.Mul:    binary((*big.Rat).Mul, func(a, b float64) float64 { return a * b }),
	op.Div:    dividing(binary(nil, func(a, b float64) float64 { return a / b })),
	op.IntDiv: dividing(binary(func(z, a, b *big.Rat) *big.Rat { return truncated(z.Quo(a, b)) }, nil)),
	op.Mod: dividing(binary(func(z, a, b *big.Rat) *big.Rat {
		return z.Sub(a, z.Mul(b, truncated(z.Quo(a, b))))
	}, math.Mod)),

	op.Neg:   unary((*big.Rat).Neg, func(a float64) float64 { return -a }),
	op.Abs:   unary((*big.Rat).Abs, math.Abs),
	op.Sign:  unary(func(z, a *big.Rat) *big.Rat { return z.SetInt64(int64(a.Sign())) }, sign),
	op.Floor: unary(func(_, a *big.Rat) *big.Rat { return floor(a) }, math.Floor),
	op.Ceil:  unary(func(z, a *big.Rat) *big.Rat { return z.Neg(floor(z.Neg(a))) }, math.Ceil),
	op.Round: round,

	op.Pow:   pow,
	op.Sqrt:  partial(math.Sqrt, func(x float64) bool { return x < 0 }),
	op.Exp:   unary(nil, math.Exp),
	op.Ln:    partial(ln, func(x float64) bool { return x <= 0 }),
	op.Log10: partial(func(x float64) float64 { return ln(x) / math.Ln10 }, func(x float64) bool { return x <= 0 }),
	op.Sin:   partial(math.Sin, infinite),
	op.Cos:   partial(math.Cos, infinite),
	op.Tan:   partial(math.Tan, infinite),
	op.Asin:  partial(math.Asin, func(x float64) bool { return math.Abs(x) > 1 }),
	op.Acos:  partial(math.Acos, func(x float64) bool { return math.Abs(x) > 1 }),
	op.Atan:  unary(nil, math.Atan),
	// Adding zero turns -0 into 0, which it equals.
	op.Atan2: binary(nil, func(y, x float64) float64 { return math.Copysign(math.Atan2(y+0, x+0), y+0) }),

	op.IsNaN: func(c call) (types.Value, error) { return types.BoolValue(math.IsNaN(c.args[0].Float())), nil },
	op.IsInf: func(c call) (types.Value, error) { return types.BoolValue(infinite(c.args[0].Float())), nil },

	op.BitAnd: bitwise(func(a, b int64) int64 { return a & b }),
	op.BitOr:  bitwise(func(a, b int64) int64 { return a | b }),
	op.BitXor: bitwise(func(a, b int64) int64 { return a ^ b }),
	op.BitNot: bitwise(func(a, _ int64) int64 { return ^a }),
}

func infinite(x float64) bool { return math.IsInf(x, 0) }

// ln is math.Log, which on some machines is wrong for the very smallest floats.
func ln(x float64) float64 {
	if fraction, exponent := math.Frexp(x); exponent < -1000 {
		return math.Log(fraction) + float64(exponent)*math.Ln2
	}
	return math.Log(x)
}

func sign(x float64) float64 {
	if x == 0 || math.IsNaN(x) {
		return x
	}
	return math.Copysign(1, x)
}

func binary(exactly func(z, a, b *big.Rat) *big.Rat, floating func(a, b float64) float64) func(call) (types.Value, error) {
	return func(c call) (types.Value, error) {
		a, b := c.args[0], c.args[len(c.args)-1]
		if c.result.IsFloat() {
			return types.Float64Value(floating(a.Float(), b.Float())), nil
		}
		return fitOrStop(exactly(new(big.Rat), exact(a), exact(b)), c.result)
	}
}

func unary(exactly func(z, a *big.Rat) *big.Rat, floating func(float64) float64) func(call) (types.Value, error) {
	return binary(func(z, a, _ *big.Rat) *big.Rat { return exactly(z, a) }, func(a, _ float64) float64 { return floating(a) })
}

func dividing(divide func(call) (types.Value, error)) func(call) (types.Value, error) {
	return func(c call) (types.Value, error) {
		divisor := c.args[1]
		if zero, _ := types.Int32Value(0).Convert(divisor.Type()); same(divisor, zero) {
			return c.null()
		}
		return divide(c)
	}
}

func partial(f func(float64) float64, outside func(float64) bool) func(call) (types.Value, error) {
	return func(c call) (types.Value, error) {
		if x := c.args[0].Float(); !outside(x) {
			return types.Float64Value(f(x)), nil
		}
		return c.null()
	}
}

func bitwise(f func(a, b int64) int64) func(call) (types.Value, error) {
	return func(c call) (types.Value, error) {
		return types.Int64Value(f(c.args[0].Int(), c.args[len(c.args)-1].Int())), nil
	}
}

func pow(c call) (types.Value, error) {
	switch x, y := c.args[0].Float(), c.args[1].Float(); {
	case math.IsNaN(x) || math.IsNaN(y):
		return types.Float64Value(math.NaN()), nil
	case x < 0 && y != math.Floor(y), x == 0 && y < 0:
		return c.null()
	case math.Abs(x) == 1 && infinite(y):
		return types.Float64Value(1), nil
	case x > 0 && x < 0x1p-1000 && !infinite(y):
		return types.Float64Value(math.Exp(y * ln(x))), nil
	default:
		return types.Float64Value(math.Pow(x, y)), nil
	}
}

func round(c call) (types.Value, error) {
	digits := int(c.args[1].Int())
	if !c.result.IsFloat() {
		return fitOrStop(rounded(exact(c.args[0]), digits), c.result)
	}
	x, shift := c.args[0].Float(), math.Pow10(digits)
	if shifted := float64(math.Abs(x) * shift); shifted < 1<<52 {
		x = sign(x) * math.Floor(shifted+0.5) / shift
	}
	return types.Float64Value(x), nil
}

func truncated(r *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(r.Num(), r.Denom())) }

func floor(r *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(r.Num(), r.Denom())) }

// rounded keeps so many digits after the point. FloatString rounds halves away from zero.
func rounded(r *big.Rat, digits int) *big.Rat {
	result, _ := new(big.Rat).SetString(r.FloatString(digits))
	return result
}

// fit returns r as an integer, cut, or as a decimal, rounded, or NULL if it is too large.
func fit(r *big.Rat, t types.Type) types.Value {
	if t.IsInteger() {
		r = truncated(r)
	}
	v, err := types.ParseDecimal(r.FloatString(t.Scale()))
	if err == nil {
		v, err = v.Convert(t)
	}
	if err != nil {
		return types.Null(t)
	}
	return v
}

func fitOrStop(r *big.Rat, t types.Type) (types.Value, error) {
	if v := fit(r, t); !v.IsNull() {
		return v, nil
	}
	return types.Value{}, fmt.Errorf("%w: %s overflows %s", ErrStops, r.FloatString(t.Scale()), t)
}
