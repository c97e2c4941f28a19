package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/lower"
	"github.com/egret/egret/internal/pause"
)

const pollInterval = time.Second

// job is a streaming job on the engine.
type job struct {
	engine       *Engine
	name, schema string
	// token tells this start of the job from any later one. It is "" in a job that was found.
	token string
	// delivery reads the client's sinks, if this process does.
	delivery *task
	stopping atomic.Bool
}

// look calls f with what the engine holds of the job, or returns [backends.ErrNotFound].
func (j *job) look(ctx context.Context, f func(*workspace, *deployed) error) error {
	notFound := fmt.Errorf("%w: risingwave at %s has no job %s", backends.ErrNotFound, j.engine.address(), j.name)
	if !j.engine.isRisingWave() {
		return notFound
	}
	return j.engine.with(ctx, func(c conn) error {
		w := &workspace{conn: c, schema: j.schema}
		found, err := w.inspect(ctx)
		if turnedDown(err) { // a drop may have come between the queries
			found, err = w.inspect(ctx)
		}
		switch {
		case err != nil:
			return err
		case !found.ours():
			return notFound
		}
		return f(w, found)
	})
}

// status returns the job's state by its record alone.
func (d *deployed) status() backends.Status {
	ended, running := backends.State(d.state[endedKey]), d.has(runningView)
	switch missing := d.missing(); {
	case ended == "" && running:
		return backends.Status{State: backends.Starting, Notes: []string{"If the process that deploys the job has died, drop the job."}}
	case ended == "":
		return backends.Status{State: backends.Failed, Cause: "its deployment did not finish"}
	case missing != "":
		return backends.Status{State: backends.Failed, Cause: "its " + missing + " was dropped"}
	case running:
		return backends.Status{State: backends.Running}
	}
	return backends.Status{State: ended, Cause: d.state[causeKey]}
}

// Status implements [backends.Run].
func (j *job) Status(ctx context.Context) (status backends.Status, err error) {
	err = j.look(ctx, func(w *workspace, found *deployed) error {
		status = found.status()
		status.ID = j.schema
		if found.state[endedKey] == "" || found.missing() != "" {
			return nil
		}
		if err := w.countRejects(ctx, found.manifest.Rejects, &status); err != nil || status.State != backends.Running {
			return err
		}
		if err := w.checkReaders(ctx, found.manifest.Partitioned); err != nil {
			status.Notes = append(status.Notes, err.Error())
		}
		switch cause, err := w.recentFailure(ctx, found); {
		case turnedDown(err):
			status.Notes = append(status.Notes, "The event log cannot be read, so a failing sink would not show: "+err.Error())
		case err != nil:
			return err
		case cause != "":
			status.State, status.Cause = backends.Restarting, cause
		}
		return nil
	})
	if errors.Is(err, backends.ErrNotFound) && j.token != "" {
		return backends.Status{State: backends.Stopped, Notes: []string{"The job has been dropped."}}, nil
	}
	return status, err
}

func (w *workspace) countRejects(ctx context.Context, all []lower.Rejects, status *backends.Status) error {
	for _, rejects := range all {
		if rejects.Bounded {
			continue
		}
		count, first, err := w.rejected(ctx, rejects)
		if err != nil {
			return err
		}
		if status.BadRows == nil {
			status.BadRows = new(int64)
		}
		if *status.BadRows += count; first != nil {
			status.Notes = append(status.Notes, fmt.Sprintf("%s holds %d rejected records, such as a %v", w.name(rejects.View), count, first))
		}
	}
	return nil
}

