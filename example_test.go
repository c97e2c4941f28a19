//go:build cgo

package egret_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/egret/egret"
	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
)

type Sale struct {
	Shop   string `egret:"shop"`
	Amount int64  `egret:"amount"`
}

var (
	shop, amount = col.String("shop"), col.Int64("amount")
	sales        = expr.FromStructs("sales", []Sale{{"north", 10}, {"south", 7}, {"north", 5}})
)

func ExampleMain() {
	at := col.Time("at")
	perMinute := expr.CreateSource("sales", connectors.Kafka{Topic: "sales"}, at, shop, amount).
		Watermark(at, 10*time.Second).
		Tumble(at, time.Minute).
		GroupBy(shop).
		Agg(amount.Sum().As("total"))

	egret.Main(expr.NewJob("shop_totals", expr.CreateSink("totals", perMinute, connectors.Console{})))
}

func ExampleOpen() {
	type Total struct {
		Shop  string
		Total int
	}
	ctx := context.Background()
	table := sales.GroupBy(shop).Agg(amount.Sum().As("total")).OrderBy(shop.Asc())

	backend, err := egret.Open("", "") // egret.yaml and its default profile, or else the embedded engine
	if err != nil {
		log.Fatal(err)
	}
	defer backend.Close()
	totals, err := backends.Collect[Total](ctx, backend, table)
	fmt.Println(totals, err)
	// Output: [{north 15} {south 7}] <nil>
}

func ExampleExecute() {
	largest := arrowio.ForEach(func(_ context.Context, change connectors.Change, sale Sale) error {
		fmt.Println(change, sale)
		return nil
	})
	job := expr.NewJob("largest_sale", expr.CreateSink("largest", sales.OrderBy(amount.Desc()).Limit(1), largest))

	code := egret.Execute(context.Background(), job, []string{"run", "--batch"}, os.Stdout, os.Stderr)
	fmt.Println("exit code", code)
	// Output:
	// insert {north 10}
	// exit code 0
}
