package conformance

import (
	"math"
	"strconv"
	"time"

	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
)

func logicGroups() []scalarGroup { return []scalarGroup{bools(), guards(), nesting(), literals()} }

func bools() scalarGroup {
	p, q := col.Bool("p"), col.Bool("q")
	truths := line{yes, no, null}
	return scalarGroup{"bools", []expr.Column{p, q}, cross(truths, truths), append(comparisons(p.Bool, q.Bool, no, yes),
		is("and", p.And(q), line{no, null, no}, line{null, no, no}, line{yes, null, null}, line{yes, yes, yes}),
		is("or", p.Or(q), line{yes, null, yes}, line{null, yes, yes}, line{no, null, null}, line{no, no, no}),
		is("not", p.Not(), line{yes, no}, line{null, null}),
		is("excluded_middle", p.Or(p.Not()), line{null, null}),
		is("contradiction", p.And(p.Not()), line{null, null}),
		is("precedence", p.Or(q).And(p.Not()).Eq(q.IsNull()).Not().IsNull(), line{null, yes, yes}),
		is("is_null", expr.ValueOf(p).IsNull(), line{null, yes}, line{no, no}),
		is("not_null", p.NotNull(), line{null, no}, line{no, yes}),
		is("text", p.Text(), line{yes, yes}, line{no, no}, line{null, null}),
		is("number", p.Cast(types.Int64), line{yes, "1"}, line{no, "0"}, line{null, null}),
		is("if", expr.If(p, lit.String("a"), lit.String("longer")), line{yes, "a"}, line{null, "longer"}),
		is("if_of_bools", expr.If(p, q, lit.Bool(true)), line{null, no, yes}, line{yes, null, null}),
		is("if_unpadded", expr.If(p, lit.String("a"), lit.String("longer")).Concat(lit.String("|")), line{yes, "a|"}),
		is("when", expr.When(p, lit.Int(1)).When(q, lit.Float(2.5)).Else(lit.Int(3)), line{yes, yes, "1"}, line{null, yes, "2.5"}, line{no, null, "3"}),
		is("when_else_null", expr.When(p, lit.Int(1)).ElseNull(), line{no, null}),
	)}
}

// guards are cases whose failing part must not be computed.
func guards() scalarGroup {
	s, n := col.String("s"), col.Int64("n")
	number, bad := s.Cast(types.Int64), s.Eq(lit.String("n/a"))
	doubled := n.Mul(lit.Int(2))
	return scalarGroup{"guards", []expr.Column{s, n}, lines("12 1; 0 -; n/a 5; - 9223372036854775807"), []scalar{
		is("if", expr.If(bad, lit.Int(-1), number), line{"n/a", "-1"}, line{"12", "12"}),
		is("if_used_twice", expr.If(bad, lit.Int(-1), number.Mul(number).Add(number)), line{"n/a", "-1"}, line{"12", "156"}),
		is("if_under_domain", expr.If(bad, lit.Float(-1), number.Ln().Sqrt()), line{"n/a", "-1"}, line{"1", "0"}),
		is("and", bad.Not().And(number.Gt(lit.Int(0))), line{"n/a", no}, line{"12", yes}),
		is("or", bad.Or(number.Gt(lit.Int(0))), line{"n/a", yes}, line{"0", no}),
		is("coalesce", expr.Coalesce(n, number), line{"n/a", "5", "5"}, line{"12", "12"}),
		is("coalesce_of_if", expr.Coalesce(s.Length(), expr.When(doubled.Gt(lit.Int(0)).And(doubled.Lt(lit.Int(9))), doubled).ElseNull()), line{"12", maxInt64, "2"}),
		is("overflow", expr.When(n.Lt(lit.Int(100)), doubled).When(n.Lt(lit.Int(1000)), doubled.Neg()).Else(n), line{null, maxInt64, maxInt64}),
		is("or_fail", s.NullIf(lit.String("n/a")).OrFail("cannot cast ", s), line{"12", "12"}, line{null, null}, line{"n/a", stops}),
		is("constant_failure", expr.If(s.Eq(lit.String("never")), lit.String("x").Cast(types.Int64), n), line{"12", "1", "1"}),
	}}
}

