package compile

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

// stage gathers what must be computed ahead of a step: its keys and operands as
// plain columns, then any calls over frames.
type stage struct {
	node    plan.Node
	site    plan.Site
	names   plan.Namer
	pending []plan.Output
	columns map[*plan.Expr]*plan.Expr
	overs   []*pendingOver
}

func newStage(node plan.Node, site plan.Site) *stage { return &stage{node: node, site: site} }

func (s *stage) namer() plan.Namer {
	if s.names == nil {
		s.names = plan.Namer{}.Reserve(s.node.Props().Schema)
	}
	return s.names
}

// output names e, and returns it with the column that will hold it.
func (s *stage) output(want string, e *plan.Expr) (plan.Output, *plan.Expr) {
	name := s.namer().Take(want)
	return plan.Output{Name: name, Expr: e}, plan.Column(types.Field{Name: name, Type: e.Type, NotNull: e.NotNull})
}

// column returns e as a plain column, named like want if it must be computed.
func (s *stage) column(want string, e *plan.Expr) *plan.Expr {
	if e.IsColumn() {
		return e
	}
	if s.columns[e] == nil {
		if s.columns == nil {
			s.columns = map[*plan.Expr]*plan.Expr{}
		}
		var out plan.Output
		out, s.columns[e] = s.output(want, e)
		s.pending = append(s.pending, out)
	}
	return s.columns[e]
}

// flush returns the step that has every column asked for so far.
func (s *stage) flush() plan.Node {
	if len(s.pending) > 0 {
		s.node = plan.Extend(s.node, s.pending...)
		s.node.Props().Site = s.site
	}
	for _, over := range s.overs {
		over.node.Input = s.node
		s.node = plan.Derive(over.node)
	}
	s.pending, s.overs = nil, nil
	return s.node
}

// item is a column of a projection: its value, and how the user sees it.
type item struct {
	value *plan.Expr
	// seen has no ref yet, unless the item passes that column on.
	seen *column
}

func passing(columns []*column) []item {
	items := make([]item, len(columns))
	for i, c := range columns {
		items[i] = item{c.ref, c}
	}
	return items
}

// project computes items over node. Each takes the user's name for it, unless
// names has that already.
func project(node plan.Node, site plan.Site, items []item, names plan.Namer) *scope {
	step := &plan.Project{Properties: at(site), Input: node, Outputs: make([]plan.Output, len(items))}
	s := &scope{node: step, columns: make([]*column, len(items))}
	for _, firstChoice := range []bool{true, false} {
		for i, it := range items {
			if it.seen.visible() != firstChoice {
				continue
			}
			want := it.seen.name
			if want == "" {
				want = it.value.Column
			}
			name := names.Take(want)
			step.Outputs[i], s.columns[i] = plan.Output{Name: name, Expr: it.value}, it.seen
			if it.seen.ref == it.value && it.value.Column == name {
				continue
			}
			ref := plan.Column(types.Field{Name: name, Type: it.value.Type, NotNull: it.value.NotNull})
			if it.seen.ref == nil {
				it.seen.ref = ref
			} else {
				s.columns[i] = it.seen.as(ref)
			}
		}
	}
	plan.Derive(step)
	return s
}

// reshape is project for a step of the user's. It also carries, unseen, the
// columns of in's order and windows, which later steps may need.
func reshape(in *scope, node plan.Node, site plan.Site, items []item) *scope {
	var needed []string
	for _, key := range in.order {
		needed = append(needed, key.Column)
	}
	bounds := node.Props().Bounds
	if bounds != nil {
		needed = append(needed, bounds.Start, bounds.End, bounds.Time)
	}
	for _, name := range needed {
		if name == "" || slices.ContainsFunc(items, func(it item) bool { return it.value.Column == name }) {
			continue
		}
		unseen := &column{hidden: true}
		if bounds != nil && name == bounds.Time && !slices.ContainsFunc(items, func(it item) bool { return it.seen.name == plan.WindowTime }) {
			unseen.name = plan.WindowTime
		}
		items = append(items, item{node.Props().Column(name), unseen})
	}

	s := project(node, site, items, make(plan.Namer, len(items)))
	s.orderSite = in.orderSite
	for _, key := range in.order {
		key.Column = s.columns[slices.IndexFunc(items, func(it item) bool { return it.value.Column == key.Column })].ref.Column
		s.order = append(s.order, key)
	}
	return s
}

// exposed returns a step with just the columns that the user sees in s, under
// the user's names, followed by extra.
func (r *resolver) exposed(s *scope, site plan.Site, what string, extra ...item) *scope {
	visible := s.visible()
	if !r.spendOnColumns(site, columns, s.node.Props().Schema) || !r.exposable(visible, site, what) {
		return nil
	}
	return project(s.node, site, append(passing(visible), extra...), make(plan.Namer, len(visible)))
}

// exposable reports whether an engine can tell the columns apart by the user's names.
func (r *resolver) exposable(visible []*column, site plan.Site, what string) bool {
	seen := make(map[string]string, len(visible))
	for _, c := range visible {
		switch first, taken := seen[fold(c.name)]; {
		case c.broken:
			return false
		case taken && first == c.name:
			r.refuse(site, "%s has two columns named %q, one from each side of a join", what, c.name).
				Instead("Select or Rename them, with Of to tell them apart")
			return false
		case taken:
			r.refuse(site, "%s has columns %q and %q, which differ only in letter case", what, first, c.name).Instead("rename one")
			return false
		}
		seen[fold(c.name)] = c.name
	}
	return true
}
