//go:build cgo

package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/jobdir"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/connectors"
)

const (
	// grace is how long a stopping job may take over its last batch. Cutting
	// that short loses nothing: it is rolled back, or delivered after a restart.
	grace = 10 * time.Second
	// settleAfter is the quiet after which deliveries are recorded on their own.
	settleAfter = time.Second
	// publishEvery spaces out the writes of the status file.
	publishEvery = 500 * time.Millisecond
)

// run is a job in its own goroutine. It implements [backends.Run].
type run struct {
	job *job
	// dir is nil for a job that no other process can see.
	dir *jobdir.Owned
	// stop ends the job after its batch, and abort at once.
	stop, abort context.CancelFunc
	ended       chan struct{}

	mutex  sync.Mutex
	status backends.Status
	err    error
}

func start(ctx context.Context, j *job, dir *jobdir.Owned) (*run, error) {
	r := &run{job: j, dir: dir, ended: make(chan struct{})}
	r.report(backends.Running)
	if dir != nil {
		if err := dir.SaveStatus(r.status); err != nil {
			return nil, err
		}
	}
	working, abort := context.WithCancel(context.WithoutCancel(ctx))
	wanted, stop := context.WithCancel(working)
	if r.stop, r.abort = stop, abort; j.Plan.Bounded() {
		r.stop = abort // it has no checkpoint to wait for
	}
	go func() {
		defer close(r.ended)
		var watcher sync.WaitGroup
		watcher.Go(func() { r.watch(working, wanted) })
		finished, err := r.loop(working, wanted)
		if working.Err() != nil {
			err = nil
		}
		abort()
		watcher.Wait()
		r.finish(working, finished, err)
	}()
	return r, nil
}

// loop runs batches while they are wanted, and reports whether the input ended.
func (r *run) loop(ctx, wanted context.Context) (finished bool, err error) {
	j := r.job
	if err := j.begin(ctx, func() { r.report(backends.Running) }); err != nil {
		return false, err
	}
	for wanted.Err() == nil {
		if err := j.step(ctx); err != nil {
			return false, err
		}
		r.report(backends.Running)
		if !slices.ContainsFunc(j.inputs, func(in *input) bool { return !in.progress.done }) {
			return true, j.flushClock(ctx)
		}
		if time.Since(j.lastBatch) >= settleAfter {
			if err := j.settle(ctx); err != nil {
				return false, err
			}
		}
		j.rest(wanted)
	}
	return false, nil
}

// rest waits until there may be work, and then for the trigger unless a source is behind.
func (j *job) rest(ctx context.Context) {
	var again time.Time
	behind := false
	for _, in := range j.inputs {
		if !in.progress.done {
			again, behind = sooner(again, in.progress.again), behind || in.progress.behind
		}
	}
	if j.Steps.Clocked {
		again = sooner(again, j.lastBatch.Add(tick))
	}
	if j.unsettled {
		again = sooner(again, j.lastBatch.Add(settleAfter))
	}
	if j.await(ctx, again); behind || j.Options.Mode == backends.Once {
		return
	}
	select {
	case <-time.After(time.Until(j.lastBatch.Add(j.trigger()))):
	case <-ctx.Done():
	}
}

// trigger is the least time from one batch to the next.
func (j *job) trigger() time.Duration {
	if j.Options.Trigger > 0 {
		return j.Options.Trigger
	}
	for _, sink := range j.Sinks {
		switch sink.Connector.(type) {
		case connectors.Files, connectors.Table:
			return time.Second // each batch makes a file, or opens one
		}
	}
	return 20 * time.Millisecond
}

// watch speaks with other processes, and bounds the time that a stop takes.
func (r *run) watch(ctx, wanted context.Context) {
	var poll <-chan time.Time
	if r.dir != nil {
		poll = time.Tick(jobdir.Poll)
	}
	var published backends.Status
	var publishedAt time.Time
	var overdue <-chan time.Time
	for stopping := wanted.Done(); ; {
		select {
		case <-ctx.Done():
			return
		case <-stopping:
			stopping, overdue = nil, time.After(grace)
		case <-overdue:
			r.abort()
		case <-poll:
			if r.dir.StopRequested() {
				r.stop()
			}
			if status, _ := r.Status(ctx); time.Since(publishedAt) >= publishEvery && !reflect.DeepEqual(status, published) {
				// A disk that cannot take this will fail the next commit too.
				published, publishedAt, _ = status, time.Now(), r.dir.SaveStatus(status)
			}
		}
	}
}

func (r *run) finish(ctx context.Context, finished bool, err error) {
	j := r.job
	// After a failure, the state may be past saving. It then only repeats a delivery.
	if errSettle := j.settle(ctx); err == nil {
		err = errSettle
	}
	if errClose := j.close(); err == nil {
		err = errClose
	}
	state := backends.Stopped
	if err != nil {
		state = backends.Failed
	} else if finished {
		state = backends.Finished
	}
	r.report(state)

	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err != nil {
		r.status.Cause = oneLine(err)
		r.err = &backends.Failure{Job: j.Plan.Name, Cause: r.status.Cause, Err: err}
	}
	if r.dir != nil {
		if err := errors.Join(r.dir.SaveStatus(r.status), r.dir.Release()); err != nil {
			j.log.Warn("the job's last status could not be saved", "error", err)
		}
	}
}

func (r *run) report(state backends.State) {
	j, counts := r.job, r.job.committed
	status := backends.Status{State: state, RowsIn: &counts.In, RowsOut: &counts.Out, LateRows: &counts.Late, BadRows: &counts.Bad}
	watermark, shares := steps.End, []float64{}
	for _, in := range j.inputs {
		if in.Source.Complete && j.committed.In+j.committed.Bad == 0 { // its rows count from the first commit
			counts.In, counts.Bad = counts.In+in.counts.In, counts.Bad+in.counts.Bad
		}
		if in.Source.Watermark != nil {
			watermark = min(watermark, in.state.Watermark)
		}
		if lag := in.progress.lag; lag != nil && status.Lag == nil {
			status.Lag = new(*lag)
		} else if lag != nil {
			*status.Lag += *lag
		}
		if in.progress.share != nil {
			shares = append(shares, *in.progress.share)
		}
		status.Notes = append(status.Notes, in.progress.notes...)
		for _, field := range slices.Sorted(maps.Keys(in.absent)) {
			status.Notes = append(status.Notes, fmt.Sprintf("No record of source %q has had the field %q, so it is NULL.", in.name(), field))
		}
	}
	if steps.Beginning < watermark && watermark < steps.End {
		status.Watermark = time.UnixMilli(int64(watermark)).UTC()
	}
	if len(shares) == len(j.inputs) {
		status.Done = new(slices.Min(shares))
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.status = status
}

func (r *run) Status(context.Context) (backends.Status, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	status := r.status
	if status.State == backends.Running && r.job.outages.Load() > 0 {
		status.State, status.Cause = backends.Restarting, oneLine(*r.job.lastOutage.Load())
	}
	return status, nil
}

func (r *run) Wait(ctx context.Context) error {
	select {
	case <-r.ended:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *run) Stop(ctx context.Context) error {
	r.stop()
	select {
	case <-r.ended:
		return nil
	case <-ctx.Done():
		r.abort()
		return ctx.Err()
	}
}

func (r *run) active() bool {
	select {
	case <-r.ended:
		return false
	default:
		return true
	}
}
