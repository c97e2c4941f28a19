package lower

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

func (l *lowering) window(n *plan.Window) *sqlgen.Select {
	if n.Kind == plan.Session {
		l.refuse(n.Site, "has sessions only as the groups of one aggregate")
		return l.unwritten(n)
	}
	function, args := "TUMBLE", []string{l.Table(n.Input), dialect.Quote(n.Time), dialect.Interval(n.Size)}
	if n.Kind == plan.Hop {
		function, args = "HOP", slices.Insert(args, 2, dialect.Interval(n.Slide))
	}
	if n.Offset != 0 {
		args = append(args, dialect.Interval(n.Offset))
	}
	s := &sqlgen.Select{Items: l.Items(n.Schema, ""), From: function + "(" + strings.Join(args, ", ") + ")"}
	if n.Timed {
		s.Items[len(s.Items)-1] = computed(plan.WindowTime, dialect.Shift(plan.WindowEnd, -time.Millisecond))
	}
	return s
}

// group groups s by keys, so that a group closes with the watermark of the key
// anchor. The engine takes one watermark among the keys and passes on only that,
// so a window's other bounds are computed from its start, and other times lose theirs.
func group(s *sqlgen.Select, keys types.Schema, anchor string, bounds *plan.Bounds) *sqlgen.Select {
	grouped := &sqlgen.Select{From: s.From, Where: s.Where, GroupBy: []string{s.Column(anchor)}, Sealed: true}
	for _, key := range keys {
		item := s.Item(key.Name)
		switch {
		case key.Name == anchor:
		case bounds != nil && key.Name == bounds.End:
			item = computed(key.Name, dialect.Shift(s.Column(anchor), bounds.Window.Size))
		case bounds != nil && key.Name == bounds.Time:
			item = computed(key.Name, dialect.Shift(s.Column(anchor), bounds.Window.Size-time.Millisecond))
		default:
			if key.Type == types.Time {
				item = computed(key.Name, "CASE WHEN "+item.SQL+" IS NOT NULL THEN "+item.SQL+" END")
			}
			if !slices.Contains(grouped.GroupBy, item.SQL) {
				grouped.GroupBy = append(grouped.GroupBy, item.SQL)
			}
		}
		grouped.Items = append(grouped.Items, item)
	}
	return grouped
}

// counted keeps the groups that have rows, and gives step's columns.
func (l *lowering) counted(grouped *sqlgen.Select, step plan.Node) *sqlgen.Select {
	count := plan.FreshName(step.Props().Schema, "row_count")
	grouped.Items, grouped.Label = append(grouped.Items, computed(count, "COUNT(*)")), "counted"
	s := l.Close(grouped)
	s.Where = []string{s.Column(count) + " > 0"}
	s.Set(l.Items(step.Props().Schema, ""))
	return s
}

func operands(calls []plan.Output) []string {
	var columns []string
	for _, call := range calls {
		for _, arg := range call.Expr.Args {
			if arg.IsColumn() && !slices.Contains(columns, arg.Column) {
				columns = append(columns, arg.Column)
			}
		}
	}
	return columns
}

func (l *lowering) aggregate(n *plan.Aggregate) *sqlgen.Select {
	if n.Bounded {
		return l.centred(n)
	}
	if window := sessionsOf(n); window != nil {
		l.refuseVariance(n.Site, n.Calls)
		return l.sessions(n, window)
	}
	in, calls := n.Input.Props(), n.Calls
	if in.Updating {
		calls = recomputed(n.Input, calls)
	}
	s := l.Open(n.Input, append(operands(calls), slices.DeleteFunc(slices.Clone(n.Keys), func(key string) bool {
		return n.Emit == plan.OnWindowClose && key == in.Bounds.Time // computed anew from the start
	})...)...)
	grouped := groupOf(n, s, plan.Pick(in.Schema, n.Keys))
	grouped.Items = append(grouped.Items, l.Calls(s, n.Site, slices.DeleteFunc(slices.Clone(calls), isVariance), "")...)
	if slices.ContainsFunc(calls, isVariance) {
		grouped = l.regrouped(n, s, grouped)
	}
	// With no keys the engine gives a row for no input. With no calls it would
	// deduplicate in place of grouping, and never forget a closed window.
	if len(n.Keys) == 0 || len(calls) == 0 && n.Emit == plan.OnWindowClose {
		return l.counted(grouped, n)
	}
	return grouped
}

