package compile

import (
	"maps"
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// columnSet holds the names of the columns that something needs.
type columnSet map[string]bool

func (s columnSet) add(names ...string) {
	for _, name := range names {
		s[name] = true
	}
}

func (s columnSet) addOrder(order []plan.SortKey) {
	for _, key := range order {
		s[key.Column] = true
	}
}

func (s columnSet) addExprs(exprs ...*plan.Expr) {
	plan.VisitAll(exprs, func(e *plan.Expr) {
		if e.IsColumn() {
			s[e.Column] = true
		}
	})
}

// keep drops the outputs that wanted lacks, and adds what the others read.
func (s columnSet) keep(outputs []plan.Output, wanted columnSet) []plan.Output {
	kept := make([]plan.Output, 0, min(len(outputs), len(wanted)))
	var computed []*plan.Expr
	for _, out := range outputs {
		if !wanted[out.Name] {
			continue
		}
		if kept = append(kept, out); out.Expr.IsColumn() {
			s[out.Expr.Column] = true
		} else {
			computed = append(computed, out.Expr)
		}
	}
	s.addExprs(computed...)
	return kept
}

// prune removes the columns that no sink depends on. It is not optional: what
// remains at a source is what is checked for bad records.
func prune(c *compilation) {
	wanted := make(map[plan.Node]columnSet, len(c.plan.Steps))
	want := func(step plan.Node, columns columnSet, only bool) {
		switch {
		case wanted[step] != nil:
			maps.Copy(wanted[step], columns)
		case only:
			wanted[step] = columns
		default:
			wanted[step] = maps.Clone(columns)
		}
	}
	for _, sink := range c.plan.Sinks {
		all := columnSet{}
		all.add(sink.Input.Props().Schema.Names()...)
		want(sink.Input, all, true)
	}
	// A step that remembers rows gets only its own columns, not those that other readers of its input need.
	remembers := map[plan.Node]columnSet{}
	for _, step := range slices.Backward(c.plan.Steps) {
		reads := narrow(step, wanted[step])
		inputs := step.Inputs()
		switch step.(type) {
		case *plan.Join, *plan.TopN, *plan.Dedup, *plan.Over:
			remembers[step] = reads
		}
		for _, input := range inputs {
			want(*input, reads, len(inputs) == 1 && remembers[step] == nil)
		}
	}

	c.rewrite(func(step plan.Node) plan.Node {
		if over, ok := step.(*plan.Over); ok && len(over.Calls) == 0 {
			return over.Input
		}
		if reads := remembers[step]; reads != nil {
			for _, input := range step.Inputs() {
				*input = pick(*input, reads)
			}
		}
		plan.Derive(step)
		if project, ok := step.(*plan.Project); ok && isIdentity(project) {
			return project.Input
		}
		return step
	})
}

// narrow cuts a step down to the wanted columns, and returns the names that it
// then reads. Those may include names that an input does not have.
func narrow(step plan.Node, wanted columnSet) columnSet {
	reads := wanted
	switch n := step.(type) {
	case *plan.Source:
		narrowSource(n, wanted)
	case *plan.Project:
		reads = make(columnSet, len(wanted))
		if n.Outputs = reads.keep(n.Outputs, wanted); len(n.Outputs) == 0 {
			// Only the rows are wanted, but a table needs a column.
			n.Outputs = []plan.Output{{Name: n.Schema[0].Name, Expr: truth(true)}}
		}
	case *plan.Filter:
		reads.addExprs(n.Predicate)
	case *plan.Window:
		n.Timed = wanted[plan.WindowTime]
		reads.add(n.Time)
		reads.add(n.Keys...)
	case *plan.Aggregate:
		reads = narrowAggregate(n, wanted)
	case *plan.TopN:
		if !wanted[n.Rank] {
			n.Rank = ""
		}
		reads.add(n.Keys...)
		reads.addOrder(n.Order)
	case *plan.Dedup:
		reads.add(n.Keys...)
		reads.add(n.Time)
	case *plan.Over:
		if n.Calls = reads.keep(n.Calls, wanted); len(n.Calls) > 0 {
			reads.add(n.Keys...)
			reads.addOrder(n.Order)
			reads.addOrder(n.Ties)
		}
	case *plan.Join:
		// A later join may reuse the names of a right side that this one leaves out.
		if n.Kind == plan.Semi || n.Kind == plan.Anti {
			for _, field := range n.Right.Props().Schema {
				delete(reads, field.Name)
			}
		}
		reads.addExprs(n.Condition())
		reads.add(n.On.Left, n.On.Right)
	case *plan.Unnest:
		reads.add(n.Array)
	case *plan.Extension:
		reads = columnSet{}
		for _, table := range n.Tables {
			reads.add(table.Props().Schema.Names()...)
		}
	}
	return reads
}

func narrowSource(n *plan.Source, wanted columnSet) {
	if n.Connector.Reads().Updating {
		wanted.add(n.Key...)
	}
	n.Fields = slices.DeleteFunc(slices.Clone(n.Declared), func(f types.Field) bool { return !wanted[f.Name] })
	if len(n.Fields) == 0 {
		n.Fields = n.Declared[:1]
	}
	if n.Fields.Index(n.EventTime) < 0 {
		n.EventTime, n.Watermark = "", nil
	}
	if !wanted[n.ProcessingTime] {
		n.ProcessingTime = ""
	}
}

func narrowAggregate(n *plan.Aggregate, wanted columnSet) columnSet {
	reads := columnSet{}
	if b := n.Input.Props().Bounds; b.Within(n.Keys) && !wanted[b.Time] {
		n.Keys = slices.DeleteFunc(slices.Clone(n.Keys), func(key string) bool { return key == b.Time })
	}
	reads.add(n.Keys...)
	if n.Calls = reads.keep(n.Calls, wanted); len(n.Keys)+len(n.Calls) == 0 {
		n.Calls = []plan.Output{{Name: n.Schema[0].Name, Expr: plan.Call(op.CountRows)}}
	}
	return reads
}

// pick returns input with only the columns in reads, and at least one.
func pick(input plan.Node, reads columnSet) plan.Node {
	schema := input.Props().Schema
	fields := slices.DeleteFunc(slices.Clone(schema), func(f types.Field) bool { return !reads[f.Name] })
	if len(fields) == 0 {
		fields = schema[:1]
	}
	if len(fields) == len(schema) {
		return input
	}
	return plan.Derive(&plan.Project{Properties: at(input.Props().Site), Input: input, Outputs: plan.Passing(fields)})
}

func isIdentity(n *plan.Project) bool {
	return n.Picks() && slices.EqualFunc(n.Schema, n.Input.Props().Schema, func(a, b types.Field) bool { return a.Name == b.Name })
}
