package conformance

import (
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
)

func numberGroups() []scalarGroup {
	return []scalarGroup{int64s(), int32s(), floats(), floatPairs(), decimals(), wideDecimals(), mixedNumbers()}
}

// comparisons are the cases that every ordered type has.
func comparisons[T interface {
	kind[T]
	Eq(expr.Operand[T]) expr.Bool
	Ne(expr.Operand[T]) expr.Bool
	Lt(expr.Operand[T]) expr.Bool
	Le(expr.Operand[T]) expr.Bool
	Gt(expr.Operand[T]) expr.Bool
	Ge(expr.Operand[T]) expr.Bool
	IdenticalTo(expr.Operand[T]) expr.Bool
	NullIf(expr.Operand[T]) T
}](a, b T, low, high string) []scalar {
	return []scalar{
		is("unchanged", a, line{low, high, low}, line{high, low, high}),
		is("eq", a.Eq(b), line{low, low, yes}, line{low, high, no}, line{null, null, null}),
		is("ne", a.Ne(b), line{high, high, no}, line{low, high, yes}),
		is("lt", a.Lt(b), line{low, high, yes}, line{high, high, no}, line{low, null, null}),
		is("le", a.Le(b), line{high, high, yes}, line{high, low, no}),
		is("gt", a.Gt(b), line{high, low, yes}, line{low, low, no}),
		is("ge", a.Ge(b), line{low, low, yes}, line{low, high, no}),
		is("identical", a.IdenticalTo(b), line{null, null, yes}, line{low, null, no}, line{high, high, yes}),
		is("null_if", a.NullIf(b), line{high, high, null}, line{low, high, low}, line{low, null, low}),
		is("greatest", expr.Greatest[T](a, b), line{low, high, high}, line{high, low, high}, line{low, null, low}, line{null, null, null}),
		is("least", expr.Least[T](a, b), line{low, high, low}, line{high, low, low}, line{null, high, high}),
		is("coalesce", expr.Coalesce[T](a, b), line{null, high, high}, line{low, high, low}),
	}
}

func int64s() scalarGroup {
	a, b := col.Int64("a"), col.Int64("b")
	edges := line{minInt64, "-7", "-1", "0", "2", maxInt64}
	return scalarGroup{"int64", []expr.Column{a, b}, cross(edges, edges), append(comparisons(a.Num, b.Num, "9007199254740992", "9007199254740993"),
		is("add", a.Add(b), line{"7", "2", "9"}, line{"9223372036854775806", "1", maxInt64}, line{maxInt64, "1", stops}),
		is("sub", a.Sub(b), line{"7", "2", "5"}, line{"-1", maxInt64, minInt64}, line{"0", minInt64, stops}),
		is("mul", a.Mul(b), line{"-4294967296", "2147483648", minInt64}, line{"4294967296", "2147483648", stops}),
		is("div", a.Div(b), line{"7", "2", "3.5"}, line{"7", "0", null}, line{"0", "0", null}),
		is("int_div", a.IntDiv(b), line{"7", "2", "3"}, line{"-7", "2", "-3"}, line{"7", "0", null},
			line{maxInt64, "2", "4611686018427387903"}, line{minInt64, "-1", stops}),
		is("mod", a.Mod(b), line{"-7", "2", "-1"}, line{"7", "-2", "1"}, line{"7", "0", null}, line{minInt64, "-1", "0"}),
		is("neg", a.Neg(), line{maxInt64, "-9223372036854775807"}, line{minInt64, stops}),
		is("abs", a.Abs(), line{"-7", "7"}, line{minInt64, stops}),
		is("sign", a.Sign(), line{minInt64, "-1"}, line{"0", "0"}, line{"7", "1"}),
		is("whole", a.Floor().Ceil().Round(2), line{maxInt64, maxInt64}),
		is("bit_and", a.BitAnd(b), line{"12", "10", "8"}, line{"-1", minInt64, minInt64}),
		is("bit_or", a.BitOr(b), line{"12", "10", "14"}, line{maxInt64, minInt64, "-1"}),
		is("bit_xor", a.BitXor(b), line{"12", "10", "6"}, line{"-1", minInt64, maxInt64}),
		is("bit_not", a.BitNot(), line{"0", "-1"}, line{minInt64, maxInt64}),
		is("shift_left", a.ShiftLeft(33), line{"-7", "-60129542144"}),
		is("shift_right", a.ShiftRight(1), line{"-7", "-4"}, line{"7", "3"}, line{minInt64, "-4611686018427387904"}),
		is("in", a.In(-7, 2, 1<<63-1), line{"-7", yes}, line{"7", no}, line{maxInt64, yes}, line{null, null}),
		is("in_nothing", a.In(), line{"7", no}, line{null, no}),
		is("between", a.Between(lit.Int(-1), b), line{"2", "2", yes}, line{"-7", null, no}, line{"7", null, null}),
		is("clip", a.Clip(lit.Int(-1), b), line{"-7", "2", "-1"}, line{"7", "2", "2"}, line{"7", null, "7"}, line{null, "2", null}),
		is("sqrt", a.Sqrt(), line{"16", "4"}, line{"-1", null}),
		is("pow", a.Pow(lit.Int(-2)), line{"2", "0.25"}, line{"0", null}),
		is("text", a.Text(), line{minInt64, minInt64}),
		is("least_literal", a.Eq(lit.Int(-1<<63)), line{minInt64, yes}),
		is("minus_negative", a.Sub(lit.Int(-1)).Neg().Neg(), line{"7", "8"}),
	)}
}

