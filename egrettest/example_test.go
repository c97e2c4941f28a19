//go:build cgo

package egrettest_test

import (
	"testing"
	"time"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/egrettest"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
)

// These tests are the examples of docs/testing.md.

type Payment struct {
	At     time.Time
	Shop   string
	Amount float64
}

var (
	at, shop, amount = col.Time("at"), col.String("shop"), col.Float64("amount")

	payments = expr.CreateSource("payments", connectors.Kafka{Topic: "payments"}, at, shop, amount).Watermark(at, 10*time.Second)
	noon     = time.Date(2024, time.March, 1, 12, 0, 0, 0, time.UTC)
)

type Total struct {
	Shop  string
	Total float64
}

func totalsJob() expr.Job {
	totals := payments.Tumble(at, time.Minute).GroupBy(shop).Agg(amount.Sum().As("total"))
	return expr.NewJob("totals", expr.CreateSink("totals", totals, connectors.Kafka{Topic: "totals"}))
}

func TestTotals(t *testing.T) {
	run := egrettest.Start(t, totalsJob())

	egrettest.Feed(run, "payments", Payment{noon, "north", 5}, Payment{noon, "south", 1})
	run.Restart()
	egrettest.Feed(run, "payments", Payment{noon.Add(30 * time.Second), "north", 2.5})
	egrettest.WantNothing(run, "totals")

	run.AdvanceWatermark("payments", noon.Add(time.Minute))
	egrettest.WantEmitted(run, "totals", Total{"north", 7.5}, Total{"south", 1})

	egrettest.Feed(run, "payments", Payment{noon, "north", 100})
	egrettest.WantNothing(run, "totals")
	if run.LateRows() != 1 {
		t.Errorf("%d late rows, want 1", run.LateRows())
	}
}

type Shop struct{ Shop, City string }

type CityTotal struct {
	City  string
	Total float64
}

func citiesJob() expr.Job {
	shops := expr.CreateSource("shops", connectors.Kafka{Topic: "shops", Bounded: true}, shop, col.String("city"))
	totals := payments.Join(shops, shop.Of(payments).Eq(shop.Of(shops))).GroupBy(col.String("city")).Agg(amount.Sum().As("total"))
	return expr.NewJob("cities", expr.CreateSink("cities", totals, connectors.Console{}))
}

func TestCities(t *testing.T) {
	run := egrettest.Start(t, citiesJob(), egrettest.With("shops", Shop{"north", "Oslo"}, Shop{"south", "Oslo"}))

	egrettest.Feed(run, "payments", Payment{noon, "north", 5})
	egrettest.WantEmitted(run, "cities", CityTotal{"Oslo", 5})

	egrettest.Feed(run, "payments", Payment{noon, "south", 1})
	egrettest.WantChanges(run, "cities", egrettest.Delete(CityTotal{"Oslo", 5}), egrettest.Insert(CityTotal{"Oslo", 6}))
	egrettest.WantRows(run, "cities", CityTotal{"Oslo", 6})
}
