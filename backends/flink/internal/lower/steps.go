package lower

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// step writes the steps for which standard SQL would not do, and returns nil for the others.
func (l *lowering) step(step plan.Node) *sqlgen.Select {
	switch n := step.(type) {
	case *plan.Source:
		return l.source(n)
	case *plan.Project:
		return l.project(n)
	case *plan.Filter:
		return l.filter(n)
	case *plan.Window:
		return l.window(n)
	case *plan.Aggregate:
		return l.aggregate(n)
	case *plan.TopN:
		return l.topN(n)
	case *plan.Dedup:
		return l.dedup(n)
	case *plan.Over:
		return l.over(n)
	case *plan.Join:
		return l.join(n)
	case *plan.Union:
		return l.union(n)
	case *plan.Unnest:
		return l.unnest(n)
	default:
		return nil
	}
}

// overPlainTimes has e read time attributes as ordinary instants, which is
// what the dialect's spellings are for: processing time has another type.
func (l *lowering) overPlainTimes(input plan.Node, e *plan.Expr) *plan.Expr {
	attributes := l.flow(input).attributes
	if e.IsColumn() || !reads(e, attributes) || !slices.ContainsFunc(l.plan.Sources, func(s *plan.Source) bool { return s.ProcessingTime != "" }) {
		return e
	}
	return e.Substitute(func(column *plan.Expr) *plan.Expr {
		if slices.Contains(attributes, column.Column) {
			return plainTime(column)
		}
		return column
	})
}

func reads(e *plan.Expr, columns []string) (found bool) {
	if len(columns) > 0 {
		e.Visit(func(e *plan.Expr) { found = found || slices.Contains(columns, e.Column) })
	}
	return found
}

func (l *lowering) project(n *plan.Project) *sqlgen.Select {
	copied := *n
	copied.Outputs = slices.Clone(n.Outputs)
	for i, out := range n.Outputs {
		copied.Outputs[i].Expr = l.overPlainTimes(n.Input, out.Expr)
	}
	return l.Standard(&copied)
}

func (l *lowering) filter(n *plan.Filter) *sqlgen.Select {
	copied := *n
	copied.Predicate = l.overPlainTimes(n.Input, n.Predicate)
	if !n.Pinned && (!l.streaming || !l.flow(n.Input).followsState) {
		return l.Standard(&copied)
	}
	// Flink would move the filter into or ahead of the step that keeps state. That
	// can undo an interval join, and would not reach the state saved before an edit.
	name := plan.FreshName(n.Schema, "kept")
	copied.Input = plan.Extend(n.Input, plan.Output{Name: name, Expr: raw(dialect.Hidden("{0}"), types.Bool, copied.Predicate)})
	// Used only once, the column would still be inlined.
	copied.Predicate = raw("ARRAY[{0}, {0}][1]", types.Bool, copied.Input.Props().Column(name))
	return only(l.Standard(&copied), n.Schema)
}

func (l *lowering) window(n *plan.Window) *sqlgen.Select {
	if n.Bounded {
		return nil
	}
	l.checkInterval(n.Site, n.Size)
	input, function, lengths := l.Table(n.Input), "TUMBLE", dialect.Interval(n.Size)
	switch n.Kind {
	case plan.Hop:
		function, lengths = "HOP", dialect.Interval(n.Slide)+", "+lengths
	case plan.Session:
		if function = "SESSION"; len(n.Keys) > 0 {
			input += " PARTITION BY (" + quoteAll(n.Keys) + ")"
		}
		if slices.ContainsFunc(n.Keys, extend(n.Input).isFloat) {
			l.refuse(n.Site, "cannot keep sessions apart by a float").Instead("cast the key to a decimal")
		}
	case plan.Tumble:
	}
	if n.Offset != 0 {
		lengths += ", " + dialect.Interval(n.Offset)
	}
	return &sqlgen.Select{
		Items: l.Items(n.Schema, ""),
		From:  "TABLE(" + function + "(TABLE " + input + ", DESCRIPTOR(" + dialect.Quote(n.Time) + "), " + lengths + "))",
	}
}

func (l *lowering) topN(n *plan.TopN) *sqlgen.Select {
	if l.streaming && n.Emit != plan.OnWindowClose && n.Offset == 0 && n.Limit == 1 {
		// Flink takes a top 1 for a deduplication that keeps the first row, and so
		// never withdraws the row that a better one replaces. A top 2 it revises.
		two := *n
		two.Limit, two.Rank = 2, cmp.Or(n.Rank, plan.FreshName(n.Schema, "place"))
		first := plan.Call(op.Eq, plan.Derive(&two).Column(two.Rank), plan.Literal(types.Int64Value(1)))
		return only(l.filter(plan.Derive(&plan.Filter{Input: &two, Predicate: first})), n.Schema)
	}
	x, copied := extend(l.withPlainTimes(n.Input, n.Times...), n.Schema...), *n
	copied.Keys, copied.Order = x.keys(n.Keys), x.order(n.Order)
	copied.Input = x.node()
	return l.Standard(&copied)
}

