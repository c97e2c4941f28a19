package lower

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// Under EMIT ON WINDOW CLOSE the engine ends a range or a session only when a
// later row of the same key arrives, never by the watermark, so each key's last
// rows would wait for ever. Filler rows supply that later row. They lie between
// two milliseconds, where no event can, and no aggregate counts them.

func (l *lowering) over(n *plan.Over) *sqlgen.Select {
	l.refuseVariance(n.Site, n.Calls)
	if n.Emit == plan.OnWindowClose {
		l.refuse(n.Site, "cannot wait for a window to close before computing across its rows").
			Instead("use a top-N, or aggregate the window and join on its bounds")
	}
	calls := n.Calls
	if n.Frame.Preceding != plan.Unlimited {
		calls = recomputed(n.Input, calls)
	}
	s := l.Open(n.Input, n.Input.Props().Schema.Names()...)
	keys := s.Columns(n.Keys)
	if !n.Bounded {
		keys = partition(keys)
	}
	order, placed := l.SortKeys(s, n.Input, n.Order), l.SortKeys(s, n.Input, slices.Concat(n.Order, n.Ties))
	whole := n.Frame.Preceding == plan.Unlimited && n.Frame.Following == plan.Unlimited
	ranges := !whole && !n.Frame.Rows && slices.ContainsFunc(calls, func(c plan.Output) bool { return c.Expr.Op.Class == op.Aggregate })
	if n.Emit == plan.OnWatermark {
		if placed = order; ranges {
			return l.filledRange(n, s, calls)
		}
	}

	framed := l.OverClause(keys, placed, sqlgen.FrameClause(n.Frame, count))
	switch {
	case whole:
		framed = l.OverClause(keys, nil, "")
	case ranges && measurable(n):
		distance := count
		if n.Input.Props().Column(n.Order[0].Column).Type == types.Time {
			distance = milliseconds
		}
		framed = l.OverClause(keys, order, sqlgen.FrameClause(n.Frame, distance))
	case ranges:
		// A range needs one column to measure, even if it only tells ties apart.
		peers := plan.FreshName(n.Schema, "peers")
		s.Items, s.Sealed, s.Label = append(s.Items, computed(peers, "DENSE_RANK() "+l.OverClause(keys, partition(order), ""))), true, "peered"
		s = l.Close(s)
		if len(n.Keys) > 0 {
			keys = s.Columns(n.Keys)
		}
		order, placed = l.SortKeys(s, n.Input, n.Order), l.SortKeys(s, n.Input, slices.Concat(n.Order, n.Ties))
		framed = l.OverClause(keys, []string{s.Column(peers)}, sqlgen.FrameClause(n.Frame, count))
		s.Set(s.Items[:len(s.Items)-1])
	}

	var items []sqlgen.Item
	for _, call := range calls {
		clause := framed
		switch o := call.Expr.Op; {
		case o == op.Rank || o == op.DenseRank:
			clause = l.OverClause(keys, partition(order), "")
		case o.Class == op.Analytic:
			clause = l.OverClause(keys, partition(placed), "")
		}
		item := l.Calls(s, n.Site, []plan.Output{call}, clause)[0]
		if o := call.Expr.Op; n.Emit == plan.OnWatermark && (o == op.RowNumber || o == op.Rank) {
			item.SQL = "ABS(" + item.SQL + ")" // keeps a filter on it from becoming a top-N, which revises
		}
		items = append(items, item)
	}
	s.Items, s.Sealed, s.Label = append(s.Items, items...), true, ""
	return s
}

func count(n int64) string { return strconv.FormatInt(n, 10) }

func milliseconds(n int64) string { return dialect.Interval(time.Duration(n) * time.Millisecond) }

// fraction writes a length of time and some ten-thousandths of a second, fewer than ten.
func fraction(d time.Duration, tenThousandths int) string {
	return fmt.Sprintf("INTERVAL '%d.%03d%d seconds'", d/time.Second, d.Milliseconds()%1000, tenThousandths)
}

