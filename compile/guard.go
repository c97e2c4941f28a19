package compile

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// risks holds, for each step, its columns that an engine could inline into a filter and then fail on.
type risks map[plan.Node]map[string]bool

func (r risks) fails(e *plan.Expr, input plan.Node) bool {
	found, columns := e.MayFail, r[input]
	if !found && columns != nil {
		e.Visit(func(e *plan.Expr) { found = found || columns[e.Column] })
	}
	return found
}

func (r risks) add(step plan.Node, column string) {
	if r[step] == nil {
		r[step] = map[string]bool{}
	}
	r[step][column] = true
}

func (r risks) project(n *plan.Project) {
	for _, out := range n.Outputs {
		if r.fails(out.Expr, n.Input) {
			r.add(n, out.Name)
		}
	}
}

// guarding is the state of guardFilters.
type guarding struct {
	*compilation
	// guarded holds the filters that repeat the conditions before them.
	guarded map[*plan.Filter]bool
}

// guardFilters keeps a filter that can fail from seeing rows that earlier
// filters and joins removed. Engines push a filter down past those and reorder
// its terms, so the filter repeats their conditions in a CASE, which they respect.
func guardFilters(c *compilation) {
	g, risky := guarding{c, map[*plan.Filter]bool{}}, risks{}
	c.rewrite(func(step plan.Node) plan.Node {
		switch n := step.(type) {
		case *plan.Project:
			risky.project(n)
		case *plan.Filter:
			if risky[n] = risky[n.Input]; risky.fails(n.Predicate, n.Input) {
				g.guarded[n] = true
				step = g.guard(n)
				risky[step] = risky[n]
			}
		}
		return step
	})
}

// guard returns a step with filter's rows and columns.
func (g guarding) guard(filter *plan.Filter) plan.Node {
	input, kept := g.survivors(filter.Input)
	if kept == nil {
		return filter
	}
	if before, ok := input.(*plan.Filter); ok && g.guarded[before] {
		input = before.Input // kept is all of its predicate
	}
	schema := filter.Schema
	filter.Input, filter.Predicate = input, plan.If(kept, filter.Predicate, truth(false))
	if len(plan.Derive(filter).Schema) == len(schema) {
		return filter
	}
	return plan.Derive(&plan.Project{Properties: at(filter.Site), Input: filter, Outputs: plan.Passing(schema)})
}

// survivors returns a step with the rows of step, and a predicate over it that
// repeats the conditions that those rows have met, or nil if there are none.
func (g guarding) survivors(step plan.Node) (plan.Node, *plan.Expr) {
	if !g.spendOnColumns(step.Props().Site, columns, step.Props().Schema) {
		return step, nil
	}
	switch n := step.(type) {
	case *plan.Join:
		if n.Kind == plan.Inner && len(n.Keys) > 0 {
			// Reading both sides is enough to keep a filter above the join.
			return n, plan.Call(op.Eq, n.Column(n.Keys[0].Left), n.Column(n.Keys[0].Right))
		}
	case *plan.Filter:
		if g.guarded[n] {
			return n, n.Predicate
		}
		input, kept := g.survivors(n.Input)
		if kept == nil || !g.spend(n.Site, steps, 1) {
			return n, n.Predicate
		}
		return plan.Derive(&plan.Filter{Properties: at(n.Site), Input: input, Predicate: n.Predicate}), plan.And(kept, n.Predicate)
	case *plan.Project:
		if input, kept := g.survivors(n.Input); kept != nil {
			name := plan.FreshName(n.Schema, "kept")
			outputs := append(slices.Clip(n.Outputs), plan.Output{Name: name, Expr: kept})
			return plan.Derive(&plan.Project{Properties: at(n.Site), Input: input, Outputs: outputs}), plan.Column(types.Field{Name: name, Type: types.Bool})
		}
	}
	return step, nil
}
