package backends

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
)

// bind returns the connectors that a job has under this profile.
func (p Profile) bind(job expr.Job) (map[string]connectors.Source, map[string]connectors.Sink, error) {
	sources, sourceErr := rebind("source", job.Sources(), p.Sources, p.sourceBindings, p.partial)
	sinks, sinkErr := rebind("sink", job.Sinks(), p.Sinks, p.sinkBindings, p.partial)
	if err := errors.Join(sourceErr, sinkErr); err != nil {
		return nil, nil, err
	}
	backend := p.backend()
	err := errors.Join(
		adapt("source", sources, func(adapter connectors.SourceAdapter) (connectors.Source, error) { return adapter.SourceFor(backend) }),
		adapt("sink", sinks, func(adapter connectors.SinkAdapter) (connectors.Sink, error) { return adapter.SinkFor(backend) }),
	)
	if err != nil {
		return nil, nil, &UnsupportedError{Backend: backend, Err: err}
	}
	return sources, sinks, nil
}

// rebind applies a profile's replacements, or else its config file's bindings.
func rebind[C Connector](role string, declared, replacements map[string]C, bindings map[string]binding, partial bool) (map[string]C, error) {
	bound := make(map[string]C, len(declared))
	var untouched []string
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if replacement, ok := replacements[name]; ok {
			bound[name] = replacement
		} else if binding, ok := bindings[name]; ok {
			merged, err := binding.apply(declared[name])
			bound[name], errs = merged.(C), append(errs, err)
		} else {
			bound[name], untouched = declared[name], append(untouched, name)
		}
	}
	// One profile may serve several jobs, so a name that this job lacks is a
	// fault only if it could be a misspelling of one that is left as declared.
	if len(untouched) > 0 && !partial {
		stray := func(name string) error {
			return fmt.Errorf("the profile binds a %s %q, which the job does not have; it leaves unbound %s", role, name, strings.Join(untouched, ", "))
		}
		for _, name := range missingFrom(declared, replacements) {
			errs = append(errs, Refusef("%w", stray(name)))
		}
		for _, name := range missingFrom(declared, bindings) {
			errs = append(errs, &ConfigError{File: bindings[name].file.name, Line: bindings[name].line, Err: stray(name)})
		}
	}
	return bound, errors.Join(errs...)
}

// missingFrom returns the keys of named that declared lacks, sorted.
func missingFrom[C, V any](declared map[string]C, named map[string]V) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(named)), func(name string) bool {
		_, ok := declared[name]
		return ok
	})
}

// adapt replaces each connector that is an adapter of type A.
func adapt[C Connector, A any](role string, bound map[string]C, replace func(A) (C, error)) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(bound)) {
		adapter, ok := Connector(bound[name]).(A)
		if !ok {
			continue
		}
		replacement, err := replace(adapter)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s %q (%s): %w", role, name, bound[name].Kind(), err))
		}
		bound[name] = replacement
	}
	return errors.Join(errs...)
}
