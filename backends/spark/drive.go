package spark

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/connect"
	"github.com/egret/egret/backends/spark/internal/lower"
)

// driven is the handle on a job that this process started and attends. It keeps
// the session alive, runs a batch's writes, and delivers what goes by the client.
type driven struct {
	engine    *engine
	job       string
	session   *connect.Session
	program   *lower.Program
	receivers map[*lower.Query]receiver
	// created is the state folder that this start made, while it holds no progress.
	created string
	counts  tally
	audit   audit

	mu    sync.Mutex
	board board

	// stopping ends when the job is asked to stop.
	stopping  context.Context
	askToStop context.CancelFunc
	// err and state are set before done is closed.
	done  chan struct{}
	err   error
	state backends.State
}

func (r *driven) Wait(ctx context.Context) error {
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *driven) Stop(ctx context.Context) error {
	r.askToStop()
	select {
	case <-r.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *driven) Status(ctx context.Context) (backends.Status, error) {
	if !closed(r.done) {
		if err := r.counts.update(ctx, r.session, r.queries()...); ctx.Err() != nil {
			return backends.Status{}, ctx.Err()
		} else if errors.Is(err, backends.ErrUnreachable) {
			return backends.Status{}, err
		}
	}
	if closed(r.done) {
		return r.counts.status(r.state, r.err), nil
	}
	return r.counts.status(backends.Running, nil), nil
}

// untilAsked returns a context that also ends when the job is asked to stop.
func (r *driven) untilAsked(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(r.stopping, cancel)
	return ctx, func() {
		forget()
		cancel()
	}
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (r *driven) queries() []started {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.board.Queries)
}

func (r *driven) post(ctx context.Context, seen time.Time) error {
	r.mu.Lock()
	b := r.board
	r.mu.Unlock()
	b.Seen = seen
	return b.post(ctx, r.session)
}

// drive sees the job to its end, and then tidies up.
func (r *driven) drive(alive context.Context) {
	defer close(r.done)
	run := r.runBatch
	if r.program.Stream {
		run = r.runStream
	}
	err := r.attending(alive, run)
	r.closeReceivers()

	stopped := closed(r.stopping.Done()) || alive.Err() != nil
	switch {
	case stopped && (err == nil || errors.Is(err, context.Canceled)):
		r.state = backends.Stopped
	case err == nil:
		r.state = backends.Finished
	default:
		r.state, r.err = backends.Failed, failure(r.job, err)
		if _, ok := errors.AsType[*backends.Failure](r.err); !ok { // a callback's own context ended
			r.err = &backends.Failure{Job: r.job, Cause: err.Error(), Err: err}
		}
	}
	r.leave(alive)
}

// leave releases the session, unless it holds why a stream failed, for status to show.
func (r *driven) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	if b, _ := readBoard(ctx, r.session); b == nil {
		return // the session is lost, or is another start's
	}
	if failure, ok := errors.AsType[*backends.Failure](r.err); ok && r.program.Stream {
		r.mu.Lock()
		r.board.Failure = failure.Cause
		r.mu.Unlock()
		if errors.Join(stopQueries(ctx, r.session, r.queries()), r.post(ctx, time.Time{})) == nil {
			return
		}
	}
	r.engine.release(ctx, r.session)
}

// attending does work while it renews the lease, which also keeps the session
// from idling out, and looks for another process's request to stop.
func (r *driven) attending(ctx context.Context, work func(context.Context) error) error {
	finished := make(chan struct{})
	var beating sync.WaitGroup
	// A heartbeat is never cut short: it could reach the server after the
	// session's release, and open it again.
	defer beating.Wait()
	defer close(finished)
	beating.Go(func() {
		for {
			select {
			case <-finished:
				return
			case <-time.After(heartbeat):
				r.beat(ctx)
			}
		}
	})
	return work(ctx)
}

// beat leaves it to the calls that wait on the job to report a lost server.
func (r *driven) beat(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lease)
	defer cancel()
	if r.post(ctx, time.Now()) == nil {
		if asked, _ := stopAsked(ctx, r.session); asked {
			r.askToStop()
		}
	}
}

func (r *driven) runBatch(ctx context.Context) error {
	ctx, cancel := r.untilAsked(ctx)
	defer cancel()
	for _, q := range r.program.Queries {
		var err error
		if q.Delivers() {
			err = r.receivers[q].receive(ctx, 0, []page{records(ctx, r.session, q.Input, q.Sink.Schema)})
		} else {
			err = write(ctx, r.session, q.Batch)
		}
		if err != nil {
			return err
		}
	}
	return r.countSkipped(ctx)
}

func (r *driven) countSkipped(ctx context.Context) error {
	for _, count := range r.program.Skipped {
		rows, err := numbers(ctx, r.session, count)
		if err != nil {
			return err
		}
		r.counts.skip(rows[0])
	}
	return nil
}
