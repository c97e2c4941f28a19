// Package mockdriver is a scripted backend, for testing what all backends share.
package mockdriver

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types/arrowconv"
)

// A Driver is its own engine, whose jobs do nothing until they are ended. Its
// zero fields, but for Called, ask for nothing unusual.
type Driver struct {
	Called string
	// AppendOnly refuses updating results.
	AppendOnly bool
	// OnStart may fail a start, or end the run.
	OnStart func(backends.Target, backends.Deployment, *Run) error

	mu     sync.Mutex
	target backends.Target
	calls  []string
	runs   map[string]*Run
}

// Reset forgets all jobs, calls and scripts.
func (d *Driver) Reset() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.OnStart, d.calls, d.runs = nil, nil, nil
}

// Calls returns the engine's methods that were called, in order.
func (d *Driver) Calls() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return strings.Join(d.calls, " ")
}

func (d *Driver) enter(call string) (leave func()) {
	d.mu.Lock()
	d.calls = append(d.calls, call)
	return d.mu.Unlock
}

// Name returns Called.
func (d *Driver) Name() string { return d.Called }

type program string

func (p program) String() string                    { return string(p) }
func (program) Guarantee(string) backends.Guarantee { return backends.AtLeastOnce }
func (program) Notes() []string                     { return []string{"nothing is computed"} }

// Lower lists the mode, settings, connectors and steps.
func (d *Driver) Lower(p *plan.Plan, options backends.Options) (backends.Program, error) {
	var text strings.Builder
	fmt.Fprintln(&text, options.Mode, options.Settings)
	for _, source := range p.Sources {
		switch c := source.Connector.(type) {
		case connectors.Kafka:
			fmt.Fprintf(&text, "read %s from %s with password %q and %v\n", c.Topic, c.Servers(), options.Reveal(c.Password), options.Raw(c.Options))
		case connectors.Files:
			fmt.Fprintln(&text, "read", c.Path)
		}
	}
	for _, step := range p.Steps {
		if d.AppendOnly && step.Props().Updating {
			return nil, plan.Refuse(step.Props().Site, "rows cannot be revised").Instead("use a window")
		}
		fmt.Fprintln(&text, step.Describe())
	}
	return program(text.String()), nil
}

// Connect returns d.
func (d *Driver) Connect(_ context.Context, target backends.Target) (backends.Engine, error) {
	defer d.enter("connect")()
	d.target = target
	return d, nil
}

// Start keeps the contract of backends.Engine.
func (d *Driver) Start(_ context.Context, deployment backends.Deployment) (backends.Run, error) {
	defer d.enter("start")()
	name := deployment.Plan.Name
	if last := d.runs[name]; last != nil {
		if last.status().State.Active() {
			return nil, fmt.Errorf("%w: %s", backends.ErrAlreadyRunning, name)
		}
		if err := deployment.Record.Resumes(last.record); err != nil {
			return nil, err
		}
	}
	run := &Run{record: deployment.Record, done: make(chan struct{}), now: backends.Status{State: backends.Running}}
	if d.OnStart != nil {
		if err := d.OnStart(d.target, deployment, run); err != nil {
			return nil, err
		}
	}
	if d.runs == nil {
		d.runs = map[string]*Run{}
	}
	d.runs[name] = run
	return run, nil
}

// Find returns a job's last run.
func (d *Driver) Find(_ context.Context, job string) (backends.Run, error) {
	defer d.enter("find")()
	if d.runs[job] == nil {
		return nil, fmt.Errorf("%w: %s", backends.ErrNotFound, job)
	}
	return d.runs[job], nil
}

// Drop ends and forgets a job.
func (d *Driver) Drop(ctx context.Context, job string) error {
	defer d.enter("drop")()
	run := d.runs[job]
	if run == nil {
		return backends.ErrNotFound
	}
	delete(d.runs, job)
	return run.Stop(ctx)
}

// Query returns the in-memory rows of the plan's first source.
func (d *Driver) Query(_ context.Context, deployment backends.Deployment) (array.RecordReader, error) {
	defer d.enter("query")()
	source := deployment.Plan.Sources[0]
	record, err := arrowconv.Record(source.Declared, source.Connector.(connectors.Rows).Rows)
	if err != nil {
		return nil, err
	}
	return array.NewRecordReader(record.Schema(), []arrow.Record{record})
}

// Explain echoes the program, secrets included, as engines do.
func (d *Driver) Explain(_ context.Context, deployment backends.Deployment) (string, error) {
	defer d.enter("explain")()
	return deployment.Program.String(), nil
}

// Close leaves the jobs as they are.
func (d *Driver) Close() error {
	defer d.enter("close")()
	return nil
}

// A Run is one run of a job.
type Run struct {
	record backends.Record
	done   chan struct{}

	mu  sync.Mutex
	now backends.Status
}

// End ends the run with a status, unless it has ended.
func (r *Run) End(status backends.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.now.State.Active() {
		r.now = status
		close(r.done)
	}
}

func (r *Run) status() backends.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.now
}

// Wait blocks until End.
func (r *Run) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-r.done:
	}
	if status := r.status(); status.State == backends.Failed {
		return &backends.Failure{Cause: status.Cause}
	}
	return nil
}

// Status returns what End was given, and before that a running state.
func (r *Run) Status(context.Context) (backends.Status, error) { return r.status(), nil }

// Stop ends the run as stopped.
func (r *Run) Stop(context.Context) error {
	r.End(backends.Status{State: backends.Stopped})
	return nil
}
