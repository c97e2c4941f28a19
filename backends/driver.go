// Package backends runs jobs on engines.
//
// Users open a [Backend] from a [Profile] and get a [Job] handle from it. An
// engine plugs in by passing a [Driver] to [Register]. What all engines share,
// such as rebinding connectors, resolving secrets and striking them from
// errors, is done here, so a driver holds only what is particular to its engine.
package backends

import (
	"context"
	"crypto/tls"
	"io"
	"log/slog"

	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// A Driver is one kind of engine.
type Driver interface {
	// Name is what profiles and --backend call the engine.
	Name() string
	// Lower turns a plan into a program, or refuses it with plan.Refuse. It is
	// pure: no I/O, and the same bytes for the same input.
	Lower(p *plan.Plan, options Options) (Program, error)
	// Connect opens a client. Its context covers only the call.
	Connect(ctx context.Context, target Target) (Engine, error)
}

// A Program is a plan in an engine's own terms. A driver's Engine gets back
// the type that its Lower returned.
type Program interface {
	// String returns the program as stable, readable text.
	String() string
	// Guarantee returns the delivery guarantee of the named sink.
	Guarantee(sink string) Guarantee
	// Notes lists, a sentence each, where the engine departs from what users
	// may expect of this job. check and explain print them.
	Notes() []string
}

// A Guarantee says how often a row reaches a sink, across crashes and restarts.
type Guarantee string

// The delivery guarantees.
const (
	ExactlyOnce Guarantee = "exactly once"
	// Idempotent is at least once by key, so that repeats leave no trace.
	Idempotent  Guarantee = "at least once, idempotent by key"
	AtLeastOnce Guarantee = "at least once"
	BestEffort  Guarantee = "best effort"
)

// A Target is where an engine is and how to reach it, with secrets resolved.
type Target struct {
	// Address is empty when the profile has none: the driver has a default.
	Address    string
	JobManager string
	Username   string
	Password   string
	Token      string
	Headers    map[string]string
	// TLS is nil unless the profile has a tls key. An address may ask for TLS
	// too, as https:// does.
	TLS *tls.Config
	// Insecure allows credentials in clear text. See [Target.CheckCleartext].
	Insecure bool
	// State is the folder of saved state, as the engine sees it, or empty. A job
	// keeps its own under State/<job name>.
	State string
	// Dir is the config file's folder, from which a relative path in Address
	// starts. It is empty when there is no file.
	Dir string
	// Records holds what cannot be kept on the engine.
	Records Records
	// Settings are the profile's, sorted by key.
	Settings []Setting
	// Log is never nil, and strikes secrets from what it writes.
	Log *slog.Logger
}

// An Engine is an open client. It is safe for concurrent use, and every method
// honours its context. Job names are safe as names of folders.
type Engine interface {
	// Start begins a job, resuming from its saved state, and returns while it
	// runs. The job outlives ctx. On failure nothing is left half created. It
	// returns [ErrAlreadyRunning] in place of making a second copy, and the
	// error of [Record.Resumes] when the saved state does not fit.
	Start(ctx context.Context, d Deployment) (Run, error)
	// Find returns the job of that name, running or not, whichever process
	// started it, or [ErrNotFound].
	Find(ctx context.Context, job string) (Run, error)
	// Drop ends the job if it runs, and removes its state and its record. It
	// returns [ErrNotFound] when there is nothing to remove.
	Drop(ctx context.Context, job string) error
	// Query runs a batch plan whose one sink is connectors.Results, and streams
	// the rows in the schema that arrowconv.Schema gives for that sink. It saves
	// no state and may run beside a job of the same name. ctx covers the reading.
	Query(ctx context.Context, d Deployment) (array.RecordReader, error)
	// Explain returns the engine's own plan, and leaves nothing behind.
	Explain(ctx context.Context, d Deployment) (string, error)
	// Close frees the client and its sessions. Detached jobs run on; the others
	// that this client started have been stopped by then.
	Close() error
}

// A Catalog is an [Engine] that can list its tables.
type Catalog interface {
	Tables(ctx context.Context) ([]connectors.Table, error)
	Schema(ctx context.Context, table connectors.Table) (types.Schema, error)
}

// A Deployment is a job made ready for an engine.
type Deployment struct {
	Plan *plan.Plan
	// Program was lowered with real secrets: send it, but never print or save it.
	Program Program
	// Text is the program with placeholders for secrets, safe to print and save.
	Text string
	// Options are those that Program was lowered with.
	Options Options
	// Record is what to save beside the job's state.
	Record Record
	// Output is where a console sink prints. It is never nil.
	Output io.Writer
}

// A Run is an engine's handle on one job. It is safe for concurrent use.
type Run interface {
	// Wait blocks until the job ends. It returns nil when the job finished or
	// was stopped, and a [*Failure] when it failed. When ctx ends first, it
	// returns ctx's error and the job runs on.
	Wait(ctx context.Context) error
	// Status also works once the job has ended.
	Status(ctx context.Context) (Status, error)
	// Stop ends the job at a checkpoint, keeps its state, and returns once it
	// has ended. Stopping a job that has ended does nothing.
	Stop(ctx context.Context) error
}
