package conformance

import (
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
)

func aggregateGroups() []aggregateGroup {
	return []aggregateGroup{integerAggregates(), floatAggregates(), exactAggregates(), otherAggregates()}
}

func integerAggregates() aggregateGroup {
	n, by, keep := col.Int32("n"), col.Int32("by"), col.Bool("keep")
	return aggregateGroup{"integers", []expr.Column{n, by, keep}, []string{
		"1 2 true; 2 1 false",
		"- 1 true; - - -",
		"2147483647 1 true; 2147483647 1 true; - 0 true; 5 1 -; 9 - false",
		"1000000001 1 true; 1000000002 2 true; 1000000003 3 true",
		"-7 1 false",
	}, []scalar{
		is("count_rows", expr.Count(), line{"2", "2", "5"}),
		is("count", n.Count(), line{"2", "0", "4"}),
		is("count_distinct", n.CountDistinct(), line{"2", "0", "3"}),
		// Every estimate in use is exact for so few values.
		is("approx_count_distinct", n.ApproxCountDistinct(), line{"2", "0", "3"}),
		is("sum", n.Sum(), line{"3", null, "4294967308"}),
		is("mean", n.Mean(), line{"1.5", null, "1073741827"}),
		is("variance", n.Variance(), line{"0.5", null, "1537228661355883600", "1", null}),
		is("variance_pop", n.VariancePop(), line{"0.25", null, "1152921496016912700", "0.6666666666666666", "0"}),
		is("std_dev", n.StdDev(), line{"0.7071067811865476"}),
		is("std_dev_pop", n.StdDevPop(), line{"0.5"}),
		is("min", n.Min(), line{"1", null, "5"}),
		is("max", n.Max(), line{"2", null, maxInt32}),
		is("first", n.First(by), line{"2", null, "5"}),
		is("last", n.Last(by), line{"1", null, maxInt32}),
		is("collect", expr.Collect(n), line{"[1,2]", null, "[5,9,2147483647,2147483647]"}),
		is("any", keep.Any(), line{yes, yes, yes, yes, no}),
		is("all", keep.All(), line{no, yes, no, yes, no}),
		is("count_rows_where", expr.Count().Where(keep), line{"1", "1", "3", "3", "0"}),
		is("count_distinct_where", n.CountDistinct().Where(keep), line{"1", "0", "1"}),
		is("sum_where", n.Sum().Where(keep), line{"1", null, "4294967294", "3000000006", null}),
		is("first_where", n.First(by).Where(keep), line{"1", null, maxInt32}),
		is("collect_where", expr.Collect(n).Where(keep.Not()), line{"[2]", null, "[9]"}),
		is("of_expression", n.Mul(by).Sum(), line{"4", null, "4294967299"}),
		is("of_constant", lit.Int(2).Sum(), line{"4", "4", "10"}),
		is("combined", n.Max().Sub(n.Min()).Div(expr.Count()), line{"0.5", null}),
	}}
}

func floatAggregates() aggregateGroup {
	x, by := col.Float64("x"), col.Float64("by")
	return aggregateGroup{"floats", []expr.Column{x, by}, []string{
		"1 NaN; NaN 1; 2 Infinity",
		"NaN 0; 1 -0; NaN 0",
		"0 1; -0 2",
		"Infinity 1; 1 2",
		"Infinity 1; -Infinity 2",
		"0.1 1; 0.2 2; -1e-3 -1; - 3",
		"- -",
	}, []scalar{
		is("sum", x.Sum(), line{nan, nan, "0", inf, nan, "0.299", null}),
		is("mean", x.Mean(), line{nan, nan, "0", inf, nan}),
		is("variance", x.Variance(), line{nan, nan, "0", nan, nan}),
		is("min", x.Min(), line{"1", "1", "0", "1", negInf}),
		is("max", x.Max(), line{nan, nan, "0", inf, inf}),
		is("count_distinct", x.CountDistinct(), line{"3", "2", "1"}),
		is("first", x.First(by), line{nan, "1"}),
		is("last", x.Last(by), line{"1", nan}),
		is("collect", expr.Collect(x), line{`[1,2,"NaN"]`}),
		is("max_float32", x.Cast(types.Float32).Max(), line{nan}),
		is("sum_float32", x.Cast(types.Float32).Sum(), line{nan}),
	}}
}

