package compile

import (
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
)

// mergeSteps folds a projection into the next one, and likewise a filter.
func mergeSteps(c *compilation) {
	uses := c.plan.Uses()
	native := map[*plan.Project]bool{}
	c.rewrite(func(step plan.Node) plan.Node {
		switch n := step.(type) {
		case *plan.Filter:
			if before, ok := n.Input.(*plan.Filter); ok && uses[before] == 1 && depth(before.Predicate) < mostMergedFilters {
				n.Input, n.Predicate = before.Input, plan.And(before.Predicate, n.Predicate)
			}
		case *plan.Project:
			native[n] = callsNative(n)
			// A native function may be costly or random, so it is never copied.
			if before, ok := n.Input.(*plan.Project); ok && uses[before] == 1 && !native[before] {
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

func depth(e *plan.Expr) (n int) {
	for ; e.Op == op.And; e = e.Args[0] {
		n++
	}
	return n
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
