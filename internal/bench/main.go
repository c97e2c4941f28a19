// Bench measures Egret beside its peers, and prints a Markdown table for each part.
//
//	go run ./internal/bench
//
// It needs Linux. docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	_ "github.com/egret/egret" // registers the backends
	"github.com/egret/egret/examples/nexmark/events"
	"github.com/egret/egret/examples/nexmark/queries"
	"github.com/egret/egret/internal/engines"
)

// A bench is one run of the command.
type bench struct {
	parts   []part
	queries []queries.Query
	// timed is the input of the measured runs, and checked that of the runs whose outputs are compared.
	timed, checked events.Generator
	latencyRows    int
	resultRows     int64
	python         string
	enginesState   string

	dir     string
	engines *engines.Set
	out     io.Writer
}

// A part is one table of the report.
type part struct {
	name string
	// engines are the servers that it needs.
	engines []string
	run     func(*bench, context.Context) error
}

var parts = []part{
	{"compile", nil, (*bench).againstIbis},
	{"latency", []string{"kafka"}, (*bench).latency},
	{"nexmark", []string{"flink"}, (*bench).fromFiles},
	{"kafka", []string{"flink", "kafka"}, (*bench).fromKafka},
	{"scaling", nil, (*bench).scaling},
	{"flink", []string{"flink", "kafka"}, (*bench).onFlink},
	{"spark", []string{"spark", "kafka"}, (*bench).onSpark},
	{"arrow", []string{"spark"}, (*bench).arrowFromSpark},
	{"results", []string{"kafka", "postgres"}, (*bench).results},
}

func main() {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := execute(ctx, os.Args[1:], os.Stdout)
	if stop(); err != nil && !errors.Is(err, flag.ErrHelp) {
		log.Fatal(err)
	}
}

func execute(ctx context.Context, args []string, out io.Writer) (err error) {
	if spec := os.Getenv(envChild); spec != "" {
		return runChild(ctx, spec, out)
	}
	b, err := parseFlags(args)
	if err != nil {
		return err
	}
	b.out = out
	if b.dir, err = os.MkdirTemp("", "egret-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	down, err := b.findEngines(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, down()) }()

	fmt.Fprintf(out, "%d cores, %s\n", runtime.NumCPU(), runtime.Version())
	for _, p := range b.parts {
		if failure := p.run(b, ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", p.name, failure))
		}
	}
	return err
}

func parseFlags(args []string) (*bench, error) {
	b := &bench{}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	var known []string
	for _, p := range parts {
		known = append(known, p.name)
	}
	partNames := flags.String("parts", strings.Join(known, ","), "the `parts` to run")
	queryNames := flags.String("queries", "", "the Nexmark `queries`, such as q0,q5 (default all)")
	flags.IntVar(&b.timed.Count, "events", 5_000_000, "events in a timed run")
	flags.IntVar(&b.checked.Count, "check-events", 100_000, "events in a run whose outputs are compared")
	flags.Uint64Var(&b.timed.Seed, "seed", 0, "the events' seed (default a new one)")
	flags.Float64Var(&b.timed.Hot, "skew", 0.5, "the `share` of bids that go to the auction in fashion")
	flags.Int64Var(&b.resultRows, "result-rows", 10_000_000, "rows in the larger run of each passage into and out of Go")
	seconds := flags.Int("latency-seconds", 20, "how long each latency job is measured")
	flags.StringVar(&b.python, "python", "python3", "a Python `program` that has ibis-framework 12 and pyspark-client 4.1")
	flags.StringVar(&b.enginesState, "engines", "", "the state `file` of running engines (default start and stop a set)")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if min(b.timed.Count, b.checked.Count) < 1000 || b.timed.Hot < 0 || b.timed.Hot > 1 || *seconds < 1 {
		return nil, errors.New("give at least 1000 events, a skew from 0 to 1, and at least a second")
	}
	if b.timed.Seed == 0 {
		b.timed.Seed = 1 + rand.Uint64N(1_000_000)
	}
	b.timed.PerSecond, b.latencyRows = 10_000, *seconds*rowsPerSecond
	// A minute of event time, so that even a small check has several windows and two days.
	b.checked.Seed, b.checked.Hot, b.checked.PerSecond = b.timed.Seed, b.timed.Hot, b.checked.Count/60

	for name := range strings.SplitSeq(*partNames, ",") {
		i := slices.IndexFunc(parts, func(p part) bool { return p.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no part is named %q; choose from %s", name, strings.Join(known, ", "))
		}
		b.parts = append(b.parts, parts[i])
	}
	if *queryNames == "" {
		b.queries = queries.All
		return b, nil
	}
	for name := range strings.SplitSeq(*queryNames, ",") {
		query, ok := queries.Find(name)
		if !ok {
			return nil, fmt.Errorf("no query is named %q; choose from q0 to q22", name)
		}
		b.queries = append(b.queries, query)
	}
	return b, nil
}

// findEngines loads or starts the servers that the parts need.
func (b *bench) findEngines(ctx context.Context) (down func() error, err error) {
	var needed []string
	for _, p := range b.parts {
		needed = append(needed, p.engines...)
	}
	slices.Sort(needed)
	needed = slices.Compact(needed)
	leave := func() error { return nil }
	if len(needed) == 0 {
		return leave, nil
	}
	if b.enginesState != "" {
		if b.engines, err = engines.Load(b.enginesState, os.Stderr); err != nil {
			return nil, err
		}
		for _, name := range needed {
			if !slices.Contains(b.engines.Engines, name) {
				return nil, fmt.Errorf("the engines of %s do not include %s", b.enginesState, name)
			}
		}
		if !b.engines.FullJIT {
			fmt.Fprintln(b.out, "These engines were started without --full-jit, so the figures are unfair to them.")
		}
		return leave, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	b.engines = &engines.Set{
		Engines: needed, Cache: filepath.Join(cache, "egret", "engines"), PortOffset: 20_000, FullJIT: true,
		State: filepath.Join(b.dir, "engines.json"), Log: os.Stderr,
	}
	return func() error { return b.engines.Down(context.WithoutCancel(ctx)) }, b.engines.Up(ctx)
}