func (l *lowering) dedup(n *plan.Dedup) *sqlgen.Select {
	x, order := extend(n.Input), "PROCTIME()"
	keys := x.keys(n.Keys)
	s := l.Close(l.Step(x.node()))
	switch n.Keep {
	case plan.KeepFirst:
		order = s.Column(n.Time)
	case plan.KeepLast:
		order = s.Column(n.Time) + " DESC"
	case plan.KeepAny:
	}
	return only(l.first(s, l.OverClause(s.Columns(keys), []string{order}, ""), "deduplicated"), n.Schema)
}

func (l *lowering) over(n *plan.Over) *sqlgen.Select {
	x, copied := extend(n.Input, n.Schema...), *n
	copied.Keys, copied.Order, copied.Ties = x.keys(n.Keys), x.order(n.Order), x.order(n.Ties)
	if l.resemblesAnother(n) {
		copied.Keys = append(copied.Keys, x.constant(n.Label))
	}
	copied.Input = x.node()
	if n.Emit != plan.OnWatermark {
		if l.streaming {
			l.refuse(n.Site, "runs %q in a stream only over rows that are never revised, in the order of their watermark and up to the current row", n.Describe()).
				Instead("order by the event time, or use a top-N")
		}
		return only(l.Standard(&copied), n.Schema)
	}

	// Flink takes one frame in a SELECT.
	s := l.Step(copied.Input)
	var frames []string
	calls := map[string][]plan.Output{}
	for _, call := range n.Calls {
		frame := ""
		switch {
		case call.Expr.Op == op.RowNumber:
			call.Expr, frame = plan.Call(op.CountRows), l.frame(n.Site, plan.Frame{Rows: true, Preceding: plan.Unlimited})
		case call.Expr.Op.Class == op.Aggregate:
			frame = l.frame(n.Site, n.Frame)
		}
		if calls[frame] == nil {
			frames = append(frames, frame)
		}
		calls[frame] = append(calls[frame], call)
	}
	for _, frame := range frames {
		s = l.Close(s)
		clause := l.OverClause(s.Columns(copied.Keys), []string{s.Column(n.Order[0].Column)}, frame)
		s.Items, s.Sealed, s.Label = append(s.Items, l.Calls(s, n.Site, calls[frame], clause)...), true, n.Label
	}
	return only(s, n.Schema)
}

// resemblesAnother reports whether Flink could mistake a step for another: its
// planner compares two OVER clauses without their constants.
func (l *lowering) resemblesAnother(n *plan.Over) bool {
	constants := n.Frame.Preceding > 0 || n.Frame.Following > 0 || slices.ContainsFunc(n.Calls, func(call plan.Output) bool { return len(call.Expr.Args) > 1 })
	return constants && slices.ContainsFunc(l.plan.Steps, func(step plan.Node) bool {
		_, isOver := step.(*plan.Over)
		return isOver && step != n
	})
}

func (l *lowering) frame(site plan.Site, f plan.Frame) string {
	return sqlgen.FrameClause(f, func(reach int64) string {
		if f.Rows {
			return strconv.FormatInt(reach, 10)
		}
		length := time.Duration(reach) * time.Millisecond
		l.checkInterval(site, length)
		return dialect.Interval(length)
	})
}

// union makes a column a time attribute in all branches or in none.
func (l *lowering) union(n *plan.Union) *sqlgen.Select {
	// Each branch of a batch takes 16 MB of a TaskManager's network buffers.
	const mostBranches = 32
	if !l.streaming && len(n.Branches) > mostBranches {
		l.refuse(n.Site, "runs out of buffers for a union of more than %d branches, and this has %d", mostBranches, len(n.Branches)).
			Instead("cross join with a table of what differs between them")
	}
	copied, keep := *n, n.Times
	if n.Bounds != nil {
		keep = append(slices.Clip(keep), n.Bounds.Time)
	}
	copied.Branches = make([]plan.Node, len(n.Branches))
	for i, branch := range n.Branches {
		copied.Branches[i] = l.withPlainTimes(branch, keep...)
	}
	return l.Standard(&copied)
}

// unnest goes by position for structs, since Flink would spread their fields and drop a NULL one.
func (l *lowering) unnest(n *plan.Unnest) *sqlgen.Select {
	if n.Column(n.As).Type.Kind() != types.KindStruct {
		return nil
	}
	s := l.Close(l.Step(n.Input))
	array := s.Column(n.Array)
	s.From += sqlgen.Break + "CROSS JOIN UNNEST(SPLIT(REPEAT(',', CARDINALITY(" + array + ")), ',')) WITH ORDINALITY AS places (`$piece`, `$place`)"
	s.Where = append(s.Where, "`$place` <= CARDINALITY("+array+")")
	s.Set(append(l.Items(n.Input.Props().Schema, ""), sqlgen.Item{Name: n.As, SQL: array + "[`$place`]", Computed: true}))
	return s
}
