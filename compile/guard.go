package compile

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// guardFilters keeps a filter that can fail from seeing rows that earlier
// filters and joins removed. Engines push a filter down past those and reorder
// its terms, so the filter repeats their conditions in a CASE, which they respect.
func guardFilters(c *compilation) {
	// risky holds, for each step, its columns that an engine could inline into a filter and then fail on.
	risky := map[plan.Node]map[string]bool{}
	fails := func(e *plan.Expr, input plan.Node) bool {
		found, columns := e.MayFail, risky[input]
		if !found && columns != nil {
			e.Visit(func(e *plan.Expr) { found = found || columns[e.Column] })
		}
		return found
	}
	guarded := map[*plan.Filter]bool{}
	c.rewrite(func(step plan.Node) plan.Node {
		switch n := step.(type) {
		case *plan.Project:
			for _, out := range n.Outputs {
				if fails(out.Expr, n.Input) {
					if risky[n] == nil {
						risky[n] = map[string]bool{}
					}
					risky[n][out.Name] = true
				}
			}
		case *plan.Filter:
			if risky[n] = risky[n.Input]; fails(n.Predicate, n.Input) {
				guarded[n] = true
				step = guard(n, guarded)
				risky[step] = risky[n]
			}
		}
		return step
	})
}

// guard returns a step with filter's rows and columns.
func guard(filter *plan.Filter, guarded map[*plan.Filter]bool) plan.Node {
	input, kept := survivors(filter.Input, guarded)
	if kept == nil {
		return filter
	}
	if before, ok := input.(*plan.Filter); ok && guarded[before] {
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
func survivors(step plan.Node, guarded map[*plan.Filter]bool) (plan.Node, *plan.Expr) {
	switch n := step.(type) {
	case *plan.Join:
		if n.Kind == plan.Inner && len(n.Keys) > 0 {
			// Reading both sides is enough to keep a filter above the join.
			return n, plan.Call(op.Eq, n.Column(n.Keys[0].Left), n.Column(n.Keys[0].Right))
		}
	case *plan.Filter:
		if guarded[n] {
			return n, n.Predicate
		}
		input, kept := survivors(n.Input, guarded)
		if kept == nil {
			return n, n.Predicate
		}
		return plan.Derive(&plan.Filter{Properties: at(n.Site), Input: input, Predicate: n.Predicate}), plan.And(kept, n.Predicate)
	case *plan.Project:
		if input, kept := survivors(n.Input, guarded); kept != nil {
			name := plan.FreshName(n.Schema, "kept")
			outputs := append(slices.Clip(n.Outputs), plan.Output{Name: name, Expr: kept})
			return plan.Derive(&plan.Project{Properties: at(n.Site), Input: input, Outputs: outputs}), plan.Column(types.Field{Name: name, Type: types.Bool})
		}
	}
	return step, nil
}