func exactAggregates() aggregateGroup {
	n, d := col.Int64("n"), col.Decimal("d", 10, 2)
	return aggregateGroup{"exact", []expr.Column{n, d}, []string{
		"9223372036854775806 99999999.99; 1 99999999.99",
		"9007199254740993 1.00; -9007199254740 1.00; 0 2.00",
		"-9223372036854775808 -0.01",
		"- -",
	}, []scalar{
		is("sum", n.Sum(), line{maxInt64, "8998192055486253", minInt64, null}),
		is("mean", n.Mean(), line{"4611686018427387904"}),
		is("max", n.Max(), line{"9223372036854775806", "9007199254740993"}),
		is("first_by_int64", d.First(n), line{"99999999.99", "1.00"}),
		is("decimal_sum", d.Sum(), line{"199999999.98", "4.00", "-0.01", null}),
		is("decimal_mean", d.Mean(), line{"99999999.99", "1.3333333333333333"}),
		is("decimal_min", d.Min(), line{"99999999.99", "1.00"}),
		is("decimal_last", n.Last(d), line{"9223372036854775806", "0"}),
		is("decimal_distinct", d.CountDistinct(), line{"1", "2"}),
		is("decimal_collect", expr.Collect(d), line{"[99999999.99,99999999.99]"}),
	}}
}

func otherAggregates() aggregateGroup {
	s, t, d, i := col.String("s"), col.Time("t"), col.Date("d"), col.Interval("i")
	return aggregateGroup{"others", []expr.Column{s, t, d, i}, []string{
		"～ 12:00:00.000002 1969-12-31 -1; 😀 12:00:00.000001 1970-01-01 1; a 12:00:00.000003 - -",
		"a 1969-06-15T00:00:00 0001-01-01 5; B 2024-03-01 9999-12-31 10; a - - -; A 2024-03-01 - -",
		"- - - -",
	}, []scalar{
		is("string_min", s.Min(), line{"a", "A", null}),
		is("string_max", s.Max(), line{"😀", "a"}),
		is("string_distinct", s.CountDistinct(), line{"3", "3", "0"}),
		is("string_first", s.First(t), line{"😀", "a"}),
		is("string_last", s.Last(t), line{"a", "B"}),
		is("last_by_string", t.Last(s), line{"12:00:00.000001"}),
		is("string_collect", expr.Collect(s), line{`["a","～","😀"]`, `["A","B","a","a"]`, null}),
		is("string_join", s.GroupConcat("'"), line{"a'～'😀", "A'B'a'a", null}),
		is("bytes_max", s.Bytes().Max(), line{"😀"}),
		is("time_min", t.Min(), line{"12:00:00.000001", "1969-06-15"}),
		is("time_max", t.Max(), line{"12:00:00.000003"}),
		is("time_distinct", t.CountDistinct(), line{"3", "2"}),
		is("time_collect", expr.Collect(t), line{`["12:00:00.000001","12:00:00.000002","12:00:00.000003"]`}),
		is("date_min", d.Min(), line{"1969-12-31", "0001-01-01"}),
		is("date_first", d.First(i), line{"1969-12-31", "0001-01-01"}),
		is("interval_max", i.Max(), line{"1", "10"}),
		is("any_of_nothing", s.Eq(lit.String("a")).Any(), line{yes, yes, null}),
		is("count_of_arrays", s.Split(",").Count(), line{"3", "4", "0"}),
	}}
}

func stoppingAggregates() []stopping {
	n, d := col.Int64("n"), col.Decimal("d", 38, 0)
	return []stopping{
		{"aggregate/sum", tableOf("input", each(maxInt64, "1"), n).Agg(n.Sum().As("v"))},
		{"aggregate/decimal_sum", tableOf("input", each("99999999999999999999999999999999999999", "1"), d).Agg(d.Sum().As("v"))},
	}
}
