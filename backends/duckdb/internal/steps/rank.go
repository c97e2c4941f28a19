package steps

import (
	"github.com/egret/egret/compile/plan"
)

func (l *lowering) topN(n *plan.TopN) *delta {
	in := l.delta(n.Input)
	switch {
	case n.Emit == plan.OnWindowClose && in.together:
		return l.whenClosed(n, in)
	case n.Emit == plan.OnWindowClose:
		return l.windowTopN(n, in)
	case n.Input.Props().Updating:
		return l.recompute(n, n.Keys, n.Input.Props().Schema)
	default:
		return l.runningTopN(n, in)
	}
}

// contenders keeps the rows of each key that are in its top or before it.
func (l *lowering) contenders(n *plan.TopN, rows string) query {
	fields := columns(n.Input.Props().Schema)
	return from(l.placed(n, rows, fields, pick(n.Input, n.Keys), l.order(n.Input, n.Order)...), fields, place+" <= "+number(n.Offset+n.Limit))
}

// promising drops rows that enough others of their key beat on the first column
// of the order. A heap of that one column costs far less than sorting whole rows.
// It also returns a relation that has the rows' keys.
func (l *lowering) promising(n *plan.TopN, rows string) (kept, keysOf string) {
	const largestHeap, bar = 100, reserved + "bar"
	keys, count := pick(n.Input, n.Keys), number(n.Offset+n.Limit)
	switch {
	case len(keys) == 0:
		kept = l.leading(n, rows)
		return kept, kept
	case n.Offset+n.Limit > largestHeap:
		return rows, rows
	case onlyJoins(n.Input):
		l.inline(rows) // once for one column, and once for rows of which few are kept
	}
	by, heap, beaten := Quote(n.Order[0].Column), "MIN", " > "
	if n.Order[0].Descending {
		heap, beaten = "MAX", " < "
	}
	bars := l.view(n, "bars", from(rows, plus(columns(keys), as(heap+"("+by+", "+count+")["+count+"]", bar))).groupBy(columns(keys)))
	return l.view(n, "promising", from(l.join(rows, "ANTI", bars, and(same(keys), "l."+by+beaten+bar)), columns(n.Input.Props().Schema))), bars
}

func onlyJoins(step plan.Node) bool {
	if project, ok := step.(*plan.Project); ok && onlyPicks(project) {
		step = project.Input
	}
	join, ok := step.(*plan.Join)
	return ok && join.Kind == plan.Inner
}

func (l *lowering) windowTopN(n *plan.TopN, in *delta) *delta {
	props, windows := n.Input.Props(), in.windows
	end := Quote(props.Bounds.End)
	best := l.log(n, props.Schema, nil, func(rows string) query { return l.contenders(n, rows) })
	var arrived query
	if !in.empty {
		l.countLate("COUNT(*)", l.rows(in), end+" <= "+windows.before())
		promising, _ := l.promising(n, l.rows(in))
		arrived = l.contenders(n, promising)
	}
	complete := end + " <= " + windows.after()
	rows := best.advance(arrived, closes(props.Bounds.Window.WindowSpec, windows), "", "", complete)
	if rows != "" {
		rows = l.over(n, l.view(n, "complete", from(rows, best.summary, end+" > "+windows.before(), complete)))
	}
	return closed(n, rows, windows)
}

// runningTopN keeps the leading rows of each key with their places, and changes
// only those that move. Since no row is withdrawn, one that drops out never returns.
func (l *lowering) runningTopN(n *plan.TopN, in *delta) *delta {
	const was = reserved + "was"
	schema, keys := n.Input.Props().Schema, pick(n.Input, n.Keys)
	best := l.keep(n, "best", keys, schema, column{place, "BIGINT"})
	defer l.expire([]touch{{in, keys}}, best)()
	if in.empty {
		return &delta{empty: true}
	}

	arrived, touched := l.promising(n, l.rows(in))
	fields, last := columns(schema), number(n.Offset+n.Limit)
	rivals := l.view(n, "rivals", union(from(best.of(touched), plus(fields, as(place, was))), from(arrived, plus(fields, "NULL"))))
	placed := l.placed(n, rivals, plus(fields, was), keys, plus(l.order(n.Input, n.Order), was+" NULLS LAST")...)
	moved := l.table(n, "moved", from(placed, plus(fields, was, place), "COALESCE("+was+" <> "+place+", "+place+" <= "+last+")"))
	best.deleteMatching(moved, and(same(keys), "l."+place+" = r."+was))
	best.add(moved, place+" <= "+last)

	shown := func(at string) string {
		return "COALESCE(" + at + " BETWEEN " + number(n.Offset+1) + " AND " + last + ", FALSE)"
	}
	changes := func(at, other, weight string) query {
		if n.Rank == "" {
			return from(moved, plus(fields, as(weight, Weight)), shown(at), "NOT "+shown(other))
		}
		return from(moved, plus(fields, as(at, Quote(n.Rank)), as(weight, Weight)), shown(at))
	}
	return &delta{rows: l.view(n, "changes", union(changes(was, place, "-1"), changes(place, was, "1"))), single: true, free: true}
}
