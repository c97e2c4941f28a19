// Package lower turns a plan into Spark Connect messages. It does no I/O.
package lower

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
)

// Server is what can only be learned from the engine, when a job starts. With
// the zero value a program has the same shape, and placeholders.
type Server struct {
	// State is the folder of saved state.
	State string
	// Layouts has the layout of each [Folder], by its source's name.
	Layouts map[string]Layout
}

type lowering struct {
	plan    *plan.Plan
	options backends.Options
	server  Server
	program *Program
	errs    plan.Errors

	dialect *sqlgen.Dialect
	// sqlBytes is the [sqlgen.Scope.Total] of every scope.
	sqlBytes int
	// prefix starts the names of helper columns, and no column of the plan.
	prefix string
	uses   map[plan.Node]int
	tables map[plan.Node]table
	views  map[string]*pb.Relation
	// clocks has the column of each source that moves a watermark.
	clocks map[*plan.Source]string
	// functions has the SQL template of each native function already defined.
	functions map[*op.Function]string
}

// table is a lowered step. It has the step's columns, in order, and perhaps gone.
type table struct {
	*pb.Relation
	// key is the columns by which a row of an updating stream replaces an
	// earlier one. It holds "" for one that has been dropped.
	key []string
	// gone is set where the helper column of that name marks rows that delete their key.
	gone bool
	// appends is set after a step that Spark runs only in append mode.
	appends bool
	// stages are the queries that must run for this one to have input.
	stages []*Query
}

func (t table) over(r *pb.Relation) table {
	t.Relation = r
	return t
}

// Lower returns the program for a plan, or every reason to refuse it.
func Lower(p *plan.Plan, options backends.Options, server Server) (*Program, error) {
	if err := checkDepth(p); err != nil {
		return nil, err
	}
	server.State = cmp.Or(server.State, options.State, "<spark.sql.warehouse.dir>/egret")
	l := &lowering{
		plan: p, options: options, server: server, program: &Program{Stream: !p.Bounded()},
		prefix: helperPrefix(p), uses: p.Uses(), tables: map[plan.Node]table{}, views: map[string]*pb.Relation{},
		functions: map[*op.Function]string{},
	}
	own := map[*op.Op]sqlgen.Spelling{op.Native: l.nativeCall}
	if l.program.Stream {
		own[op.CountDistinct] = dialect.CountSet
	} else if options.Detach {
		return nil, backends.Refusef("spark cannot detach a batch, which lasts only as long as its client; run it without --detach")
	}
	l.dialect = dialect.Spark.Variant(own)
	if err := l.configure(); err != nil {
		return nil, err
	}
	l.findClocks()
	for _, step := range p.Steps {
		if !l.foldedIntoSession(step) {
			l.table(step) // in order, so that a long chain needs no deep stack
		}
	}
	for _, sink := range p.Sinks {
		l.sink(sink)
	}
	l.checkSizes()
	if err := l.errs.Err(); err != nil {
		return nil, err
	}
	for _, q := range l.program.Queries {
		q.Scans = l.scans(q.Input)
	}
	return l.program, nil
}

// table lowers a step once. One that is used twice becomes a view, so that it
// is sent once and its sources are read at one set of offsets.
func (l *lowering) table(step plan.Node) table {
	t, done := l.tables[step]
	if !done {
		if t = l.step(step); l.uses[step] > 1 {
			t.Relation = rel.Table(l.view(step.Props().Label, t.Relation), nil, false)
		}
		l.tables[step] = t
	}
	return t
}

// view defines a temporary view, and returns its quoted name.
func (l *lowering) view(label string, r *pb.Relation) string {
	name := "egret_" + label
	l.views[rel.Ident(name)] = r
	create := &pb.Command_CreateDataframeView{CreateDataframeView: &pb.CreateView{Name: name, Input: r, Replace: true}}
	l.program.Setup = append(l.program.Setup, &pb.Command{Kind: create})
	return rel.Ident(name)
}

func (l *lowering) step(step plan.Node) table {
	switch n := step.(type) {
	case *plan.Source:
		return l.source(n)
	case *plan.Project:
		return l.project(n)
	case *plan.Filter:
		return l.filter(n)
	}
	for _, input := range step.Inputs() {
		if (*input).Props().Updating {
			l.refuse(step, "its input revises earlier rows, and Spark can only filter such a stream and compute columns from it").
				Instead("use a window in the earlier step, or run the job as a batch")
			return l.table(*input)
		}
	}
	switch n := step.(type) {
	case *plan.Window:
		return l.window(n)
	case *plan.Aggregate:
		return l.aggregate(n)
	case *plan.TopN:
		return l.topN(n)
	case *plan.Dedup:
		return l.dedup(n)
	case *plan.Over:
		return l.over(n)
	case *plan.Join:
		return l.join(n)
	case *plan.Union:
		return l.union(n)
	case *plan.Unnest:
		t := l.table(n.Input)
		return t.over(rel.With(t.Relation, rel.As("explode("+rel.Ident(n.Array)+")", n.As)))
	case *plan.Extension:
		return l.extension(n)
	default:
		l.refuse(step, "the step is unknown to this backend")
		return table{Relation: rel.Range(0)}
	}
}

func (l *lowering) refuse(step plan.Node, reason string, args ...any) plan.Recorded {
	return l.errs.Refuse(step.Props().Site, "spark cannot run %s: %s", step.Describe(), fmt.Sprintf(reason, args...))
}

// JobFolder returns the folder of a job's saved state.
func JobFolder(state, job string) string { return strings.TrimRight(state, "/") + "/" + job }

func (l *lowering) folder(kind, name string) string {
	return JobFolder(l.server.State, l.plan.Name) + "/" + kind + "/" + name
}