// groupOf groups s by keys, in the way that n emits.
func groupOf(n *plan.Aggregate, s *sqlgen.Select, keys types.Schema) *sqlgen.Select {
	if bounds := n.Input.Props().Bounds; n.Emit == plan.OnWindowClose {
		return group(s, keys, bounds.Start, bounds)
	}
	grouped := &sqlgen.Select{From: s.From, Where: s.Where, GroupBy: s.Columns(keys.Names()), Sealed: true}
	for _, key := range keys {
		grouped.Items = append(grouped.Items, s.Item(key.Name))
	}
	return grouped
}

// recomputed swaps in the sums of floats that never subtract. Integers that were widened subtract exactly.
func recomputed(input plan.Node, calls []plan.Output) []plan.Output {
	calls = slices.Clone(calls)
	for i, call := range calls {
		exact := map[*op.Op]*op.Op{op.Sum: dialect.RecomputedSum, op.Mean: dialect.RecomputedMean}[call.Expr.Op]
		if exact != nil && call.Expr.Type.IsFloat() && !widenedInteger(input, call.Expr.Args[0].Column) {
			calls[i].Expr = plan.CallAs(call.Expr.Type, exact, call.Expr.Args...)
		}
	}
	return calls
}

func widenedInteger(step plan.Node, column string) bool {
	project, ok := step.(*plan.Project)
	return ok && slices.ContainsFunc(project.Outputs, func(o plan.Output) bool {
		return o.Name == column && o.Expr.Op == op.Widen && o.Expr.Args[0].Type == types.Int32
	})
}

// partition returns keys, or a constant if there are none, since a stream needs a PARTITION BY.
func partition(keys []string) []string {
	if len(keys) == 0 {
		return []string{"1::INT"}
	}
	return keys
}

// ranked keeps the rows of s whose place, as column rank, is past offset and within limit of it.
func (l *lowering) ranked(s *sqlgen.Select, keys, order []string, rank string, offset, limit int64) *sqlgen.Select {
	s.Items = append(s.Items, computed(rank, "ROW_NUMBER() "+l.OverClause(partition(keys), order, "")))
	s.Sealed, s.Label = true, "ranked"
	s = l.Close(s)
	if offset > 0 {
		s.Where = append(s.Where, fmt.Sprintf("%s > %d", s.Column(rank), offset))
	}
	s.Where = append(s.Where, fmt.Sprintf("%s <= %d", s.Column(rank), offset+limit))
	return s
}

func (l *lowering) top(n *plan.TopN) *sqlgen.Select {
	if n.Limit == 0 {
		l.refuse(n.Site, "cannot limit a stream to no rows")
	}
	in := n.Input.Props()
	s := l.Open(n.Input, in.Schema.Names()...)
	order, rank := l.SortKeys(s, n.Input, n.Order), n.Rank
	if rank == "" {
		rank = plan.FreshName(n.Schema, "row_num")
	}
	if n.Emit != plan.OnWindowClose {
		s = l.ranked(s, s.Columns(n.Keys), order, rank, n.Offset, n.Limit)
		s.Set(l.Items(n.Schema, ""))
		return s
	}

	// The engine's top-N always revises. An aggregate can wait for the window
	// to close, so each column is gathered in order and then dealt out again.
	gathered := group(s, plan.Pick(in.Schema, n.Keys), in.Bounds.Start, in.Bounds)
	last, count := min(n.Offset+n.Limit, 1<<30), plan.FreshName(n.Schema, "row_count")
	items := l.Items(n.Schema, "")
	for i, field := range in.Schema {
		if !slices.Contains(n.Keys, field.Name) {
			all := "ARRAY_AGG(" + s.Column(field.Name) + " ORDER BY " + strings.Join(order, ", ") + ")"
			gathered.Items = append(gathered.Items, computed(field.Name, fmt.Sprintf("(%s)[1 : %d]", all, last)))
			items[i] = computed(field.Name, items[i].SQL+"[CAST("+dialect.Quote(rank)+" AS INT)]")
		}
	}
	gathered.Items, gathered.Label = append(gathered.Items, computed(count, fmt.Sprintf("LEAST(COUNT(*), %d)", last))), "gathered"
	s = l.dealt(gathered, rank, n.Offset+1, dialect.Quote(count))
	s.Set(items)
	return s
}

