//go:build cgo && linux

package main

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret/examples/nexmark/events"
	"github.com/egret/egret/examples/nexmark/queries"
)

// TestMain lets the test binary stand in for the command as a child.
func TestMain(m *testing.M) {
	if os.Getenv(envChild) == "" {
		m.Run()
	} else if err := execute(context.Background(), nil, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func TestEmbeddedSide(t *testing.T) {
	generator := events.Generator{Seed: 3, Count: 1200, PerSecond: 20, Hot: 0.5}
	files := dataset(t.TempDir())
	must(t, files.write(generator))
	query, _ := queries.Find("q7")

	// Every window must close, and no bid be late, though the bids are in two files.
	highest := map[time.Time]int64{}
	_, _, bids := generator.Split()
	for _, bid := range bids {
		window := bid.DateTime.Truncate(10 * time.Second)
		highest[window] = max(highest[window], bid.Price)
	}
	want := map[string]int{}
	for _, price := range highest {
		want[strconv.FormatInt(price, 10)]++
	}
	got, err := embeddedResult(t.Context(), query, files.site(), t.TempDir(), []string{"auction", "bidder", "dateTime", "extra"})
	must(t, err)
	if diff := cmp.Diff(want, got.counts); diff != "" {
		t.Errorf("the highest bids (-want +got):\n%s", diff)
	}

	state := t.TempDir()
	_, peak, err := timeEmbedded(t.Context(), child{Job: query.Name, From: origin{Files: files}, State: state})
	must(t, err)
	if peak < 1<<20 {
		t.Errorf("the child's peak memory is %d bytes", peak)
	}
	if saved, _ := filepath.Glob(filepath.Join(state, "nexmark_q7", "*.duckdb")); len(saved) == 0 {
		t.Error("the timed run saved no state")
	}
}
