package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

// A sale is the row of every passage. Those of a run have the ids from 0 up.
type sale struct {
	ID       int64     `json:"id"`
	At       time.Time `json:"at"`
	Customer string    `json:"customer"`
	Price    float64   `json:"price"`
	Quantity int32     `json:"quantity"`
}

var (
	saleID, saleAt, saleCustomer = col.Int64("id"), col.Time("at"), col.String("customer")
	salePrice, saleQuantity      = col.Float64("price"), col.Int32("quantity")

	saleColumns = []expr.Column{saleID, saleAt, saleCustomer, salePrice, saleQuantity}
)

// A tally is what has arrived: the count of sales and the sum of their ids.
type tally struct{ Rows, IDs int64 }

func (t *tally) add(id int64) { t.Rows, t.IDs = t.Rows+1, t.IDs+id }

// A passage is one way for rows to enter or leave the embedded engine. It
// calls timed with the work to measure, and then finds what has arrived.
type passage struct {
	name string
	run  func(ctx context.Context, t *transfer) (tally, error)
}

var passages = []passage{
	{"Generated rows, discarded", discarded},
	{"In: `arrowio.Structs`", structsIn(func(sales []sale) expr.Table { return expr.CreateSourceOf[sale]("sales", arrowio.Structs(sales)) })},
	{"In: `expr.FromStructs`", structsIn(func(sales []sale) expr.Table { return expr.FromStructs("sales", sales) })},
	{"Out: `Backend.Query`", queried},
	{"Out: `backends.Collect`", collected},
	{"Out: `arrowio.ForEachBatch`", eachBatch},
	{"Out: `arrowio.ForEach`", eachRow},
	{"Out: JSON files", toFiles(connectors.JSON{})},
	{"Out: CSV files", toFiles(connectors.CSV{})},
	{"Out: Parquet files", toFiles(connectors.Parquet{})},
	{"Out: Kafka", toKafka},
	{"Out: PostgreSQL", toPostgres},
	{"Out: console", toConsole},
}

const (
	fewRows = 1000
	// fewRuns is how often a passage of fewRows runs. The median is reported.
	fewRuns = 5
)

func (b *bench) results(ctx context.Context) error {
	b.table("Rows of five columns into and out of the embedded engine, from the start of a job to its end.",
		"Passage", fmt.Sprint(fewRows, " rows"), fmt.Sprint(b.resultRows, " rows"), "Million rows a second", "CPU", "Bytes allocated in Go a row")
	servers := b.engines.Env()
	for _, p := range passages {
		var few []time.Duration
		for range fewRuns {
			t := &transfer{rows: fewRows, dir: b.dir, servers: servers}
			if err := t.run(ctx, p); err != nil {
				return err
			}
			few = append(few, t.took)
		}
		many := &transfer{rows: b.resultRows, dir: b.dir, servers: servers}
		if err := many.run(ctx, p); err != nil {
			return err
		}
		rows := float64(many.rows)
		b.row(p.name, millis(percentile(few, 50)), seconds(many.took),
			fmt.Sprintf("%.1f", rows/1e6/many.took.Seconds()), seconds(many.cpu), fmt.Sprintf("%.0f", float64(many.allocated)/rows))
	}
	return nil
}

// A transfer is one run of a passage.
type transfer struct {
	rows    int64
	dir     string
	servers map[string]string

	backend   *backends.Backend
	printed   printedSales
	took, cpu time.Duration
	allocated uint64
}

func (t *transfer) run(ctx context.Context, p passage) (err error) {
	if t.backend, err = backends.Open(backends.Profile{Output: &t.printed}); err != nil {
		return err
	}
	got, err := p.run(ctx, t)
	if want := t.whole(); err == nil && got != want {
		err = fmt.Errorf("got %+v, want %+v", got, want)
	}
	if err = errors.Join(err, t.backend.Close()); err != nil {
		return fmt.Errorf("%s: %w", p.name, err)
	}
	return nil
}

func (t *transfer) whole() tally { return tally{t.rows, t.rows * (t.rows - 1) / 2} }

// counted is the tally of a passage that can tell only how many rows arrived.
func (t *transfer) counted(rows int64) tally { return tally{rows, t.whole().IDs} }

func (t *transfer) timed(work func() error) error {
	debug.FreeOSMemory() // of the passage before
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cpuBefore, errBefore := cpuTime(os.Getpid())
	start := time.Now()
	err := work()
	t.took = time.Since(start)
	cpuAfter, errAfter := cpuTime(os.Getpid())
	runtime.ReadMemStats(&after)
	t.cpu, t.allocated = cpuAfter-cpuBefore, after.TotalAlloc-before.TotalAlloc
	return errors.Join(err, errBefore, errAfter)
}

// sales are made inside the engine, so that a passage out of it costs little else.
func (t *transfer) sales() expr.Table {
	return expr.CreateSource("sales", connectors.Generated{Count: t.rows, Step: time.Millisecond}, saleColumns...).
		Mutate(saleCustomer.Set(lit.String("customer-").Concat(saleCustomer)), salePrice.Set(salePrice.Div(lit.Int(100))))
}

func (t *transfer) job(sink connectors.Sink) expr.Job {
	return expr.NewJob("sales", expr.CreateSink("out", t.sales(), sink))
}

func (t *transfer) write(ctx context.Context, sink connectors.Sink) error {
	return t.timed(func() error { return t.backend.Run(ctx, t.job(sink), backends.RunOptions{}) })
}

// tally has the engine sum up a table, and read each of its columns.
func (t *transfer) tally(ctx context.Context, sales expr.Table) (tally, error) {
	tallies, err := backends.Collect[tally](ctx, t.backend, sales.Agg(expr.Count().As("rows"), saleID.Sum().As("ids"),
		saleAt.Set(saleAt.Max()), saleCustomer.Set(saleCustomer.Max()), salePrice.Set(salePrice.Max()), saleQuantity.Set(saleQuantity.Max())))
	if err != nil {
		return tally{}, err
	}
	return tallies[0], nil
}

func structsIn(source func([]sale) expr.Table) func(context.Context, *transfer) (tally, error) {
	return func(ctx context.Context, t *transfer) (got tally, err error) {
		sales := make([]sale, t.rows)
		for n := range t.rows {
			sales[n] = sale{n, time.UnixMilli(n), "customer-" + strconv.FormatInt(n, 10), float64(n) / 100, int32(n)}
		}
		err = t.timed(func() (err error) {
			got, err = t.tally(ctx, source(sales))
			return err
		})
		return got, err
	}
}
