package lower

import (
	"fmt"
	"slices"
	"time"

	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

const (
	// constantKey is 0, in a form that the optimizer cannot fold away. It serves
	// the operators that Spark runs on a stream only with a key.
	constantKey = "spark_partition_id() % 1"
	// mostOverlap is where Spark's window(), which generates code for each of a
	// row's windows, gives way to unnesting.
	mostOverlap = 64
)

func (l *lowering) window(n *plan.Window) table {
	if n.Kind == plan.Session || n.Size/n.Slide > mostOverlap {
		return l.table(plan.Expand(n))
	}
	t, window := l.table(n.Input), l.helper("window")
	assign := fmt.Sprintf("window(%s, '%s'", rel.Ident(n.Time), millis(n.Size))
	if n.Kind == plan.Hop || n.Offset != 0 {
		assign += fmt.Sprintf(", '%s', '%s'", millis(n.Slide), millis(n.Offset))
	}
	outputs := append(columns(n.Input.Props().Schema.Names()...), bounds(n.Bounds, window.field("start"), window.field("end"))...)
	return t.over(rel.Select(rel.With(t.Relation, window.is(assign+")")), outputs...))
}

// bounds gives the columns of a window's bounds.
func bounds(b *plan.Bounds, start, end string) []rel.Column {
	out := []rel.Column{rel.As(start, b.Start), rel.As(end, b.End)}
	if b.Time != "" {
		out = append(out, rel.As(shifted(end, -time.Millisecond), b.Time))
	}
	return out
}

// group aggregates the input of a step by keys, and emits as the step says. The
// result has the keys, the calls and perhaps helpers.
func (l *lowering) group(step, input plan.Node, keys []string, calls ...rel.Column) table {
	t, by := l.table(input), columns(keys...)
	switch step.Props().Emit {
	case plan.OnWindowClose:
		closes := l.helper("closes")
		t.Relation = rel.With(t.Relation, closes.marked(rel.Ident(input.Props().Bounds.End)))
		by, t.appends = append(by, closes.column()), true
	case plan.Revising:
		if t.appends {
			t = l.stage(step, input)
		}
		if t.key = keys; len(keys) == 0 { // or Spark would emit a row for no input
			all := l.helper("all")
			t.Relation, by = rel.With(t.Relation, all.is(constantKey)), []rel.Column{all.column()}
		}
	default:
		if len(by)+len(calls) == 0 {
			calls = []rel.Column{l.helper("rows").is("COUNT(*)")}
		}
	}
	return t.over(rel.Aggregate(t.Relation, by, calls))
}

// calls writes aggregate or analytic calls. Over is their OVER clause, or "".
func (l *lowering) calls(step plan.Node, calls []plan.Output, over string) []rel.Column {
	scope := l.inline(step.Props().Site)
	scope.Over = over
	out := make([]rel.Column, len(calls))
	for i, call := range calls {
		out[i] = rel.As(scope.One(call.Expr), call.Name)
	}
	return out
}

func (l *lowering) aggregate(n *plan.Aggregate) table {
	if window, project := sessionBelow(n.Input); window != nil {
		return l.sessionAggregate(n, window, project)
	}
	t := l.group(n, n.Input, n.Keys, l.calls(n, n.Calls, "")...)
	if grouped := t.GetAggregate(); len(grouped.GroupingExpressions)+len(grouped.AggregateExpressions) > len(n.Schema) {
		t.Relation = pick(t.Relation, n)
	}
	return t
}

// sessionBelow returns the session window of a stream that step is, or projects.
func sessionBelow(step plan.Node) (*plan.Window, *plan.Project) {
	project, ok := step.(*plan.Project)
	if ok {
		step = project.Input
	}
	if window, ok := step.(*plan.Window); ok && window.Kind == plan.Session && !window.Bounded {
		return window, project
	}
	return nil, nil
}

// foldedIntoSession reports whether a step is lowered with the aggregate after
// it, since Spark knows a session's bounds only as it aggregates.
func (*lowering) foldedIntoSession(step plan.Node) bool {
	window, _ := sessionBelow(step)
	return window != nil
}

func (l *lowering) sessionAggregate(n *plan.Aggregate, window *plan.Window, project *plan.Project) table {
	if project == nil {
		project = plan.Extend(window)
	}
	at, b := l.helper("time"), n.Input.Props().Bounds
	isBound := func(name string) bool { return b != nil && (name == b.Start || name == b.End || name == b.Time) }
	rows := &plan.Project{Properties: plan.Properties{Site: project.Site}, Input: window.Input}
	rows.Outputs = append(slices.DeleteFunc(slices.Clone(project.Outputs), func(out plan.Output) bool { return isBound(out.Name) }),
		plan.Output{Name: at.name, Expr: window.Column(window.Time)})
	plan.Derive(rows)

	keys := slices.DeleteFunc(slices.Clone(n.Keys), isBound)
	fits := b.Within(n.Keys) && len(keys) == len(window.Keys) && reads(rows.Outputs, window.Input) && reads(n.Calls, rows)
	for _, key := range window.Keys {
		fits = fits && slices.Contains(keys, project.Renamed(key))
	}
	if !fits || window.Updating {
		l.refuse(n, "Spark aggregates sessions only of rows that never change, by just the session's keys, and knows their bounds only afterwards").
			Instead("use the bounds after the aggregate")
		return l.table(window.Input)
	}
	t, session := l.sessions(l.table(rows), at.sql, window.Size, keys, l.calls(n, n.Calls, ""))
	return t.over(pick(rel.With(t.Relation, bounds(b, behind(session.field("start")), behind(session.field("end")))...), n))
}

// reads reports whether outputs use only the columns of input.
func reads(outputs []plan.Output, input plan.Node) bool {
	found := true
	for _, out := range outputs {
		out.Expr.Visit(func(e *plan.Expr) { found = found && (!e.IsColumn() || input.Props().Schema.Index(e.Column) >= 0) })
	}
	return found
}

// sessions aggregates by keys and session, and returns the column that holds the latter.
func (l *lowering) sessions(t table, at string, gap time.Duration, keys []string, calls []rel.Column) (table, helper) {
	event, all, session := l.helper("event"), l.helper("all"), l.helper("session")
	added, by := []rel.Column{event.marked(at)}, columns(keys...)
	if len(keys) == 0 {
		added, by = append(added, all.is(constantKey)), []rel.Column{all.column()}
	}
	by = append(by, session.is(fmt.Sprintf("session_window(%s, '%s')", event.sql, millis(gap))))
	t.appends = true
	return t.over(rel.Aggregate(rel.With(t.Relation, added...), by, calls)), session
}

func (l *lowering) dedup(n *plan.Dedup) table {
	row := l.helper("row")
	chosen := func(by string) rel.Column {
		return row.is(by + "(" + packed(n.Schema) + ", " + rel.Ident(n.Time) + ")")
	}
	var t table
	switch {
	case n.Keep == plan.KeepLast:
		t = l.group(n, n.Input, n.Keys, chosen("max_by"))
	case n.Keep == plan.KeepAny || plan.IsProcessingTime(n.Input, n.Time):
		t = l.table(n.Input)
		t.Relation = l.firstToArrive(t.Relation, n.Schema, n.Keys)
	case n.Within > 0:
		// The rows of a key lie within one session, whose earliest row is final when it closes.
		t, _ = l.sessions(l.table(n.Input), rel.Ident(n.Time), n.Within, n.Keys, []rel.Column{chosen("min_by")})
		l.program.note("On Spark, %s emits a row only once the watermark is %s past the last of its duplicates.", n.Describe(), n.Within)
		return t.over(rel.Select(t.Relation, row.unpack(n.Schema)...))
	default:
		l.refuse(n, "Spark keeps the first row to arrive, which may not be the earliest").
			Instead("say within what time the duplicates of a row lie, or go by processing time")
		return l.table(n.Input)
	}
	if n.Within > 0 {
		l.program.note("On Spark, %s never forgets a key, so its state grows without end.", n.Describe())
	}
	if n.Keep == plan.KeepLast {
		t.Relation = rel.Select(t.Relation, row.unpack(n.Schema)...)
	}
	return t
}

// firstToArrive keeps one row of a stream for each value of keys.
func (l *lowering) firstToArrive(rows *pb.Relation, schema types.Schema, keys []string) *pb.Relation {
	var added []rel.Column
	keys = slices.Clone(keys)
	for i, field := range plan.Pick(schema, keys) {
		if field.Type.IsFloat() {
			key := l.helper(fmt.Sprint("key", i))
			added, keys[i] = append(added, key.is(dialect.Canonical(rel.Ident(field.Name), field.Type))), key.name
		}
	}
	if len(keys) == 0 {
		all := l.helper("all")
		added, keys = []rel.Column{all.is(constantKey)}, []string{all.name}
	}
	if added == nil {
		return rel.Deduplicate(rows, keys...)
	}
	return rel.Select(rel.Deduplicate(rel.With(rows, added...), keys...), columns(schema.Names()...)...)
}