func measurable(n *plan.Over) bool {
	if len(n.Order) != 1 {
		return false
	}
	t := n.Input.Props().Column(n.Order[0].Column).Type
	return t == types.Time || t.IsInteger() || t == types.Interval
}

// withFillers returns the rows of real and of fillers, which have the same
// columns. It adds the column at, their time, and the flag genuine.
func (l *lowering) withFillers(rows, fillers *sqlgen.Select, at, genuine string, rowTime, fillerTime string) *sqlgen.Select {
	rows.Set(append(slices.Clone(rows.Items), computed(at, rowTime), computed(genuine, "TRUE")))
	fillers.Set(append(slices.Clone(fillers.Items), computed(at, fillerTime), computed(genuine, "FALSE")))
	return l.Define(sqlgen.Definition{Name: "filled", Branches: []*sqlgen.Select{rows, fillers}}, rows.Items)
}

// masked makes aggregates pass over the rows where the column genuine is false.
func masked(calls []plan.Output, genuine string) []plan.Output {
	flag := plan.Column(types.Field{Name: genuine, Type: types.Bool})
	calls = slices.Clone(calls)
	for i, call := range calls {
		if call.Expr.Op == op.CountRows {
			call.Expr = plan.Call(op.Count, flag)
		}
		calls[i].Expr = call.Expr.Substitute(func(column *plan.Expr) *plan.Expr { return plan.If(flag, column, plan.Null(column.Type)) })
	}
	return calls
}

// filledRange computes aggregates over a range of event time, with a filler just after each row.
func (l *lowering) filledRange(n *plan.Over, s *sqlgen.Select, calls []plan.Output) *sqlgen.Select {
	if slices.ContainsFunc(calls, func(c plan.Output) bool { return c.Expr.Op.Class == op.Analytic }) {
		l.refuse(n.Site, "cannot number the rows of a stream and aggregate a range of its time in one step").Instead("use a frame of rows")
	}
	at, genuine, eventTime := plan.FreshName(n.Schema, "sort_time"), plan.FreshName(n.Schema, "genuine"), dialect.Quote(n.Order[0].Column)
	rows := l.Close(s)
	fillers := *rows
	s = l.withFillers(rows, &fillers, at, genuine, eventTime, eventTime+" + "+fraction(0, 5))
	clause := l.OverClause(partition(s.Columns(n.Keys)), []string{s.Column(at)}, sqlgen.FrameClause(n.Frame, milliseconds))
	s.Items, s.Sealed, s.Label = append(s.Items, l.Calls(s, n.Site, masked(calls, genuine), clause)...), true, "framed"
	s = l.Close(s)
	s.Where = []string{s.Column(genuine)}
	s.Set(l.Items(n.Schema, ""))
	return s
}

// sessionsOf returns the session window that a streaming aggregate directly groups, or nil.
func sessionsOf(n *plan.Aggregate) *plan.Window {
	input := n.Input
	if project, ok := input.(*plan.Project); ok {
		input = project.Input
	}
	if window, ok := input.(*plan.Window); ok && window.Kind == plan.Session {
		return window
	}
	return nil
}

// sessionEvents returns the step of the keys, operands and time, as column at, of an aggregate's sessions.
func (l *lowering) sessionEvents(n *plan.Aggregate, window *plan.Window, keys []string, at string) plan.Node {
	outputs := plan.Passing(window.Schema)
	if project, ok := n.Input.(*plan.Project); ok {
		outputs = slices.Clone(project.Outputs)
	}
	needed := append(operands(n.Calls), keys...)
	outputs = slices.DeleteFunc(outputs, func(o plan.Output) bool { return !slices.Contains(needed, o.Name) })
	usable := len(keys) == len(window.Keys) && len(keys) > 0
	for _, output := range outputs {
		output.Expr.Visit(func(e *plan.Expr) {
			usable = usable && (!e.IsColumn() || window.Input.Props().Schema.Index(e.Column) >= 0)
		})
	}
	if !usable {
		l.refuse(n.Site, "needs sessions to have keys, to be grouped by just those, and to aggregate nothing computed from their bounds")
		return nil
	}
	return plan.Derive(&plan.Project{
		Properties: plan.Properties{Label: "events", Site: n.Site},
		Input:      window.Input, Outputs: append(outputs, plan.Output{Name: at, Expr: window.Input.Props().Column(window.Time)}),
	})
}

