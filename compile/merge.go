package compile

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
)

// mergeSteps folds a projection into the next one, and likewise a filter.
func mergeSteps(c *compilation) {
	uses := c.plan.Uses()
	native := map[*plan.Project]bool{}
	forks := map[*plan.Project]int{}
	c.rewrite(func(step plan.Node) plan.Node {
		switch n := step.(type) {
		case *plan.Filter:
			if before, ok := n.Input.(*plan.Filter); ok && uses[before] == 1 && joinedTerms(before.Predicate) < mostMergedFilters {
				n.Input, n.Predicate = before.Input, plan.And(before.Predicate, n.Predicate)
			}
		case *plan.Project:
			native[n] = callsNative(n)
			// A native function may be costly or random, so it is never copied.
			if before, ok := n.Input.(*plan.Project); ok && uses[before] == 1 && !native[before] && deepest(before)+deepest(n) <= limits[nesting].most {
				if forks[n] = forks[before]; forksFailure(before, n) {
					if forks[n]++; forks[n] > mostMergedForks {
						forks[n] = 0
						return step
					}
				}
				mergeProjects(before, n)
				if isIdentity(n) {
					uses[n.Input] += uses[n] - 1
					return n.Input
				}
			}
		}
		return step
	})
}

// mostMergedFilters keeps a merged predicate shallow.
const mostMergedFilters = 32

// mostMergedForks bounds the merges that each multiply the size of a program.
const mostMergedForks = 4

// forksFailure reports whether a choice in n reads a value of before that can
// fail more than once. Merged, each branch may need its own copy of that value.
func forksFailure(before, n *plan.Project) bool {
	failing := map[string]bool{}
	for _, out := range before.Outputs {
		if out.Expr.MayFail {
			failing[out.Name] = true
		}
	}
	return len(failing) > 0 && slices.ContainsFunc(n.Outputs, func(out plan.Output) bool {
		reads, chooses := 0, false
		out.Expr.Visit(func(e *plan.Expr) {
			chooses = chooses || e.Op == op.Case || e.Op == op.Coalesce
			if failing[e.Column] {
				reads++
			}
		})
		return chooses && reads > 1
	})
}

func joinedTerms(e *plan.Expr) (n int) {
	for ; e.Op == op.And; e = e.Args[0] {
		n++
	}
	return n
}

func deepest(n *plan.Project) (levels int) {
	for _, out := range n.Outputs {
		levels = max(levels, out.Expr.Depth())
	}
	return levels
}

func callsNative(n *plan.Project) (found bool) {
	for _, out := range n.Outputs {
		if out.Expr.MayFail {
			out.Expr.Visit(func(e *plan.Expr) { found = found || e.Op == op.Native })
		}
	}
	return found
}

func mergeProjects(before, n *plan.Project) {
	values := make(map[string]*plan.Expr, len(before.Outputs))
	for _, out := range before.Outputs {
		values[out.Name] = out.Expr
	}
	inline := plan.Substitution(func(column *plan.Expr) *plan.Expr { return values[column.Column] })
	outputs := make([]plan.Output, len(n.Outputs))
	for i, out := range n.Outputs {
		outputs[i] = plan.Output{Name: out.Name, Expr: inline(out.Expr)}
	}
	n.Input, n.Outputs = before.Input, outputs
	plan.Derive(n)
}
