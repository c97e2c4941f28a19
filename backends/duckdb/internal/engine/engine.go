//go:build cgo

package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/jobdir"
	"github.com/egret/egret/backends/duckdb/internal/program"
)

// Engine runs jobs in this process. It implements [backends.Engine] and [backends.Catalog].
type Engine struct {
	catalog
	target backends.Target
	// state is the folder of all jobs' state, whether it was asked for or not.
	state string

	mutex sync.Mutex
	runs  map[string]*run // the latest of each job that this engine started
}

// New returns an engine. It touches nothing until a job starts.
func New(target backends.Target) (*Engine, error) {
	state, err := filepath.Abs(cmp.Or(target.State, target.Records.Dir))
	database := target.Address
	if database != "" && !filepath.IsAbs(database) {
		database = filepath.Join(target.Dir, database)
	}
	return &Engine{catalog: catalog{database}, target: target, state: state, runs: map[string]*run{}}, err
}

func (e *Engine) surroundings(d backends.Deployment) surroundings {
	return surroundings{record: d.Record, catalog: e.catalog, log: e.target.Log, console: d.Output, clock: now}
}

// Start implements [backends.Engine].
func (e *Engine) Start(ctx context.Context, d backends.Deployment) (backends.Run, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	p, name := d.Program.(*program.Program), d.Plan.Name
	if r := e.runs[name]; r != nil && r.active() {
		return nil, fmt.Errorf("%w: %s", backends.ErrAlreadyRunning, name)
	}
	var dir *jobdir.Owned
	around := e.surroundings(d)
	if e.target.State != "" || p.Resumable() {
		var err error
		if dir, err = jobdir.New(e.state, name).Own(ctx); err != nil {
			return nil, err
		}
		if !p.Plan.Bounded() {
			around.state = dir
		}
	}
	j, err := openJob(ctx, p, around, connected{})
	if err == nil {
		var r *run
		if r, err = start(ctx, j, dir); err == nil {
			e.runs[name] = r
			return r, nil
		}
		err = errors.Join(err, j.close())
	}
	if dir != nil {
		err = errors.Join(err, dir.Release())
	}
	return nil, err
}

// Find implements [backends.Engine].
func (e *Engine) Find(_ context.Context, job string) (backends.Run, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if r := e.runs[job]; r != nil && (r.dir == nil || r.active()) {
		return r, nil
	}
	if dir := jobdir.New(e.state, job); dir.Exists() {
		return dir, nil
	}
	return nil, fmt.Errorf("%w: %s has no state in %s", backends.ErrNotFound, job, e.state)
}

// Drop implements [backends.Engine].
func (e *Engine) Drop(ctx context.Context, job string) error {
	found, err := e.Find(ctx, job)
	if err == nil {
		err = found.Stop(ctx)
	}
	if err != nil {
		return err
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	delete(e.runs, job)
	dir := jobdir.New(e.state, job)
	if !dir.Exists() {
		return nil
	}
	owned, err := dir.Own(ctx)
	if err != nil {
		return err
	}
	return errors.Join(owned.Drop(), owned.Release())
}

// Close implements [backends.Engine].
func (e *Engine) Close() error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, r := range e.runs {
		r.stop()
	}
	for _, r := range e.runs {
		<-r.ended
	}
	return nil
}
