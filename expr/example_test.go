package expr_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/egret/egret/compile"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var (
	at     = col.Time("at")
	card   = col.String("card")
	shop   = col.Int64("shop")
	amount = col.Float64("amount")
	total  = col.Float64("total")
)

var payments = expr.CreateSource("payments", connectors.Kafka{Topic: "payments"}, at, card, shop, amount).
	Watermark(at, 10*time.Second)

// show prints each table's columns, and whether it revises its rows.
func show(tables ...expr.Table) {
	for _, table := range tables {
		p, err := compile.Job(expr.NewJob("example", expr.CreateSink("out", table, connectors.Console{})), compile.Options{})
		if errs, ok := errors.AsType[plan.Errors](err); ok {
			fmt.Println(errs[0].Message())
			continue
		}
		fmt.Println(p.Sinks[0].Schema.Names(), "updating:", p.Sinks[0].Input.Props().Updating)
	}
}

func ExampleTable_Tumble() {
	totals := payments.Tumble(at, time.Minute).GroupBy(shop).Agg(total.Set(amount.Sum()))
	busiest := totals.GroupBy(expr.WindowStart).Top(3, total.Desc())
	hourly := totals.Tumble(expr.WindowTime, time.Hour).Agg(total.Max().As("peak"))
	show(busiest, hourly)
	// Output:
	// [window_start window_end shop total] updating: false
	// [window_start window_end peak] updating: false
}

func ExampleTable_GroupBy() {
	show(payments.GroupBy(shop).Agg(total.Set(amount.Sum())))
	show(payments.GroupBy(shop).Agg(col.Float64("amont").Sum().As("total")))
	// Output:
	// [shop total] updating: true
	// there is no column "amont"; did you mean "amount"?
}

func ExampleFrame() {
	lastHour := expr.PartitionBy(card).OrderBy(at.Asc()).Range(time.Hour, 0)
	large := expr.Count().Where(amount.Gt(lit.Int(1000)))
	flagged := payments.Mutate(total.Set(amount.Sum().Over(lastHour)), large.Over(lastHour).As("large"))
	show(flagged)
	// Output: [at card shop amount total large] updating: false
}

func ExampleTable_Join() {
	later := payments.View()
	pairs := payments.Join(later,
		card.Of(payments).Eq(card.Of(later)),
		shop.Of(payments).Ne(shop.Of(later)),
		at.Of(later).Between(at.Of(payments), at.Of(payments).Add(5*time.Minute)),
	).Select(card, shop.Of(payments).As("first"), shop.Of(later).As("second"))
	show(pairs)
	// Output: [card first second] updating: false
}

func ExampleScalar() {
	orders := expr.CreateSource("orders", connectors.Kafka{Topic: "orders"}, card, shop, amount)
	history := expr.CreateSource("history", connectors.Files{Path: "history", Bounded: true}, card, shop, amount)
	aboveAverage := orders.Filter(amount.Gt(expr.Scalar(history, amount.Mean(), shop.Of(orders).Eq(shop.Of(history)))))
	newCards := orders.Filter(card.InTable(history, card).Not())
	show(aboveAverage, newCards)
	// Output:
	// [card shop amount] updating: false
	// [card shop amount] updating: false
}

var distance = &op.Function{
	Name:   "edit_distance",
	Params: []types.Type{types.String, types.String},
	Result: types.Int32,
	Implementations: []op.Implementation{
		op.SQL{For: "duckdb", Text: "CAST(levenshtein({0}, {1}) AS INTEGER)"},
		op.SQL{For: "spark", Text: "levenshtein({0}, {1})"},
	},
}

func ExampleNative() {
	show(payments.Select(expr.Native[expr.Num](distance, card, lit.String("test")).As("edits")))
	// Output: [edits] updating: false
}

func ExampleCreateSourceOf() {
	type Shop struct {
		ID   int64   `json:"id"`
		City *string `json:"city"`
	}
	shops := expr.CreateSourceOf[Shop]("shops", connectors.Files{Path: "shops.csv", Format: connectors.CSV{}, Bounded: true})
	show(payments.Join(shops, shop.Eq(col.Int64("id"))))
	// Output: [at card shop amount id city] updating: false
}

func ExampleTable_Session() {
	visits := payments.Session(at, 30*time.Minute).GroupBy(card).Agg(total.Set(amount.Sum()))
	best := visits.Tumble(expr.WindowTime, time.Hour).TopRanked(col.Int64("rank"), 3, total.Desc())
	show(visits, best)
	// Output:
	// [window_start window_end card total] updating: false
	// [card total window_start window_end rank] updating: false
}

func ExampleTable_AsOfJoin() {
	since, fee := col.Time("since"), col.Float64("fee")
	fees := expr.CreateSource("fees", connectors.Kafka{Topic: "fees"}, since, shop, fee).Watermark(since, time.Second)
	show(payments.AsOfJoin(fees, at, since, shop.Of(payments).Eq(shop.Of(fees))).Select(card, amount.Mul(fee).As("charged")))
	// Output: [card charged] updating: false
}

func ExampleWhen() {
	size := expr.When(amount.Ge(lit.Int(1000)), lit.String("large")).
		When(amount.Ge(lit.Int(100)), lit.String("medium")).
		Else(lit.String("small"))
	show(payments.Select(card, size.As("size")))
	// Output: [card size] updating: false
}
