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

	"github.com/egret/egret/backends"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/examples/nexmark/queries"
)

// A form is a way to put a query to a remote engine.
type form string

const (
	// generatedJob is Egret's, with default settings.
	generatedJob form = "generated"
	// plainChecked is written and tuned for the engine, and checks its input as Egret does.
	plainChecked form = "checked"
	// plainUnchecked is plainChecked with the engine's own reader, and no checks.
	plainUnchecked form = "unchecked"
	// plainUntuned is plainUnchecked under the engine's default settings.
	plainUntuned form = "untuned"
)

// A trial is one run of a query, to the end of its input.
type trial struct {
	query queries.Query
	form  form
	files dataset
	// scratch is a path that no other trial has, for state and output. It is removed afterwards.
	scratch string
}

// An arena is a remote engine that can run each form of a query.
type arena interface {
	// leftOut says why a query is not measured, or is "".
	leftOut(queries.Query) string
	// time runs a trial into a sink that discards its rows.
	time(context.Context, trial) (time.Duration, error)
	// collect runs a trial, and adds its changes to a result.
	collect(context.Context, trial, result) error
}

// A standing is what was measured of one query in an arena.
type standing struct {
	took         map[form]time.Duration
	rowsCompared int
}

// ratio is the generated job's speed, as a multiple of a plain form's.
func (s standing) ratio(f form) float64 { return s.took[f].Seconds() / s.took[generatedJob].Seconds() }

// againstPlain sets Egret's generated jobs against plain queries on the same engine.
func (b *bench) againstPlain(ctx context.Context, engine string, a arena) error {
	dir := filepath.Join(b.dir, "plain-"+engine)
	defer os.RemoveAll(dir)
	m := match{a, dataset(filepath.Join(dir, "timed")), dataset(filepath.Join(dir, "checked")), filepath.Join(dir, "scratch")}
	log.Print("writing the events")
	if err := errors.Join(m.timed.write(b.timed), m.checked.write(b.checked)); err != nil {
		return err
	}

	b.table(fmt.Sprintf("Generated jobs on %s against plain queries: %d events, seed %d, skew %g. Outputs are compared on %d events. Ratios above 1 favour Egret.",
		engine, b.timed.Count, b.timed.Seed, b.timed.Hot, b.checked.Count),
		"Query", "Egret", "Tuned, same checks", "Ratio", "Tuned, no checks", "Ratio", "Default settings", "Ratio", "Rows equal")
	plainForms := []form{plainChecked, plainUnchecked, plainUntuned}
	ratios := map[form][]float64{}
	failures := b.eachQuery(ctx, a.leftOut, func(query queries.Query) error {
		s, err := m.measure(ctx, query)
		if err != nil {
			return err
		}
		cells := []string{query.Name + " " + query.Title, seconds(s.took[generatedJob])}
		for _, f := range plainForms {
			if took, ran := s.took[f]; ran {
				cells, ratios[f] = append(cells, seconds(took), fmt.Sprintf("%.2fx", s.ratio(f))), append(ratios[f], s.ratio(f))
			} else {
				cells = append(cells, "", "")
			}
		}
		b.row(append(cells, strconv.Itoa(s.rowsCompared))...)
		return nil
	})
	for _, f := range plainForms {
		if all := ratios[f]; len(all) > 0 && failures == nil {
			fmt.Fprintf(b.out, "\nAgainst the %s form of %d queries the geometric mean is %.2fx, and the least %.2fx.\n", f, len(all), geometricMean(all), slices.Min(all))
		}
	}
	return failures
}

// keepsState passes over a lookup, which holds nothing of the stream.
func keepsState(step plan.Node) bool {
	join, ok := step.(*plan.Join)
	return step.Props().State != plan.Stateless && (!ok || join.Strategy != plan.Lookup)
}

// A match is an arena with its input.
type match struct {
	arena          arena
	timed, checked dataset
	scratch        string
}

// measure times a query only once each text of it has given the embedded
// backend's rows. Those runs also warm the engine.
func (m match) measure(ctx context.Context, query queries.Query) (s standing, err error) {
	defer func() { err = errors.Join(err, os.RemoveAll(m.scratch)) }()
	want, err := embeddedResult(ctx, query, m.checked.site(), filepath.Join(m.scratch, "embedded"), plainQueries[query.Name].arbitrary)
	if err != nil {
		return s, err
	}
	forms := []form{generatedJob, plainChecked, plainUnchecked}
	for _, f := range forms {
		got := newResult(want.columns)
		if err = m.arena.collect(ctx, trial{query, f, m.checked, filepath.Join(m.scratch, "check-"+string(f))}, got); err == nil {
			err = sameRows(want, got)
		}
		if err != nil {
			return s, fmt.Errorf("check the %s form: %w", f, err)
		}
	}

	compiled, err := backends.Compile(query.Job(m.timed.site(), connectors.Discard{}), backends.Profile{State: m.scratch}, backends.RunOptions{})
	if err != nil {
		return s, err
	}
	if slices.ContainsFunc(compiled.Plan.Steps, keepsState) {
		forms = append(forms, plainUntuned)
	}
	s = standing{map[form]time.Duration{}, want.rows()}
	for _, f := range forms {
		if s.took[f], err = m.arena.time(ctx, trial{query, f, m.timed, filepath.Join(m.scratch, "time-"+string(f))}); err != nil {
			return s, fmt.Errorf("time the %s form: %w", f, err)
		}
	}
	return s, nil
}
