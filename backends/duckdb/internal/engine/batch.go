//go:build cgo

package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/steps"
)

const (
	// tick is the time between batches of a job that goes by the clock and has no rows.
	tick = 250 * time.Millisecond
	// warnEvery spaces out warnings that could come with every batch.
	warnEvery = 10 * time.Second
)

// begin finishes what the last run left undone, reads the bounded sources and
// makes the state's tables. It reports after each part of the reading.
func (j *job) begin(ctx context.Context, report func()) error {
	if err := j.deliver(ctx); err != nil {
		return err
	}
	for _, out := range j.outputs {
		if err := out.tidy(); err != nil {
			return fmt.Errorf("sink %q: %w", out.Name, err)
		}
	}
	if err := j.setClock(ctx, max(j.saved.Clock, j.clock())); err != nil {
		return err
	}
	for _, in := range j.inputs {
		if err := j.db.Exec(ctx, codec.Empty(in.Input)); err != nil {
			return err
		}
		for in.Source.Complete && !in.progress.done {
			if err := in.advance(ctx); err != nil {
				return err
			}
			if report(); !in.progress.done {
				j.await(ctx, in.progress.again)
			}
		}
	}
	return j.db.Exec(ctx, j.Steps.Setup...)
}

// await returns when a source wakes the job, or at a time unless that is zero.
func (j *job) await(ctx context.Context, until time.Time) {
	var due <-chan time.Time
	if !until.IsZero() {
		due = time.After(time.Until(until))
	}
	select {
	case <-j.woken:
	case <-due:
	case <-ctx.Done():
	}
}

func (j *job) stamped() bool {
	return slices.ContainsFunc(j.inputs, func(in *input) bool { return in.Source.ProcessingTime != "" })
}

func (j *job) setClock(ctx context.Context, clock steps.Millis) error {
	if !j.stamped() {
		return nil
	}
	return j.db.Exec(ctx, fmt.Sprintf("SET VARIABLE %s = make_timestamp_ms(%d)", codec.Clock, clock))
}

// advance reads from the source.
func (in *input) advance(ctx context.Context) error {
	noted := in.progress.notes
	var err error
	if in.progress, err = in.read(ctx); err == nil {
		err = ctx.Err()
	}
	if _, bad := errors.AsType[*backends.BadRecordError](err); err != nil && !bad {
		return fmt.Errorf("source %q: %w", in.name(), err)
	}
	for _, note := range in.progress.notes {
		if !slices.Contains(noted, note) && (in.once || time.Since(in.warned) > warnEvery) {
			in.warned = time.Now()
			in.log.Warn(note)
		}
	}
	return err
}

// step reads each stream once and, if that changes anything, runs a batch and delivers it.
func (j *job) step(ctx context.Context) error {
	clock := steps.Advance{Old: j.saved.Clock, New: max(j.saved.Clock, j.clock())}
	if err := j.setClock(ctx, clock.New); err != nil {
		return err
	}
	needed := j.saved.Batch == 0 || j.Steps.Clocked && clock.New > clock.Old && time.Since(j.lastBatch) >= tick
	for _, in := range j.inputs {
		if in.Source.Complete {
			continue
		}
		in.blocks, in.size, in.counts, in.earliest = 0, 0, counts{}, steps.End
		if in.progress.moved, in.progress.save = false, nil; !in.progress.done {
			if err := in.advance(ctx); err != nil {
				return err
			}
		}
		needed = needed || in.progress.moved
	}
	arrivals := make([]steps.Arrival, len(j.inputs))
	for i, in := range j.inputs {
		watermark := steps.Advance{Old: in.state.Watermark, New: in.watermark()}
		arrivals[i] = steps.Arrival{Empty: in.counts.In == 0, Punctual: in.earliest >= watermark.Old, Watermark: watermark}
		needed = needed || watermark.New > watermark.Old && !in.Source.Complete
	}
	if !needed {
		return nil
	}
	j.saved.Clock = clock.New
	return j.run(ctx, arrivals, clock)
}

// ownWatermark is what the source's own records say.
func (in *input) ownWatermark() steps.Millis {
	watermark := in.Source.Watermark
	switch {
	case in.progress.complete:
		return steps.End
	case watermark == nil || in.progress.reached <= steps.Beginning:
		return in.state.Watermark
	}
	return max(in.state.Watermark, in.progress.reached-steps.Millis(watermark.Delay.Milliseconds()))
}

// watermark lets an idle source keep up with the slowest of its busy peers, or
// with the furthest if all are idle, so that it does not hold them back.
func (in *input) watermark() steps.Millis {
	if !in.progress.idle {
		return in.ownWatermark()
	}
	slowest, furthest := steps.End, in.ownWatermark()
	for _, peer := range in.peers {
		if peer.progress.idle {
			furthest = max(furthest, peer.ownWatermark())
		} else {
			slowest = min(slowest, peer.ownWatermark())
		}
	}
	if slowest == steps.End {
		return furthest
	}
	return max(in.ownWatermark(), slowest)
}

