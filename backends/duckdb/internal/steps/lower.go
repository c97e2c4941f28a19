package steps

import (
	"bytes"
	"slices"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// Closure implements an [op.Function] in Go.
type Closure struct {
	Call func(args []types.Value) (types.Value, error)
}

// Backend implements [op.Implementation].
func (Closure) Backend() string { return backend }

// A Registration is a closure that the program calls as the SQL function Name.
type Registration struct {
	Name     string
	Function *op.Function
	Closure  Closure
}

// A Program is a plan as SQL. It is safe for concurrent use.
type Program struct {
	// Inputs has an entry for each of the plan's sources, in order.
	Inputs []Input
	// Closures must be registered before any statement runs.
	Closures []Registration
	// Setup runs at every start. It creates what state is missing, and computes
	// what the streams need from the bounded sources.
	Setup []string
	// State names the tables that Setup creates and batches keep up to date.
	State []string
	// Clocked is set where the passing of time alone calls for a batch.
	Clocked bool

	plan    *plan.Plan
	dialect *sqlgen.Dialect
	uses    map[plan.Node]int
	// stateNames starts the names of each step's tables.
	stateNames map[plan.Node]string
	fenced     map[string]bool
	// usesRowID is set where a column of the user's is named rowid.
	usesRowID bool
	// general is a batch in which all that can happen does.
	general Batch
}

// Lower turns a plan into a program, or refuses it.
func Lower(p *plan.Plan) (*Program, error) {
	if err := checkNames(p); err != nil {
		return nil, err
	}
	program := &Program{plan: p, uses: p.Uses(), stateNames: stateNames(p), fenced: fencedFilters(p)}
	program.Clocked = p.ExpireState > 0 && !p.Bounded()
	program.usesRowID = slices.ContainsFunc(p.Steps, func(step plan.Node) bool { return plan.FreshName(step.Props().Schema, "rowid") != "rowid" })
	program.dialect = Dialect.Variant(table{op.Native: program.callClosure})
	for _, source := range p.Sources {
		program.Inputs = append(program.Inputs, Input{Source: source, Table: inputTable(source), Changelog: source.Connector.Reads().Updating})
		program.Clocked = program.Clocked || (source.ProcessingTime != "" && !source.Bounded)
	}

	l := newLowering(program)
	l.symbolic, l.loading = true, newLowering(program)
	program.general = l.batch()
	if err := slices.Concat(l.loading.writer.Errors, l.writer.Errors).Err(); err != nil {
		return nil, err
	}
	program.Setup, program.State = slices.Concat(l.loading.before, l.setup), l.state
	return program, nil
}

// Batch returns the SQL of one micro-batch, less what can have no effect in it.
// For a bounded plan it returns the whole job, whatever the progress.
func (p *Program) Batch(progress Progress) Batch {
	if p.plan.Bounded() {
		return p.general
	}
	l := newLowering(p)
	l.progress = progress
	return l.batch()
}

// Print writes the setup and a batch, with names in place of its watermarks.
func (p *Program) Print(out *bytes.Buffer) {
	before := "-- "
	section := func(title string, statements ...string) {
		if len(statements) == 0 || statements[0] == "" {
			return
		}
		out.WriteString(before + title)
		for _, statement := range statements {
			out.WriteString("\n")
			out.WriteString(statement)
			out.WriteString(";\n")
		}
		before = "\n-- "
	}
	section("At every start", p.Setup...)
	section("Work tables", p.general.Before...)
	section("Late rows", p.general.Late)
	for _, output := range p.general.Outputs {
		section("Rows for the sink "+types.StringValue(output.Sink.Name).String(), output.Query)
	}
	section("State after the batch", p.general.After...)
}

func (p *Program) String() string { return sqlgen.Build(p.Print) }

func (p *Program) callClosure(c *sqlgen.Call) string {
	i := slices.IndexFunc(p.Closures, func(r Registration) bool { return r.Function == c.Function })
	if i < 0 {
		closure, ok := op.ImplementationFor(backend, c.Function.Implementations).(Closure)
		if !ok {
			return c.Refuse("its implementation is neither SQL nor a Go function")
		}
		i = len(p.Closures)
		p.Closures = append(p.Closures, Registration{"egret_function_" + number(i+1), c.Function, closure})
	}
	return p.Closures[i].Name + "({0*})"
}

func inputTable(source *plan.Source) string { return source.Label + "_input" }

// stateNames names state by what it means. Labels will not do, since they
// change when a job lists its sinks in another order.
func stateNames(p *plan.Plan) map[plan.Node]string {
	hashes := map[string]string{}
	for _, fingerprint := range p.Fingerprints() {
		hashes[fingerprint.Step] = fingerprint.Hash
	}
	names, twins := map[plan.Node]string{}, map[string]int{}
	for _, step := range p.Steps {
		hash, ok := hashes[step.Props().Label]
		if !ok {
			continue
		}
		names[step] = "state_" + hash
		if twins[hash]++; twins[hash] > 1 {
			names[step] += "_" + number(twins[hash])
		}
	}
	return names
}

func checkNames(p *plan.Plan) error {
	var errs plan.Errors
	for _, step := range p.Steps {
		for _, field := range step.Props().Schema {
			if len(field.Name) >= len(reserved) && strings.EqualFold(field.Name[:len(reserved)], reserved) {
				errs.Add(plan.Refuse(step.Props().Site, "%s keeps names that start with %s for itself", backend, reserved).
					Instead("rename the column %q", field.Name))
			}
		}
		if len(errs) > 0 {
			break // later steps only repeat the name
		}
	}
	return errs.Err()
}
