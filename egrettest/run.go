package egrettest

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/egret/egret/compile"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
)

// A Run is a job under test. It is for one goroutine, and whatever goes wrong in it ends the test.
type Run struct {
	t       testing.TB
	plan    *plan.Plan
	stepper stepper
	sinks   map[string]*received
	// failure is where the job's error goes, while one is expected.
	failure *error
}

// received is all that a sink has got.
type received struct {
	*plan.Sink
	changes []Change[types.Row]
	// seen is how many of the changes the test has looked at.
	seen int
}

// A Table is the rows of a bounded source.
type Table struct {
	source string
	rows   func(*plan.Source) ([]types.Row, error)
}

// With gives a bounded source, such as a lookup table, its rows.
func With[T any](source string, rows ...T) Table {
	return Table{source, func(s *plan.Source) ([]types.Row, error) { return encode(s.Declared, s.Fields.Names(), nil, rows) }}
}

// Start compiles a job and runs it until the test ends. No connector is opened.
// Each bounded source needs a table, unless the job itself holds its rows.
func Start(t testing.TB, job expr.Job, tables ...Table) *Run {
	t.Helper()
	r := &Run{t: t, sinks: map[string]*received{}}
	var err error
	r.plan, err = compile.Job(job, compile.Options{})
	r.check(err)
	r.stepper, err = newStepper(r.plan)
	r.check(err)
	t.Cleanup(func() {
		if err := r.stepper.Close(); err != nil {
			t.Errorf("egrettest: %v", err)
		}
	})
	for _, sink := range r.plan.Sinks {
		r.sinks[sink.Name] = &received{Sink: sink}
	}

	for _, table := range tables {
		source := r.source(table.source)
		if !source.Bounded {
			r.check(fmt.Errorf("source %q is a stream; use Feed", source.Name))
		}
		rows, err := table.rows(source)
		r.check(err)
		r.check(r.stepper.Feed(source.Name, connectors.Insert, rows...))
	}
	for _, source := range r.plan.Sources {
		if source.Bounded && !slices.ContainsFunc(tables, func(table Table) bool { return table.source == source.Name }) {
			rows, err := ownRows(source)
			r.check(err)
			r.check(r.stepper.Feed(source.Name, connectors.Insert, rows...))
		}
	}
	r.step()
	return r
}

func ownRows(source *plan.Source) ([]types.Row, error) {
	switch connector := source.Connector.(type) {
	case connectors.Rows:
		return connector.Rows, nil
	case interface {
		Rows(types.Schema) ([]types.Row, error)
	}:
		return connector.Rows(source.Declared)
	default:
		return nil, fmt.Errorf("source %q is bounded; give its rows to Start, as With(%[1]q, ...)", source.Name)
	}
}

func (r *Run) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("egrettest: %v", err)
	}
}

func (r *Run) source(name string) *plan.Source {
	r.t.Helper()
	var names []string
	for _, source := range r.plan.Sources {
		if source.Name == name {
			return source
		}
		names = append(names, source.Name)
	}
	r.check(fmt.Errorf("the job has no source %q, only %q", name, names))
	return nil
}

func (r *Run) sink(name string) *received {
	r.t.Helper()
	if r.sinks[name] == nil {
		var names []string
		for _, sink := range r.plan.Sinks {
			names = append(names, sink.Name)
		}
		r.check(fmt.Errorf("the job has no sink %q, only %q", name, names))
	}
	return r.sinks[name]
}

func (r *Run) step() {
	r.t.Helper()
	changes, err := r.stepper.changes(r.t.Context())
	if err != nil && r.failure != nil {
		*r.failure = errors.Join(*r.failure, err)
		return
	}
	r.check(err)
	for name, fresh := range changes {
		r.sinks[name].changes = append(r.sinks[name].changes, fresh...)
	}
}

// Feed runs one batch in which rows arrive at a source. They move its watermark
// as they would in production. In a changelog each replaces the row of its key.
// A struct needs a field for each column that the job uses.
func Feed[T any](r *Run, source string, rows ...T) {
	r.t.Helper()
	feed(r, source, connectors.Insert, rows)
}

// FeedDeletes runs one batch in which a changelog source loses the keys of
// rows. Only a struct's fields for the key are read, and for the event time if it has one.
func FeedDeletes[T any](r *Run, source string, rows ...T) {
	r.t.Helper()
	feed(r, source, connectors.Delete, rows)
}

func feed[T any](r *Run, source string, change connectors.Change, items []T) {
	r.t.Helper()
	s := r.source(source)
	needed := s.Fields.Names()
	if change == connectors.Delete {
		needed = s.Key
	}
	rows, err := encode(s.Declared, needed, []string{s.EventTime}, items)
	r.check(err)
	r.check(r.stepper.Feed(source, change, rows...))
	r.step()
}

// AdvanceWatermark promises that a source has no more rows before a time. The
// windows that end by then close. A session closes a millisecond after its end,
// when no row can extend it, and so does a window over sessions. A watermark
// never goes back.
func (r *Run) AdvanceWatermark(source string, to time.Time) {
	r.t.Helper()
	r.check(r.stepper.Advance(r.source(source).Name, to))
	r.step()
}

// SetClock moves the processing time, which also expires state. The clock
// starts at the Unix epoch, moves only by this call, and never goes back.
func (r *Run) SetClock(to time.Time) {
	r.t.Helper()
	r.stepper.SetClock(to)
	r.step()
}

// Restart stops the job and resumes it from its saved state.
func (r *Run) Restart() {
	r.t.Helper()
	r.check(r.stepper.Restart(r.t.Context()))
	r.step()
}

// End ends every source, so that all windows close and all held rows come out.
func (r *Run) End() {
	r.t.Helper()
	r.stepper.End()
	r.step()
}

// Failure returns the error with which the job stops during do, and ends the
// test if there is none. The batch that failed leaves no trace, and the run can go on.
func (r *Run) Failure(do func()) (err error) {
	r.t.Helper()
	r.failure = &err
	defer func() { r.failure = nil }()
	if do(); err == nil {
		r.check(errors.New("the job did not fail"))
	}
	return err
}

// LateRows returns how many rows the job has dropped for being behind the watermark.
func (r *Run) LateRows() int64 { return r.stepper.Late() }

// StateRows returns how many rows the job keeps as state. The figure is good
// for showing that state is freed; its exact value may change between releases.
func (r *Run) StateRows() int64 {
	r.t.Helper()
	rows, err := r.stepper.StateRows(r.t.Context())
	r.check(err)
	return rows
}
