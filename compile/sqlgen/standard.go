package sqlgen

import (
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// Standard writes a step as the SQL that gives its rows over bounded input.
// Its inputs go through [Writer.Step].
func (w *Writer) Standard(step plan.Node) *Select {
	if simpler := plan.Expand(step); simpler != nil {
		return w.Step(simpler)
	}
	switch n := step.(type) {
	case *plan.Project:
		return w.project(n)
	case *plan.Filter:
		return w.filter(n)
	case *plan.Aggregate:
		return w.aggregate(n)
	case *plan.TopN:
		return w.ranked(n, n.Input, ranking{n.Keys, n.Order, n.Offset, n.Limit, n.Rank})
	case *plan.Dedup:
		return w.dedup(n)
	case *plan.Over:
		return w.over(n)
	case *plan.Join:
		return w.Join(n, w.Table(n.Left), w.Table(n.Right))
	case *plan.Union:
		return w.union(n)
	case *plan.Unnest:
		s := w.Close(w.Step(n.Input))
		s.From += Break + "CROSS JOIN UNNEST(" + s.Column(n.Array) + ") AS elements (" + w.Quote(n.As) + ")"
		s.Set(w.Items(n.Schema, ""))
		return s
	case *plan.Extension:
		return w.extension(n)
	default:
		panic("sqlgen: " + step.Describe() + " is not bound to a table")
	}
}

// evaluate returns s, which holds input's rows, and the SQL of expressions over
// it that write produces. Any helper columns are already defined.
func (w *Writer) evaluate(s *Select, input plan.Node, site plan.Site, write func(*Scope) []string) (*Select, []string) {
	scope := w.Scope(input, site, &w.Errors)
	scope.Column = s.Column
	sql := write(scope)
	if len(scope.Layers()) == 0 {
		return s, sql
	}
	if closed := w.Close(s); closed != s {
		s, scope = closed, w.Scope(input, site, &w.Errors)
		sql = write(scope)
	}
	for _, layer := range scope.Layers() {
		helpers := &Select{Items: append([]Item{{SQL: "*"}}, layer...), From: s.From}
		s = w.Define(Definition{Name: "helpers", Branches: []*Select{helpers}}, s.Items)
	}
	s.whole = false
	return s, sql
}

func (w *Writer) project(n *plan.Project) *Select {
	var computed []*plan.Expr
	for _, out := range n.Outputs {
		if !out.Expr.IsColumn() {
			computed = append(computed, out.Expr)
		}
	}
	var s *Select
	var sql []string
	if computed == nil {
		s = w.Step(n.Input)
	} else {
		s = w.Open(n.Input, plan.Reads(computed...)...)
		s, sql = w.evaluate(s, n.Input, n.Site, func(scope *Scope) []string { return scope.Write(computed...) })
	}
	items := make([]Item, len(n.Outputs))
	for i, out := range n.Outputs {
		if out.Expr.IsColumn() {
			items[i] = s.Item(out.Expr.Column)
			items[i].Name = out.Name
		} else {
			items[i], sql = Item{Name: out.Name, SQL: sql[0], Computed: true}, sql[1:]
		}
	}
	s.Set(items)
	return s
}

func (w *Writer) filter(n *plan.Filter) *Select {
	s := w.Open(n.Input, plan.Reads(n.Predicate)...)
	if n.Pinned && w.Fence != nil {
		s = w.Close(s)
	}
	s, terms := w.evaluate(s, n.Input, n.Site, func(scope *Scope) []string {
		return []string{scope.Term(n.Predicate)}
	})
	s.Where = append(s.Where, terms...)
	return s
}

// Calls writes aggregate or analytic calls over s. Over is their OVER clause, or "".
func (w *Writer) Calls(s *Select, site plan.Site, calls []plan.Output, over string) []Item {
	scope := w.Scope(nil, site, &w.Errors)
	scope.Column, scope.Over = s.Column, over
	items := make([]Item, len(calls))
	for i, call := range calls {
		items[i] = Item{Name: call.Name, SQL: scope.One(call.Expr), Computed: true}
	}
	return items
}

func (w *Writer) aggregate(n *plan.Aggregate) *Select {
	s := w.Open(n.Input, append(plan.Reads(plan.Expressions(n)...), n.Keys...)...)
	grouped := &Select{From: s.From, Where: s.Where, Sealed: true}
	seen := map[string]bool{}
	for _, key := range n.Keys {
		item := s.Item(key)
		if grouped.Items = append(grouped.Items, item); !seen[item.SQL] {
			grouped.GroupBy, seen[item.SQL] = append(grouped.GroupBy, item.SQL), true
		}
	}
	grouped.Items = append(grouped.Items, w.Calls(s, n.Site, n.Calls, "")...)
	if len(n.Keys) == 0 {
		// Dropping the last aggregate from this SELECT would turn it into a plain one.
		grouped.Label = n.Label
		return w.Close(grouped)
	}
	return grouped
}

type ranking struct {
	keys          []string
	order         []plan.SortKey
	offset, limit int64
	as            string
}

func (w *Writer) ranked(step, input plan.Node, r ranking) *Select {
	s := w.Open(input, append(sortColumns(r.order), r.keys...)...)
	rank := r.as
	if rank == "" {
		rank = plan.FreshName(input.Props().Schema, "row_num")
	}
	over := w.OverClause(s.Columns(r.keys), w.SortKeys(s, input, r.order), "")
	s.Items = append(s.Items, Item{Name: rank, SQL: "ROW_NUMBER() " + over, Computed: true})
	s.Sealed, s.Label = true, "ranked"

	s = w.Close(s)
	if r.offset > 0 {
		s.Where = append(s.Where, s.Column(rank)+" > "+strconv.FormatInt(r.offset, 10))
	}
	if last := r.offset + r.limit; last == 1 {
		s.Where = append(s.Where, s.Column(rank)+" = 1")
	} else {
		s.Where = append(s.Where, s.Column(rank)+" <= "+strconv.FormatInt(last, 10))
	}
	s.Set(w.Items(step.Props().Schema, ""))
	return s
}

func sortColumns(order []plan.SortKey) []string {
	columns := make([]string, len(order))
	for i, key := range order {
		columns[i] = key.Column
	}
	return columns
}

func (w *Writer) dedup(n *plan.Dedup) *Select {
	if n.Keep == plan.KeepAny {
		return w.aggregate(&plan.Aggregate{Properties: n.Properties, Input: n.Input, Keys: n.Keys})
	}
	return w.ranked(n, n.Input, ranking{keys: n.Keys, order: []plan.SortKey{{Column: n.Time, Descending: n.Keep == plan.KeepLast}}, limit: 1})
}

// OverClause writes OVER (...) from SQL for its parts, any of which may be empty.
func (*Writer) OverClause(keys, order []string, frame string) string {
	var parts []string
	if len(keys) > 0 {
		parts = append(parts, "PARTITION BY "+strings.Join(keys, ", "))
	}
	if len(order) > 0 {
		parts = append(parts, "ORDER BY "+strings.Join(order, ", "))
	}
	if frame != "" {
		parts = append(parts, frame)
	}
	return "OVER (" + strings.Join(parts, " ") + ")"
}

// FrameClause writes ROWS or RANGE BETWEEN. Distance writes a reach above 0.
func FrameClause(f plan.Frame, distance func(int64) string) string {
	edge := func(reach int64, direction string) string {
		switch reach {
		case 0:
			return "CURRENT ROW"
		case plan.Unlimited:
			return "UNBOUNDED " + direction
		default:
			return distance(reach) + " " + direction
		}
	}
	unit := "RANGE"
	if f.Rows {
		unit = "ROWS"
	}
	return unit + " BETWEEN " + edge(f.Preceding, "PRECEDING") + " AND " + edge(f.Following, "FOLLOWING")
}

func (w *Writer) over(n *plan.Over) *Select {
	s := w.Open(n.Input, slices.Concat(plan.Reads(plan.Expressions(n)...), n.Keys, sortColumns(n.Order), sortColumns(n.Ties))...)
	order := w.SortKeys(s, n.Input, slices.Concat(n.Order, n.Ties))
	measured := !n.Frame.Rows && (n.Frame.Preceding > 0 || n.Frame.Following > 0)
	if by := n.Order; measured && n.Input.Props().Column(by[0].Column).Type == types.Time {
		// Engines spell intervals each in their own way, but all measure integers.
		millis := plan.Call(op.ToEpoch, n.Input.Props().Column(by[0].Column), plan.Text(string(op.UnitMillisecond)))
		order[0] = w.inline(s, n.Site, millis) + strings.TrimPrefix(order[0], s.Column(by[0].Column))
	}
	var items []Item
	for _, call := range n.Calls {
		frame := ""
		if call.Expr.Op.Class == op.Aggregate && len(order) > 0 {
			frame = FrameClause(n.Frame, func(reach int64) string { return strconv.FormatInt(reach, 10) })
		}
		items = append(items, w.Calls(s, n.Site, []plan.Output{call}, w.OverClause(s.Columns(n.Keys), order, frame))...)
	}
	s.Items, s.Sealed, s.Label = append(s.Items, items...), true, ""
	return s
}

// Join writes a join of two FROM items, which it calls l and r.
func (w *Writer) Join(n *plan.Join, left, right string) *Select {
	leftItems, rightItems := w.Items(n.Left.Props().Schema, "l."), w.Items(n.Right.Props().Schema, "r.")
	s := &Select{Items: slices.Concat(leftItems, rightItems), From: left + " AS l"}
	scope := w.Scope(nil, n.Site, &w.Errors)
	scope.Column = s.Column
	var terms []string
	for _, term := range plan.Conjuncts(n.Condition()) {
		terms = append(terms, scope.Term(term))
	}
	on := strings.Join(terms, Break+"  AND ")

	switch n.Kind {
	case plan.Semi, plan.Anti:
		exists := "EXISTS (" + Break + "  SELECT 1 FROM " + right + " AS r" + Break + "  WHERE " + on + Break + ")"
		if n.Kind == plan.Anti {
			exists = "NOT " + exists
		}
		s.Items, s.Where = leftItems, []string{exists}
	case plan.Inner:
		if len(n.Keys) == 0 && n.Residual == nil {
			s.From += Break + "CROSS JOIN " + right + " AS r"
		} else {
			s.From += Break + "JOIN " + right + " AS r ON " + on
		}
	case plan.Left, plan.Full:
		s.From += Break + strings.ToUpper(n.Kind.String()) + " JOIN " + right + " AS r ON " + on
	}
	return s
}

func (w *Writer) union(n *plan.Union) *Select {
	branches := make([]*Select, len(n.Branches))
	for i, branch := range n.Branches {
		branches[i] = w.Step(branch)
	}
	// Parsers nest a chain of unions as deep as it is long.
	const mostBranches = 32
	for len(branches) > mostBranches {
		var groups []*Select
		for group := range slices.Chunk(branches, mostBranches) {
			groups = append(groups, w.Define(Definition{Name: "branches", Branches: group}, group[0].Items))
		}
		branches = groups
	}
	return w.Define(Definition{Name: n.Label, Branches: branches}, branches[0].Items)
}

func (w *Writer) extension(n *plan.Extension) *Select {
	items := w.Items(n.Schema, "")
	sql, ok := op.ImplementationFor(w.Backend, n.Implementations).(op.SQL)
	if !ok {
		w.Errors.Add(plan.Refuse(n.Site, "%s cannot run the extension %s, which has no implementation for it", w.Backend, n.Name))
		return &Select{Items: items}
	}
	tables := make([]string, len(n.Tables))
	for i, table := range n.Tables {
		tables[i] = w.Table(table)
	}
	s := w.Define(Definition{Name: n.Label, SQL: w.Fill(sql.Text, tables)}, items)
	s.whole = false // the user's query may have more columns than were declared
	return s
}