func int32s() scalarGroup {
	a, b := col.Int32("a"), col.Int32("b")
	edges := line{minInt32, "-1", "0", "3", maxInt32}
	return scalarGroup{"int32", []expr.Column{a, b}, cross(edges, edges), append(comparisons(a.Num, b.Num, minInt32, maxInt32),
		is("add", a.Add(b), line{maxInt32, "1", "2147483648"}),
		is("add_literal", a.Add(lit.Int(1)), line{maxInt32, "2147483648"}),
		is("sub", a.Sub(b), line{minInt32, "1", "-2147483649"}),
		is("mul", a.Mul(b), line{minInt32, minInt32, "4611686018427387904"}),
		is("mul_twice", a.Mul(b).Mul(b), line{"3", "3", "27"}, line{maxInt32, maxInt32, stops}),
		is("div", a.Div(b), line{"1", "2", "0.5"}),
		is("int_div", a.IntDiv(b), line{minInt32, "-1", "2147483648"}),
		is("mod", a.Mod(b), line{minInt32, "-1", "0"}),
		is("neg", a.Neg(), line{minInt32, "2147483648"}),
		is("abs", a.Abs(), line{minInt32, "2147483648"}),
		is("bit_not", a.BitNot(), line{minInt32, maxInt32}),
		is("literals", lit.Int(1<<31-1).Add(lit.Int(1<<31-1)).Add(a), line{"0", "4294967294"}),
		is("literal_division", lit.Int(7).Div(lit.Int(2)).Add(a), line{"0", "3.5"}),
		is("by_literal_zero", a.IntDiv(lit.Int(0)).FillNull(a.Mod(lit.Int(0))), line{"3", null}),
	)}
}

