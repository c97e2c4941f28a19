package steps

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

func (l *lowering) aggregate(n *plan.Aggregate) *delta {
	switch {
	case n.Emit == plan.OnWindowClose:
		return l.windowAggregate(n)
	case n.Input.Props().Updating && slices.ContainsFunc(n.Calls, func(c plan.Output) bool { return !subtractable(n.Input, c) }):
		return l.recompute(n, n.Keys, pick(n.Input, n.Keys, operands(n.Calls)))
	default:
		return l.runningAggregate(n)
	}
}

// runningAggregate keeps one summary for each key, and replaces those that a batch touches.
func (l *lowering) runningAggregate(n *plan.Aggregate) *delta {
	in, keys := l.delta(n.Input), pick(n.Input, n.Keys)
	s := newSummaries(n.Input.Props().Updating, "")
	var distinct []*distinctCounts
	for _, call := range n.Calls {
		if countsDistinct(call) {
			distinct = l.countDistinct(n, call, s, distinct)
		} else {
			s.call(call, l.arguments(n, call))
		}
	}
	totals := l.keep(n, "totals", keys, keys, s.columns()...)
	states := []state{totals}
	for _, d := range distinct {
		states = append(states, d.seen)
	}
	defer l.expire([]touch{{in, keys}}, states...)()
	if in.empty {
		return &delta{empty: true}
	}

	if distinct != nil {
		l.stored(in)
	}
	arrived := l.view(n, "arrived", s.ofRows(l.rows(in), columns(keys)))
	old := l.view(n, "old", from(totals.of(arrived), totals.fields))
	parts := union(from(old, totals.fields), from(arrived, totals.fields))
	for _, d := range distinct {
		parts = union(parts, d.gains(l.rows(in), s))
	}
	current := l.view(n, "new", s.merged(l.view(n, "parts", parts), columns(keys)))
	revised := l.table(n, "revised", union(
		from(old, plus(totals.fields, as("-1", Weight))),
		from(current, plus(totals.fields, "1"), rowCount+" > 0"),
	))
	totals.deleteMatching(revised, and(same(keys), "r."+Weight+" < 0"))
	totals.add(revised, Weight+" > 0")
	return &delta{rows: l.view(n, "results", from(revised, slices.Concat(columns(keys), s.results, []string{Weight})))}
}

// recompute runs a step afresh over all the rows of each key that a batch
// touches, and gives the difference from what it gave before. Needs is the
// columns that the step reads.
func (l *lowering) recompute(step plan.Node, keyNames []string, needs types.Schema) *delta {
	input, schema := *step.Inputs()[0], step.Props().Schema
	in, keys := l.delta(input), pick(input, keyNames)
	rows := l.bag(step, "rows", keys, needs, input.Props().Updating)
	// Results are kept, since a float would not come out the same twice.
	results := l.bag(step, "results", keys, schema, true)
	defer l.expire([]touch{{in, keys}}, rows.state, results.state)()
	if in.empty {
		return &delta{empty: true}
	}

	changes := rows.changes(in)
	current := rows.with(l.view(step, "touched_rows", from(rows.of(changes), rows.fields)), changes)
	if rows.weighted {
		current = l.view(step, "each", from(repeated(current, Weight), columns(needs)))
	}
	var guard string
	if len(keys) == 0 {
		guard = "EXISTS (FROM " + current + ") AND EXISTS (FROM " + changes + ")"
	}
	fields := columns(schema)
	difference := l.table(step, "difference", l.netted(step, fields, union(
		from(l.over(step, current), plus(fields, as("1", Weight)), guard),
		from(results.of(changes), plus(fields, "-"+Weight)),
	)))
	rows.apply(changes)
	results.apply(difference)
	return &delta{rows: difference, net: true}
}
