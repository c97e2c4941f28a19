package reference

import (
	"fmt"
	"slices"
	"time"

	"github.com/egret/egret/compile"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
)

// Compile returns the plan, with no optional rewrites, of a table whose input is complete.
func Compile(t expr.Table) (*plan.Plan, error) {
	job := expr.NewJob("reference", expr.CreateSink("results", t, connectors.Results{}))
	return compile.Job(job, compile.Options{Batch: true, NoRewrites: true})
}

// Rows computes a table whose sources are all [connectors.Rows], as a batch.
func Rows(t expr.Table) ([]types.Row, error) {
	p, err := Compile(t)
	if err != nil {
		return nil, err
	}
	return Run(p.Sinks[0])
}

// Run computes what a sink is given. It returns [ErrUndefined] if a small error
// in an inexact float would change that.
func Run(sink *plan.Sink) ([]types.Row, error) {
	rows, err := wobble(0).run(sink)
	if err != nil {
		return nil, err
	}
	for _, w := range wobbles {
		if other, err := w.run(sink); err != nil || Diff(rows, other) != "" {
			return rows, fmt.Errorf("%w: it hangs on the last bits of a float", ErrUndefined)
		}
	}
	return rows, nil
}

func (w wobble) run(sink *plan.Sink) ([]types.Row, error) {
	done := map[plan.Node]table{}
	for _, step := range plan.Walk(sink.Input) {
		var inputs []table
		for _, input := range step.Inputs() {
			inputs = append(inputs, done[*input])
		}
		rows, err := w.step(step, inputs)
		if err != nil {
			return nil, err
		}
		done[step] = table{step.Props().Schema, rows}
	}
	rows := done[sink.Input].sorted(sink.Order).rows
	for i, row := range rows {
		rows[i] = row[:len(sink.Schema)]
	}
	return rows, nil
}

func (w wobble) step(step plan.Node, in []table) ([]types.Row, error) {
	switch n := step.(type) {
	case *plan.Source:
		return read(n)
	case *plan.Project:
		return w.project(n, in[0])
	case *plan.Filter:
		return w.filter(n.Predicate, in[0])
	case *plan.Window:
		return windows(n, in[0]), nil
	case *plan.Aggregate:
		return w.aggregate(n, in[0])
	case *plan.Over:
		return w.frames(n, in[0])
	case *plan.TopN:
		return top(n, in[0]), nil
	case *plan.Join:
		return w.join(n, in[0], in[1])
	case *plan.Unnest:
		var rows []types.Row
		for i, row := range in[0].rows {
			for _, element := range in[0].at(i, n.Array).Elems() {
				rows = append(rows, append(slices.Clip(row), element))
			}
		}
		return rows, nil
	case *plan.Union:
		var rows []types.Row
		for _, branch := range in {
			rows = append(rows, branch.rows...)
		}
		return rows, nil
	}
	return nil, fmt.Errorf("%w: the reference cannot run %s", ErrUndefined, step.Describe())
}

func read(n *plan.Source) ([]types.Row, error) {
	source, ok := n.Connector.(connectors.Rows)
	if !ok || n.ProcessingTime != "" {
		return nil, fmt.Errorf("%w: the reference cannot read source %q", ErrUndefined, n.Name)
	}
	rows := make([]types.Row, len(source.Rows))
	for i, row := range source.Rows {
		for _, f := range n.Fields {
			rows[i] = append(rows[i], row[n.Declared.Index(f.Name)])
		}
	}
	return rows, nil
}

func (w wobble) project(n *plan.Project, in table) ([]types.Row, error) {
	rows := make([]types.Row, len(in.rows))
	for i, row := range in.rows {
		e := w.over(in.schema, row)
		for _, out := range n.Outputs {
			v, err := e.value(out.Expr)
			if err != nil {
				return nil, err
			}
			rows[i] = append(rows[i], v)
		}
	}
	return rows, nil
}