func floats() scalarGroup {
	x := col.Float64("x")
	edges := each(nan, inf, negInf, "0", "-0", "1", "-1", "0.5", "-0.5", "0.1", "1e-300", "5e-324", "1e300", "-1e300",
		"1.7976931348623157e308", "4503599627370497", "-1234.5678", "710", "-750")
	return scalarGroup{"floats", []expr.Column{x}, edges, []scalar{
		is("neg", x.Neg(), line{inf, negInf}),
		is("abs", x.Abs(), line{"-1.5", "1.5"}, line{nan, nan}),
		is("sign", x.Sign(), line{"-1e-300", "-1"}, line{"0", "0"}, line{nan, nan}),
		is("floor", x.Floor(), line{"-2.5", "-3"}, line{"1e30", "1e30"}, line{nan, nan}, line{negInf, negInf}),
		is("ceil", x.Ceil(), line{"-2.5", "-2"}, line{"2.1", "3"}, line{"-1e30", "-1e30"}, line{nan, nan}),
		is("round_0", x.Round(0), line{"2.5", "3"}, line{"-2.5", "-3"}, line{"0.5", "1"}, line{nan, nan}, line{"1e30", "1e30"}),
		is("round_2", x.Round(2), line{"1.005", "1"}, line{"-0.125", "-0.13"}, line{inf, inf}),
		is("round_15", x.Round(15), line{"1e300", "1e300"}, line{"6e-16", "1e-15"}),
		is("sqrt", x.Sqrt(), line{"2.25", "1.5"}, line{"-1", null}, line{nan, nan}, line{inf, inf}),
		is("exp", x.Exp(), line{"1", "2.718281828459045"}, line{"710", inf}, line{"-750", "0"}, line{negInf, "0"}),
		is("ln", x.Ln(), line{"100", "4.605170185988092"}, line{"0", null}, line{"-1", null}, line{nan, nan}, line{inf, inf}),
		is("log10", x.Log10(), line{"100", "2"}, line{"0", null}),
		is("log2", x.Log2(), line{"0.5", "-1"}),
		is("sin", x.Sin(), line{"0.5", "0.479425538604203"}, line{inf, null}, line{nan, nan}),
		is("cos", x.Cos(), line{"0", "1"}, line{negInf, null}),
		is("tan", x.Tan(), line{"1", "1.5574077246549023"}, line{inf, null}),
		is("asin", x.Asin(), line{"1", "1.5707963267948966"}, line{"2.5", null}, line{nan, nan}),
		is("acos", x.Acos(), line{"-1", "3.141592653589793"}, line{"-2.5", null}),
		is("atan", x.Atan(), line{inf, "1.5707963267948966"}),
		is("degrees", x.Degrees(), line{"1", "57.29577951308232"}),
		is("radians", x.Radians(), line{"100", "1.7453292519943295"}),
		is("is_nan", x.IsNaN(), line{nan, yes}, line{inf, no}, line{null, null}),
		is("is_inf", x.IsInf(), line{nan, no}, line{negInf, yes}, line{"1.7976931348623157e308", no}),
		is("in", x.In(0, 1), line{"-0", yes}, line{nan, no}),
		is("above_literal", x.Gt(lit.Float(1)), line{nan, yes}, line{"1", no}),
		is("at_most_literal", x.Le(lit.Float(1e300)), line{nan, no}, line{"1e300", yes}),
		is("not_below_literal", x.Lt(lit.Float(0)).Not(), line{nan, yes}, line{"-0", yes}),
		is("equals_zero", x.Eq(lit.Float(0)), line{"-0", yes}, line{"5e-324", no}),
		is("equals_itself", x.Eq(x), line{nan, yes}, line{null, null}),
		is("clip", x.Clip(lit.Int(-1), lit.Int(1)), line{nan, "1"}, line{negInf, "-1"}),
		is("by_literal_zero", x.Div(lit.Float(0)), line{"1", null}),
		is("times_zero", x.Mul(lit.Float(0)), line{inf, nan}, line{null, null}),
		is("minus_itself", x.Sub(x), line{inf, nan}),
	}}
}

