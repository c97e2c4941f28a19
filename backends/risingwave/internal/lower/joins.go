package lower

import (
	"slices"
	"strings"

	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

const and = sqlgen.Break + "  AND "

// within bounds two times with each alone on the greater side of a comparison.
// Only in that form does the engine free both sides' state and keep both watermarks.
func within(left, right string, span plan.Span) string {
	return right + " >= " + dialect.Shift(left, span.Lower) + and + left + " >= " + dialect.Shift(right, -span.Upper)
}

func (l *lowering) join(n *plan.Join) *sqlgen.Select {
	switch {
	case n.Strategy == plan.AsOf:
		l.refuse(n.Site, "revises the rows of an as-of join when a version arrives out of order, and cannot wait for the watermark").
			Instead("use an interval join, or run as a batch")
	case len(n.Keys) == 0:
		l.refuse(n.Site, "joins streams only on an equality").Instead("join on a key too")
	case l.flows[n].table != nil:
		return l.lookup(n)
	case n.Strategy != plan.Interval && n.Strategy != plan.Windowed:
		return nil
	case n.Kind == plan.Full:
		return l.full(n, l.Table(n.Left), l.Table(n.Right))
	default:
		return l.timed(n, l.Table(n.Left), l.Table(n.Right), l.flows[n].closes)
	}
	return l.unwritten(n)
}

// timed is an interval or window join of two tables.
func (l *lowering) timed(n *plan.Join, left, right string, closes bool) *sqlgen.Select {
	switch bounds := n.Left.Props().Bounds; {
	case n.Strategy == plan.Windowed:
		return l.settled(n, l.Join(n, left, right), bounds.Start, bounds)
	case closes:
		return l.settled(n, l.Join(spanned(n), left, right), n.On.Left, nil)
	default:
		return l.Join(spanned(n), left, right)
	}
}

// full is a left join and the right rows that match nothing, since neither side's time is in every row to wait on.
func (l *lowering) full(n *plan.Join, left, right string) *sqlgen.Select {
	matched, unmatched := *n, *n
	matched.Kind = plan.Left
	unmatched.Kind, unmatched.Left, unmatched.Right, unmatched.Keys = plan.Anti, n.Right, n.Left, nil
	unmatched.On, unmatched.Span = plan.Pair{Left: n.On.Right, Right: n.On.Left}, plan.Span{Lower: -n.Span.Upper, Upper: -n.Span.Lower}
	unmatched.Schema = n.Right.Props().Schema
	for _, key := range n.Keys {
		unmatched.Keys = append(unmatched.Keys, plan.Pair{Left: key.Right, Right: key.Left})
	}
	branches := []*sqlgen.Select{l.timed(&matched, left, right, true), l.timed(&unmatched, right, left, true)}
	var nulls []sqlgen.Item
	for _, field := range n.Left.Props().Schema {
		nulls = append(nulls, computed(field.Name, dialect.Literal(types.Null(field.Type))))
	}
	branches[1].Set(append(nulls, branches[1].Items...))
	return l.Define(sqlgen.Definition{Name: n.Label, Branches: branches}, branches[0].Items)
}

// spanned restates an interval join's bounds in the form that [within] gives.
func spanned(n *plan.Join) *plan.Join {
	if slices.Contains(n.Keys, n.On) {
		return n
	}
	left, right := n.Left.Props().Column(n.On.Left), n.Right.Props().Column(n.On.Right)
	shifted := func(t *plan.Expr, by types.Value) *plan.Expr {
		if by.Int() == 0 {
			return t
		}
		return plan.Call(op.AddInterval, t, plan.Literal(by))
	}
	terms := []*plan.Expr{
		plan.Call(op.Ge, right, shifted(left, types.IntervalValue(n.Span.Lower))),
		plan.Call(op.Ge, left, shifted(right, types.IntervalValue(-n.Span.Upper))),
	}
	restated := *n
	restated.Residual = plan.And(append(terms, slices.DeleteFunc(plan.Conjuncts(n.Residual), func(term *plan.Expr) bool { return bounding(term, n.On) })...)...)
	return &restated
}

// bounding reports whether a term compares the two times, each moved by a constant at most.
func bounding(term *plan.Expr, on plan.Pair) bool {
	if !slices.Contains([]*op.Op{op.Lt, op.Le, op.Gt, op.Ge, op.Eq}, term.Op) {
		return false
	}
	column := func(e *plan.Expr) string {
		for e.Op == op.AddInterval && e.Args[1].IsLiteral() && e.Args[1].NotNull {
			e = e.Args[0]
		}
		return e.Column
	}
	a, b := column(term.Args[0]), column(term.Args[1])
	return on == plan.Pair{Left: a, Right: b} || on == plan.Pair{Left: b, Right: a}
}

// settled holds a join's rows until the watermark of anchor has passed them.
// The engine emits an unmatched row at once and withdraws it on a match;
// grouping by every column leaves only what stands at the end.
func (l *lowering) settled(n *plan.Join, s *sqlgen.Select, anchor string, bounds *plan.Bounds) *sqlgen.Select {
	if slices.ContainsFunc(n.Schema, func(f types.Field) bool { return f.Type.Has(types.KindMap) }) {
		l.refuse(n.Site, "cannot hold a map in a join that waits for the watermark").Instead("select what you need from it first")
	}
	grouped := group(s, n.Schema, anchor, bounds)
	copies := plan.FreshName(n.Schema, "copies")
	grouped.Items, grouped.Label = append(grouped.Items, computed(copies, "COUNT(*)")), "settled"
	s = l.dealt(grouped, plan.FreshName(n.Schema, "copy_number"), 1, dialect.Quote(copies))
	s.Set(l.Items(n.Schema, ""))
	return s
}

// index stores the table of a lookup, with an index on its keys. A semi or anti
// join stores each key once, so that a left join matches a row at most once.
func (l *lowering) index(f *flow, n *plan.Join) {
	_, keys := n.KeyColumns()
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	table := n.Right
	if n.Kind == plan.Semi || n.Kind == plan.Anti {
		table = plan.Derive(&plan.Aggregate{Properties: plan.Properties{Label: n.Label + "_keys"}, Input: table, Keys: keys})
	}
	f.table = table
	l.create(Index, n.Label+"_index", " ON "+l.store(table)+" ("+strings.Join(quoteAll(keys), ", ")+")")
}

// lookup is a temporal join, which keeps no state for the stream and so only appends.
func (l *lowering) lookup(n *plan.Join) *sqlgen.Select {
	_, keys := n.KeyColumns()
	restated := *n
	restated.Right = l.flows[n].table
	if n.Kind == plan.Semi || n.Kind == plan.Anti {
		if restated.Kind = plan.Left; n.Residual != nil {
			l.refuse(n.Site, "runs a semi or anti join against a table only on equalities")
			return l.unwritten(n)
		}
	}
	s := l.Join(&restated, l.Table(n.Left), l.stored[restated.Right]+" FOR SYSTEM_TIME AS OF PROCTIME()")
	switch n.Kind {
	case plan.Semi:
		s.Where = append(s.Where, s.Column(keys[0])+" IS NOT NULL")
	case plan.Anti:
		s.Where = append(s.Where, s.Column(keys[0])+" IS NULL")
	default:
	}
	s.Set(s.Items[:len(n.Schema)])
	return s
}
