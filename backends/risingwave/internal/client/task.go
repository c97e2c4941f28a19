package client

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/egret/egret/backends"
)

// task is the part of a job that runs in this process.
type task struct {
	cancel context.CancelFunc
	// done is closed once failure and interrupted are set.
	done        chan struct{}
	failure     *backends.Failure
	interrupted bool
}

// start runs work until it returns or is cancelled. It outlives ctx.
func (t *task) start(ctx context.Context, work func(context.Context) error) {
	ctx, t.cancel = context.WithCancel(context.WithoutCancel(ctx))
	t.done = make(chan struct{})
	go func() {
		defer close(t.done)
		defer t.cancel()
		err := work(ctx)
		if t.interrupted = ctx.Err() != nil && errors.Is(err, context.Canceled); err == nil || t.interrupted {
			return
		}
		if !errors.As(err, &t.failure) {
			t.failure = &backends.Failure{Cause: err.Error(), Err: err}
		}
	}()
}

func (t *task) join(ctx context.Context) error {
	select {
	case <-t.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Wait implements [backends.Run].
func (t *task) Wait(ctx context.Context) error {
	if err := t.join(ctx); err != nil || t.failure == nil {
		return err
	}
	return t.failure
}

// reader hands out the records of a query as they arrive.
type reader struct {
	schema  *arrow.Schema
	records chan arrow.Record
	// err is set before records is closed.
	err    error
	cancel context.CancelFunc

	references atomic.Int64
	current    arrow.Record
	// ahead is set while current has been read but not yet handed out.
	ahead, ended bool
}

func (r *reader) Schema() *arrow.Schema { return r.schema }
func (r *reader) Record() arrow.Record  { return r.current }
func (r *reader) Retain()               { r.references.Add(1) }

func (r *reader) Next() bool {
	if r.ahead {
		r.ahead = false
		return true
	}
	if r.current != nil {
		r.current.Release()
	}
	r.current = <-r.records
	r.ended = r.current == nil
	return !r.ended
}

func (r *reader) Err() error {
	if !r.ended {
		return nil
	}
	return r.err
}

// Release ends the query, and waits until its objects are removed.
func (r *reader) Release() {
	if r.references.Add(-1) == 0 {
		for r.cancel(); r.Next(); {
		}
	}
}
