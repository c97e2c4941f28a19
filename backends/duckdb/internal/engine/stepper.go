//go:build cgo

package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/jobdir"
	"github.com/egret/egret/backends/duckdb/internal/program"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// Stepper runs a job one batch at a time, with the caller in place of its
// connectors. The batches, state and restarts are those of a real run.
type Stepper struct {
	program *program.Program
	root    string
	dir     *jobdir.Owned
	// job is nil until the first step, and after a restart or a failure.
	job     *job
	feeds   map[string]*handFeed
	outputs map[string]Output
	late    int64
	clock   steps.Millis
}

// Output is what a sink got in one step.
type Output struct {
	Rows []types.Row
	// Changes has an entry for each row, or is nil when all are inserts.
	Changes []connectors.Change
}

// NewStepper lowers a plan, and keeps its state in a temporary folder until Close.
func NewStepper(p *plan.Plan) (*Stepper, error) {
	lowered, err := program.LowerSteps(p, backends.Options{Backend: program.Backend})
	if err != nil {
		return nil, err
	}
	s := &Stepper{program: lowered, feeds: map[string]*handFeed{}}
	for _, source := range p.Sources {
		s.feeds[source.Name] = &handFeed{source: source, floor: steps.Beginning}
	}
	if s.root, err = os.MkdirTemp("", "egret-"); err != nil {
		return nil, err
	}
	if s.dir, err = jobdir.New(s.root, "job").Own(context.Background()); err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.root))
	}
	return s, nil
}

func (s *Stepper) feed(source string) (*handFeed, error) {
	if feed := s.feeds[source]; feed != nil {
		return feed, nil
	}
	return nil, fmt.Errorf("the job reads no source named %q", source)
}

// Feed queues rows of a source's declared columns for the next step. Only a
// changelog takes deletes. A bounded source takes rows only before the first step.
func (s *Stepper) Feed(source string, change connectors.Change, rows ...types.Row) error {
	feed, err := s.feed(source)
	switch {
	case err != nil:
		return err
	case feed.source.Complete && s.outputs != nil, feed.ended:
		return fmt.Errorf("source %q has ended; feed a bounded source before the first step", source)
	case change == connectors.Delete && !feed.source.Connector.Reads().Updating:
		return fmt.Errorf("source %q is not a changelog, so it takes no deletes", source)
	}
	if rows, err = conform(feed.source.Declared, rows); err != nil {
		return fmt.Errorf("source %q: %w", source, err)
	}
	feed.rows = append(feed.rows, rows...)
	feed.deleted = append(feed.deleted, slices.Repeat([]bool{change == connectors.Delete}, len(rows))...)
	return nil
}

// Advance moves a source's watermark to at least that time in the next step.
// Rows move it too, as in a real run.
func (s *Stepper) Advance(source string, watermark time.Time) error {
	feed, err := s.feed(source)
	if err == nil && feed.source.Watermark != nil {
		feed.floor = max(feed.floor, steps.Millis(watermark.Add(feed.source.Watermark.Delay).UnixMilli()))
	}
	return err
}

// SetClock sets the processing time, which starts at the Unix epoch, moves only
// by this call, and never goes back.
func (s *Stepper) SetClock(to time.Time) { s.clock = steps.Millis(to.UnixMilli()) }

// End makes the next step the last, in which every open window closes.
func (s *Stepper) End() {
	for _, feed := range s.feeds {
		feed.ended = true
	}
}

// Step runs one batch over what was fed, and returns the output by sink.
func (s *Stepper) Step(ctx context.Context) (map[string]Output, error) {
	s.outputs = map[string]Output{}
	err := s.open(ctx)
	if err == nil {
		s.job.lastBatch = time.Time{} // a tick of the clock is always due
		err = s.job.step(ctx)
	}
	if err == nil {
		err = s.job.flushClock(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Restart(ctx))
	}
	s.late = s.job.committed.Late
	return s.outputs, nil
}

