package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/egret/egret/examples/nexmark/events"
	"github.com/egret/egret/examples/nexmark/queries"
	"github.com/egret/egret/internal/engines"
)

// A contest sets the embedded backend against plain SQL on Flink.
type contest struct {
	flink          flink
	timed, checked origin
	// scratch holds the state and output of one query.
	scratch string
}

// An outcome is what was measured of one query.
type outcome struct {
	egret, flink time.Duration
	tuning       string
	egretPeak    int64
	rowsCompared int
}

func (b *bench) fromFiles(ctx context.Context) error {
	return b.againstFlink(ctx, "files", func(_ context.Context, files dataset) (origin, error) { return origin{Files: files}, nil })
}

func (b *bench) fromKafka(ctx context.Context) error {
	topics := newTopicSet(b.engines.Env()[engines.EnvKafka])
	return errors.Join(b.againstFlink(ctx, "Kafka", topics.origin), topics.close(context.WithoutCancel(ctx)))
}

func (b *bench) againstFlink(ctx context.Context, medium string, publish func(context.Context, dataset) (origin, error)) error {
	env, dir := b.engines.Env(), filepath.Join(b.dir, "from-"+medium)
	defer os.RemoveAll(dir)
	write := func(name string, generator events.Generator) (origin, error) {
		files := dataset(filepath.Join(dir, name))
		if err := files.write(generator); err != nil {
			return origin{}, err
		}
		return publish(ctx, files)
	}
	log.Print("writing the events and warming Flink")
	timed, errTimed := write("timed", b.timed)
	checked, errChecked := write("checked", b.checked)
	if err := errors.Join(errTimed, errChecked); err != nil {
		return err
	}
	c := contest{flink{env[engines.EnvFlink], env[engines.EnvJobManager]}, timed, checked, filepath.Join(dir, "scratch")}
	// This warms what all queries share, and each one's check then warms its own operators.
	warmUp := queries.All[0]
	if _, err := c.flink.run(ctx, tunings(warmUp)[0].settings, plainQueries[warmUp.Name].script(c.timed.site(), blackhole)); err != nil {
		return err
	}

	b.table(fmt.Sprintf("Nexmark from %s: %d events, seed %d, skew %g. Outputs are compared on %d events.",
		medium, b.timed.Count, b.timed.Seed, b.timed.Hot, b.checked.Count),
		"Query", "Egret", "Flink", "Flink / Egret", "Flink's best", "Egret's peak memory", "Rows equal")
	var ratios []float64
	var egretPeak int64
	failures := b.eachQuery(ctx, func(query queries.Query) string { return unpaired[query.Name] }, func(query queries.Query) error {
		o, err := c.measure(ctx, query)
		if err != nil {
			return err
		}
		ratio := o.flink.Seconds() / o.egret.Seconds()
		ratios, egretPeak = append(ratios, ratio), max(egretPeak, o.egretPeak)
		b.row(query.Name+" "+query.Title, seconds(o.egret), seconds(o.flink), times(ratio), o.tuning, mebibytes(o.egretPeak), strconv.Itoa(o.rowsCompared))
		return nil
	})
	if failures != nil || len(ratios) == 0 {
		return failures
	}
	flinkPeak, err := b.taskManagerPeak()
	if err != nil {
		return err
	}
	fmt.Fprintf(b.out, "\nThe geometric mean of %d queries is %.2fx, and the least %.2fx. Peak memory is %s for Egret and %s for Flink's TaskManager.\n",
		len(ratios), geometricMean(ratios), slices.Min(ratios), mebibytes(egretPeak), mebibytes(flinkPeak))
	return nil
}

// eachQuery measures the chosen queries but those that are left out, and goes on past one that fails.
func (b *bench) eachQuery(ctx context.Context, leftOut func(queries.Query) string, measure func(queries.Query) error) (failures error) {
	for _, query := range b.queries {
		if reason := leftOut(query); reason != "" {
			log.Printf("%s is left out: %s", query.Name, reason)
		} else if err := measure(query); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			log.Printf("%s: %v", query.Name, err)
			failures = errors.Join(failures, fmt.Errorf("%s failed", query.Name))
		}
	}
	return failures
}

// measure times a query only once both engines have given the same rows for it.
func (c contest) measure(ctx context.Context, query queries.Query) (o outcome, err error) {
	defer func() { err = errors.Join(err, os.RemoveAll(c.scratch)) }()
	plain := plainQueries[query.Name]
	ours, err := embeddedResult(ctx, query, c.checked.site(), filepath.Join(c.scratch, "check"), plain.arbitrary)
	if err != nil {
		return o, err
	}
	o.rowsCompared = ours.rows()
	for _, t := range tunings(query) {
		dir := filepath.Join(c.scratch, t.name)
		if _, err := c.flink.run(ctx, t.settings, plain.script(c.checked.site(), changelogFiles(dir))); err != nil {
			return o, err
		}
		theirs, err := readChangelog(dir, ours.columns)
		if err != nil {
			return o, err
		}
		if err := sameRows(ours, theirs); err != nil {
			return o, fmt.Errorf("against %s Flink: %w", t.name, err)
		}
		took, err := c.flink.run(ctx, t.settings, plain.script(c.timed.site(), blackhole))
		if err != nil {
			return o, err
		}
		if o.flink == 0 || took < o.flink {
			o.flink, o.tuning = took, t.name
		}
	}
	o.egret, o.egretPeak, err = timeEmbedded(ctx, child{Job: query.Name, From: c.timed, State: filepath.Join(c.scratch, "state")})
	return o, err
}

// timeEmbedded times a child from the start of its process to the end.
func timeEmbedded(ctx context.Context, c child) (took time.Duration, peak int64, err error) {
	cmd, err := c.command(ctx)
	if err != nil {
		return 0, 0, err
	}
	start := time.Now()
	printed, err := cmd.Output()
	if took = time.Since(start); err != nil {
		return 0, 0, err
	}
	_, err = fmt.Sscan(string(printed), &peak)
	return took, peak, err
}

func (b *bench) taskManagerPeak() (int64, error) {
	text, err := os.ReadFile(filepath.Join(b.engines.Dir, "flink", "flink-taskmanager.pid"))
	if err != nil {
		return 0, err
	}
	pid, err := strconv.Atoi(string(text))
	if err != nil {
		return 0, err
	}
	return peakMemory(pid)
}