// nesting has operations that each repeat an operand in some dialect, 50 deep.
func nesting() scalarGroup {
	x, n, s := col.Float64("x"), col.Int64("n"), col.String("s")
	float, integer, text, chosen := x.Num, n.Num, s.Str, n.Num
	for i := range int64(25) {
		float = float.Sqrt().Div(lit.Float(0.5))
		integer = integer.Add(n).IntDiv(n)
		text = text.Replace(lit.String("a"), lit.String("b")).From(lit.Int(i % 2))
		chosen = expr.Greatest(chosen.NullIf(lit.Int(i)), lit.Int(i+1))
	}
	return scalarGroup{"nesting", []expr.Column{x, n, s}, lines("-1 0 short; NaN -3 😀; 1e300 9223372036854775807 -"), []scalar{
		is("floats", float, line{"4", "4"}),
		is("integers", integer, line{null, "1", "26"}),
		is("strings", text, line{null, null, "twelve chars and more", " bnd more"}),
		is("choices", chosen, line{null, "3", "25"}),
	}}
}

// awkward is text that some engine takes for syntax.
var awkward = []string{
	"it's", `say "hi"`, "back`tick", `back\slash`, `trailing\`, `\n and \u0041`, "line\nbreak", "carriage\rreturn", "tab\there", "${x}", "${spark.master}",
	"a.b", " padded ", "select", "NULL", "😀", "naïve 名前", "semi;colon", "-- dashes", "/* comment */", "100%_", "{0}", "?", "$1", ":name", "a,b", "[0]", "\x01\x7f\u2028",
}

func literals() scalarGroup {
	s := col.String("s")
	cases := []scalar{
		is("empty", lit.String(""), line{""}),
		is("bytes", lit.Bytes([]byte("\x00\xff'\\")), line{"\x00\xff'\\"}),
		is("no_bytes", lit.Bytes(nil), line{""}),
		is("int32", lit.Int(math.MinInt32), line{minInt32}),
		is("int64", lit.Int(math.MinInt64), line{minInt64}),
		is("float", lit.Float(0.1).Add(lit.Float(0.2)).Eq(lit.Float(0.30000000000000004)), line{yes}),
		is("greatest_float", lit.Float(math.MaxFloat64), line{"1.7976931348623157e308"}),
		is("tiny_float", lit.Float(math.SmallestNonzeroFloat64).Gt(lit.Float(0)), line{yes}),
		is("nan", lit.Float(math.NaN()), line{nan}),
		is("infinity", lit.Float(math.Inf(-1)), line{negInf}),
		is("decimal", lit.Decimal("-1234567890123456789012345678.0123456789"), line{"-1234567890123456789012345678.0123456789"}),
		is("first_day", lit.Date(1, time.January, 1), line{"0001-01-01"}),
		is("last_instant", lit.Time(instant("9999-12-31T23:59:59.999999")), line{"9999-12-31T23:59:59.999999"}),
		is("early_instant", lit.Time(instant("1500-02-28T01:02:03.000004")), line{"1500-02-28T01:02:03.000004"}),
		is("interval", lit.Interval(-100*24*time.Hour), line{"-8640000000"}),
		is("null", lit.Null(s), line{null}),
		is("null_array", lit.Null(col.Array("a", s)), line{null}),
		is("unchanged", s.Str),
		is("in", s.In(awkward...), line{"it's", yes}, line{"its", no}),
	}
	for i, text := range awkward {
		cases = append(cases, is("text_"+strconv.Itoa(i), expr.If(s.Eq(lit.String(text)), lit.String("same"), lit.String(text)), line{text}, line{text, "same"}))
	}
	return scalarGroup{"literals", []expr.Column{s}, nil, cases}
}
