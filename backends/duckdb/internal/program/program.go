// Package program lowers a plan for the embedded engine: the SQL of its steps,
// with that of its sources before and of its sinks after. It is pure, and does
// not link DuckDB.
package program

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
)

// Backend is the backend's name.
const Backend = "duckdb"

// Program is a job ready for the loop.
type Program struct {
	Plan    *plan.Plan
	Options backends.Options
	Steps   *steps.Program
	Sources []Source
	Sinks   []Sink
}

// Source is one of the plan's sources.
type Source struct {
	steps.Input
	Password string
	// Ordered says that the order of arrival shows: its rows reach a sink as they
	// come, or it breaks ties in processing time.
	Ordered bool
	// Load is for showing. The loop makes its own, for what only the input tells.
	Load codec.Load
}

// Sink is one of the plan's sinks.
type Sink struct {
	*plan.Sink
	Password string
	// Query, for [codec.Over], gives what the sink takes. It is empty for plain rows.
	Query string
	// Files is set for a file sink.
	Files codec.FileCopy
}

// Lower returns the program of a plan, or every reason to refuse it.
func Lower(p *plan.Plan, options backends.Options) (*Program, error) {
	if options.Detach {
		return nil, backends.Refusef("the duckdb backend runs inside this process, so a job cannot be detached; run it in the background instead")
	}
	if slices.ContainsFunc(options.Settings, func(s backends.Setting) bool { return strings.EqualFold(s.Key, "preserve_insertion_order") }) {
		return nil, backends.Refusef("a job's sinks depend on the order of rows, which Egret gives up wherever it can; remove the setting preserve_insertion_order")
	}
	program, stepsErr := LowerSteps(p, options)
	var errs plan.Errors
	for i, source := range p.Sources {
		if err := program.Sources[i].lower(source, options); err != nil {
			errs.Add(plan.Refuse(source.Site, "duckdb cannot read source %q: %v", source.Name, err))
		}
	}
	for i, sink := range p.Sinks {
		if err := program.Sinks[i].lower(options); err != nil {
			errs.Add(plan.Refuse(sink.Site, "duckdb cannot write sink %q: %v", sink.Name, err))
		}
	}
	if err := errors.Join(stepsErr, errs.Err()); err != nil {
		return nil, err
	}
	return program, nil
}

// LowerSteps is [Lower] for a caller that stands in for the connectors.
func LowerSteps(p *plan.Plan, options backends.Options) (program *Program, err error) {
	program = &Program{Plan: p, Options: options, Sources: make([]Source, len(p.Sources))}
	for _, sink := range p.Sinks {
		program.Sinks = append(program.Sinks, Sink{Sink: sink})
	}
	if program.Steps, err = steps.Lower(p); err != nil {
		return program, err
	}
	ordered := passedThrough(p)
	for i, input := range program.Steps.Inputs {
		program.Sources[i].Input, program.Sources[i].Ordered = input, ordered[input.Source] || input.Source.ProcessingTime != ""
	}
	return program, nil
}

// passedThrough returns the steps whose rows reach a sink as they arrive.
func passedThrough(p *plan.Plan) map[plan.Node]bool {
	reaches := map[plan.Node]bool{}
	for _, sink := range p.Sinks {
		_, discarded := sink.Connector.(connectors.Discard)
		reaches[sink.Input] = reaches[sink.Input] || !discarded
	}
	for _, step := range slices.Backward(p.Steps) {
		if reaches[step] && step.Props().Emit == plan.OnArrival {
			for _, input := range step.Inputs() {
				reaches[*input] = true
			}
		}
	}
	return reaches
}

// Resumable reports whether the job has a place in its input that is worth
// saving even when no state folder was asked for.
func (p *Program) Resumable() bool {
	return slices.ContainsFunc(p.Plan.Sources, func(source *plan.Source) bool {
		switch source.Connector.(type) {
		case connectors.Rows, arrowio.Records, connectors.Generated:
			return false
		}
		return !source.Complete
	})
}

// Guarantee implements [backends.Program].
func (p *Program) Guarantee(name string) backends.Guarantee {
	return p.Sinks[slices.IndexFunc(p.Sinks, func(s Sink) bool { return s.Name == name })].guarantee()
}

func (s Sink) guarantee() backends.Guarantee {
	switch connector := s.Connector.(type) {
	case connectors.Kafka:
		if connector.Upsert {
			return backends.Idempotent
		}
		return backends.AtLeastOnce
	case arrowio.Callback, connectors.Console:
		return backends.AtLeastOnce
	}
	return backends.ExactlyOnce
}

// Notes implements [backends.Program].
func (p *Program) Notes() (notes []string) {
	for _, source := range p.Plan.Sources {
		if _, kafka := source.Connector.(connectors.Kafka); kafka && source.Watermark != nil && source.Watermark.Idle == 0 {
			notes = append(notes, fmt.Sprintf("A partition of source %q that gets no records holds back the watermark, unless the source has an idle time.", source.Name))
		}
	}
	return notes
}

// String implements [backends.Program].
func (p *Program) String() string { return sqlgen.Build(p.print) }

func (p *Program) print(text *bytes.Buffer) {
	for _, f := range p.Steps.Closures {
		fmt.Fprintf(text, "-- %s is the Go function %q\n\n", f.Name, f.Function.Name)
	}
	for _, source := range p.Sources {
		fmt.Fprintf(text, "-- source %q: %s\nCREATE OR REPLACE TEMP TABLE %s AS\n%s;\n\n",
			source.Source.Name, describe(source.Source.Connector), source.Table, source.Load.Query)
	}
	p.Steps.Print(text)
	for _, sink := range p.Sinks {
		fmt.Fprintf(text, "\n-- sink %q: %s, %s\n", sink.Name, describe(sink.Connector), sink.guarantee())
		if sink.Query != "" {
			fmt.Fprintf(text, "%s;\n", sink.Query)
		}
	}
}

func describe(connector interface{ Kind() string }) string {
	switch c := connector.(type) {
	case connectors.Files:
		return fmt.Sprintf("%s files at %q", c.Encoding().Name(), c.Path)
	case connectors.Kafka:
		return fmt.Sprintf("%s in Kafka topic %q at %q", c.Encoding().Name(), c.Topic, strings.Join(c.Servers(), ","))
	case connectors.Postgres:
		return fmt.Sprintf("PostgreSQL table %q at %q", c.WithDefaults().Schema+"."+c.Table, c.WithDefaults().Host)
	case connectors.Table:
		return fmt.Sprintf("table %q", strings.Join(c.Path(), "."))
	}
	return connector.Kind()
}
