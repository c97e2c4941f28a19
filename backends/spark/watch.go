package spark

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/connect"
)

const (
	pollPause = 100 * time.Millisecond
	// longestBatch is how long a stop waits for the micro-batch under way.
	longestBatch = 30 * time.Second
)

// watched is the handle on a job that this process does not drive.
type watched struct {
	job     string
	session *connect.Session
	counts  tally
}

func (*engine) watch(job string, session *connect.Session) *watched {
	return &watched{job: job, session: session}
}

// state returns where the job is, the error that it failed with, and its board if it has one.
func (w *watched) state(ctx context.Context) (state backends.State, cause error, b *board, err error) {
	if b, err = readBoard(ctx, w.session); b == nil {
		return backends.Stopped, nil, nil, err
	}
	running := false
	for _, q := range b.Queries {
		ended, err := w.session.Await(ctx, q, 0)
		switch {
		case connect.HasClass(err, "STREAM_FAILED"):
			return backends.Failed, failure(w.job, err), b, nil
		case sessionLost(err):
			return backends.Stopped, nil, nil, nil
		case err != nil && !forgotten(err):
			return "", nil, nil, err
		}
		running = running || (err == nil && !ended)
	}
	stopped, err := stopAsked(ctx, w.session)
	switch {
	case sessionLost(err):
		return backends.Stopped, nil, nil, nil
	case b.Failure != "":
		return backends.Failed, &backends.Failure{Job: w.job, Cause: b.Failure}, b, err
	case b.attended() || (running && !b.NeedsClient):
		return backends.Running, nil, b, err
	case stopped:
		return backends.Stopped, nil, b, err
	case b.NeedsClient:
		return backends.Failed, &backends.Failure{Job: w.job, Cause: "the process that drove it has gone; run it again"}, b, err
	default:
		return backends.Finished, nil, b, err
	}
}

// forgotten reports that a query ended too long ago for the server to remember it.
func forgotten(err error) bool {
	cause, ok := errors.AsType[*connect.Error](err)
	return ok && strings.Contains(cause.Message, "is not found")
}

func (w *watched) Status(ctx context.Context) (backends.Status, error) {
	state, cause, b, err := w.state(ctx)
	if err != nil {
		return backends.Status{}, err
	}
	if b != nil {
		if err := w.counts.update(ctx, w.session, b.Queries...); err != nil && !sessionLost(err) && !forgotten(err) {
			return backends.Status{}, err
		}
	}
	return w.counts.status(state, cause), nil
}

func (w *watched) Wait(ctx context.Context) error {
	for {
		state, cause, _, err := w.state(ctx)
		if err != nil {
			return err
		}
		if !state.Active() {
			return cause
		}
		if err := connect.Sleep(ctx, heartbeat); err != nil {
			return err
		}
	}
}

func (w *watched) Stop(ctx context.Context) error {
	b, err := readBoard(ctx, w.session)
	if b == nil {
		return err
	}
	if err := w.session.Set(ctx, map[string]string{stopKey: "true"}); err != nil {
		return err
	}
	// A process that drives the job stops it, having delivered what it must.
	for b.attended() {
		if err := connect.Sleep(ctx, pollPause); err != nil {
			return err
		}
		if b, err = readBoard(ctx, w.session); b == nil {
			return err
		}
	}
	if err := stopQueries(ctx, w.session, b.Queries); err != nil {
		return err
	}
	if state, _, _, err := w.state(ctx); err != nil || state == backends.Failed {
		return err // the session keeps the cause
	}
	if err := w.counts.update(ctx, w.session, b.Queries...); err != nil && !forgotten(err) {
		return err
	}
	return w.session.Release(ctx)
}

// stopQueries stops each query between two micro-batches if it can, since one
// that is cut short is written again by the next start.
func stopQueries(ctx context.Context, session *connect.Session, queries []connect.Query) error {
	giveUp := time.Now().Add(longestBatch)
	for _, q := range queries {
		status, err := session.Status(ctx, q)
		for err == nil && status.GetIsActive() && status.GetIsTriggerActive() && time.Now().Before(giveUp) {
			if err = connect.Sleep(ctx, pollPause/4); err == nil {
				status, err = session.Status(ctx, q)
			}
		}
		if err == nil {
			err = session.Stop(ctx, q)
		}
		if err != nil && !forgotten(err) {
			return err
		}
	}
	return nil
}
