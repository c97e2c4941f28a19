package steps

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
)

// deepest is the most steps that one statement nests. DuckDB's binder is
// recursive, and its time grows faster than the depth.
const deepest = 48

// whole has the writer read a bounded step, and all that leads to it.
func (l *lowering) whole(root plan.Node) {
	for _, step := range plan.Walk(root) {
		if _, done := l.depths[step]; done {
			continue
		}
		source, isSource := step.(*plan.Source)
		tooDeep := l.deepens(step)
		switch {
		case isSource && source.Connector.Reads().Updating:
			latest := l.latestRecords(source)
			l.writer.Bind(step, l.view(step, "final", from(latest, columns(source.Schema), "NOT "+Deleted)))
		case isSource:
			l.writer.Bind(step, inputTable(source))
		case tooDeep, l.uses[step] > 1 && len(l.plan.Sinks) > 1:
			table := step.Props().Label + "_whole"
			l.fill(table, query{l.writer.Step(step)})
			l.writer.Bind(step, table)
			l.depths[step] = 0
		}
	}
}

// deepens records how many steps are nested in one, and reports whether those are too many.
func (l *lowering) deepens(step plan.Node) bool {
	depth := 0
	for _, input := range step.Inputs() {
		depth = max(depth, l.depths[*input]+1)
	}
	l.depths[step] = depth
	return depth > deepest
}

// loaded returns the table that holds a bounded step's rows while streams run.
func (l *lowering) loaded(step plan.Node) string {
	if source, ok := step.(*plan.Source); ok && !source.Connector.Reads().Updating {
		return inputTable(source)
	}
	table := step.Props().Label + "_loaded"
	if l.loading != nil && !l.loading.tables[table] {
		l.loading.whole(step)
		l.loading.fill(table, query{l.loading.writer.Step(step)})
	}
	l.tables[table] = true
	return table
}

// relation returns a step like another whose rows are those of a table.
func (l *lowering) relation(like plan.Node, table string, carried ...string) plan.Node {
	stand := &plan.Source{Properties: *like.Props()}
	l.writer.Bind(stand, table, carried...)
	return stand
}

// on returns a copy of a step with one input, reading another with the same columns.
func on(step, input plan.Node) plan.Node {
	var copied plan.Node
	switch n := step.(type) {
	case *plan.Project:
		copied = new(*n)
	case *plan.Filter:
		copied = new(*n)
	case *plan.Aggregate:
		copied = new(*n)
	case *plan.TopN:
		copied = new(*n)
	case *plan.Over:
		copied = new(*n)
	default:
		panic("steps: cannot copy " + step.Describe())
	}
	*copied.Inputs()[0] = input
	return copied
}

// over returns a view of what a step with one input gives for just the rows of a table.
func (l *lowering) over(step plan.Node, table string) string {
	return l.writer.Table(on(step, l.relation(*step.Inputs()[0], table)))
}

// override writes the steps for which DuckDB has better than the standard SQL.
func (l *lowering) override(step plan.Node) *sqlgen.Select {
	w := l.writer
	switch n := step.(type) {
	case *plan.Filter:
		if l.fenced[n.Label] {
			return l.fence(n)
		}
	case *plan.Unnest:
		// In the SELECT list it needs no lateral join.
		s := w.Open(n.Input, n.Array)
		items := slices.DeleteFunc(slices.Clone(s.Items), func(item sqlgen.Item) bool { return item.Carried })
		s.Set(append(items, sqlgen.Item{Name: n.As, SQL: "unnest(" + s.Column(n.Array) + ")", Computed: true}))
		s.Sealed = true
		return w.Close(s)
	case *plan.TopN:
		if len(n.Keys) == 0 {
			return w.Standard(on(n, l.relation(n.Input, l.leading(n, w.Table(n.Input)))))
		}
	case *plan.Join:
		if n.Strategy == plan.AsOf || n.Kind == plan.Semi || n.Kind == plan.Anti {
			return &sqlgen.Select{Items: w.Items(n.Schema, ""), From: l.joined(n, w.Table(n.Left), w.Table(n.Right))}
		}
	}
	return nil
}

// leading keeps the rows that can be in a top-N with no keys, which needs no full sort.
func (l *lowering) leading(n *plan.TopN, rows string) string {
	q := from(rows, columns(n.Input.Props().Schema))
	q[0].OrderBy = l.order(n.Input, n.Order)
	return l.define(l.name(n, "leading"), q.format("  ")+"\n  LIMIT "+number(n.Offset+n.Limit))
}

// order writes an order over the columns of a step.
func (l *lowering) order(step plan.Node, keys []plan.SortKey) []string {
	return l.writer.SortKeys(&sqlgen.Select{Items: l.writer.Items(step.Props().Schema, "")}, step, keys)
}