func floatPairs() scalarGroup {
	x, y := col.Float64("x"), col.Float64("y")
	edges := line{nan, inf, negInf, "0", "-2", "0.5", "1e308"}
	rows := append(cross(edges, edges), lines("-0 0; 0 -0; -0 -1; 1 NaN; 1 Infinity; -1 Infinity; 1e-300 1e-300; 1e-300 1e300; -7.5 2; 1e18 7; 1 0.1")...)
	return scalarGroup{"float_pairs", []expr.Column{x, y}, rows, append(comparisons(x.Num, y.Num, inf, nan),
		is("add", x.Add(y), line{"0.1", "0.2", "0.30000000000000004"}, line{"1e308", "1e308", inf}, line{inf, negInf, nan}),
		is("sub", x.Sub(y), line{"0.5", "-2", "2.5"}),
		is("mul", x.Mul(y), line{"1e308", "10", inf}, line{"1e-300", "1e-300", "0"}),
		is("div", x.Div(y), line{"1", "0", null}, line{"1", "-0", null}, line{nan, "0", null}, line{"1e308", "0.5", inf}),
		is("mod", x.Mod(y), line{"7.5", "2", "1.5"}, line{"-7.5", "2", "-1.5"}, line{"1", "0", null}, line{"0.5", inf, "0.5"}, line{inf, "0.5", nan}),
		is("pow", x.Pow(y), line{"-2", "3", "-8"}, line{"-8", "0.5", null}, line{"0", "-2", null}, line{"0", "0", "1"},
			line{"10", "400", inf}, line{nan, "0", nan}),
		is("log", x.Log(y), line{"8", "2", "3"}, line{"8", "1", null}, line{"8", "-2", null}),
		is("atan2", x.Atan2(y), line{"1", "-1", "2.356194490192345"}, line{"0", "0", "0"}),
	)}
}

func decimals() scalarGroup {
	a, b := col.Decimal("a", 10, 2), col.Decimal("b", 6, 3)
	rows := cross(line{"-99999999.99", "-2.50", "-0.01", "0.00", "1.25", "99999999.99"}, line{"-999.999", "0.000", "0.001", "1.250"})
	return scalarGroup{"decimals", []expr.Column{a, b}, rows, []scalar{
		is("eq", a.Eq(b), line{"1.25", "1.250", yes}),
		is("lt", a.Lt(b), line{"0.00", "0.001", yes}),
		is("greatest", expr.Greatest(a, b), line{"1.25", "0.001", "1.250"}),
		is("coalesce", a.FillNull(b), line{"99999999.99", null, "99999999.990"}),
		is("add", a.Add(b), line{"99999999.99", "999.999", "100000999.989"}),
		is("sub", a.Sub(b), line{"0.00", "0.001", "-0.001"}),
		is("mul", a.Mul(b), line{"99999999.99", "-999.999", "-99999899990.00001"}),
		is("div", a.Div(b), line{"1.00", "3.000", "0.3333333333333333"}, line{"1.00", "0.000", null}),
		is("mod", a.Mod(b), line{"-7.50", "2.000", "-1.500"}, line{"1.00", "0.000", null}),
		is("neg", a.Neg(), line{"0.00", "0.00"}, line{"1.25", "-1.25"}),
		is("abs", a.Abs(), line{"-0.01", "0.01"}),
		is("sign", a.Sign(), line{"-0.01", "-1"}),
		is("floor", a.Floor(), line{"-0.01", "-1"}, line{"-99999999.99", "-100000000"}),
		is("ceil", a.Ceil(), line{"-0.01", "0"}, line{"99999999.99", "100000000"}),
		is("round_0", a.Round(0), line{"-2.50", "-3.00"}, line{"99999999.99", "100000000.00"}),
		is("round_1", a.Round(1), line{"1.25", "1.30"}),
		is("round_5", a.Round(5), line{"1.25", "1.25"}),
		is("discount", a.Mul(lit.Int(1).Sub(b)), line{"1.25", "0.001", "1.24875"}),
		is("times_literal", a.Mul(lit.Decimal("0.908")), line{"-2.50", "-2.27000"}),
		is("plus_float", a.Add(lit.Float(0.5)), line{"1.25", "1.75"}),
		is("in", a.In(0, 1), line{"1.00", yes}, line{"1.25", no}),
		is("text", a.Text(), line{"-0.01", "-0.01"}, line{"0.00", "0.00"}, line{"100.00", "100.00"}),
		is("text_of_sum", a.Add(b).Text(), line{"1.25", "1.250", "2.500"}),
	}}
}

