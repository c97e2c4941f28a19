package op

// Arithmetic. The operands are all int64, all float64 or all decimals, each of
// its own precision. Floats follow IEEE 754, so they overflow to an infinity.
var (
	Add = overflows(total("add", arithmetic(sumDigits), "The sum. A decimal has the greater scale and one more whole digit."))
	Sub = overflows(total("sub", arithmetic(sumDigits), "The difference, typed as the sum is."))
	Mul = overflows(total("mul", arithmetic(productDigits), "The product. A decimal has precision p1+p2+1 and scale s1+s2."))
	Div = partial("div", takes(float64T).gives(float64T), "True division, in float64. NULL if the divisor is zero.")

	IntDiv = overflows(partial("int_div", takes(int64T).gives(int64T), "Division of integers, cut toward zero. NULL if the divisor is zero."))
	Mod    = partial("mod", arithmetic(widerDigits), "The remainder of division cut toward zero, so with the dividend's sign. NULL if the divisor is zero.")

	Neg  = overflows(total("neg", arithmetic(widerDigits), "The number with its sign changed."))
	Abs  = overflows(total("abs", arithmetic(widerDigits), "The number without its sign."))
	Sign = total("sign", arithmetic(wholeDigits), "-1, 0 or 1, typed as floor is. NaN for NaN.")

	Floor = total("floor", arithmetic(wholeDigits), "The greatest whole number not above it. A float stays a float, and keeps NaN and the infinities.")
	Ceil  = total("ceil", arithmetic(wholeDigits), "The least whole number not below it, typed as floor is.")
	Round = overflows(total("round", rounding, "The number to a constant count d of digits after the point, 0 to 15, halves away from zero. "+
		"A decimal keeps its scale. A float x gives sign(x)*floor(abs(x)*10^d+0.5)/10^d, or x itself if abs(x)*10^d is NaN or at least 2^52."))
)

var floating = takes(float64T).gives(float64T)

// Functions of float64. NaN in gives NaN out.
var (
	Pow   = partial("pow", floating, "The first to the power of the second. NULL for a negative base with a fractional exponent, and for zero with a negative one.")
	Sqrt  = partial("sqrt", floating, "The square root. NULL below zero.")
	Exp   = total("exp", floating, "e to this power.")
	Ln    = partial("ln", floating, "The natural logarithm. NULL at or below zero.")
	Log10 = partial("log10", floating, "The logarithm to base 10. NULL at or below zero.")
	Sin   = partial("sin", floating, "The sine of radians. NULL for an infinity.")
	Cos   = partial("cos", floating, "The cosine of radians. NULL for an infinity.")
	Tan   = partial("tan", floating, "The tangent of radians. NULL for an infinity.")
	Asin  = partial("asin", floating, "The arcsine. NULL outside -1 to 1.")
	Acos  = partial("acos", floating, "The arccosine. NULL outside -1 to 1.")
	Atan  = total("atan", floating, "The arctangent.")
	Atan2 = total("atan2", floating, "The angle of the point (second, first), with -0 taken as 0.")

	IsNaN = total("is_nan", takes(float64T).gives(boolean), "Whether it is NaN.")
	IsInf = total("is_inf", takes(float64T).gives(boolean), "Whether it is an infinity of either sign.")
)

// Operations on the two's complement bits of int64.
var (
	BitAnd = total("bit_and", takes(int64T).gives(int64T), "The bits set in both.")
	BitOr  = total("bit_or", takes(int64T).gives(int64T), "The bits set in either.")
	BitXor = total("bit_xor", takes(int64T).gives(int64T), "The bits set in just one.")
	BitNot = total("bit_not", takes(int64T).gives(int64T), "Every bit flipped, which is -1 minus the number.")
)
