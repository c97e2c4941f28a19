package lower

import (
	"maps"
	"slices"
	"strings"

	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
)

// flow is what the engine's planner will derive of a streaming step, which is
// often less than the plan knows.
type flow struct {
	// marked holds the columns that are sure to have a watermark.
	marked map[string]bool
	// closes is set where the step is written for EMIT ON WINDOW CLOSE.
	closes bool
	// afterClosing is set where only steps that go row by row lie between it and one that closes.
	afterClosing bool
	// retracts is set where the engine expects deletes, though there are none.
	retracts bool
	// table is the stored step that a temporal join looks rows up in.
	table plan.Node
}

// closing reports whether the query of a step needs EMIT ON WINDOW CLOSE.
func (l *lowering) closing(step plan.Node) bool {
	f := l.flows[step]
	if l.stored[step] != "" || f == nil {
		return false
	}
	return f.closes || (f.afterClosing && l.closing(*step.Inputs()[0]))
}

// rowByRow reports whether a step reads the same under EMIT ON WINDOW CLOSE as without.
func rowByRow(step plan.Node) bool {
	switch step.(type) {
	case *plan.Project, *plan.Filter, *plan.Window, *plan.Unnest:
		return true
	}
	return false
}

func (l *lowering) emitClause(step plan.Node) string {
	if l.closing(step) {
		return "\nEMIT ON WINDOW CLOSE"
	}
	return ""
}

// analyse works out a streaming step's flow, and stores the inputs that cannot be part of its query.
func (l *lowering) analyse(step plan.Node) *flow {
	f := &flow{marked: map[string]bool{}}
	switch n := step.(type) {
	case *plan.Source:
		f.marked[n.EventTime] = n.Watermark != nil
		f.marked[n.ProcessingTime] = n.Watermark == nil
	case *plan.Project:
		for _, output := range n.Outputs {
			if output.Expr.IsColumn() && l.marked(n.Input, output.Expr.Column) {
				f.marked[output.Name] = true
			}
		}
	case *plan.Filter, *plan.Unnest:
		f.marked = l.flows[*n.Inputs()[0]].marked
	case *plan.Union:
		for _, field := range n.Schema {
			f.marked[field.Name] = !slices.ContainsFunc(n.Branches, func(b plan.Node) bool { return !l.marked(b, field.Name) })
		}
	case *plan.Window:
		l.need(n, n.Input, n.Time)
		f.marked = maps.Clone(l.flows[n.Input].marked)
		f.markBounds(n.Bounds)
	case *plan.Aggregate:
		l.analyseGroups(f, n, n.Input)
	case *plan.TopN:
		l.analyseGroups(f, n, n.Input)
	case *plan.Over:
		if f.closes = n.Emit == plan.OnWatermark; f.closes {
			l.need(n, n.Input, n.Order[0].Column)
		}
	case *plan.Dedup:
		if f.closes = n.Keep == plan.KeepFirst; f.closes {
			l.need(n, n.Input, n.Time)
		} else if n.Keep == plan.KeepAny {
			f.marked = l.flows[n.Input].marked
		}
	case *plan.Join:
		l.analyseJoin(f, n)
	case *plan.Extension:
		if n.Stream {
			l.follows, l.program.Endless = true, true
		}
	}
	for _, input := range step.Inputs() {
		// The clause covers a whole query, so what does not want it starts a new one.
		if (*input).Props().Bounded && f.table == nil || !f.closes && !rowByRow(step) && l.closing(*input) {
			l.store(*input)
		}
		f.afterClosing = rowByRow(step) && l.flows[*input] != nil && (l.flows[*input].closes || l.flows[*input].afterClosing)
		f.retracts = f.retracts || l.flows[*input] != nil && l.flows[*input].retracts
	}
	return f
}

func (f *flow) markBounds(b *plan.Bounds) {
	if b != nil {
		f.marked[b.Start], f.marked[b.End], f.marked[b.Time] = true, true, true
	}
}

func (l *lowering) marked(step plan.Node, column string) bool {
	return l.flows[step] != nil && l.flows[step].marked[column]
}

// need refuses a step whose input has lost the watermark of a column.
func (l *lowering) need(step, input plan.Node, column string) {
	if !l.marked(input, column) {
		l.refuse(step.Props().Site, "has no watermark on %q here: it keeps one for each source, and loses it after a session, "+
			"a running aggregate or keeping the first row, and on the right side of a join", column).
			Instead("do this step earlier, or in a second job")
	}
}

func (l *lowering) analyseGroups(f *flow, step, input plan.Node) {
	if f.closes = step.Props().Emit == plan.OnWindowClose; !f.closes {
		return
	}
	if n, ok := step.(*plan.Aggregate); ok && sessionsOf(n) != nil {
		return
	}
	l.need(step, input, input.Props().Bounds.Start)
	f.markBounds(step.Props().Bounds)
}

func (l *lowering) analyseJoin(f *flow, n *plan.Join) {
	switch n.Strategy {
	case plan.Lookup:
		if !n.Updating && len(n.Keys) > 0 {
			f.marked = l.flows[n.Left].marked
			l.index(f, n)
		}
	case plan.Windowed:
		l.need(n, n.Left, n.Left.Props().Bounds.Start)
		l.need(n, n.Right, n.Right.Props().Bounds.Start)
		f.closes = true
		f.markBounds(n.Bounds)
	case plan.Interval:
		l.need(n, n.Left, n.On.Left)
		l.need(n, n.Right, n.On.Right)
		f.closes = n.Kind != plan.Inner || l.closing(n.Left) || l.closing(n.Right)
		f.marked[n.On.Left], f.marked[n.On.Right] = n.Kind != plan.Full, !f.closes
	case plan.Regular, plan.AsOf:
		f.retracts = n.Kind == plan.Semi
	}
}

// store puts a step's rows in an object of their own, and returns its quoted
// name. Bounded rows are computed once, as a batch, before any stream starts.
func (l *lowering) store(step plan.Node) string {
	if name := l.stored[step]; name != "" {
		return name
	}
	p, clause := step.Props(), l.emitClause(step)
	query := l.query(step, l.Step(step))
	var name string
	if p.Bounded {
		name = dialect.Quote(l.create(Table, p.Label+"_rows", " "+list(dialect.Columns(p.Schema))+" APPEND ONLY"))
		l.program.Setup = append(l.program.Setup, Statement{SQL: insert(name, p.Schema.Names(), query)})
	} else {
		name = dialect.Quote(l.create(MaterializedView, p.Label+"_rows", " AS\n"+query+clause))
		if !p.Updating {
			l.note("RisingWave keeps every row of %s in a materialized view, which grows without end.", p.Label)
		}
	}
	l.stored[step] = name
	l.Bind(step, name)
	return name
}

func insert(table string, columns []string, query string) string {
	return "INSERT INTO " + table + " (" + strings.Join(quoteAll(columns), ", ") + ")\n" + query
}
