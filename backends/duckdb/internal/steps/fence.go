package steps

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
)

// fencedFilters returns the labels of the filters that DuckDB must not push
// down. Pushed below a join, one that can fail would see rows that the job
// never gives it; pushed below a projection, it computes its columns again.
func fencedFilters(p *plan.Plan) map[string]bool {
	fenced := map[string]bool{}
	// plain holds the steps that only project and filter a source, which the compiler guards.
	plain := map[plan.Node]bool{}
	// touchy holds each step's columns that can fail or are costly to compute.
	touchy := map[plan.Node][]string{}
	for _, step := range p.Steps {
		var inherited []string
		for _, input := range step.Inputs() {
			inherited = append(inherited, touchy[*input]...)
		}
		slices.Sort(inherited)
		inherited = slices.Compact(inherited)
		readsTouchy := func(e *plan.Expr) bool {
			return inherited != nil && slices.ContainsFunc(read(e), func(name string) bool {
				_, found := slices.BinarySearch(inherited, name)
				return found
			})
		}
		switch n := step.(type) {
		case *plan.Source:
			plain[n] = !n.Connector.Reads().Updating
		case *plan.Project:
			plain[n] = plain[n.Input]
			for _, out := range n.Outputs {
				if out.Expr.MayFail || costly(out.Expr) || readsTouchy(out.Expr) {
					touchy[n] = append(touchy[n], out.Name)
				}
			}
		case *plan.Filter:
			plain[n] = plain[n.Input]
			if fenced[n.Label] = readsTouchy(n.Predicate) || (n.Predicate.MayFail && !plain[n]); !fenced[n.Label] {
				touchy[n] = inherited
			}
		default:
			touchy[n] = inherited
		}
	}
	return fenced
}

func costly(e *plan.Expr) (found bool) {
	e.Visit(func(e *plan.Expr) {
		found = found || slices.Contains([]*op.Op{op.RegexpExtract, op.RegexpReplace, op.JSONString, op.JSONScalar, op.Parse}, e.Op)
	})
	return found
}

// fence writes a filter over an OFFSET, which no condition moves past.
func (l *lowering) fence(n *plan.Filter) *sqlgen.Select {
	rows := l.writer.Table(n.Input)
	fenced := l.define(l.name(n, "fence"), "  FROM "+rows+" OFFSET 0")
	return l.writer.Standard(on(n, l.relation(n.Input, fenced, carried(n)...)))
}
