package client

import (
	"context"
	"errors"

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
