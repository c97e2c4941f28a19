package backends

import (
	"errors"
	"slices"

	"github.com/egret/egret/compile"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
)

// RunOptions says how to run a job. The zero value streams, attached, and
// resumes from saved state.
type RunOptions struct {
	Mode Mode
	// Detach leaves the job running on a remote engine when the backend closes.
	Detach bool
	// Fresh first drops the job and its saved state, if it has any.
	Fresh bool
}

// Compiled is a job as one backend would run it, with placeholders for secrets.
type Compiled struct {
	Backend string
	// Mode is the one asked for, or Batch if every source is bounded.
	Mode    Mode
	Plan    *plan.Plan
	Program Program
}

// Compile turns a job into the program of a profile's backend. It needs no
// connection and no secrets. A valid job that the backend cannot run gives an
// [*UnsupportedError]; every error matches [ErrRefused].
func Compile(job expr.Job, profile Profile, options RunOptions) (*Compiled, error) {
	compiled, err := compileFor(job, profile, options)
	if unsupported, ok := errors.AsType[*UnsupportedError](err); ok {
		unsupported.Others = slices.DeleteFunc(Names(), func(name string) bool {
			if name == unsupported.Backend {
				return true
			}
			_, err := compileFor(job, profile.WithBackend(name), options)
			return err != nil
		})
	}
	return compiled, err
}

func compileFor(job expr.Job, profile Profile, options RunOptions) (*Compiled, error) {
	driver, err := lookupDriver(profile.backend())
	if err != nil {
		return nil, err
	}
	sources, sinks, err := profile.bind(job)
	if err != nil {
		return nil, err
	}
	p, err := compile.Job(job, compile.Options{Batch: options.Mode == Batch, Sources: sources, Sinks: sinks, NoRewrites: profile.NoRewrites})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(validateJobName(p.Name), checkGoTypes(p), profile.checkTexts()); err != nil {
		return nil, err
	}
	if p.Bounded() {
		options.Mode = Batch
	}
	program, err := driver.Lower(p, profile.options(options, nil))
	if err != nil {
		return nil, &UnsupportedError{Backend: driver.Name(), Err: err}
	}
	return &Compiled{Backend: driver.Name(), Mode: options.Mode, Plan: p, Program: program}, nil
}

// checkGoTypes checks the connectors that carry the program's own structs or
// records against the columns that they must give or take.
func checkGoTypes(p *plan.Plan) error {
	var errs plan.Errors
	for _, source := range p.Sources {
		if connector, ok := source.Connector.(interface{ Provides(types.Schema) error }); ok {
			if err := connector.Provides(source.Fields); err != nil {
				errs.Add(plan.Refuse(source.Site, "source %q: %v", source.Name, err))
			}
		}
	}
	for _, sink := range p.Sinks {
		if connector, ok := sink.Connector.(interface{ Accepts(types.Schema) error }); ok {
			if err := connector.Accepts(sink.Schema); err != nil {
				errs.Add(plan.Refuse(sink.Site, "sink %q: %v", sink.Name, err))
			}
		}
	}
	return errs.Err()
}
