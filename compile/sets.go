package compile

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// branches flattens a union of unions, so that one built in a loop is a single step.
func (r *resolver) branches(t *tree.Union) []tree.Table {
	var branches []tree.Table
	// Flattening a shared union again at each use is quadratic, which only a small job can afford.
	const fewSteps = 1000
	if r.used[steps] < fewSteps || r.opened == nil {
		r.opened = map[*tree.Union]bool{}
	}
	for stack := []tree.Table{t}; len(stack) > 0; {
		next := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		// One that is met again stays a step, or repeated doubling would be exponential.
		if union, ok := next.(*tree.Union); ok && (union == t || !r.opened[union]) && r.scopes[union] == nil {
			r.opened[union] = true
			stack = append(stack, union.Inputs...)
		} else {
			branches = append(branches, next)
		}
	}
	slices.Reverse(branches)
	return branches
}

// aligned returns each input's values for the first input's columns, converted to common types.
func (r *resolver) aligned(site plan.Site, inputs []*scope) (names []string, values [][]*plan.Expr) {
	for _, in := range inputs {
		if !r.spendOnColumns(site, columns, in.node.Props().Schema) || !r.exposable(in.visible(), site, "a table of the set operation") {
			return nil, nil
		}
	}
	names = inputs[0].names()
	common := make([]types.Type, len(names))
	for _, in := range inputs {
		row, alike := make([]*plan.Expr, len(names)), len(in.visible()) == len(names)
		for i, name := range names {
			found := slices.DeleteFunc(slices.Clone(in.named(name)), func(c *column) bool { return c.hidden })
			if len(found) != 1 || !alike {
				r.refuse(site, "the tables have different columns: %q and %q", names, in.names()).Instead("Select the same from each")
				return nil, nil
			}
			if row[i] = found[0].ref; values == nil {
				common[i] = row[i].Type
			}
			var err error
			if common[i], err = types.Common(common[i], row[i].Type); err != nil {
				r.refuse(site, "column %q differs between the tables: %v", name, err)
				return nil, nil
			}
		}
		values = append(values, row)
	}
	for _, row := range values {
		for i := range row {
			row[i], _ = plan.Cast(row[i], common[i]) // Common has vouched for it
		}
	}
	return names, values
}

func (r *resolver) union(site plan.Site, inputs []*scope) *scope {
	names, values := r.aligned(site, inputs)
	if names == nil {
		return nil
	}
	visible := len(names)
	// Like windows stay windows, so the bounds that the user did not select come along.
	if !slices.ContainsFunc(inputs, func(in *scope) bool { return in.node.Props().Bounds == nil }) {
		for i, name := range []string{plan.WindowStart, plan.WindowEnd, plan.WindowTime} {
			bound := func(in *scope) string { b := in.node.Props().Bounds; return [...]string{b.Start, b.End, b.Time}[i] }
			selected := slices.ContainsFunc(values[0], func(e *plan.Expr) bool { return e.Column == bound(inputs[0]) })
			if selected || slices.ContainsFunc(inputs, func(in *scope) bool { return bound(in) == "" }) {
				continue
			}
			names = append(names, name)
			for j, in := range inputs {
				values[j] = append(values[j], in.node.Props().Column(bound(in)))
			}
		}
	}
	s := unionOf(site, inputs, names, values)
	for _, c := range s.columns[visible:] {
		if c.hidden = true; c.name != plan.WindowTime {
			c.name = ""
		}
	}
	return s
}

func unionOf(site plan.Site, inputs []*scope, names []string, values [][]*plan.Expr) *scope {
	step := &plan.Union{Properties: at(site)}
	for i, in := range inputs {
		items := make([]item, len(names))
		for j, name := range names {
			items[j] = item{values[i][j], &column{name: name}}
		}
		step.Branches = append(step.Branches, project(in.node, site, items, plan.Namer{}).node)
	}
	return scopeOf(plan.Derive(step))
}

// compare tags each side's rows and groups them, which needs no NULL-safe join.
func (r *resolver) compare(t *tree.Compare, left, right *scope) *scope {
	inputs := []*scope{left, right}
	names, values := r.aligned(t.Site, inputs)
	if names == nil {
		return nil
	}
	for i := range inputs {
		values[i] = append(values[i], plan.Literal(types.Int32Value(int32(i))))
	}
	both := unionOf(t.Site, inputs, append(slices.Clip(names), "side"), values)
	columns, side := both.columns[:len(names)], both.columns[len(names)].ref
	for _, c := range columns {
		r.comparable(c.ref, t.Site, "a column of Intersect or Except")
	}
	g := &grouping{stage: newStage(both.node, t.Site)}
	last := g.add(plan.Call(op.Max, side))
	keep := plan.Call(op.Eq, last, plan.Literal(types.Int32Value(0)))
	if !t.Except {
		keep = plan.Call(op.Ne, last, g.add(plan.Call(op.Min, side)))
	}
	grouped := g.node(names, t.Site)
	return &scope{node: plan.Derive(&plan.Filter{Properties: at(t.Site), Input: grouped, Predicate: keep}), columns: columns}
}

func (r *resolver) distinct(site plan.Site, in *scope) *scope {
	var keys []string
	for _, c := range in.visible() {
		r.comparable(c.ref, site, "a column of Distinct")
		keys = append(keys, c.ref.Column)
	}
	props := in.node.Props()
	keys = withBounds(keys, props.Bounds, true)
	var node plan.Node = &plan.Aggregate{Properties: at(site), Input: in.node, Keys: keys}
	if !props.Bounded && !props.Updating && !props.Bounds.Within(keys) {
		picked := plan.Derive(&plan.Project{Properties: at(site), Input: in.node, Outputs: plan.Passing(plan.Pick(props.Schema, keys))})
		node = &plan.Dedup{Properties: at(site), Input: picked, Keys: keys}
	}
	return reshape(&scope{}, plan.Derive(node), site, passing(in.visible()))
}
