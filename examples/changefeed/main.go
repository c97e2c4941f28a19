// Changefeed keeps a PostgreSQL table of revenue by region up to date, from the
// Debezium change events of two tables. Changing or deleting an order, or moving
// a customer, revises the regions that it touches.
//
// Create the topics shop.orders and shop.customers and the table in schema.sql, then:
//
//	PGPASSWORD=... go run ./examples/changefeed run --config examples/changefeed/egret.yaml --profile flink
package main

import (
	"github.com/egret/egret"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

var (
	id       = col.Int64("id").Required()
	customer = col.Int64("customer_id")
	amount   = col.Decimal("amount", 12, 2)
	status   = col.String("status")
	region   = col.String("region").Required() // A primary key cannot be NULL.
)

func job() expr.Job {
	// The connector must run with decimal.handling.mode=string, and its JSON converter without schemas.
	changes := connectors.Debezium{Key: []string{"id"}}
	orders := expr.CreateSource("orders", connectors.Kafka{Topic: "shop.orders", Format: changes}, id, customer, amount, status)
	customers := expr.CreateSource("customers", connectors.Kafka{Topic: "shop.customers", Format: changes}, id, region)

	revenue := orders.
		Filter(status.Eq(lit.String("paid"))).
		Join(customers, customer.Eq(id.Of(customers))).
		GroupBy(region).
		Agg(expr.Count().As("orders"), amount.Sum().As("revenue"))

	return expr.NewJob("region_revenue",
		expr.CreateSink("revenue", revenue, connectors.Postgres{Table: "region_revenue", Upsert: true}))
}

func main() { egret.Main(job()) }
