package conformance

import (
	"strconv"
	"strings"
	"time"

	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// The columns of most tables.
var (
	at, since = col.Time("at"), col.Time("since")
	key       = col.String("k")
	val, wal  = col.Int64("v"), col.Int64("w")
	total     = col.Int64("total")
)

var (
	lefts  = tableOf("lefts", lines("a 1; a 2; b 3; c -; - 5"), key, val)
	rights = tableOf("rights", lines("a 2; a 2; b 1; d 4; - 5"), key, wal)
	nobody = tableOf("nobody", nil, key, wal)
)

func steps() relationGroup {
	piece, size := col.String("piece"), col.Int64("size")
	words := tableOf("words", lines(`a [1,null,1]; b []; c -`), key, col.Array("list", val))
	list := col.Array("list", val)
	none := lefts.Filter(val.Gt(lit.Int(9)))
	return relationGroup{name: "steps", cases: []relation{
		gives("mutate", lefts.Mutate(val.Set(val.Neg()), wal.Set(val)), "a -1 1; a -2 2; b -3 3; c - -; - -5 5"),
		gives("swap_names", lefts.Mutate(wal.Set(val.Neg())).Select(val.Set(wal), wal.Set(val)).Filter(wal.Lt(lit.Int(2))), "-1 1"),
		gives("rename_and_drop", lefts.Rename(val, "w").Drop(key).Filter(wal.NotNull()), "1; 2; 3; 5"),
		gives("filter_null", lefts.Filter(val.Gt(lit.Int(2)).Not()), "a 1; a 2"),
		gives("filter_false", lefts.Filter(lit.Bool(false)), ""),
		gives("constants_only", lefts.Select(lit.Int(7).As("seven")), "7; 7; 7; 7; 7"),
		gives("no_rows", nobody, ""),
		gives("distinct", rights.Union(rights).Distinct(), "a 2; b 1; d 4; - 5"),
		gives("group", lefts.GroupBy(key).Agg(total.Set(val.Sum())), "a 3; b 3; c -; - 5"),
		gives("group_by_expression", lefts.GroupBy(val.Mod(lit.Int(2)).As("odd")).Agg(expr.Count().As("n")), "1 3; 0 1; - 1"),
		gives("group_by_constant", lefts.GroupBy(lit.Int(2).As("two")).Agg(expr.Count().As("n")), "2 5"),
		gives("group_nothing_by_constant", none.GroupBy(lit.Int(2).As("two")).Agg(expr.Count().As("n")), ""),
		gives("aggregate_all", lefts.Agg(val.Sum().As("s"), key.CountDistinct().As("k"), val.CountDistinct().As("v")), "11 3 4"),
		gives("aggregate_no_rows", nobody.Agg(expr.Count().As("n"), wal.Sum().As("s"), wal.Mean().As("m"), key.Max().As("k")), "0 - - -"),
		gives("aggregate_none_left", none.Agg(val.CountDistinct().As("n"), val.Variance().As("v"), key.First(val).As("k"), key.GroupConcat("").As("j")), "0 - - -"),
		gives("aggregate_twice", lefts.GroupBy(key).Agg(total.Set(val.Sum())).Filter(total.NotNull()).GroupBy(total).Agg(expr.Count().As("n")), "3 2; 5 1"),
		gives("unnest", expr.Unnest(words, list, val).Select(key, val), "a 1; a -; a 1"),
		gives("unnest_twice", expr.Unnest(expr.Unnest(words, list, val), list, wal).Agg(expr.Count().As("n"), val.Add(wal).Sum().As("s")), "9 8"),
		gives("unnest_computed", expr.Unnest(lefts.Filter(val.Gt(lit.Int(2))), key.Concat(lit.String(",xy,")).Split(","), piece).
			Select(val, size.Set(piece.Length())), "3 1; 3 2; 3 0"),
		gives("unnest_structs", expr.Unnest(lefts.Filter(val.Eq(lit.Int(3))), expr.ArrayOf(expr.StructOf(key, val)), col.Struct("e", key, val)).
			Select(val.Within(col.Struct("e", key, val)).As("inner")), "3"),
	}}
}

// required has NULL come out of columns that cannot hold it, which misleads an engine that infers nullability.
func required() relationGroup {
	type product struct {
		K string `egret:"k"`
		W int64  `egret:"w"`
	}
	products := expr.FromStructs("products", []product{{"a", 0}, {"z", 7}})
	strict := tableOf("strict", lines("a 0; z 7"), key.Required(), wal.Required()).PrimaryKey(key)
	return relationGroup{name: "required", cases: []relation{
		gives("partial_functions", strict.Select(lit.Int(1).IntDiv(wal).IsNull().As("a"), key.TryCast(types.Int32).As("b"), key.Split(",").Index(wal).As("c"),
			key.Extract("z", 0).As("d"), key.TryTime().As("e"), wal.Ln().NotNull().As("f")), "true - a - - false; false - - z - true"),
		gives("padded", lefts.LeftJoin(products, key.Of(lefts).Eq(key.Of(products))).Select(wal.FillNull(lit.Int(-1)).As("w")), "0; 0; -1; -1; -1"),
		gives("aggregates", strict.GroupBy(key).Agg(wal.Variance().As("v"), wal.Sum().Where(wal.Gt(lit.Int(0))).As("s")), "a - -; z - 7"),
		gives("lag", strict.Select(wal.Lag(1).Over(expr.OrderBy(key.Asc())).As("previous")), "-; 0"),
	}}
}

func joins() relationGroup {
	on, below := key.Of(lefts).Eq(key.Of(rights)), val.Lt(wal)
	both := []expr.Output{key.Of(lefts), val, wal}
	twin := lefts.View()
	history := tableOf("history", lines("a 00:00:10 10; a 00:00:20 20; b 00:00:30 30; - 00:00:00 40; a - 50"), key, since, wal)
	asks := tableOf("asks", lines("a 00:00:09 1; a 00:00:10 2; a 00:00:19.999 3; a 00:01:00 4; b 00:00:29 5; - 00:01:00 6; a - 7"), key, at, val)
	sameKey := key.Of(asks).Eq(key.Of(history))
	return relationGroup{name: "joins", cases: []relation{
		gives("inner", lefts.Join(rights, on).Select(both...), "a 1 2; a 1 2; a 2 2; a 2 2; b 3 1"),
		gives("inner_with_condition", lefts.Join(rights, on, below).Select(both...), "a 1 2; a 1 2"),
		gives("left", lefts.LeftJoin(rights, on, below).Select(both...), "a 1 2; a 1 2; a 2 -; b 3 -; c - -; - 5 -"),
		gives("left_keeps_constants_out", lefts.LeftJoin(rights.Mutate(total.Set(wal.FillNull(lit.Int(0)))), on).Filter(total.IsNull()).Select(val), "-; 5"),
		gives("left_with_condition_on_left", lefts.LeftJoin(rights, on, val.Gt(lit.Int(2))).Select(val, wal), "1 -; 2 -; 3 1; - -; 5 -"),
		gives("right", lefts.RightJoin(rights, on, below).Select(val, wal), "1 2; 1 2; - 1; - 4; - 5"),
		gives("full", lefts.FullJoin(rights, on, below).Select(val, wal), "1 2; 1 2; 2 -; 3 -; - -; 5 -; - 1; - 4; - 5"),
		gives("semi", lefts.SemiJoin(rights, on), "a 1; a 2; b 3"),
		gives("semi_with_condition", lefts.SemiJoin(rights, on, below), "a 1"),
		gives("anti", lefts.AntiJoin(rights, on), "c -; - 5"),
		gives("anti_with_condition", lefts.AntiJoin(rights, on, below), "a 2; b 3; c -; - 5"),
		gives("cross", lefts.CrossJoin(rights).Agg(expr.Count().As("n"), val.Mul(wal).Sum().As("s")), "25 154"),
		gives("no_equality", lefts.Join(rights, val.Gt(wal.Add(lit.Int(2)))).Select(val, wal), "5 2; 5 2; 5 1"),
		gives("left_no_equality", lefts.LeftJoin(rights, val.Gt(wal.Add(lit.Int(3)))).Select(val, wal), "1 -; 2 -; 3 -; - -; 5 1"),
		gives("full_no_equality", lefts.FullJoin(rights, val.Gt(wal.Add(lit.Int(3)))).Select(val, wal), "1 -; 2 -; 3 -; - -; 5 1; - 2; - 2; - 4; - 5"),
		gives("either_key", lefts.SemiJoin(rights, on.Or(val.Eq(wal))), "a 1; a 2; b 3; - 5"),
		gives("null_safe", lefts.Join(rights, key.Of(lefts).IdenticalTo(key.Of(rights)), val.Eq(wal)).Select(val), "2; 2; 5"),
		gives("self", lefts.Join(twin, key.Of(lefts).Eq(key.Of(twin)), val.Of(lefts).Lt(val.Of(twin))).Select(val.Of(lefts), wal.Set(val.Of(twin))), "1 2"),
		gives("computed_key", lefts.Join(rights, val.Add(lit.Int(1)).Eq(wal)).Select(val, wal), "1 2; 1 2; 3 4"),
		gives("left_with_nobody", lefts.LeftJoin(nobody, val.Eq(wal)).Select(val, wal), "1 -; 2 -; 3 -; - -; 5 -"),
		gives("as_of", asks.AsOfJoin(history, at, since, sameKey).Select(val, wal), "2 10; 3 10; 4 20"),
		gives("as_of_left", asks.AsOfLeftJoin(history, at, since, sameKey).Select(val, wal), "1 -; 2 10; 3 10; 4 20; 5 -; 6 -; 7 -"),
	}}
}

// joinKeys has keys whose equality or order some engine gets wrong.
func joinKeys() relationGroup {
	x, s, d := col.Float64("x"), col.String("s"), col.Decimal("d", 5, 2)
	floats := tableOf("floats", lines("NaN 1; NaN 2; 0 3; -0 4; Infinity 5; - 6"), x, val)
	other := floats.View()
	texts := tableOf("texts", []line{{"😀", "1"}, {"～", "2"}, {"a", "3"}, {"a ", "4"}, {"B", "5"}, {"", "6"}}, s, val)
	prices := tableOf("prices", lines("2.00; 2.50"), d)
	return relationGroup{name: "keys", cases: []relation{
		gives("group_floats", floats.GroupBy(x).Agg(total.Set(val.Sum())), "NaN 3; 0 7; Infinity 5; - 6"),
		gives("distinct_floats", floats.Select(x).Distinct(), "NaN; 0; Infinity; -"),
		gives("join_floats", floats.Join(other, x.Of(floats).Eq(x.Of(other))).Select(val.Of(floats)), "1; 1; 2; 2; 3; 3; 4; 4; 5"),
		gives("top_floats", floats.OrderBy(x.Desc()).Limit(4).Select(val), "1; 2; 5; 3"),
		gives("rank_floats", floats.Select(val, expr.Rank().Over(expr.OrderBy(x.Asc())).As("r")), "3 1; 4 1; 5 3; 1 4; 2 4; 6 6"),
		gives("partition_floats", floats.Select(val.Sum().Over(expr.PartitionBy(x)).As("s")), "3; 3; 7; 7; 5; 6"),
		gives("group_strings", texts.Select(s).Distinct().Agg(expr.Count().As("n")), "6"),
		gives("rank_strings", texts.Select(val, expr.RowNumber().Over(expr.OrderBy(s.Asc())).As("r")), "6 1; 5 2; 3 3; 4 4; 2 5; 1 6"),
		gives("top_strings", texts.OrderBy(s.Desc()).Limit(1).Select(val), "1"),
		gives("top_bytes", texts.OrderBy(s.Bytes().Asc()).Page(1, 2).Select(val), "5; 3"),
		gives("join_int_to_decimal", lefts.Join(prices, val.Eq(d)).Select(key, d), "a 2.00"),
	}}
}

func sets() relationGroup {
	others := rights.Rename(wal, "v")
	return relationGroup{name: "sets", cases: []relation{
		gives("union", lefts.Union(others.Select(val, key)), "a 1; a 2; b 3; c -; - 5; a 2; a 2; b 1; d 4; - 5"),
		gives("union_widens", lefts.Select(val.Cast(types.Int32).As("v")).Union(rights.Select(wal.Div(lit.Int(2)).As("v"))), "1; 2; 3; -; 5; 1; 1; 0.5; 2; 2.5"),
		gives("union_of_constants", lefts.Limit(1).Select(key).Union(lefts.Limit(1).Select(key.Set(lit.String("longer")))).Select(key.Length().As("n")), "1; 6"),
		gives("intersect", lefts.Intersect(others), "a 2; - 5"),
		gives("except", others.Union(others).Except(lefts), "b 1; d 4"),
		gives("except_nobody", others.Except(nobody.Rename(wal, "v")), "a 2; b 1; d 4; - 5"),
	}}
}

func subqueries() relationGroup {
	on := key.Of(lefts).Eq(key.Of(rights))
	return relationGroup{name: "subqueries", cases: []relation{
		gives("in", lefts.Filter(val.InTable(rights, wal)), "a 1; a 2; - 5"),
		gives("not_in", lefts.Filter(val.InTable(rights, wal).Not()), "b 3"),
		gives("not_in_with_null", rights.Filter(wal.InTable(lefts, val).Not()), ""),
		gives("not_in_nobody", lefts.Filter(val.InTable(nobody, wal).Not()).Select(val), "1; 2; 3; -; 5"),
		gives("exists", lefts.Filter(expr.Exists(rights, on, val.Gt(wal))), "b 3"),
		gives("not_exists", lefts.Filter(expr.Exists(rights, on).Not()), "c -; - 5"),
		gives("exists_at_all", lefts.Filter(expr.Exists(rights), expr.Exists(nobody).Not()).Select(val), "1; 2; 3; -; 5"),
		gives("scalar", lefts.Filter(val.Gt(expr.Scalar(rights, wal.Mean()))), "b 3; - 5"),
		gives("scalar_of_nobody", lefts.Limit(1).Select(expr.Scalar(nobody, wal.Max()).As("m"), expr.Scalar(nobody, expr.Count()).As("n")), "- 0"),
		gives("correlated", lefts.Select(val, expr.Scalar(rights, expr.Count(), on).As("n"), expr.Scalar(rights, wal.Sum(), on).As("s")),
			"1 2 4; 2 2 4; 3 1 1; - 0 -; 5 0 -"),
	}}
}

func fieldReports() relationGroup {
	readings := tableOf("readings", lines(runningReadings), at, key, val)
	payments := tableOf("payments", lines(trailingPayments), at, key, val)

	id, qty := col.Int32("id"), col.String("qty")
	allOrders, numbers := tableOf("orders", lines("1 12; 2 n/a; 3 0; 4 7"), id, qty), tableOf("numbers", lines("12; 0; 7"), qty)
	orders, positive := allOrders.Filter(qty.Ne(lit.String("n/a"))), qty.Cast(types.Int32).Gt(lit.Int(0))

	kind := col.String("kind")
	sums := tableOf("moves", lines("north in 10; north in 5; north out 4; south in 7; south out 9; west in 3"), key, kind, val).
		GroupBy(key, kind).Agg(total.Set(val.Sum()))
	in, out := sums.Filter(kind.Eq(lit.String("in"))), sums.Filter(kind.Eq(lit.String("out")))

	a, b, c := tableOf("a", lines("1 a1; 2 a2"), id, key), tableOf("b", lines("1 b1; 2 b2"), id, key), tableOf("c", lines("1 c1"), id, key)
	return relationGroup{name: "field", cases: []relation{
		gives("filter_after_total", filterAfterTotal(readings), "20 25; 30 56"),
		gives("filter_guards_filter", orders.Filter(qty.Cast(types.Int32).Gt(lit.Int(0))).Select(id), "1; 4"),
		gives("filter_guards_mutate", orders.Mutate(val.Set(qty.Cast(types.Int64))).Filter(val.Gt(lit.Int(0))).Select(id, val), "1 12; 4 7"),
		gives("subquery_guards_filter", allOrders.Filter(qty.InTable(numbers, qty), positive).Select(id), "1; 4"),
		gives("filter_guards_past_frame", orders.Mutate(total.Set(id.Sum().Over(expr.PartitionBy(qty)))).Filter(positive).Select(total), "1; 4"),
		gives("filter_guards_past_group", orders.GroupBy(qty).Agg(total.Set(id.Sum())).Filter(positive).Select(total), "1; 4"),
		gives("filter_guards_past_union", orders.Union(orders).Filter(positive).Select(id), "1; 1; 4; 4"),
		gives("two_branches", in.Join(out, key.Of(in).Eq(key.Of(out))).Select(key, total.Of(in).Sub(total.Of(out)).As("net")), "north 11; south -2"),
		gives("same_names", a.Join(b, id.Of(a).Eq(id.Of(b))).Join(c, id.Of(a).Eq(id.Of(c))).
			Select(key.Of(a).As("x"), key.Of(b).As("y"), key.Of(c).As("z")), "a1 b1 c1"),
		gives("trailing_range", trailingRange(payments), "1; 3; 7; 14"),
	}}
}

const (
	runningReadings  = "00:00:01 a 5; 00:00:02 a 20; 00:00:03 a 1; 00:00:04 a 30"
	trailingPayments = "00:00:00 x 1; 08:00:00 x 2; 08:20:00 x 4; 08:21:00 x 8"
)

var byTime = expr.PartitionBy(key).OrderBy(at.Asc())

func filterAfterTotal(readings expr.Table) expr.Table {
	return readings.Mutate(total.Set(val.Sum().Over(byTime))).Filter(val.Ge(lit.Int(10))).Select(val, total)
}

func trailingRange(payments expr.Table) expr.Table {
	return payments.Select(total.Set(val.Sum().Over(byTime.Range(500*time.Minute, 0))))
}

var tag = col.Int32("tag")

// taggedUnion adds its branches one at a time.
func taggedUnion(t expr.Table, branches int) expr.Table {
	union := t.Mutate(tag.Set(lit.Int(1)))
	for i := 2; i <= branches; i++ {
		union = union.Union(t.Mutate(tag.Set(lit.Int(int64(i)))))
	}
	return union
}

func sorts() relationGroup {
	return relationGroup{name: "alone", alone: true, cases: []relation{
		gives("sort", lefts.OrderBy(key.Desc(), val.Asc()), "c -; b 3; a 1; a 2; - 5"),
		gives("sort_by_unselected", lefts.OrderBy(val.Neg().Asc()).Select(key), "-; b; a; a; c"),
		gives("sort_and_page", lefts.OrderBy(key.Asc()).Page(1, 3), "a 2; b 3; c -"),
		gives("union_of_500", taggedUnion(tableOf("three", each("1", "2", "3"), val), 500).
			Agg(expr.Count().As("n"), val.Sum().As("v"), tag.Sum().As("tags")), "1500 3000 375750"),
		gives("nested_through_steps", lefts.GroupBy(key).Agg(expr.Collect(val).As("all")).Join(rights, key.Of(rights).Eq(lit.String("d"))).
			Select(col.Array("all", val)), "[1,2]; [3]; -; [5]"),
	}}
}

// native calls the engine's own ABS, which SQL has everywhere.
func native(backend string) relationGroup {
	abs := &op.Function{
		Name: "own_abs", Params: []types.Type{types.Int64}, Result: types.Int64,
		Implementations: []op.Implementation{op.SQL{For: backend, Text: "ABS({0})"}},
	}
	return relationGroup{name: "native", cases: []relation{
		gives("function", lefts.Select(expr.Native[expr.Num](abs, val.Sub(lit.Int(3))).As("v")), "2; 1; 0; -; 2"),
	}}
}

// names sends columns with awkward names through a step of each kind.
func names() relationGroup {
	through := func(name string, columnNames ...string) relation {
		var columns []expr.Column
		var keys, doubled []expr.Output
		var row, want line
		for i, text := range columnNames {
			c := col.Int64(text)
			columns, keys, doubled = append(columns, c), append(keys, c), append(doubled, c.Set(c.Add(c)))
			row, want = append(row, strconv.Itoa(i)), append(want, strconv.Itoa(2*i))
		}
		first := col.Int64(columnNames[0])
		t := tableOf("input", []line{row, row}, columns...).Select(doubled...).GroupBy(keys...).Agg(total.Set(expr.Count()))
		return relation{name, t.Filter(first.Ge(lit.Int(0))).GroupBy(first).Top(1, total.Desc()).Drop(total), []line{want}}
	}
	long := strings.Repeat("long", 16)
	field := col.Int64("a.b `c` \"d\"")
	return relationGroup{name: "names", alone: true, cases: []relation{
		through("words", "select", "from", "NULL", "MixedCase", "1st", "_", "user", "rowtime", "value", "count", "EXPR$0"),
		through("punctuation", "it's", `say "hi"`, "back`tick", `back\slash`, "a.b", " padded ", "semi;colon", "-- dashes", "100%", "{0}", "?", "$1", "a,b", "*"),
		through("variables", "${x}", "${spark.master}"),
		through("control", "line\nbreak", "tab\there"),
		through("unicode", "😀", "naïve 名前"),
		through("long", long+"a", long+"b"),
		gives("field", tableOf("input", each("7"), field).Select(expr.StructOf(field).As("r"), field.Within(expr.StructOf(field)).As("v")).
			Select(val, field.Within(col.Struct("r", field)).As("w")), "7 7"),
		gives("source", tableOf("it's a `source`.${x}", each("7"), val), "7"),
	}}
}
