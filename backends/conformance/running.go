package conformance

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/expr"
)

// running is a streaming job under test.
type running struct {
	ctx    context.Context
	engine *backends.Backend
	job    expr.Job
	handle *backends.Job
}

// start starts a job. Unless it fails, the caller must drop it.
func start(t *testing.T, profile backends.Profile, job expr.Job) (*running, error) {
	engine, err := backends.Open(profile)
	if err != nil {
		return nil, err
	}
	r := &running{ctx: context.WithoutCancel(t.Context()), engine: engine, job: job}
	if err := r.start(); err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	return r, nil
}

func (r *running) patiently(do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	return do(ctx)
}

func (r *running) start() error {
	return r.patiently(func(ctx context.Context) (err error) {
		r.handle, err = r.engine.Start(ctx, r.job, backends.RunOptions{})
		return err
	})
}

func (r *running) stop() error { return r.patiently(r.handle.Stop) }

func (r *running) restart() error {
	if err := r.stop(); err != nil {
		return err
	}
	return r.start()
}

func (r *running) drop(t *testing.T) {
	if err := errors.Join(r.patiently(r.handle.Drop), r.engine.Close()); err != nil {
		t.Errorf("dropping the job: %v", err)
	}
}

// await polls until done. It gives up if the job ends first, or patience does.
func (r *running) await(done func() bool) error {
	return r.patiently(func(ctx context.Context) error {
		ended := make(chan error, 1)
		go func(handle *backends.Job) { ended <- handle.Wait(ctx) }(r.handle)
		for pause := 20 * time.Millisecond; !done(); pause = min(2*pause, 500*time.Millisecond) {
			select {
			case <-time.After(pause):
			case err := <-ended:
				switch {
				case ctx.Err() != nil:
					return fmt.Errorf("%w, with the job %s", ctx.Err(), r.state())
				case err == nil:
					return errors.New("the job ended by itself")
				}
				return err
			}
		}
		return nil
	})
}

func (r *running) state() (state string) {
	err := r.patiently(func(ctx context.Context) error {
		status, err := r.handle.Status(ctx)
		state = fmt.Sprintf("%s at the watermark %s %s", status.State, status.Watermark.Format(time.RFC3339Nano), status.Cause)
		return err
	})
	if err != nil {
		return "in an unknown state: " + err.Error()
	}
	return state
}
