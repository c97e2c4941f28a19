package conformance

import (
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/types"
)

func castGroups() []scalarGroup {
	return []scalarGroup{floatCasts(), exactCasts(), parsingNumbers(), parsingTimes()}
}

func floatCasts() scalarGroup {
	x := col.Float64("x")
	rows := each(inf, negInf, "-0", "-0.9", "2147483647.9", "2147483648", "-2147483648.9", "-2147483649", "-9223372036854775808",
		"9223372036854774784", "1e-300", "1e300", "0.125", "-0.004", "999.994", "999.996")
	return scalarGroup{"float_casts", []expr.Column{x}, rows, []scalar{
		is("try_int32", x.TryCast(types.Int32), line{"2.7", "2"}, line{"-2.7", "-2"}, line{nan, null}, line{"1e30", null}, line{"2147483647.9", maxInt32}),
		is("try_int64", x.TryCast(types.Int64), line{"9223372036854775808", null}, line{minInt64, minInt64}),
		is("int32", x.Cast(types.Int32), line{"2.7", "2"}, line{null, null}, line{nan, stops}),
		is("int64", x.Cast(types.Int64), line{"1e30", stops}),
		is("try_float32", x.TryCast(types.Float32), line{"0.1", "0.1"}, line{"1e300", null}, line{inf, inf}, line{nan, nan}, line{"1e-300", "0"}),
		is("try_decimal", x.TryCast(types.Decimal(5, 2)), line{"0.125", "0.13"}, line{"-0.125", "-0.13"}, line{"999.996", null}, line{nan, null}),
		is("try_decimal_as_written", x.TryCast(types.Decimal(38, 2)), line{"1.005", "1.01"}, line{"1e30", "1000000000000000000000000000000.00"}),
		is("text_by_decimal", x.TryCast(types.Decimal(12, 1)).Text(), line{"1", "1.0"}, line{"1e7", "10000000.0"}),
	}}
}

func exactCasts() scalarGroup {
	n, d := col.Int64("n"), col.Decimal("d", 24, 3)
	rows := []line{
		{minInt64, "-9223372036854775808.999"}, {maxInt64, "9223372036854775807.999"}, {"0", "9223372036854775808.000"},
		{minInt32, "-2147483648.999"}, {maxInt32, "2147483648.000"}, {"-2147483649", "-0.004"}, {"999", "0.000"},
	}
	return scalarGroup{"exact_casts", []expr.Column{n, d}, rows, []scalar{
		is("try_int32", n.TryCast(types.Int32), line{maxInt32, maxInt32}, line{"2147483648", null}),
		is("int32", n.Cast(types.Int32), line{minInt32, minInt32}, line{"2147483648", stops}),
		is("float64", n.Cast(types.Float64), line{maxInt64, "9223372036854775808"}),
		is("float32", n.Cast(types.Float32), line{"16777217", "16777216"}),
		is("decimal", n.Cast(types.Decimal(21, 2)), line{minInt64, minInt64 + ".00"}),
		is("try_decimal", n.TryCast(types.Decimal(5, 2)), line{"999", "999.00"}, line{"1000", null}),
		is("decimal_to_int32", d.TryCast(types.Int32), line{null, "2.500", "2"}, line{null, "-2.999", "-2"}),
		is("decimal_to_int64", d.TryCast(types.Int64), line{null, "9223372036854775807.999", maxInt64}),
		is("decimal_to_float64", d.Cast(types.Float64), line{null, "0.100", "0.1"}),
		is("decimal_to_float32", d.TryCast(types.Float32), line{null, "0.100", "0.1"}),
		is("decimal_rounded", d.TryCast(types.Decimal(5, 2)), line{null, "-1.005", "-1.01"}, line{null, "999.995", null}),
		is("decimal_narrowed", d.Cast(types.Decimal(5, 2)), line{null, "999.994", "999.99"}, line{null, "999.995", stops}),
		is("decimal_widened", d.Widen(types.Decimal(38, 10)), line{null, "2.500", "2.5000000000"}),
	}}
}

