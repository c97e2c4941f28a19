package backends

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// A Job is a handle on a job on any engine. It is safe for concurrent use.
type Job struct {
	name    string
	backend *Backend
	run     Run
}

// Name returns the job's name.
func (j *Job) Name() string { return j.name }

// Wait blocks until the job ends. It returns nil when the job finished or was
// stopped, and a [*Failure] when it failed. When ctx ends first, it returns
// ctx's error and the job runs on.
func (j *Job) Wait(ctx context.Context) error {
	err := j.run.Wait(ctx)
	if err == nil {
		j.ended()
	}
	// An engine may restart a job that failed, so Close still stops that one.
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Job == "" {
		err = &Failure{Job: j.name, Cause: failure.Cause, Err: failure.Err}
	}
	return j.backend.redactor.error(err)
}

// Status returns the job's state and progress, also after it has ended.
func (j *Job) Status(ctx context.Context) (Status, error) {
	redactor := &j.backend.redactor
	status, err := j.run.Status(ctx)
	if err != nil {
		return Status{}, redactor.error(err)
	}
	status.Job, status.Backend = j.name, j.backend.Name()
	status.Cause = strings.Join(strings.Fields(redactor.text(status.Cause)), " ")
	status.Notes = slices.Clone(status.Notes)
	for i, note := range status.Notes {
		status.Notes[i] = redactor.text(note)
	}
	return status, nil
}

// Stop ends the job at a checkpoint and keeps its state, from which a later
// start resumes. Stopping a job that has ended does nothing.
func (j *Job) Stop(ctx context.Context) error {
	err := j.run.Stop(ctx)
	if err == nil {
		j.ended()
	}
	return j.backend.redactor.error(err)
}

// Drop ends the job if it runs, and removes its saved state.
func (j *Job) Drop(ctx context.Context) error { return j.backend.Drop(ctx, j.name) }

func (j *Job) ended() { j.backend.forget(func(job *Job) bool { return job == j }) }