func (w wobble) filter(predicate *plan.Expr, in table) ([]types.Row, error) {
	var rows []types.Row
	for _, row := range in.rows {
		keep, err := w.over(in.schema, row).holds(predicate)
		if err != nil {
			return nil, err
		}
		if keep {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func top(n *plan.TopN, in table) []types.Row {
	var rows []types.Row
	for _, group := range in.groups(n.Keys) {
		for i, row := range group.sorted(n.Order).rows {
			if place := int64(i + 1); place > n.Offset && place <= n.Offset+n.Limit {
				if n.Rank != "" {
					row = append(slices.Clip(row), types.Int64Value(place))
				}
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func windows(n *plan.Window, in table) []types.Row {
	var rows []types.Row
	add := func(row types.Row, start, end time.Time) {
		row = append(slices.Clip(row), types.TimeValue(start), types.TimeValue(end))
		if n.Timed {
			row = append(row, types.TimeValue(end.Add(-time.Millisecond)))
		}
		rows = append(rows, row)
	}
	if n.Kind != plan.Session {
		slide := n.Slide.Milliseconds()
		for i, row := range in.rows {
			at := in.at(i, n.Time).Time()
			past := ((at.UnixMilli()-n.Offset.Milliseconds())%slide + slide) % slide
			for start := time.UnixMilli(at.UnixMilli() - past); start.Add(n.Size).After(at); start = start.Add(-n.Slide) {
				add(row, start, start.Add(n.Size))
			}
		}
		return rows
	}
	for _, group := range in.groups(n.Keys) {
		group = group.sorted([]plan.SortKey{{Column: n.Time}})
		at := func(i int) time.Time { return group.at(i, n.Time).Time() }
		for first, last := 0, 0; last < len(group.rows); last++ {
			if end := at(last).Add(n.Size); last+1 == len(group.rows) || at(last+1).After(end) {
				for _, row := range group.rows[first : last+1] {
					add(row, at(first), end)
				}
				first = last + 1
			}
		}
	}
	return rows
}

func (w wobble) join(n *plan.Join, left, right table) ([]types.Row, error) {
	var rows []types.Row
	matched := make([]bool, len(right.rows))
	for i, row := range left.rows {
		matches, err := w.matches(n, left, right, i)
		switch {
		case err != nil:
			return nil, err
		case n.Kind == plan.Semi || n.Kind == plan.Anti:
			if (len(matches) > 0) == (n.Kind == plan.Semi) {
				rows = append(rows, row)
			}
			continue
		case len(matches) == 0 && n.Kind != plan.Inner:
			rows = append(rows, slices.Concat(row, right.nulls()))
		}
		for _, j := range matches {
			rows, matched[j] = append(rows, slices.Concat(row, right.rows[j])), true
		}
	}
	for j, row := range right.rows {
		if n.Kind == plan.Full && !matched[j] {
			rows = append(rows, slices.Concat(left.nulls(), row))
		}
	}
	return rows, nil
}

// matches lists the rows of right that match row i of left.
func (w wobble) matches(n *plan.Join, left, right table, i int) ([]int, error) {
	var matches []int
	both := slices.Concat(left.schema, right.schema)
	for j, other := range right.rows {
		match := !slices.ContainsFunc(n.Keys, func(key plan.Pair) bool {
			v := left.at(i, key.Left)
			return v.IsNull() || !same(v, right.at(j, key.Right))
		})
		if match && n.Residual != nil {
			var err error
			if match, err = w.over(both, slices.Concat(left.rows[i], other)).holds(n.Residual); err != nil {
				return nil, err
			}
		}
		if match {
			matches = append(matches, j)
		}
	}
	if n.Strategy != plan.AsOf {
		return matches, nil
	}
	at := left.at(i, n.On.Left)
	since := func(j int) types.Value { return right.at(j, n.On.Right) }
	matches = slices.DeleteFunc(matches, func(j int) bool { return at.IsNull() || Compare(since(j), at) > 0 })
	slices.SortFunc(matches, func(a, b int) int { return Compare(since(b), since(a)) })
	if len(matches) > 1 && same(since(matches[0]), since(matches[1])) {
		return nil, fmt.Errorf("%w: two versions have one time", ErrUndefined)
	}
	return matches[:min(len(matches), 1)], nil
}
