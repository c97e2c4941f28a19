package backends

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
)

// stopTimeout bounds the stopping of a job when the caller's context cannot.
const stopTimeout = 2 * time.Minute

var errClosed = errors.New("the backend is closed")

// A Backend runs jobs on the engine of one profile. It is safe for concurrent
// use. No error, status or log line of its own shows a secret.
type Backend struct {
	profile  Profile
	driver   Driver
	redactor redactor

	// connecting guards engine and closed, and can be waited for with a context.
	connecting *semaphore.Weighted
	engine     Engine
	closed     bool

	mu       sync.Mutex
	attached map[*Job]struct{}
}

// Open returns the backend of a profile. It connects on first use, so a job
// that cannot run is refused before the engine is reached.
func Open(profile Profile) (*Backend, error) {
	driver, err := lookupDriver(profile.backend())
	if err != nil {
		return nil, err
	}
	return &Backend{profile: profile, driver: driver, connecting: semaphore.NewWeighted(1), attached: map[*Job]struct{}{}}, nil
}

// Name returns the driver's name.
func (b *Backend) Name() string { return b.driver.Name() }

func (b *Backend) connect(ctx context.Context) (Engine, error) {
	if err := b.connecting.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer b.connecting.Release(1)
	if b.closed {
		return nil, errClosed
	}
	if b.engine == nil {
		target, err := b.profile.target(&b.redactor)
		if err != nil {
			return nil, err
		}
		engine, err := b.driver.Connect(ctx, target)
		if err != nil {
			return nil, b.redactor.error(err)
		}
		b.engine = engine
	}
	return b.engine, nil
}

// deploy compiles a job, resolves its secrets and only then connects.
func (b *Backend) deploy(ctx context.Context, job expr.Job, profile Profile, options RunOptions) (Engine, Deployment, error) {
	compiled, err := Compile(job, profile, options)
	if err != nil {
		return nil, Deployment{}, err
	}
	options.Mode = compiled.Mode
	secrets := &vault{redactor: &b.redactor}
	d := Deployment{
		Plan: compiled.Plan, Text: compiled.Program.String(), Record: compiled.record(),
		Options: profile.options(options, secrets), Output: profile.output(),
	}
	if d.Program, err = b.driver.Lower(d.Plan, d.Options); err != nil {
		return nil, Deployment{}, b.redactor.error(&UnsupportedError{Backend: b.Name(), Err: err})
	}
	if err := secrets.err(); err != nil {
		return nil, Deployment{}, err
	}
	engine, err := b.connect(ctx)
	return engine, d, err
}

// Start begins a job, resuming from its saved state, and returns while it
// runs. ctx covers only the start. A job that already runs is left alone, with
// [ErrAlreadyRunning], and one whose state no longer fits with a [*StateError].
func (b *Backend) Start(ctx context.Context, job expr.Job, options RunOptions) (*Job, error) {
	engine, d, err := b.deploy(ctx, job, b.profile, options)
	if err != nil {
		return nil, err
	}
	if options.Fresh {
		if err := engine.Drop(ctx, d.Plan.Name); err != nil && !errors.Is(err, ErrNotFound) {
			return nil, b.redactor.error(fmt.Errorf("dropping job %s to start afresh: %w", d.Plan.Name, err))
		}
	}
	run, err := engine.Start(ctx, d)
	if err != nil {
		return nil, b.redactor.error(err)
	}
	started := &Job{name: d.Plan.Name, backend: b, run: run}
	if !options.Detach {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.attached[started] = struct{}{}
	}
	return started, nil
}

// Run starts a job and waits for its end. If ctx ends first, it stops the job
// at a checkpoint and returns ctx's error. With Detach it does not wait.
func (b *Backend) Run(ctx context.Context, job expr.Job, options RunOptions) error {
	started, err := b.Start(ctx, job, options)
	if err != nil || options.Detach {
		return err
	}
	if err = started.Wait(ctx); err == nil || ctx.Err() == nil {
		return err
	}
	stopCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	return errors.Join(err, started.Stop(stopCtx))
}

// Find returns the job of that name, running or not, whichever process started
// it, or [ErrNotFound].
func (b *Backend) Find(ctx context.Context, name string) (*Job, error) {
	engine, err := b.connectFor(ctx, name)
	if err != nil {
		return nil, err
	}
	run, err := engine.Find(ctx, name)
	if err != nil {
		return nil, b.redactor.error(err)
	}
	return &Job{name: name, backend: b, run: run}, nil
}

// Drop ends the named job if it runs, and removes its saved state. What the
// job wrote to its sinks stays.
func (b *Backend) Drop(ctx context.Context, name string) error {
	engine, err := b.connectFor(ctx, name)
	if err != nil {
		return err
	}
	if err := engine.Drop(ctx, name); err != nil {
		return b.redactor.error(err)
	}
	b.forget(func(job *Job) bool { return job.name == name })
	return nil
}

func (b *Backend) connectFor(ctx context.Context, job string) (Engine, error) {
	if err := validateJobName(job); err != nil {
		return nil, err
	}
	return b.connect(ctx)
}

// forget takes jobs that have ended off the list of those that Close stops.
func (b *Backend) forget(ended func(*Job) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.attached, func(job *Job, _ struct{}) bool { return ended(job) })
}

// Explain returns the engine's own plan for a job, and starts nothing.
func (b *Backend) Explain(ctx context.Context, job expr.Job, options RunOptions) (string, error) {
	engine, d, err := b.deploy(ctx, job, b.profile, options)
	if err != nil {
		return "", err
	}
	text, err := engine.Explain(ctx, d)
	return b.redactor.text(text), b.redactor.error(err)
}

// Tables lists the tables in the engine's catalog.
func (b *Backend) Tables(ctx context.Context) ([]connectors.Table, error) {
	catalog, err := b.catalog(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := catalog.Tables(ctx)
	return tables, b.redactor.error(err)
}

// Schema returns the columns of a table in the engine's catalog.
func (b *Backend) Schema(ctx context.Context, table connectors.Table) (types.Schema, error) {
	catalog, err := b.catalog(ctx)
	if err != nil {
		return nil, err
	}
	schema, err := catalog.Schema(ctx, table)
	return schema, b.redactor.error(err)
}

func (b *Backend) catalog(ctx context.Context) (Catalog, error) {
	engine, err := b.connect(ctx)
	if err != nil {
		return nil, err
	}
	catalog, ok := engine.(Catalog)
	if !ok {
		return nil, Refusef("%s has no catalog of tables", b.Name())
	}
	return catalog, nil
}

// Close stops the jobs that this backend started and did not detach, keeping
// their state, and frees the connection.
func (b *Backend) Close() error {
	_ = b.connecting.Acquire(context.Background(), 1) // fails only when its context ends
	engine := b.engine
	b.engine, b.closed = nil, true
	b.connecting.Release(1)
	if engine == nil {
		return nil
	}
	b.mu.Lock()
	jobs := slices.Collect(maps.Keys(b.attached))
	b.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	var errs []error
	for _, job := range jobs {
		errs = append(errs, job.Stop(ctx))
	}
	return errors.Join(append(errs, b.redactor.error(engine.Close()))...)
}
