// Payments totals a stream of payments for each province and minute.
//
// With no config it streams sample data and prints a table. The profiles in
// egret.yaml bind both ends to files or to Kafka, on each engine:
//
//	go run ./examples/payments
//	go run ./examples/payments compile --backend flink
//	go run ./examples/payments run --config examples/payments/egret.yaml --profile spark
package main

import (
	"time"

	"github.com/egret/egret"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
)

var (
	at       = col.Time("createTime")
	order    = col.Int64("orderId")
	amount   = col.Float64("payAmount")
	platform = col.Int32("payPlatform")
	province = col.Int32("provinceId")
)

func job() expr.Job {
	payments := expr.CreateSource("payments", sample, at, order, amount, platform, province).
		Watermark(at, 10*time.Second)

	totals := payments.
		Tumble(at, time.Minute).
		GroupBy(province).
		Agg(amount.Sum().As("total"), expr.Count().As("orders"))

	return expr.NewJob("province_totals", expr.CreateSink("totals", totals, connectors.Console{}))
}

func main() { egret.Main(job()) }