// sessions aggregates over the engine's session frame, and keeps one row of
// each. A filler follows each row that no other follows within the gap.
func (l *lowering) sessions(n *plan.Aggregate, window *plan.Window) *sqlgen.Select {
	bounds, taken := n.Input.Props().Bounds, slices.Concat(n.Schema, n.Input.Props().Schema)
	keys := slices.DeleteFunc(slices.Clone(n.Keys), func(key string) bool { return key == bounds.Start || key == bounds.End || key == bounds.Time })
	eventTime, at, genuine := plan.FreshName(taken, "event_time"), plan.FreshName(taken, "sort_time"), plan.FreshName(taken, "genuine")
	events := l.sessionEvents(n, window, keys, eventTime)
	if events == nil {
		return l.unwritten(n)
	}
	l.note("RisingWave keeps the key and start of every session of %s for ever.", n.Label)
	rows := l.Close(l.Step(events))
	fillers := l.sessionEnds(events.Props().Schema, rows.From, keys, eventTime, window.Size)
	event := dialect.Quote(eventTime)
	s := l.withFillers(rows, fillers, at, genuine, event, event+" + "+fraction(window.Size, 7))

	clause := l.OverClause(s.Columns(keys), []string{s.Column(at)}, "SESSION WITH GAP "+fraction(window.Size, 5))
	last := "LAST_VALUE(" + s.Column(at) + ") " + clause
	var items []sqlgen.Item
	for _, key := range n.Keys {
		switch key {
		case bounds.Start:
			items = append(items, computed(key, "FIRST_VALUE(CASE WHEN "+s.Column(genuine)+" THEN "+event+" END IGNORE NULLS) "+clause))
		case bounds.End:
			items = append(items, computed(key, dialect.Shift(last, window.Size)))
		case bounds.Time:
			items = append(items, computed(key, dialect.Shift(last, window.Size-time.Millisecond)))
		default:
			items = append(items, s.Item(key))
		}
	}
	s.Set(slices.Concat(items, l.Calls(s, n.Site, masked(recomputed(n.Input, n.Calls), genuine), clause), []sqlgen.Item{s.Item(genuine)}))
	s.Sealed, s.Label = true, "sessions"
	s = l.Close(s)
	s.Where = []string{s.Column(genuine)}
	s.Set(l.Items(n.Schema, ""))
	return l.distinctOn(s, append(keys, bounds.Start))
}

// sessionEnds selects the keys and time of each session's last event, and NULL
// for the other columns of events, once the watermark is a gap past it.
func (l *lowering) sessionEnds(schema types.Schema, events string, keys []string, eventTime string, gap time.Duration) *sqlgen.Select {
	event, next := dialect.Quote(eventTime), plan.FreshName(schema, "latest")
	pairs := &sqlgen.Select{Items: l.Items(schema, "l."), From: events + " AS l" + sqlgen.Break + "JOIN " + events + " AS r ON " +
		within("l."+event, "r."+event, plan.Span{Upper: gap})}
	for _, key := range quoteAll(keys) {
		pairs.From += and + "l." + key + " IS NOT DISTINCT FROM r." + key
	}
	ends := group(pairs, plan.Pick(schema, append(slices.Clone(keys), eventTime)), eventTime, nil)
	ends.Items, ends.Label = append(ends.Items, computed(next, "MAX(r."+event+")")), "followed"
	ends = l.Close(ends)
	ends.Where = []string{ends.Column(next) + " = " + event}
	items := l.Items(schema, "")
	for i, field := range schema {
		if field.Name != eventTime && !slices.Contains(keys, field.Name) {
			items[i] = computed(field.Name, dialect.Literal(types.Null(field.Type)))
		}
	}
	ends.Set(items)
	return ends
}