// recentFailure returns the cause of the last minute's latest failure of one of
// the job's sinks, or of the cluster. The catalog has no failed state: the engine retries for ever.
func (w *workspace) recentFailure(ctx context.Context, found *deployed) (string, error) {
	rows, err := w.texts(ctx, "SELECT info FROM rw_catalog.rw_event_logs WHERE event_type IN ('SINK_FAIL', 'COLLECT_BARRIER_FAIL') "+
		`AND "timestamp" > NOW() - INTERVAL '1 minute' ORDER BY "timestamp" DESC`)
	for _, row := range rows {
		var event struct {
			Sink *struct {
				ID    int64  `json:"sinkId"`
				Error string `json:"error"`
			} `json:"sinkFail"`
			Barrier *struct {
				Error string `json:"error"`
			} `json:"collectBarrierFail"`
		}
		if err := json.Unmarshal([]byte(row[0]), &event); err != nil {
			return "", fmt.Errorf("reading risingwave's event log: %w", err)
		}
		if event.Barrier != nil {
			return "the cluster is recovering: " + event.Barrier.Error, nil
		}
		if i := slices.IndexFunc(found.manifest.Objects, func(o lower.Object) bool {
			return event.Sink != nil && found.relations[o.Name] == strconv.FormatInt(event.Sink.ID, 10)
		}); i >= 0 {
			return fmt.Sprintf("sink %q fails: %s", found.manifest.Objects[i].Name, event.Sink.Error), nil
		}
	}
	return "", err
}

// Wait implements [backends.Run].
func (j *job) Wait(ctx context.Context) error {
	if j.delivery != nil {
		return j.delivery.Wait(ctx)
	}
	for {
		var status backends.Status
		err := j.look(ctx, func(_ *workspace, found *deployed) error {
			status = found.status()
			return nil
		})
		switch {
		case errors.Is(err, backends.ErrNotFound):
			return nil
		case err != nil:
			return err
		case status.State == backends.Failed:
			return &backends.Failure{Job: j.name, Cause: status.Cause}
		case !status.State.Active():
			return nil
		}
		if err := pause.For(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// Stop implements [backends.Run]. It pauses the sources, and leaves every object in place.
func (j *job) Stop(ctx context.Context) error {
	if j.delivery != nil {
		j.stopping.Store(true)
		if err := j.delivery.join(ctx); err != nil {
			j.delivery.cancel()
			return err
		}
	}
	err := j.look(ctx, func(w *workspace, found *deployed) error {
		switch {
		case !found.has(runningView):
			return nil
		case found.state[endedKey] == "":
			return backends.Refusef("job %s is still being deployed; wait for that, or drop the job", j.name)
		case found.manifest.Unstoppable:
			return backends.Refusef("job %s follows a table into a sink, which risingwave cannot pause; it runs until it is dropped", j.name)
		}
		return j.halt(ctx, w, found.manifest, backends.Stopped, "")
	})
	if errors.Is(err, backends.ErrNotFound) {
		return nil
	}
	return err
}

// end is [job.halt] on a connection of its own, even if ctx has ended.
func (j *job) end(ctx context.Context, manifest lower.Manifest, state backends.State, cause string) error {
	return j.engine.cleanUp(ctx, func(ctx context.Context, c conn) error {
		return j.halt(ctx, &workspace{conn: c, schema: j.schema}, manifest, state, cause)
	})
}

// halt pauses the job and records why, unless another start has claimed it since.
func (j *job) halt(ctx context.Context, w *workspace, manifest lower.Manifest, state backends.State, cause string) error {
	if claimed, err := j.claimed(ctx, w); err != nil || !claimed {
		return err
	}
	relations, err := w.relations(ctx)
	if err != nil {
		return err
	}
	for _, source := range manifest.Pausable {
		if relations[source] == "" {
			continue
		}
		if err := w.exec(ctx, lower.Pause(w.name(source))); err != nil {
			return err
		}
	}
	// The write waits for a checkpoint, which holds all that was read.
	if err := w.save(ctx, endedKey, string(state), causeKey, cause); err != nil {
		return err
	}
	return w.exec(ctx, "DROP VIEW IF EXISTS "+w.name(runningView.Name))
}

// claimed reports whether the job runs, and under this handle's start if it made one.
func (j *job) claimed(ctx context.Context, w *workspace) (bool, error) {
	token, err := w.constantOf(ctx, runningView)
	if turnedDown(err) {
		if relations, listErr := w.relations(ctx); listErr == nil && relations[runningView.Name] == "" {
			return false, nil
		}
	}
	return err == nil && (j.token == "" || token == j.token), err
}
