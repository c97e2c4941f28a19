package compile

import (
	"slices"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/suggest"
	"github.com/egret/egret/internal/tree"
)

// scope is a table as the user sees it: names for the columns of a step. The
// step may call them otherwise, and may have more.
type scope struct {
	node    plan.Node
	columns []*column
	// order is the order that the user asked for, by the step's names.
	order     []plan.SortKey
	orderSite plan.Site
	// doubtful is set after a mistake that may have changed the table's
	// streaming properties, which are then not checked.
	doubtful bool

	byName map[string][]*column
}

// column is immutable, so that the scopes it passes through can share it.
type column struct {
	// name is "" for a column that only the compiler uses.
	name string
	ref  *plan.Expr
	// hidden columns can be named, but are not part of "all columns".
	hidden bool
	// shadowed columns equal another of their name, and need Of.
	shadowed bool
	// broken columns stand in for an output that had a mistake.
	broken bool
	// origin is the column that this one passes on unchanged, or nil.
	origin *column
	sides  *side
}

// side records that a column came into a join from table, under name.
type side struct {
	table tree.Table
	name  string
	next  *side
}

func (c *column) identity() *column {
	if c.origin != nil {
		return c.origin
	}
	return c
}

// as returns the same column, as ref.
func (c *column) as(ref *plan.Expr) *column {
	moved := *c
	moved.ref, moved.origin = ref, c.identity()
	return &moved
}

func (c *column) visible() bool { return c.name != "" && !c.hidden && !c.shadowed }

func (c *column) cameFrom(table tree.Table, name string) bool {
	for s := c.sides; s != nil; s = s.next {
		if s.table == table && s.name == name {
			return true
		}
	}
	return false
}

// scopeOf names each column of a step as the step does.
func scopeOf(node plan.Node) *scope {
	schema := node.Props().Schema
	s := &scope{node: node, columns: make([]*column, len(schema))}
	all, refs := make([]column, len(schema)), plan.Columns(schema)
	for i, field := range schema {
		all[i] = column{name: field.Name, ref: &refs[i]}
		s.columns[i] = &all[i]
	}
	return s
}

// over returns the same columns, and the same order, on a step that has them all.
func (s *scope) over(node plan.Node) *scope {
	return &scope{node: node, columns: s.columns, order: s.order, orderSite: s.orderSite, byName: s.byName}
}

// with returns s's columns and one more, in place of any of its name, on node.
func (s *scope) with(node plan.Node, name, physical string) *scope {
	columns := slices.DeleteFunc(slices.Clone(s.columns), func(c *column) bool { return c.name == name })
	return &scope{node: node, columns: append(columns, &column{name: name, ref: node.Props().Column(physical)})}
}

func (s *scope) view() *scope {
	fresh := &scope{node: s.node, order: s.order, orderSite: s.orderSite}
	for _, c := range s.columns {
		fresh.columns = append(fresh.columns, &column{name: c.name, ref: c.ref, hidden: c.hidden, shadowed: c.shadowed, broken: c.broken})
	}
	return fresh
}

// visible returns the columns that make up "all columns". Callers must not change the list.
func (s *scope) visible() []*column {
	if slices.ContainsFunc(s.columns, func(c *column) bool { return !c.visible() }) {
		return s.where((*column).visible)
	}
	return slices.Clip(s.columns)
}

// where returns the columns that pass keep. Callers must not change the list.
func (s *scope) where(keep func(*column) bool) []*column {
	var found []*column
	for i, c := range s.columns {
		switch {
		case !keep(c):
		case found == nil:
			found = s.columns[i : i+1 : i+1] // mostly there is just one
		default:
			found = append(found, c)
		}
	}
	return found
}

// named returns the columns that a bare name may mean.
func (s *scope) named(name string) []*column {
	const fewColumns = 32
	if len(s.columns) <= fewColumns {
		return s.where(func(c *column) bool { return c.name == name && !c.shadowed })
	}
	if s.byName == nil {
		s.byName = make(map[string][]*column, len(s.columns))
		for _, c := range s.columns {
			if !c.shadowed {
				s.byName[c.name] = append(s.byName[c.name], c)
			}
		}
	}
	return s.byName[name]
}

// refTo returns the expression that reads a column of the step, which s must have.
func (s *scope) refTo(physical string) *plan.Expr {
	return s.where(func(c *column) bool { return c.ref.Column == physical })[0].ref
}

func (s *scope) names() []string {
	var names []string
	for _, c := range s.visible() {
		names = append(names, c.name)
	}
	return names
}

// find returns the column of s that v, of the form Column, means, or nil.
func (r *resolver) find(s *scope, v *tree.Value, site plan.Site) *column {
	switch {
	case v == nil:
		r.refuse(site, "a column is missing: it is nil or a zero value")
		return nil
	case v.Form == tree.Mistake:
		r.refuse(v.Site, "%s", v.Problem)
		return nil
	}
	name := v.Field.Name
	if err := types.ValidateName(name); err != nil {
		r.refuse(site, "%v", err)
		return nil
	}
	found := s.named(name)
	if v.Table != nil {
		var ok bool
		if found, ok = r.tied(s, v, site); !ok {
			return nil
		}
	}
	switch {
	case len(found) == 0:
		r.unknown(site, name, s.names())
	case len(found) > 1:
		r.refuse(site, "column %q is ambiguous: both sides of a join have it", name).
			Instead("tie it to one with Of, and join a table to its View rather than to itself")
	case !found[0].broken:
		return found[0]
	}
	return nil
}

// tied returns the columns of s that came from the table that v is tied to.
func (r *resolver) tied(s *scope, v *tree.Value, site plan.Site) (found []*column, ok bool) {
	name := v.Field.Name
	if found = s.where(func(c *column) bool { return c.cameFrom(v.Table, name) }); found != nil {
		return found, true
	}
	from := r.table(v.Table, site)
	if from == nil {
		return nil, false
	}
	there := from.named(name)
	if len(there) != 1 {
		r.find(from, &tree.Value{Form: tree.Column, Field: v.Field}, site)
		return nil, false
	}
	if found = s.where(func(c *column) bool { return c.identity() == there[0].identity() }); found == nil {
		r.refuse(site, "column %q is tied to a table whose column does not reach this step", name).
			Instead("pass Of the table that was joined")
	}
	return found, found != nil
}

func (r *resolver) unknown(site plan.Site, name string, known []string) {
	e := r.refuse(site, "there is no column %q", name)
	const fewNames = 12
	if len(r.errs) >= plan.MaxErrors {
		return // it is not shown, and suggestions over a wide table are slow
	}
	if nearest, ok := suggest.Nearest(name, known); ok {
		e.Instead("did you mean %q?", nearest)
	} else if len(known) <= fewNames {
		e.Instead("the table has %s", strings.Join(known, ", "))
	}
}

// fold is a name as engines that ignore letter case see it.
func fold(name string) string { return strings.ToLower(name) }
