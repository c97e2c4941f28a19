package spark

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/egret/egret/backends/spark/internal/connect"
	"github.com/egret/egret/backends/spark/internal/lower"
	"github.com/egret/egret/internal/pause"
)

const (
	// How long to wait on a query between looks at its progress.
	countingPause   = 5 * time.Second
	deliveringPause = 500 * time.Millisecond
	// outage is how long the server may be out of reach before the job is given up.
	outage = time.Minute
)

func (r *driven) runStream(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	var auditing sync.WaitGroup
	defer auditing.Wait()
	defer end(nil)
	auditing.Go(func() {
		if err := r.audit.repeat(ctx, r.engine.target.Log); err != nil {
			end(err)
		}
	})

	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.countSkipped(groupCtx) })
	ended := map[*lower.Query]chan struct{}{}
	for _, q := range r.program.Queries {
		ended[q] = make(chan struct{})
	}
	for _, q := range r.program.Queries {
		group.Go(func() error {
			if waits(q) {
				if err := r.startAfterStages(groupCtx, q, ended); err != nil {
					return err
				}
			}
			if err := r.follow(groupCtx, q); err != nil {
				return err
			}
			close(ended[q])
			return nil
		})
	}
	err := group.Wait()
	return cmp.Or(context.Cause(ctx), err)
}

func (r *driven) startAfterStages(ctx context.Context, q *lower.Query, ended map[*lower.Query]chan struct{}) error {
	for _, stage := range q.After {
		select {
		case <-ended[stage]:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if closed(r.stopping.Done()) {
		return nil
	}
	return r.startQuery(ctx, q)
}

// follow counts and delivers a query's output until the query ends or is stopped.
func (r *driven) follow(ctx context.Context, q *lower.Query) error {
	running := r.queries()
	i := slices.IndexFunc(running, func(run started) bool { return run.Name == q.Name })
	if i < 0 {
		return nil
	}
	f := follower{driven: r, query: q, running: running[i], delivered: -1}
	reached := time.Now()
	for {
		ended, err := f.step(ctx)
		switch {
		case err == nil && ended:
			return nil
		case err == nil:
			reached = time.Now()
		case !errors.Is(err, connect.ErrUnreachable) || time.Since(reached) > outage:
			return err
		default:
			if err := pause.For(ctx, heartbeat); err != nil {
				return err
			}
		}
	}
}

type follower struct {
	*driven
	query   *lower.Query
	running started
	// delivered is the count of written rows when the outbox was last emptied.
	delivered int64
}

func (f *follower) step(ctx context.Context) (ended bool, err error) {
	ended, failed := f.await(ctx)
	if failed != nil && !connect.HasClass(failed, "STREAM_FAILED") {
		return false, failed
	}
	ended = ended || failed != nil
	if err := f.counts.update(ctx, f.session, f.running); err != nil {
		return false, err
	}
	if !f.query.Delivers() {
		return ended, failed
	}
	if written := f.counts.written(f.query.Name); ended || written > f.delivered {
		if err := f.emptyOutbox(ctx); err != nil {
			return false, err
		}
		f.delivered = written
	}
	return ended, failed
}

// await waits a while for the query to end, and ends it if the job is asked to stop.
func (f *follower) await(ctx context.Context) (ended bool, err error) {
	wait := countingPause
	if f.query.Delivers() {
		wait = deliveringPause
	}
	waiting, cancel := f.untilAsked(ctx)
	defer cancel()
	if ended, err = f.session.Await(waiting, f.running.Query, wait); f.stopping.Err() == nil {
		return ended, err
	}
	if err := stopQueries(ctx, f.session, []started{f.running}); err != nil {
		return false, err
	}
	return f.session.Await(ctx, f.running.Query, wait)
}
