package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

// A workload is an embedded job over files: Rows pass through a chain of Steps,
// and then into Sinks windowed counts by key, each with a window of its own.
type workload struct{ Rows, Files, Keys, Steps, Sinks int }

// scalings pairs a usual workload with one that is ten times as large in one way.
var scalings = []struct {
	of           string
	usual, large workload
}{
	{"rows", workload{2e6, 10, 1000, 1, 1}, workload{2e7, 10, 1000, 1, 1}},
	{"files", workload{2e6, 2000, 1000, 1, 1}, workload{2e6, 20_000, 1000, 1, 1}},
	{"keys", workload{2e6, 10, 1e5, 1, 1}, workload{2e6, 10, 1e6, 1, 1}},
	{"steps", workload{2e6, 10, 1000, 30, 1}, workload{2e6, 10, 1000, 300, 1}},
	{"windows and sinks", workload{2e6, 10, 1000, 1, 5}, workload{2e6, 10, 1000, 1, 50}},
}

func (b *bench) scaling(ctx context.Context) error {
	b.table("Embedded, at ten times the usual size.", "Of", "Usual", "Time", "Memory", "Large", "Time", "Memory")
	for _, s := range scalings {
		cells := []string{s.of}
		for _, w := range []workload{s.usual, s.large} {
			took, peak, err := w.measure(ctx, filepath.Join(b.dir, "scaling"), b.timed.Seed)
			if err != nil {
				return fmt.Errorf("%+v: %w", w, err)
			}
			cells = append(cells, fmt.Sprintf("%+v", w), seconds(took), mebibytes(peak))
		}
		b.row(cells...)
	}
	return nil
}

func (w workload) measure(ctx context.Context, dir string, seed uint64) (time.Duration, int64, error) {
	defer os.RemoveAll(dir)
	in := filepath.Join(dir, "in")
	if err := w.write(in, seed); err != nil {
		return 0, 0, err
	}
	return timeEmbedded(ctx, child{Workload: &w, From: origin{Files: dataset(in)}, State: filepath.Join(dir, "state")})
}

// write gives a row to each tenth of a millisecond, and ends with one that closes every window.
func (w workload) write(dir string, seed uint64) error {
	err, random := os.MkdirAll(dir, 0o755), rand.New(rand.NewPCG(seed, 0))
	var text []byte
	for file := 0; file < w.Files && err == nil; file++ {
		text = text[:0]
		for row := file * w.Rows / w.Files; row < (file+1)*w.Rows/w.Files; row++ {
			text = fmt.Appendf(text, `{"at":%d,"key":%d}`+"\n", row/10, random.IntN(w.Keys))
		}
		if file == w.Files-1 {
			text = fmt.Appendf(text, `{"at":%d,"key":0}`+"\n", int64(w.Rows)+24*time.Hour.Milliseconds())
		}
		err = os.WriteFile(filepath.Join(dir, fmt.Sprintf("%06d.json", file)), text, 0o644)
	}
	return err
}

// run fails unless every sink's counts add up to the rows.
func (w workload) run(ctx context.Context, in dataset, state string) error {
	at, key, n := col.Time("at"), col.Int64("key"), col.Int64("n")
	files := connectors.Files{Path: string(in), Format: connectors.JSON{Epoch: connectors.Milliseconds}}
	rows := expr.CreateSource("in", files, at, key).Watermark(at, time.Second)
	for range w.Steps {
		rows = rows.Mutate(key.Set(key.Add(lit.Int(1)))).Filter(key.Gt(lit.Int(0)))
	}
	var counted atomic.Int64
	var sinks []expr.Sink
	for i := range w.Sinks {
		counts := rows.Tumble(at, 2*time.Minute+time.Duration(i)*time.Second).GroupBy(key).Agg(n.Set(expr.Count())).Select(n)
		sinks = append(sinks, expr.CreateSink("counts_"+strconv.Itoa(i), counts,
			arrowio.ForEach(func(_ context.Context, _ connectors.Change, row struct{ N int64 }) error {
				counted.Add(row.N)
				return nil
			})))
	}
	err := runEmbedded(ctx, expr.NewJob("scaling", sinks...), state, backends.Once)
	if want := int64(w.Rows * w.Sinks); err == nil && counted.Load() != want {
		return fmt.Errorf("the job counted %d rows of %d", counted.Load(), want)
	}
	return err
}
