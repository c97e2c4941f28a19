package conformance

import (
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

func nestedGroups() []scalarGroup {
	return []scalarGroup{arrays(), stringArrays(), floatArrays(), mapLookups(), structs(), deepValues()}
}

func arrays() scalarGroup {
	a, i, j, b := col.Array("a", col.Int32("e")), col.Int64("i"), col.Int64("j"), col.Array("b", col.Int64("e"))
	const tens, gaps = "[10,20,30]", "[3,null,1,3,null]"
	rows := append(cross(line{tens}, line{"-1", "0", "2", "3", "4294967296", maxInt64}, line{"-1", "0", "2", maxInt64}),
		lines("[] 0 1 []; [null] 0 1 [null]; - 0 1 [1]; [1] - 1 -")...)
	return scalarGroup{"arrays", []expr.Column{a, i, j, b}, rows, []scalar{
		is("unchanged", a.Array, line{gaps, gaps}),
		is("is_null", a.IsNull(), line{"[null]", no}, line{null, yes}),
		is("build", expr.ArrayOf(i, j, lit.Int(1)), line{null, "7", null, "[7,null,1]"}),
		is("length", a.Length(), line{gaps, "5"}, line{"[]", "0"}, line{null, null}),
		is("index", a.Index(i), line{tens, "0", "10"}, line{tens, "1", "20"}, line{tens, "-1", null}, line{tens, "7", null}),
		is("index_literal", a.Index(lit.Int(2)), line{tens, "30"}, line{"[]", null}),
		is("index_negative_literal", a.Index(lit.Int(-1)), line{tens, null}),
		is("index_built", expr.ArrayOf(lit.Int(5), lit.Int(6)).Index(i), line{null, "1", "6"}, line{null, "2", null}),
		is("slice", a.Slice(i, j), line{tens, "1", "9", "[20,30]"}, line{tens, "2", "1", "[]"}, line{tens, "0", "0", "[]"}, line{tens, "-1", "2", null}),
		is("contains", a.Contains(i), line{gaps, "1", yes}, line{gaps, "2", no}, line{gaps, null, null}),
		is("position", a.Position(i), line{gaps, "1", "2"}, line{gaps, "2", "-1"}),
		is("remove", a.Remove(i), line{gaps, "3", "[null,1,null]"}, line{gaps, null, null}),
		is("concat", a.Concat(b), line{"[1,null]", null, null, "[4294967296]", "[1,null,4294967296]"}, line{tens, null}),
		is("distinct", a.Distinct(), line{gaps, "[3,null,1]"}),
		is("union", a.Union(b), line{gaps, null, null, "[2,1]", "[3,null,1,2]"}),
		is("sort", a.Sort(), line{gaps, "[1,3,3,null,null]"}),
		is("fill_null", a.FillNull(expr.ArrayOf(lit.Int(0))), line{null, "[0]"}, line{"[]", "[]"}),
	}}
}

func stringArrays() scalarGroup {
	a, s := col.Array("a", col.String("e")), col.String("s")
	return scalarGroup{"string_arrays", []expr.Column{a, s}, lines(`[] a; [""] -; ["a,b","\"","NULL","{}"] NULL`), []scalar{
		is("unchanged", a.Array),
		is("build", expr.ArrayOf(lit.String("a"), lit.String("longer"), s), line{null, "", `["a","longer",""]`}),
		is("join", expr.JoinStrings(a, ", "), line{`["a",null,"","😀"]`, "a, , 😀"}, line{"[]", ""}, line{"[null]", ""}, line{null, null}),
		is("sort", a.Sort(), line{`["😀","～",null,"a","B"]`, `["B","a","～","😀",null]`}),
		is("position", a.Position(s), line{`["A","a ","a"]`, "a", "2"}),
		is("distinct", a.Distinct(), line{`["a","A","a"]`, `["a","A"]`}),
	}}
}

func floatArrays() scalarGroup {
	a, x := col.Array("a", col.Float64("e")), col.Float64("x")
	const odd = `["NaN",0,"Infinity",-0,"NaN",null,-1]`
	return scalarGroup{"float_arrays", []expr.Column{a, x}, nil, []scalar{
		is("sort", a.Sort(), line{odd, `[-1,0,0,"Infinity","NaN","NaN",null]`}),
		is("contains", a.Contains(x), line{odd, nan, yes}, line{"[-0]", "0", yes}),
		is("position", a.Position(x), line{odd, nan, "0"}, line{odd, "-0", "1"}),
		is("remove", a.Remove(x), line{odd, nan, `[0,"Infinity",0,null,-1]`}),
		is("distinct", a.Distinct(), line{odd, `["NaN",0,"Infinity",null,-1]`}),
	}}
}

func mapLookups() scalarGroup {
	key, n := col.String("k"), col.Int64("n")
	m, byNumber := col.Map("m", key, n), col.Map("by_number", col.Int32("k"), key)
	const some = `{"a":1,"B":null,"😀":3,"～":4}`
	built := expr.MapOf(map[string]expr.Operand[expr.Num]{"it's": n, "longer": lit.Int(2)})
	return scalarGroup{"maps", []expr.Column{m, key, n, byNumber}, lines(`{} a; - a`), []scalar{
		is("unchanged", m.Map, line{some, some}),
		is("get", m.Get(key), line{some, "😀", "3"}, line{some, "A", null}, line{some, null, null}),
		is("get_literal", m.Get(lit.String("a")), line{some, "1"}),
		is("get_by_number", byNumber.Get(lit.Int(0)), line{null, null, null, `{"0":"zero","1":"one"}`, "zero"}),
		is("contains", m.Contains(key), line{some, "B", yes}, line{some, "b", no}, line{some, null, null}),
		is("length", m.Length(), line{some, "4"}, line{"{}", "0"}, line{null, null}),
		is("keys", m.Keys(), line{some, `["B","a","～","😀"]`}, line{"{}", "[]"}),
		is("number_keys", byNumber.Keys(), line{null, null, null, `{"10":"a","9":"b","-1":"c"}`, "[-1,9,10]"}),
		is("build", built, line{null, null, "7", `{"it's":7,"longer":2}`}),
		is("get_built", built.Get(key), line{null, "it's", "7", "7"}),
	}}
}

func structs() scalarGroup {
	n, name := col.Int32("n"), col.String("first name")
	r := col.Struct("r", n, name)
	return scalarGroup{"structs", []expr.Column{r, n}, nil, []scalar{
		is("unchanged", r.Struct, line{`{"n":1,"first name":"é"}`, `{"n":1,"first name":"é"}`}, line{"{}", "{}"}),
		is("is_null", r.IsNull(), line{"{}", no}, line{null, yes}),
		is("not_null", r.NotNull(), line{`{"n":1}`, yes}),
		is("field", name.Within(r), line{`{"first name":"é"}`, "é"}, line{null, null}),
		is("build", expr.StructOf(n, lit.String("x").As("select")), line{null, "7", `{"n":7,"select":"x"}`}, line{`{"select":"x"}`}),
		is("field_of_built", n.Within(expr.StructOf(n, name.Set(lit.String("x")))), line{null, "7", "7"}),
		is("fill_null", r.FillNull(expr.StructOf(n, name.Set(lit.String("x")))), line{null, "7", `{"n":7,"first name":"x"}`}),
	}}
}

func deepValues() scalarGroup {
	at, price, tags := col.Time("at"), col.Decimal("price", 5, 2), col.Array("tags", col.String("e"))
	items, grid := col.Array("items", col.Struct("e", at, price, tags)), col.Array("grid", col.Array("e", col.Int32("e")))
	const basket = `[{"at":"12:00:00.000001","price":"1.50","tags":["a",null]},null,{}]`
	return scalarGroup{"deep", []expr.Column{items, grid}, nil, []scalar{
		is("unchanged", items.Array, line{basket, basket}),
		is("field_of_element", at.Within(items.Index(lit.Int(0))), line{basket, "12:00:00.000001"}, line{"[]", null}),
		is("element_of_field", tags.Within(items.Index(lit.Int(0))).Index(lit.Int(0)), line{basket, "a"}),
		is("element_of_element", grid.Index(lit.Int(1)).Index(lit.Int(0)), line{null, "[[1],[2,3],[],null]", "2"}),
	}}
}
