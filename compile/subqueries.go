package compile

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// Subqueries become joins, so no backend meets one.

// asSubquery returns the Exists or InTable under any Nots of v, or nil.
func asSubquery(v *tree.Value) (subquery *tree.Value, negated bool) {
	for v != nil && v.Form == tree.Call && v.Op == op.Not {
		v, negated = v.Args[0], !negated
	}
	if v == nil || (v.Form != tree.Exists && v.Form != tree.InTable) {
		return nil, false
	}
	return v, negated
}

// subquery returns the rows of outer for which predicate holds.
func (r *resolver) subquery(predicate *tree.Value, outer *scope, table tree.Table) plan.Node {
	v, negated := asSubquery(predicate)
	inner := r.table(v.Table, v.Site)
	if inner == nil || !r.spendOnStep(v.Site, outer.node) || !r.spendOnColumns(v.Site, columns, inner.node.Props().Schema) {
		return outer.node
	}
	j := beside(outer, newStage(outer.node, v.Site), inner, [2]tree.Table{table, v.Table}, v.Site)
	kind := plan.Semi
	if negated {
		kind = plan.Anti
	}
	if v.Form == tree.Exists {
		if !r.on(j, v.Args) {
			return outer.node
		}
		return plan.Derive(j.step(kind))
	}

	value := r.env(outer).value(v.Args[0], v.Site)
	member := r.env(&scope{columns: j.both.columns[j.split:]}).value(v.Args[1], v.Site)
	if value == nil || member == nil {
		return outer.node
	}
	equal, err := plan.NewCall(op.Eq, value, member)
	if err != nil {
		r.refuse(v.Site, "%v", err)
		return outer.node
	}
	j.require(equal)
	if !negated || equal.NotNull {
		return plan.Derive(j.step(kind))
	}
	return notIn(j, value, member)
}

// notIn adds SQL's rule that NOT IN is not true for a NULL on either side,
// unless the table is empty. It counts, so that the join keeps its equality.
func notIn(j *joining, value, member *plan.Expr) plan.Node {
	g := &grouping{stage: j.right}
	rows, members := g.add(plan.Call(op.CountRows)), g.add(plan.Call(op.Count, j.right.column("member", member)))
	unknown := plan.Call(op.Or, plan.Call(op.IsNull, value), plan.Call(op.Lt, members, rows))
	return plan.Derive(&plan.Join{
		Properties: at(j.site), Kind: plan.Anti, Left: plan.Derive(j.step(plan.Anti)), Right: g.node(nil, j.site),
		Residual: plan.And(plan.Call(op.Gt, rows, plan.Literal(types.Int64Value(0))), unknown),
	})
}

// scalar groups the subquery's table by its side of the equalities, and joins that on.
func (e *env) scalar(v *tree.Value, site plan.Site) *plan.Expr {
	if e.stage == nil {
		e.refuse(site, "Scalar is allowed in Select, Mutate and Filter, and not inside an aggregate or Over").
			Instead("compute it in an earlier Mutate")
		return nil
	}
	inner := e.resolver.table(v.Table, site)
	if inner == nil || !e.spendOnStep(site, e.stage.node) || !e.spendOnColumns(site, columns, inner.node.Props().Schema) {
		return nil
	}
	j := beside(e.scope, e.stage, inner, [2]tree.Table{e.table, v.Table}, site)
	if j.keysOnly = true; !e.on(j, v.Args[1:]) {
		return nil
	}
	if j.rest != nil {
		e.refuse(site, "the conditions of Scalar must each be an equality between the two tables").Instead("Filter its table first")
		return nil
	}

	g := &grouping{stage: j.right}
	add := func(call *plan.Expr) *plan.Expr {
		result := g.add(call)
		unmatched := plan.Column(types.Field{Name: result.Column, Type: result.Type})
		if result.NotNull { // a count, which is 0 where no row matches
			return plan.Call(op.Coalesce, unmatched, plan.Literal(types.Int64Value(0)))
		}
		return unmatched
	}
	rows := e.env(&scope{columns: j.both.columns[j.split:]})
	noKey := func(*column) *plan.Expr { return nil }
	result := rows.inner(v.Args[0], site, reducing{rows: rows, stage: j.right, add: add, key: noKey, calls: new(int)}, "Scalar")
	if result == nil {
		return nil
	}
	j.completeBounds()
	var keys []string
	for _, key := range j.keys {
		if !slices.Contains(keys, key.Right) {
			keys = append(keys, key.Right)
		}
	}
	j.right.node = g.node(keys, site)
	e.stage.node = plan.Derive(j.step(plan.Left))
	return result
}