// flushClock closes the processing-time windows of a job whose input has ended.
func (j *job) flushClock(ctx context.Context) error {
	if !j.stamped() || !j.Steps.Clocked || slices.ContainsFunc(j.inputs, func(in *input) bool { return !in.progress.complete }) {
		return nil
	}
	for _, in := range j.inputs {
		in.counts, in.progress.save = counts{}, nil
	}
	ended := steps.Arrival{Empty: true, Punctual: true, Watermark: steps.Advance{Old: steps.End, New: steps.End}}
	return j.run(ctx, slices.Repeat([]steps.Arrival{ended}, len(j.inputs)), steps.Advance{Old: j.saved.Clock, New: steps.End})
}

// run commits one batch and delivers it. After an error the job must be closed,
// since its positions in memory have moved on.
func (j *job) run(ctx context.Context, arrivals []steps.Arrival, clock steps.Advance) error {
	j.lastBatch = time.Now()
	j.saved.Batch++
	if err := j.db.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	staged, err := j.compute(ctx, j.Steps.Batch(steps.Progress{Number: j.saved.Batch, Arrivals: arrivals, Clock: clock}))
	if err == nil {
		err = j.save(ctx, arrivals, staged)
	}
	if err != nil {
		// Nothing is left to roll back if DuckDB has already given up the transaction.
		_ = j.db.Exec(context.WithoutCancel(ctx), "ROLLBACK")
		return err
	}
	// A commit is not interrupted, so that its outcome is always known.
	if err := j.db.Exec(context.WithoutCancel(ctx), "COMMIT"); err != nil {
		return fmt.Errorf("saving the state: %w", err)
	}
	j.committed, j.unsettled = j.saved.Counts, false
	j.pending = staged
	began := time.Now()
	err = j.deliver(ctx)
	for _, in := range j.inputs {
		if in.size > 0 {
			in.budget = paced(in.size, time.Since(began))
		}
	}
	return err
}

func (j *job) compute(ctx context.Context, batch steps.Batch) (staged map[string]delivery, err error) {
	if err := j.db.Exec(ctx, batch.Before...); err != nil {
		return nil, err
	}
	if batch.Late != "" {
		late, err := j.db.Count(ctx, batch.Late)
		if err != nil {
			return nil, err
		}
		if j.saved.Counts.Late += late; late > 0 && time.Since(j.warned) > warnEvery {
			j.warned = time.Now()
			j.log.Warn("dropping rows that are later than the watermark's delay", "count", late, "total", j.saved.Counts.Late)
		}
	}
	staged = map[string]delivery{}
	for i, out := range j.outputs {
		rows := batch.Outputs[i].Query
		if rows == "" {
			continue
		}
		d := delivery{Batch: j.saved.Batch, Shape: shape(out.Sink)}
		if err := out.stage(ctx, codec.Over(rows, out.Query), &d); err != nil {
			return nil, fmt.Errorf("sink %q: %w", out.Name, err)
		}
		if j.saved.Counts.Out += d.Rows; d.Rows > 0 {
			staged[out.Name] = d
		}
	}
	return staged, j.db.Exec(ctx, batch.After...)
}

func (j *job) save(ctx context.Context, arrivals []steps.Arrival, staged map[string]delivery) error {
	var statements []string
	for i, in := range j.inputs {
		if !in.Source.Complete || j.saved.Batch == 1 {
			j.saved.Counts.In += in.counts.In
			j.saved.Counts.Bad += in.counts.Bad
		}
		in.state.Watermark = arrivals[i].Watermark.New
		statements = append(statements, in.progress.save...)
	}
	if j.state == nil {
		return nil
	}
	err := j.db.Exec(ctx, append(statements, saveCheckpoint(j.saved, staged))...)
	if err == nil && !j.recorded {
		err, j.recorded = j.state.SaveRecord(j.record), true
	}
	return err
}

// deliver hands each sink what was staged for it.
func (j *job) deliver(ctx context.Context) error {
	for _, out := range j.outputs {
		staged, waits := j.pending[out.Name]
		if !waits {
			continue
		}
		if err := out.deliver(ctx, staged); err != nil {
			return fmt.Errorf("sink %q: %w", out.Name, err)
		}
		delete(j.pending, out.Name)
		j.unsettled = j.state != nil
	}
	return nil
}

// settle records the deliveries made, so that a restart does not repeat them.
// A busy job does without, as its next batch says the same.
func (j *job) settle(ctx context.Context) error {
	if !j.unsettled {
		return nil
	}
	j.unsettled = false
	statements := []string{savePending(j.pending)}
	for _, out := range j.outputs {
		if _, waits := j.pending[out.Name]; !waits {
			statements = append(statements, "DROP TABLE IF EXISTS "+codec.Outbox(out.Name))
		}
	}
	return j.db.Exec(context.WithoutCancel(ctx), statements...)
}
