package lower

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// The engine computes a variance from a sum of squares, which loses every digit
// on values such as 1e9+1 and 1e9+2. It is accurate about the group's least value.

func isVariance(call plan.Output) bool {
	return call.Expr.Op == op.Variance || call.Expr.Op == op.VariancePop
}

func (l *lowering) refuseVariance(site plan.Site, calls []plan.Output) {
	if slices.ContainsFunc(calls, isVariance) {
		l.refuse(site, "computes a variance from a sum of squares, which over a frame or a session can lose every digit").
			Instead("take it over a group, a tumbling window or a hopping one")
	}
}

// centred is a batch's aggregate that has a variance. For any other it returns nil.
func (l *lowering) centred(n *plan.Aggregate) *sqlgen.Select {
	if !slices.ContainsFunc(n.Calls, isVariance) {
		return nil
	}
	input, calls := n.Input, slices.Clone(n.Calls)
	for i, call := range calls {
		if isVariance(call) {
			value, schema := call.Expr.Args[0], input.Props().Schema
			least, offset := plan.FreshName(schema, "least_value"), plan.FreshName(schema, "centred")
			input = plan.Derive(&plan.Over{Input: input, Keys: n.Keys, Frame: plan.Frame{Preceding: plan.Unlimited, Following: plan.Unlimited},
				Calls: []plan.Output{{Name: least, Expr: plan.Call(op.Min, value)}}})
			input = plan.Extend(input, plan.Output{Name: offset, Expr: plan.Call(op.Sub, value, input.Props().Column(least))})
			calls[i].Expr = plan.Call(call.Expr.Op, input.Props().Column(offset))
		}
	}
	return l.Standard(&plan.Aggregate{Properties: n.Properties, Input: input, Keys: n.Keys, Calls: calls})
}

// regrouped finishes a stream's aggregate that has a variance. Grouped has the
// other calls, over the rows s. Each variance's values are gathered there too,
// then dealt out again, centred, and grouped by every other result.
func (l *lowering) regrouped(n *plan.Aggregate, s, grouped *sqlgen.Select) *sqlgen.Select {
	variances := slices.DeleteFunc(slices.Clone(n.Calls), func(c plan.Output) bool { return !isVariance(c) })
	others := slices.DeleteFunc(slices.Clone(n.Schema), func(f types.Field) bool {
		return slices.ContainsFunc(variances, func(c plan.Output) bool { return c.Name == f.Name })
	})
	least := func(call plan.Output) string { return plan.FreshName(n.Schema, call.Name+"_least") }
	for _, call := range variances {
		value := s.Column(call.Expr.Args[0].Column)
		grouped.Items = append(grouped.Items, computed(call.Name, "ARRAY_AGG("+value+")"), computed(least(call), "MIN("+value+")"))
	}
	grouped.Label = "gathered"
	dealt := l.Close(grouped)
	items := l.Items(others, "")
	for _, call := range variances {
		items = append(items, computed(call.Name, "UNNEST("+dealt.Column(call.Name)+")"), dealt.Item(least(call)))
	}
	var versions []string
	if n.Emit != plan.OnWindowClose {
		// Each version of the values is a group of its own, so that none is ever subtracted.
		for _, call := range variances {
			version := plan.FreshName(n.Schema, call.Name+"_version")
			items, versions = append(items, computed(version, "MD5(CAST("+dealt.Column(call.Name)+" AS TEXT))")), append(versions, version)
		}
	}
	dealt.Set(items)
	dealt.Sealed, dealt.Label = true, "dealt"
	dealt = l.Close(dealt)

	grouped = groupOf(n, dealt, others)
	grouped.GroupBy = append(grouped.GroupBy, dealt.Columns(versions)...)
	for _, call := range variances {
		function := map[*op.Op]string{op.Variance: "VAR_SAMP", op.VariancePop: "VAR_POP"}[call.Expr.Op]
		grouped.Items = append(grouped.Items, computed(call.Name, function+"("+dealt.Column(call.Name)+" - "+dealt.Column(least(call))+")"))
	}
	items = make([]sqlgen.Item, len(n.Schema))
	for i, field := range n.Schema {
		items[i] = grouped.Item(field.Name)
	}
	grouped.Set(items)
	return grouped
}
