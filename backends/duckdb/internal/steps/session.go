package steps

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

// sessions is the open sessions of a window, as fragments: rows, or summaries
// of rows, that each have the bounds of their session so far.
type sessions struct {
	state
	schema types.Schema
	bounds *plan.Bounds
	// merge joins the fragments that have come to have the same bounds. It may be nil.
	merge func(rows string) query
}

// sessionWatermark says which sessions are complete. A row at a session's very
// end still extends it, so the watermark must be past that.
func (l *lowering) sessionWatermark(n *plan.Window) watermark {
	return l.delta(n.Input).times[n.Time].heldBack(1)
}

// alone gives each row of a batch the bounds of a session of its own. It returns "" if there are none.
func (l *lowering) alone(n *plan.Window) string {
	in, at := l.delta(n.Input), Quote(n.Time)
	if in.empty {
		return ""
	}
	return l.view(n, "alone", from(l.onTime(n, in, n.Time, in.times[n.Time]), withBounds(n.Schema, n.Bounds, at, at+" + "+interval(n.Size.Milliseconds()))))
}

// overlapping gives the fragments of a key that touch or overlap the bounds of them all.
func (l *lowering) overlapping(step plan.Node, fragments string, schema types.Schema, own []string, keys types.Schema, bounds *plan.Bounds) string {
	const reach, first = reserved + "reach", reserved + "first"
	start, end, fields := Quote(bounds.Start), Quote(bounds.End), plus(columns(schema), own...)
	earlier := overClause(keys, []string{start}, "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING")
	reached := l.view(step, "reached", from(fragments, plus(fields, as("MAX("+end+") "+earlier, reach))))
	opened := "MAX(CASE WHEN " + reach + " IS NULL OR " + reach + " < " + start + " THEN " + start + " END) " + overClause(keys, []string{start}, "")
	started := l.view(step, "started", from(reached, plus(fields, as(opened, first))))
	last := "MAX(" + end + ") OVER (PARTITION BY " + list(plus(columns(keys), first)) + ")"
	return l.view(step, "sessions", from(started, plus(withBounds(schema, bounds, first, last), own...)))
}

// advance takes in a relation of fragments, which may be "", and returns those of the sessions that close, or "".
func (s sessions) advance(arrived string, windows watermark) string {
	l, complete := s.l, Quote(s.bounds.End)+" <= "+windows.after()
	if arrived == "" && !windows.moves() {
		return ""
	}
	var done query
	if arrived == "" {
		done = from(s.name, s.fields, complete)
	} else {
		known := l.view(s.step, "known", union(from(s.of(arrived), s.fields), from(arrived, s.fields)))
		joined := l.overlapping(s.step, known, s.schema, s.fields[len(s.schema):], s.keys, s.bounds)
		q := from(joined, s.fields)
		if s.merge != nil {
			q = s.merge(joined)
		}
		revised := l.table(s.step, "revised", q)
		s.deleteMatching(revised, same(s.keys))
		s.add(revised, "NOT "+complete)
		done = union(from(l.join(s.name, "ANTI", revised, same(s.keys)), s.fields, complete), from(revised, s.fields, complete))
	}
	if !windows.moves() {
		return ""
	}
	s.deleteWhere(complete)
	return l.view(s.step, "complete", done)
}

// sessionRows keeps the rows of each session until it closes. It serves where
// what is aggregated depends on the bounds, so that summaries cannot be kept.
func (l *lowering) sessionRows(n *plan.Window) *delta {
	open := sessions{state: l.keep(n, "rows", pick(n, n.Keys), n.Schema), schema: n.Schema, bounds: n.Bounds}
	windows := l.sessionWatermark(n)
	return closed(n, open.advance(l.alone(n), windows), windows)
}

// sessionAggregate keeps one summary for each open session. Chain leads back to the window.
func (l *lowering) sessionAggregate(n *plan.Aggregate, chain []plan.Node) *delta {
	bounds := n.Input.Props().Bounds
	sessionKeys := slices.Clone(bounds.Window.Keys)
	for _, step := range slices.Backward(chain) {
		if project, ok := step.(*plan.Project); ok {
			sessionKeys = each(sessionKeys, project.Renamed)
		}
	}
	filters := slices.ContainsFunc(chain, func(step plan.Node) bool { _, ok := step.(*plan.Filter); return ok })
	if filters || slices.ContainsFunc(sessionKeys, func(key string) bool { return !slices.Contains(n.Keys, key) }) {
		// Summaries would not say how far each session reaches.
		return l.whenClosed(n, l.delta(n.Input))
	}

	s, keys, windows := l.summarise(n, n.Calls), pick(n.Input, n.Keys), l.sessionWatermark(bounds.Window)
	open := sessions{
		state: l.keep(n, "sessions", pick(n.Input, sessionKeys), keys, s.columns()...), schema: keys, bounds: bounds,
		merge: func(rows string) query { return s.merged(rows, columns(keys)) },
	}
	arrived := l.alone(bounds.Window)
	if arrived != "" {
		// Rows in one stretch as long as the gap are sure to share a session, so only summaries need sorting.
		start, end := Quote(bounds.Start), Quote(bounds.End)
		stretch := "time_bucket(" + interval(bounds.Window.Size.Milliseconds()) + ", " + start + ")"
		others := slices.DeleteFunc(slices.Clone(keys), func(f types.Field) bool { return isBound(bounds, f.Name) })
		rows := l.writer.Table(rebuilt(chain, l.relation(bounds.Window, arrived)))
		q := s.ofRows(rows, withBounds(keys, bounds, "MIN("+start+")", "MAX("+end+")"))
		arrived = l.view(n, "arrived", q.groupBy(plus(columns(others), stretch)))
	}
	complete := open.advance(arrived, windows)
	if complete != "" {
		complete = l.view(n, "results", from(complete, plus(columns(keys), s.results...)))
	}
	return closed(n, complete, windows)
}