func (s *Stepper) open(ctx context.Context) (err error) {
	if s.job != nil {
		return nil
	}
	around := surroundings{state: s.dir, record: backends.Record{Format: backends.RecordFormat}, log: slog.New(slog.DiscardHandler)}
	around.clock = func() steps.Millis { return s.clock }
	if s.job, err = openJob(ctx, s.program, around, s); err != nil {
		return err
	}
	return s.job.begin(ctx, func() {})
}

// Late returns how many rows have been dropped as late.
func (s *Stepper) Late() int64 { return s.late }

// StateRows returns how many rows the job's steps keep.
func (s *Stepper) StateRows(ctx context.Context) (total int64, err error) {
	if s.outputs == nil {
		return 0, nil
	}
	if err := s.open(ctx); err != nil {
		return 0, err
	}
	for _, table := range s.program.Steps.State {
		rows, err := s.job.db.Count(ctx, "SELECT count(*) FROM "+table)
		if err != nil {
			return 0, err
		}
		total += rows
	}
	return total, nil
}

// Restart closes the database, so that the next step resumes from what was saved.
func (s *Stepper) Restart(ctx context.Context) error {
	j := s.job
	if s.job = nil; j == nil {
		return nil
	}
	return errors.Join(j.settle(ctx), j.close())
}

// Close frees the database and removes the state.
func (s *Stepper) Close() error {
	return errors.Join(s.Restart(context.Background()), s.dir.Release(), os.RemoveAll(s.root))
}

func (s *Stepper) openReader(_ context.Context, _ *job, in *input) (reader, error) {
	return handReader{in, s.feeds[in.name()]}, nil
}

func (s *Stepper) openWriter(_ context.Context, j *job, sink program.Sink) (writer, error) {
	return handWriter{newOutbox(j.db, sink), s}, nil
}

type handFeed struct {
	source  *plan.Source
	rows    []types.Row
	deleted []bool
	// floor is the event time that the watermark was advanced to stand for.
	floor steps.Millis
	ended bool
}

type handReader struct {
	*input
	feed *handFeed
}

func (handReader) close() {}

func (r handReader) read(ctx context.Context) (p progress, err error) {
	rows, deleted, complete := r.feed.rows, r.feed.deleted, r.feed.source.Complete
	if !complete {
		r.feed.rows, r.feed.deleted = nil, nil
	}
	if len(rows) > 0 {
		err = r.loadRows(ctx, rows, deleted, r.state.Rows)
		r.state.Rows += int64(len(rows))
	}
	ended := complete || r.feed.ended
	return progress{moved: len(rows) > 0, reached: max(r.state.Latest, r.feed.floor), done: ended, complete: ended}, err
}

type handWriter struct {
	outbox
	stepper *Stepper
}

func (w handWriter) deliver(ctx context.Context, d delivery) error {
	return w.pages(ctx, d, func(rows []types.Row, changes []connectors.Change) error {
		before := w.stepper.outputs[w.Name]
		w.stepper.outputs[w.Name] = Output{append(before.Rows, rows...), append(before.Changes, changes...)}
		return nil
	})
}

// conform returns rows whose values have just the schema's types.
func conform(schema types.Schema, rows []types.Row) ([]types.Row, error) {
	conformed := slices.Clone(rows)
	for n, row := range rows {
		if len(row) != len(schema) {
			return nil, fmt.Errorf("row %d has %d values for %d columns", n+1, len(row), len(schema))
		}
		if slices.EqualFunc(row, schema, func(v types.Value, f types.Field) bool { return v.Type().Equal(f.Type) }) {
			continue
		}
		conformed[n] = make(types.Row, len(row))
		for i, value := range row {
			var err error
			if conformed[n][i], err = value.Convert(schema[i].Type); err != nil {
				return nil, fmt.Errorf("row %d, column %q: %w", n+1, schema[i].Name, err)
			}
		}
	}
	return conformed, nil
}
