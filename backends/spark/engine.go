package spark

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/connect"
	"github.com/egret/egret/backends/spark/internal/lower"
	"github.com/egret/egret/internal/pause"
)

type engine struct {
	client *connect.Client
	target backends.Target
	// cores is the size of the cluster, or 0 until it is known.
	cores atomic.Int64

	// alive ends the jobs that this process drives, and driving waits for them and for releases.
	alive   context.Context
	close   context.CancelFunc
	driving sync.WaitGroup
	// cursors guards the jobs' records of what has been delivered.
	cursors sync.Mutex
}

func newEngine(client *connect.Client, target backends.Target) *engine {
	e := &engine{client: client, target: target}
	e.alive, e.close = context.WithCancel(context.Background())
	return e
}

func (e *engine) Close() error {
	e.close()
	e.driving.Wait()
	return e.client.Close()
}

// scratch runs f in a session of its own.
func (e *engine) scratch(ctx context.Context, f func(*connect.Session) error) error {
	session := e.client.Session(uuid.New())
	defer e.release(ctx, session)
	return f(session)
}

func (e *engine) release(ctx context.Context, session *connect.Session) {
	if err := session.Release(ctx); err != nil {
		e.target.Log.DebugContext(ctx, "a Spark session could not be released", "cause", err)
	}
}

func (e *engine) Start(ctx context.Context, d backends.Deployment) (backends.Run, error) {
	job := d.Plan.Name
	unlock, err := e.target.Records.Lock(ctx, job)
	if err != nil {
		return nil, err
	}
	defer unlock()
	session, open, err := e.locate(ctx, job)
	if err != nil {
		return nil, err
	}
	if open {
		if err := e.clear(ctx, job, session); err != nil {
			return nil, err
		}
	}
	return e.launch(ctx, session, d)
}

// clear releases the session of an earlier run, unless that still runs.
func (e *engine) clear(ctx context.Context, job string, session *connect.Session) error {
	seen, err := e.watch(job).look(ctx)
	if err == nil && seen.board == nil { // another client may have only just opened it
		if err = pause.For(ctx, heartbeat); err == nil {
			seen, err = e.watch(job).look(ctx)
		}
	}
	if err != nil {
		return err
	}
	if seen.state.Active() {
		return fmt.Errorf("%w: %s; stop it before starting it again", backends.ErrAlreadyRunning, job)
	}
	return session.Release(ctx)
}

func (e *engine) Find(ctx context.Context, job string) (backends.Run, error) {
	_, open, err := e.locate(ctx, job)
	if err != nil {
		return nil, err
	}
	if !open {
		err = e.scratch(ctx, func(session *connect.Session) error {
			_, err := e.savedFolder(ctx, session, job)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return e.watch(job), nil
}

func (e *engine) Drop(ctx context.Context, job string) error {
	unlock, err := e.target.Records.Lock(ctx, job)
	if err != nil {
		return err
	}
	defer unlock()
	session, open, err := e.locate(ctx, job)
	if err != nil {
		return err
	}
	if open {
		if err := e.watch(job).Stop(ctx); err != nil {
			return err
		}
		e.release(ctx, session)
	}
	err = e.scratch(ctx, func(session *connect.Session) error {
		folder, err := e.savedFolder(ctx, session, job)
		if err != nil {
			return err
		}
		return errors.Join(erase(ctx, session, folder), e.target.Records.Delete(job))
	})
	if open && errors.Is(err, backends.ErrNotFound) {
		return nil
	}
	return err
}

// savedFolder returns a job's folder if Egret has saved state there, or else [backends.ErrNotFound].
func (e *engine) savedFolder(ctx context.Context, session *connect.Session, job string) (string, error) {
	state, err := e.stateFolder(ctx, session)
	if err != nil {
		return "", err
	}
	folder := lower.JobFolder(state, job)
	found, err := exists(ctx, session, lower.Literally(recordFolder(folder))+"/part-*")
	if err == nil && !found {
		err = fmt.Errorf("%w: %s is not running on Spark, and has no state in %s", backends.ErrNotFound, job, folder)
	}
	return folder, err
}

func (e *engine) Explain(ctx context.Context, d backends.Deployment) (string, error) {
	var text strings.Builder
	err := e.scratch(ctx, func(session *connect.Session) error {
		program, _, err := e.prepare(ctx, session, d)
		if err != nil {
			return err
		}
		if len(program.Inputs) > 0 || len(program.Queries) > len(d.Plan.Sinks) {
			return backends.Refusef("Spark cannot explain this job without writing the files between its queries; use compile to see them")
		}
		if err := setUp(ctx, session, program); err != nil {
			return err
		}
		for _, q := range program.Queries {
			explained, err := session.Explain(ctx, q.Input)
			if err != nil {
				return err
			}
			fmt.Fprintf(&text, "query %q\n%s\n", q.Name, strings.TrimSpace(explained))
		}
		return nil
	})
	return text.String(), err
}
