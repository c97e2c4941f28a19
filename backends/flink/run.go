package flink

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/rest"
	"github.com/egret/egret/internal/pause"
)

const (
	watchInterval = 250 * time.Millisecond
	// longestOutage is how long Wait goes on asking a cluster that does not answer.
	longestOutage = time.Minute
)

// run is a job as one or more Flink jobs: one for the engine's sinks, and one
// for each sink in the client.
type run struct {
	*engine
	record backends.Record
	ids    []string
	// source is the job's only source, if that is known.
	source string
	// client is set while this process takes part in the job.
	client *attachment
}

// observation is a Flink job at one moment.
type observation struct {
	job   rest.Job
	state backends.State
	// failure is the latest that the job has not recovered from, and trace its stack.
	failure *backends.Failure
	trace   string
	// final is set if the failure would only happen again.
	final bool
}

func (r *run) observe(ctx context.Context, id string) (observation, error) {
	job, err := r.cluster.Job(ctx, id)
	if rest.IsNotFound(err) {
		return r.forgotten(), nil
	} else if err != nil {
		return observation{}, err
	}
	seen := observation{job: job}
	if job.State != rest.Finished {
		if err := r.readFailure(ctx, &seen); err != nil {
			return seen, err
		}
	}
	switch {
	case job.State == rest.Failed, job.State == rest.Canceled && seen.final:
		seen.state = backends.Failed
	case job.State == rest.Finished && !resumable(r.record):
		seen.state = backends.Finished
	case job.State.Ended():
		seen.state, seen.failure = backends.Stopped, nil
	case seen.failure != nil || job.State == rest.Restarting || job.State == rest.Failing:
		seen.state = backends.Restarting
	case job.State != rest.Running || !deployed(job, resumable(r.record)):
		seen.state = backends.Starting
	default:
		seen.state = backends.Running
	}
	return seen, nil
}

// deployed reports whether a job's tasks have slots: Flink calls a job running while
// it waits for them. A stream needs all at once, and a batch takes them in turn.
func deployed(job rest.Job, all bool) bool {
	begun := 0
	for _, vertex := range job.Vertices {
		if vertex.State == rest.Running || vertex.State == rest.Finished {
			begun++
		}
	}
	return begun > 0 && (begun == len(job.Vertices) || !all)
}

func (r *run) forgotten() observation {
	if saved, err := r.target.Records.Load(r.record.Job); err == nil && saved.Engine[stoppedAt] != "" {
		return observation{state: backends.Stopped}
	}
	cause := "the cluster no longer knows the job; it may have been restarted, so run the job again to resume it"
	return observation{state: backends.Failed, failure: &backends.Failure{Job: r.record.Job, Cause: cause}}
}

// readFailure finds the job's last failure, unless a checkpoint since then shows that it recovered.
func (r *run) readFailure(ctx context.Context, seen *observation) error {
	failures, err := r.cluster.Failures(ctx, seen.job.ID)
	if err == nil && len(failures) == 0 && seen.job.State == rest.Failed {
		if err = r.awaitRefresh(ctx); err == nil {
			failures, err = r.cluster.Failures(ctx, seen.job.ID)
		}
		failures = append(failures, rest.Failure{Trace: "Flink gives no cause"})
	}
	if err != nil || len(failures) == 0 {
		return err
	}
	latest, err := r.cluster.LatestSnapshot(ctx, seen.job.ID)
	if err == nil && (seen.job.State == rest.Failed || latest.Time < failures[0].Time) {
		seen.trace = failures[0].Trace
		seen.failure, seen.final = diagnose(r.record.Job, r.source, failures[0])
	}
	return err
}

func (r *run) Wait(ctx context.Context) error {
	if r.client != nil {
		return r.client.wait(ctx)
	}
	return r.watch(ctx, r.ids...)
}

// watch waits for Flink jobs to end.
func (r *run) watch(ctx context.Context, ids ...string) error {
	for answered := time.Now(); len(ids) > 0; {
		seen, err := r.observe(ctx, ids[0])
		switch err = explain(ctx, err); {
		case errors.Is(err, backends.ErrUnreachable) && time.Since(answered) < longestOutage:
		case err != nil:
			return err
		case seen.state == backends.Failed:
			return seen.failure
		case seen.final: // Spare the job its remaining restarts.
			return errors.Join(seen.failure, r.cancelJobs(ctx))
		case !seen.state.Active():
			ids = ids[1:]
			continue
		default:
			answered = time.Now()
		}
		if err := pause.For(ctx, watchInterval); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) Stop(ctx context.Context) error {
	if !resumable(r.record) {
		return r.cancel(ctx)
	}
	for deadline := time.Now().Add(startTimeout); ; {
		seen, err := r.observe(ctx, r.ids[0])
		switch {
		case err != nil || !seen.state.Active():
			return explain(ctx, err)
		case seen.state == backends.Running:
			return r.stopAtSavepoint(ctx)
		case seen.state == backends.Restarting || time.Now().After(deadline):
			// It cannot take a savepoint, and will resume from its last checkpoint.
			return r.cancel(ctx)
		}
		if err := pause.For(ctx, watchInterval); err != nil {
			return err
		}
	}
}

func (r *run) stopAtSavepoint(ctx context.Context) error {
	path, err := r.cluster.Stop(ctx, r.ids[0], r.record.Engine[savepointDir])
	if _, declined := errors.AsType[*rest.Error](err); declined && !errors.Is(explain(ctx, err), backends.ErrUnauthorized) {
		// Another client may be stopping it, or it may have failed just now.
		if seen, err := r.observe(ctx, r.ids[0]); err == nil && seen.state != backends.Running {
			return r.cancel(ctx)
		}
	}
	if err != nil {
		return explain(ctx, err)
	}
	stopped := r.record
	stopped.Engine = maps.Clone(stopped.Engine)
	stopped.Engine[stoppedAt] = path
	delete(stopped.Engine, restoredFrom)
	if err := r.target.Records.Save(stopped); err != nil {
		return err
	}
	r.dispose(ctx, r.record, r.record.Engine[restoredFrom])
	return r.awaitEnd(ctx, r.ids[0])
}

// cancel ends the job with no savepoint.
func (r *run) cancel(ctx context.Context) error {
	if r.client != nil {
		r.client.stop()
	}
	return r.cancelJobs(ctx)
}

func (r *run) cancelJobs(ctx context.Context) error {
	for _, id := range r.ids {
		r.cluster.AwaitResultSink(ctx, id)
		// Flink declines to cancel a job that has ended, or that it does not know.
		if err := explain(ctx, r.cluster.Cancel(ctx, id)); errors.Is(err, backends.ErrUnauthorized) {
			return err
		}
		if err := r.awaitEnd(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) awaitEnd(ctx context.Context, id string) error {
	for pace := new(rest.Backoff); ; {
		job, err := r.cluster.Job(ctx, id)
		if rest.IsNotFound(err) || (err == nil && job.State.Ended()) {
			return nil
		}
		if err == nil {
			err = pace.Wait(ctx)
		}
		if err != nil {
			return explain(ctx, err)
		}
	}
}
