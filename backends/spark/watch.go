package spark

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/connect"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/internal/pause"
)

const (
	pollPause = 100 * time.Millisecond
	// longestBatch is how long a stop waits for the micro-batch under way.
	longestBatch = 30 * time.Second
)

// watched is the handle on a job that this process does not drive. It looks the
// job up at each call, since another process may have started it again.
type watched struct {
	engine *engine
	job    string
	counts tally
}

func (e *engine) watch(job string) *watched {
	return &watched{engine: e, job: job, counts: tally{job: job}}
}

// sighting is what a look at a job's session shows.
type sighting struct {
	session *connect.Session
	// board is nil when the job has no session.
	board *board
	state backends.State
	cause error
}

func (w *watched) look(ctx context.Context) (sighting, error) {
	session, open, err := w.engine.locate(ctx, w.job)
	seen := sighting{session: session}
	if open {
		seen.board, err = readBoard(ctx, session)
	}
	if seen.board != nil {
		err = w.judge(ctx, &seen)
	}
	if sessionLost(err) || (err == nil && seen.board == nil) {
		return sighting{state: backends.Stopped}, nil
	}
	return seen, err
}

// judge works out the state of a job that has a session.
func (w *watched) judge(ctx context.Context, seen *sighting) error {
	b, running := seen.board, false
	for _, q := range b.Queries {
		ended, err := seen.session.Await(ctx, q.Query, 0)
		if connect.HasClass(err, "STREAM_FAILED") {
			seen.state, seen.cause = backends.Failed, failure(w.job, err)
			return nil
		}
		if err != nil && !forgotten(err) {
			return err
		}
		running = running || (err == nil && !ended)
	}
	stopped, err := stopAsked(ctx, seen.session)
	switch {
	case b.Failure != "":
		seen.state, seen.cause = backends.Failed, &backends.Failure{Job: w.job, Cause: b.Failure}
	case b.attended() || (running && !b.NeedsClient):
		seen.state = backends.Running
	case stopped:
		seen.state = backends.Stopped
	case b.NeedsClient:
		seen.state, seen.cause = backends.Failed, &backends.Failure{Job: w.job, Cause: "the process that drove it has gone; run it again"}
	case b.Endless:
		seen.state, seen.cause = backends.Failed, &backends.Failure{Job: w.job, Cause: "its queries have ended, and Spark does not say why; see the server's log"}
	default:
		seen.state = backends.Finished
	}
	return err
}

// forgotten reports that a query ended too long ago for the server to remember it.
func forgotten(err error) bool {
	cause, ok := errors.AsType[*connect.Error](err)
	return ok && strings.Contains(cause.Message, "is not found")
}

func (w *watched) Status(ctx context.Context) (backends.Status, error) {
	seen, err := w.look(ctx)
	if err == nil && seen.board != nil {
		err = w.count(ctx, seen)
	}
	if err != nil {
		return backends.Status{}, err
	}
	return w.counts.status(seen.state, seen.cause), nil
}

func (w *watched) count(ctx context.Context, seen sighting) error {
	if err := w.counts.update(ctx, seen.session, seen.board.Queries...); !sessionLost(err) && !forgotten(err) {
		return err
	}
	return nil
}

func (w *watched) Wait(ctx context.Context) error {
	for {
		seen, err := w.look(ctx)
		if err != nil {
			return err
		}
		if !seen.state.Active() {
			return seen.cause
		}
		if err := pause.For(ctx, heartbeat); err != nil {
			return err
		}
	}
}

func (w *watched) Stop(ctx context.Context) error {
	seen, err := w.look(ctx)
	if err != nil || seen.board == nil {
		return err
	}
	if err := seen.session.Set(ctx, map[string]string{stopKey: "true"}); err != nil && !sessionLost(err) {
		return err
	}
	// A process that drives the job stops it, having delivered what it must.
	for seen.board.attended() {
		if err := pause.For(ctx, pollPause); err != nil {
			return err
		}
		if seen.board, err = readBoard(ctx, seen.session); seen.board == nil {
			return err
		}
	}
	if err := stopQueries(ctx, seen.session, seen.board.Queries); err != nil {
		return err
	}
	if err := errors.Join(w.judge(ctx, &seen), w.count(ctx, seen)); err != nil || seen.state == backends.Failed {
		return err // the session keeps the cause
	}
	return seen.session.Release(ctx)
}

// stopQueries stops each query between two micro-batches if it can, since one
// that is cut short is written again by the next start.
func stopQueries(ctx context.Context, session *connect.Session, queries []started) error {
	giveUp := time.Now().Add(longestBatch)
	for _, q := range queries {
		status, err := session.Status(ctx, q.Query)
		for err == nil && inBatch(status) && time.Now().Before(giveUp) {
			if err = pause.For(ctx, pollPause/4); err == nil {
				status, err = session.Status(ctx, q.Query)
			}
		}
		if err == nil {
			err = session.Stop(ctx, q.Query)
		}
		if err != nil && !forgotten(err) {
			return err
		}
	}
	return nil
}

// inBatch is false while a query only looks for new records.
func inBatch(status *pb.QueryStatus) bool {
	return status.GetIsActive() && status.GetIsTriggerActive() && !findsOffsets(status)
}

func findsOffsets(status *pb.QueryStatus) bool {
	message := status.GetStatusMessage()
	return strings.HasPrefix(message, "Initializing") || strings.HasPrefix(message, "Getting offsets")
}