// dealt gives each row of s once for each number from first to the column last, with that number added as a column.
func (l *lowering) dealt(s *sqlgen.Select, number string, first int64, last string) *sqlgen.Select {
	s = l.Close(s)
	s.Items = append(s.Items, computed(number, fmt.Sprintf("GENERATE_SERIES(%d::BIGINT, %s)", first, last)))
	s.Sealed, s.Label = true, "dealt"
	return l.Close(s)
}

// unnest stays in the SELECT list: in FROM it would be a join, with state.
func (l *lowering) unnest(n *plan.Unnest) *sqlgen.Select {
	s := l.Open(n.Input, n.Array)
	if n.Column(n.As).Type.Kind() != types.KindArray {
		s.Items = append(s.Items, computed(n.As, "UNNEST("+s.Column(n.Array)+")"))
		s.Sealed, s.Label = true, "unnested"
		return l.Close(s)
	}
	// UNNEST would flatten the inner arrays too.
	array, place := dialect.Quote(n.Array), plan.FreshName(n.Schema, "place")
	s = l.dealt(s, place, 1, "CAST(ARRAY_LENGTH("+array+") AS BIGINT)")
	s.Set(append(l.Items(n.Input.Props().Schema, ""), computed(n.As, array+"[CAST("+dialect.Quote(place)+" AS INT)]")))
	return s
}

// distinctOn keeps the first row to arrive for each value of keys. On rows that only append, it only appends.
func (l *lowering) distinctOn(s *sqlgen.Select, keys []string) *sqlgen.Select {
	s.Items[0] = computed(s.Items[0].Name, "DISTINCT ON ("+strings.Join(s.Columns(keys), ", ")+") "+s.Items[0].SQL)
	s.Sealed, s.Label = true, "deduplicated"
	return l.Close(s)
}

func (l *lowering) dedup(n *plan.Dedup) *sqlgen.Select {
	if n.Within > 0 {
		l.note("RisingWave keeps the keys of %s for ever, whatever time bound is declared.", n.Label)
	}
	s := l.Open(n.Input, n.Schema.Names()...)
	keys, own := s.Columns(n.Keys), plan.FreshName(n.Schema, "row_num")
	switch n.Keep {
	case plan.KeepAny:
		return l.distinctOn(s, n.Keys)
	case plan.KeepLast:
		s = l.ranked(s, keys, []string{s.Column(n.Time) + " DESC"}, own, 0, 1)
	case plan.KeepFirst:
		// A ROW_NUMBER would become a top-N, which revises. This waits for the watermark.
		frame := "ROWS BETWEEN 1 PRECEDING AND CURRENT ROW"
		s.Items = append(s.Items, computed(own, "COUNT(*) "+l.OverClause(partition(keys), []string{s.Column(n.Time)}, frame)))
		s.Sealed, s.Label = true, "numbered"
		s = l.Close(s)
		s.Where = []string{s.Column(own) + " = 1"}
	}
	s.Set(l.Items(n.Schema, ""))
	return s
}
