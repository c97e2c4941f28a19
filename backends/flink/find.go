package flink

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/rest"
)

func (e *engine) Find(ctx context.Context, job string) (backends.Run, error) {
	jobs, err := e.listed(ctx, job)
	if err != nil {
		return nil, err
	}
	return e.find(ctx, job, jobs)
}

func (e *engine) find(ctx context.Context, name string, jobs []rest.Job) (*run, error) {
	record, err := e.latest(ctx, name, jobs, func(backends.Record) bool { return true })
	if err != nil {
		return nil, err
	}
	r := &run{engine: e, record: record, ids: []string{record.Engine[jobID]}}
	// A job with sinks in its client is several Flink jobs.
	for _, job := range jobs {
		if job.State.Ended() || job.ID == r.ids[0] {
			continue
		}
		if _, own, err := e.carried(ctx, job.ID); err != nil {
			return nil, err
		} else if own {
			r.ids = append(r.ids, job.ID)
		}
	}
	return r, nil
}

func (e *engine) Drop(ctx context.Context, job string) error {
	unlock, err := e.target.Records.Lock(ctx, job)
	if err != nil {
		return err
	}
	defer unlock()
	jobs, err := e.listed(ctx, job)
	if err != nil {
		return err
	}
	r, err := e.find(ctx, job, jobs)
	if err != nil {
		return err
	}
	if err := r.cancel(ctx); err != nil {
		return err
	}
	if record, err := e.latest(ctx, job, jobs, resumable); err == nil {
		path, err := e.snapshot(ctx, record)
		if err != nil && !errors.Is(err, backends.ErrRefused) {
			return err
		}
		e.dispose(ctx, record, path, record.Engine[restoredFrom])
	}
	last := r.ids[0]
	if len(jobs) > 0 {
		last = jobs[0].ID
	}
	return e.target.Records.Save(backends.Record{Format: backends.RecordFormat, Job: job, Engine: map[string]string{droppedJob: last}})
}

// dispose deletes snapshots, but none outside the job's own folders.
func (e *engine) dispose(ctx context.Context, record backends.Record, paths ...string) {
	// Flink writes file:/// as file:/.
	plain := func(path string) string { return strings.Replace(path, ":///", ":/", 1) }
	for _, path := range slices.Compact(paths) {
		within := func(key string) bool { return strings.HasPrefix(plain(path), plain(record.Engine[key])+"/") }
		if !within(checkpointDir) && !within(savepointDir) {
			continue
		}
		if err := e.cluster.Dispose(ctx, path); err != nil {
			e.target.Log.Warn("Flink could not delete saved state that is no longer needed", "path", path, "cause", err)
		}
	}
}
