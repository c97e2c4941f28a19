package expr

import (
	"math"
	"time"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// Num is an integer, a float or a decimal. Arithmetic is in float64 if an
// operand is a float, in int64 if all are integers, and otherwise exact in
// decimal. An integer or decimal that overflows stops the job; a value outside
// a function's domain gives NULL. Comparisons and further aggregates are in [Ordered].
type Num struct{ Ordered[Num] }

func (Num) wrap(n *tree.Value) Num  { return Num{ordered[Num](n)} }
func (Num) holds(t types.Type) bool { return t.IsNumeric() }

// Add is v + other.
func (v Num) Add(other Operand[Num]) Num { return call[Num](op.Add, v.n, nodeOf(other)) }

// Sub is v - other.
func (v Num) Sub(other Operand[Num]) Num { return call[Num](op.Sub, v.n, nodeOf(other)) }

// Mul is v × other.
func (v Num) Mul(other Operand[Num]) Num { return call[Num](op.Mul, v.n, nodeOf(other)) }

// Div is true division, as a float64: 7 by 2 is 3.5. It is NULL where other is zero.
func (v Num) Div(other Operand[Num]) Num { return call[Num](op.Div, v.n, nodeOf(other)) }

// IntDiv divides integers as Go does, toward zero. It is NULL where other is zero.
func (v Num) IntDiv(other Operand[Num]) Num { return call[Num](op.IntDiv, v.n, nodeOf(other)) }

// Mod is the remainder, with the sign of v. It is NULL where other is zero.
func (v Num) Mod(other Operand[Num]) Num { return call[Num](op.Mod, v.n, nodeOf(other)) }

// Neg is -v.
func (v Num) Neg() Num { return call[Num](op.Neg, v.n) }

// Abs is v without its sign.
func (v Num) Abs() Num { return call[Num](op.Abs, v.n) }

// Sign is -1, 0 or 1.
func (v Num) Sign() Num { return call[Num](op.Sign, v.n) }

// Floor is the greatest whole number not above v. A float stays a float.
func (v Num) Floor() Num { return call[Num](op.Floor, v.n) }

// Ceil is the least whole number not below v. A float stays a float.
func (v Num) Ceil() Num { return call[Num](op.Ceil, v.n) }

// Round keeps 0 to 15 digits after the point. Halves go away from zero.
func (v Num) Round(digits int) Num { return call[Num](op.Round, v.n, count("Round", digits, 0, 15)) }

// Pow is v to a power.
func (v Num) Pow(exponent Operand[Num]) Num { return call[Num](op.Pow, v.n, nodeOf(exponent)) }

// Sqrt is the square root.
func (v Num) Sqrt() Num { return call[Num](op.Sqrt, v.n) }

// Exp is e to the power v.
func (v Num) Exp() Num { return call[Num](op.Exp, v.n) }

// Ln is the natural logarithm.
func (v Num) Ln() Num { return call[Num](op.Ln, v.n) }

// Log10 is the logarithm to base 10.
func (v Num) Log10() Num { return call[Num](op.Log10, v.n) }

// Log2 is the logarithm to base 2.
func (v Num) Log2() Num { return v.Ln().Div(float(math.Ln2)) }

// Log is the logarithm to a base.
func (v Num) Log(base Operand[Num]) Num { return v.Ln().Div(call[Num](op.Ln, nodeOf(base))) }

// Sin is the sine of v radians.
func (v Num) Sin() Num { return call[Num](op.Sin, v.n) }

// Cos is the cosine of v radians.
func (v Num) Cos() Num { return call[Num](op.Cos, v.n) }

// Tan is the tangent of v radians.
func (v Num) Tan() Num { return call[Num](op.Tan, v.n) }

// Asin is the arcsine.
func (v Num) Asin() Num { return call[Num](op.Asin, v.n) }

// Acos is the arccosine.
func (v Num) Acos() Num { return call[Num](op.Acos, v.n) }

// Atan is the arctangent.
func (v Num) Atan() Num { return call[Num](op.Atan, v.n) }

// Atan2 is the angle of the point (x, v).
func (v Num) Atan2(x Operand[Num]) Num { return call[Num](op.Atan2, v.n, nodeOf(x)) }

// Degrees turns radians into degrees.
func (v Num) Degrees() Num { return v.Mul(float(180 / math.Pi)) }

// Radians turns degrees into radians.
func (v Num) Radians() Num { return v.Mul(float(math.Pi / 180)) }

// IsNaN reports whether v is NaN.
func (v Num) IsNaN() Bool { return call[Bool](op.IsNaN, v.n) }

// IsInf reports whether v is an infinity.
func (v Num) IsInf() Bool { return call[Bool](op.IsInf, v.n) }

// BitAnd is v & other, of integers.
func (v Num) BitAnd(other Operand[Num]) Num { return call[Num](op.BitAnd, v.n, nodeOf(other)) }

// BitOr is v | other, of integers.
func (v Num) BitOr(other Operand[Num]) Num { return call[Num](op.BitOr, v.n, nodeOf(other)) }

// BitXor is v ^ other, of integers.
func (v Num) BitXor(other Operand[Num]) Num { return call[Num](op.BitXor, v.n, nodeOf(other)) }

// BitNot is ^v, of an integer.
func (v Num) BitNot() Num { return call[Num](op.BitNot, v.n) }

// ShiftLeft is v << bits, for 0 to 62 bits. It overflows as Mul does.
func (v Num) ShiftLeft(bits int) Num { return v.Mul(powerOfTwo("ShiftLeft", bits)) }

// ShiftRight is v >> bits, for 0 to 62 bits. It keeps the sign.
func (v Num) ShiftRight(bits int) Num {
	divisor := powerOfTwo("ShiftRight", bits)
	return v.IntDiv(divisor).Sub(If(v.Mod(divisor).Lt(integer(0)), integer(1), integer(0)))
}

func powerOfTwo(method string, bits int) Num {
	if checked := count(method, bits, 0, 62); checked.Form == tree.Mistake {
		return wrap[Num](checked)
	}
	return integer(1 << bits)
}

// In reports whether v equals one of values.
func (v Num) In(values ...int64) Bool {
	list := make([]*tree.Value, len(values))
	for i, value := range values {
		list[i] = integer(value).n
	}
	return in(v.n, list)
}

// Cast converts v to a numeric type, and stops the job if it does not fit. To
// an integer the fraction is cut; to a decimal halves go away from zero.
func (v Num) Cast(to types.Type) Num { return cast[Num](tree.Cast, v.n, to) }

// Widen converts v to a type that holds every value of its own. The compiler refuses any other.
func (v Num) Widen(to types.Type) Num { return cast[Num](tree.Widen, v.n, to) }

// TryCast is [Num.Cast] with NULL for what does not fit.
func (v Num) TryCast(to types.Type) Num { return cast[Num](tree.TryCast, v.n, to) }

// Text is an integer or a decimal as digits. Cast a float to a decimal first.
func (v Num) Text() Str { return cast[Str](tree.Cast, v.n, types.String) }

// FromEpoch is the instant v units after the Unix epoch, or NULL outside the
// years 1 to 9999. The unit is time.Second, time.Millisecond or time.Microsecond.
func (v Num) FromEpoch(unit time.Duration) Time {
	return call[Time](op.FromEpoch, v.n, epochUnit(unit))
}

// Times is the interval of v, an integer, times unit.
func (v Num) Times(unit time.Duration) Interval {
	return cast[Interval](tree.Cast, v.Mul(duration(unit).Millis()).n, types.Interval)
}

// Sum is the aggregate for the sum: an int64, a float64 or a decimal of 38 digits.
func (v Num) Sum() Num { return call[Num](op.Sum, v.n) }

// Mean is the aggregate for the mean, as a float64.
func (v Num) Mean() Num { return call[Num](op.Mean, v.n) }

// Variance is the aggregate for the sample variance. It is NULL for one value.
func (v Num) Variance() Num { return call[Num](op.Variance, v.n) }

// VariancePop is the aggregate for the population variance.
func (v Num) VariancePop() Num { return call[Num](op.VariancePop, v.n) }

// StdDev is the aggregate for the sample standard deviation.
func (v Num) StdDev() Num { return v.Variance().Sqrt() }

// StdDevPop is the aggregate for the population standard deviation.
func (v Num) StdDevPop() Num { return v.VariancePop().Sqrt() }

// Count is the aggregate that counts rows.
func Count() Num { return call[Num](op.CountRows) }
