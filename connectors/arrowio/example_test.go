//go:build cgo

package arrowio_test

import (
	"context"
	"fmt"
	"log"

	"github.com/egret/egret/backends"
	_ "github.com/egret/egret/backends/duckdb" // the default backend
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
)

func ExampleForEachBatch() {
	type Sale struct {
		Shop   string `json:"shop"`
		Amount int    `json:"amount"`
	}
	shop, amount := col.String("shop"), col.Int64("amount")
	sales := expr.CreateSourceOf[Sale]("sales", arrowio.Structs([]Sale{{"north", 10}, {"north", 5}}))
	show := arrowio.ForEachBatch(func(_ context.Context, batch int64, rows []arrowio.Changed[Sale]) error {
		fmt.Println("batch", batch, rows)
		return nil
	})
	job := expr.NewJob("totals", expr.CreateSink("totals", sales.GroupBy(shop).Agg(amount.Set(amount.Sum())), show))

	backend, err := backends.Open(backends.Profile{})
	if err != nil {
		log.Fatal(err)
	}
	defer backend.Close()
	fmt.Println(backend.Run(context.Background(), job, backends.RunOptions{}))
	// Output:
	// batch 1 [{insert {north 15}}]
	// <nil>
}
