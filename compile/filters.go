package compile

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/internal/tree"
)

func (r *resolver) filter(t *tree.Filter, in *scope) *scope {
	e := r.staged(&t.Step, in)
	// Terms go ahead of subqueries, but for those that a subquery keeps from failing.
	var before, after []*plan.Expr
	var subqueries []*tree.Value
	for _, v := range r.splitAnd(t.Predicates, t.Site) {
		if subquery, _ := asSubquery(v); subquery != nil {
			subqueries = append(subqueries, v)
		} else if term := e.value(v, t.Site); term != nil && term.MayFail && subqueries != nil {
			after = append(after, term)
		} else if term != nil {
			before = append(before, term)
		}
	}
	node := filtered(e.stage.flush(), before, t.Site)
	for _, v := range subqueries {
		node = r.subquery(v, in.over(node), e.table)
	}
	return in.over(filtered(node, after, t.Site))
}

func filtered(input plan.Node, terms []*plan.Expr, site plan.Site) plan.Node {
	if terms == nil {
		return input
	}
	return plan.Derive(&plan.Filter{Properties: at(site), Input: input, Predicate: conjoin(terms)})
}

// splitAnd lists the predicates that values join with And, in order and each once.
func (r *resolver) splitAnd(values []*tree.Value, site plan.Site) []*tree.Value {
	var terms []*tree.Value
	seen := map[*tree.Value]bool{}
	stack := slices.Clone(values)
	slices.Reverse(stack)
	for len(stack) > 0 && r.spend(site, operands, 1) {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		switch {
		case seen[v]:
		case v != nil && v.Form == tree.Call && v.Op == op.And:
			stack = append(stack, v.Args[1], v.Args[0])
		default:
			terms = append(terms, v)
		}
		seen[v] = true
	}
	return terms
}

// conjoin is true where all terms are, and evaluates a term that can fail only
// where those before it hold. The others stay in the open for engines to push down.
func conjoin(terms []*plan.Expr) *plan.Expr {
	var open, since []*plan.Expr
	var guarded *plan.Expr
	for i, term := range terms {
		switch {
		case (term.MayFail && guarded != nil) || (i > 0 && failsBeyond(term, terms[i-1])):
			guarded = plan.If(plan.And(since...), term, truth(false))
			since = []*plan.Expr{guarded}
		default:
			open, since = append(open, term), append(since, term)
		}
	}
	if guarded != nil {
		open = append(open, guarded)
	}
	return plan.And(open...)
}

// failsBeyond reports whether e can stop the job other than through an operand
// of earlier, which has been evaluated already.
func failsBeyond(e, earlier *plan.Expr) bool {
	if !e.MayFail || e.Op == op.Native {
		return e.MayFail
	}
	return slices.ContainsFunc(e.Args, func(arg *plan.Expr) bool {
		return arg.MayFail && (earlier.Op == op.Case || earlier.Op == op.Coalesce || !slices.Contains(earlier.Args, arg))
	})
}