func parsingNumbers() scalarGroup {
	s := col.String("s")
	rows := each("", " ", "-", "+", ".", "-0", "007", "1.", ".5", "-.5e1", "1e", "1 2", "12\n", "\t12", "１２", "1d", "1f", "1L", "1,5", "--1",
		minInt32, "-2147483649", minInt64, "9223372036854775808", "00000000000000000000000000000000000000000012",
		"123456789012345678901234567890123456789012", "1e-999", "1E+2", "inf", "nan", "+Infinity", "0.004", "t", "yes", "0", " False ")
	return scalarGroup{"parse_numbers", []expr.Column{s}, rows, []scalar{
		is("try_int32", s.TryCast(types.Int32), line{" +12 ", "12"}, line{"12.00", "12"}, line{"1.5", null}, line{"1e2", null},
			line{"0x1F", null}, line{"1_000", null}, line{"2147483648", null}),
		is("try_int64", s.TryCast(types.Int64), line{maxInt64, maxInt64}, line{"9007199254740993.0", "9007199254740993"}),
		is("int64", s.Cast(types.Int64), line{"12", "12"}, line{null, null}, line{"n/a", stops}),
		is("try_float64", s.TryCast(types.Float64), line{"1e2", "100"}, line{nan, nan}, line{negInf, negInf}, line{"0x1F", null}, line{"1e999", null}),
		is("try_float32", s.TryCast(types.Float32), line{"0.1", "0.1"}, line{"1e39", null}),
		is("try_decimal", s.TryCast(types.Decimal(6, 2)), line{"-1.005", "-1.01"}, line{"1e2", "100.00"}, line{"9999.995", null}, line{nan, null}),
		is("try_wide_decimal", s.TryCast(types.Decimal(38, 18)), line{"12345678901234567890.1234567890123456785", "12345678901234567890.123456789012345679"}),
		is("try_bool", s.TryBool(), line{"TRUE", yes}, line{"false", no}, line{"yes", null}, line{"1", null}),
		is("bool", s.ToBool(), line{"TRUE", yes}, line{"yes", stops}),
	}}
}

func parsingTimes() scalarGroup {
	s := col.String("s")
	rows := each("", "soon", "2024", "2024-3-1", "20240301", "2024-13-01", "2024-00-10", "2024-04-31", "2023-02-29", "1900-02-29", "2000-02-29", "0000-01-01",
		"0001-01-01", "1582-10-10", "9999-12-31T23:59:59.999999Z", "2024-03-01T24:00:00", "2024-03-01T12:00:60", "2024-03-01T", "2024-03-01T12",
		" 2024-03-01 12:30 ", "2024-03-01T12:00:00+0530", "2024-03-01 12:00:00 -03", "2024-03-01T12:00:00-00:30", "2024-03-01T12:00:00 UTC",
		"2024-03-01T12:00:00+15:59", "1969-12-31T23:59:59.5Z", "2024-03-10 02:30:00", "1709294400", "2024-03-01\n", "31/02/2024 23:00", "01/03/2024 24:00")
	return scalarGroup{"parse_times", []expr.Column{s}, rows, []scalar{
		is("try_date", s.TryDate(), line{"2024-02-29", "2024-02-29"}, line{"2024-02-30", null}, line{"2024-03-01T12:00:00", null}),
		is("date", s.ToDate(), line{"2024-02-30", stops}),
		is("try_time", s.TryTime(), line{"2024-03-01T11:15:00+02:00", "09:15:00"}, line{"2024-03-01T04:15:00.250-05:00", "09:15:00.25"},
			line{"2024-03-01 09:15:00", "09:15:00"}, line{"2024-03-01", "00:00:00"}, line{"2024-03-01T00:00:00.9999999Z", "00:00:00.999999"},
			line{"2024-02-30T00:00:00Z", null}),
		is("time", s.ToTime(), line{"2024-03-01T12:00:00Z", "12:00:00"}, line{"soon", stops}),
		is("pattern", s.ParseTime("%d/%m/%Y %H:%M"), line{"01/03/2024 23:00", "23:00:00"}, line{"30/02/2024 23:00", null}, line{"1/3/2024 23:00", null}),
		is("pattern_of_day", s.ParseTime("%Y-%m-%d"), line{"2024-02-30", null}, line{"2024-02-29", "2024-02-29T00:00:00"}),
		is("pattern_of_clock", s.ParseTime("%H時%M'%S.%L%%"), line{"23時05'09.120%", "1970-01-01T23:05:09.12"}),
	}}
}