func wideDecimals() scalarGroup {
	a, b, c := col.Decimal("a", 38, 0), col.Decimal("b", 38, 0), col.Decimal("c", 38, 18)
	const most, fine = "99999999999999999999999999999999999999", "12345678901234567890.123456789012345678"
	half := c.TryCast(types.Decimal(18, 9))
	return scalarGroup{"wide_decimals", []expr.Column{a, b, c}, cross(line{"-" + most, "0", most}, line{"-1", "7", most}),
		append(comparisons(a.Num, b.Num, "99999999999999999999999999999999999998", most),
			is("add", a.Add(b), line{most, "-1", "99999999999999999999999999999999999998"}, line{most, "1", stops}),
			is("sub", a.Sub(b), line{most, most, "0"}),
			is("mul", a.Mul(b), line{"9999999999999999999", "10000000000000000001", most}, line{most, "7", stops}),
			is("mod", a.Mod(b), line{most, "7", "1"}),
			is("neg", a.Neg(), line{most, "-" + most}),
			is("text", c.Text(), line{null, null, fine, fine}, line{null, null, "0.000000000000000001", "0.000000000000000001"},
				line{null, null, "0.000000000000000000", "0.000000000000000000"}),
			is("floor", c.Floor(), line{null, null, "-" + fine, "-12345678901234567891"}),
			is("neg_and_abs", c.Neg().Abs(), line{null, null, fine, fine}),
			is("squared", half.Mul(half), line{null, null, "1.000000001000000000", "1.000000002000000001"}),
		)}
}

func mixedNumbers() scalarGroup {
	i, l, f, x, d := col.Int32("i"), col.Int64("l"), col.Float32("f"), col.Float64("x"), col.Decimal("d", 5, 2)
	rows := lines("-1 -1 NaN NaN -1.00; 0 0 -0 0 0.00; 2147483647 9223372036854775807 3.4028235e38 1e300 999.99; 1 1 -Infinity 1 1.00; 3 3 1e-45 3 3.00")
	return scalarGroup{"mixed_numbers", []expr.Column{i, l, f, x, d}, rows, []scalar{
		is("float32", f.Num, line{null, null, "0.1", "0.1"}),
		is("float32_sum", f.Add(f), line{null, null, "3.4028235e38", "6.805646932770577e38"}),
		is("float32_widened", f.Eq(x), line{null, null, "0.1", "0.1", no}, line{null, null, "0.5", "0.5", yes}),
		is("float32_eq", f.Eq(f.Neg().Cast(types.Float32)), line{null, null, nan, yes}, line{null, null, "0", yes}),
		is("float32_to_float64", f.Cast(types.Float64), line{null, null, "0.1", "0.10000000149011612"}),
		is("int_and_float32", i.Add(f), line{"16777217", null, "0", "16777217"}),
		is("int_widths", i.Lt(l), line{maxInt32, "2147483648", yes}),
		is("int_and_float", l.Eq(x), line{null, "9007199254740993", null, "9007199254740992", yes}),
		is("int_and_decimal", l.Add(d), line{null, maxInt64, null, null, "0.50", "9223372036854775807.50"}),
		is("int_times_decimal", i.Mul(d), line{maxInt32, null, null, null, "0.50", "1073741823.50"}),
		is("int_below_decimal", l.Lt(d), line{null, "0", null, null, "0.01", yes}),
		is("decimal_and_float", d.Eq(x), line{null, null, null, "0.1", "0.10", yes}),
		is("coalesce", expr.Coalesce(i, l, d), line{null, null, null, null, "0.50", "0.50"}, line{"3", "3.00"}),
		is("greatest", expr.Greatest(i, l, x), line{"7", "7"}, line{"1", "2", null, "2.5", "2.5"}),
	}}
}
