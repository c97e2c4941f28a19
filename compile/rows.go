package compile

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// This file resolves the steps that work on one row at a time.

// staged returns an env over a step's one input, in which Over and Scalar are allowed.
func (r *resolver) staged(step *tree.Step, in *scope) *env {
	return &env{resolver: r, scope: in, table: step.Inputs[0], stage: newStage(in.node, step.Site)}
}

func (e *env) outputs(outputs []tree.Output, site plan.Site) []item {
	items := make([]item, len(outputs))
	for i, out := range outputs {
		items[i] = e.output(out, site)
	}
	return items
}

// output resolves a named value. After a mistake it gives a broken column.
func (e *env) output(out tree.Output, site plan.Site) item {
	if out.Site != (plan.Site{}) {
		site = out.Site
	}
	name := out.Field.Name
	value := e.value(out.Value, site)
	if err := types.ValidateName(name); value != nil && err != nil {
		e.refuse(site, "%v", err)
		value = nil
	}
	if value != nil {
		value = e.declaredAs(value, out.Field, site)
	}
	if value == nil {
		if name == "" {
			name = "?"
		}
		return item{plan.Null(types.Bool), &column{name: name, broken: true}}
	}
	if out.Value.Form == tree.Column {
		if c := e.find(e.scope, out.Value, site); c.ref == value {
			if c.name != name || !c.visible() {
				c = c.as(c.ref)
				c.name, c.hidden, c.shadowed = name, false, false
			}
			return item{value, c}
		}
	}
	return item{value, &column{name: name}}
}

func (r *resolver) distinctNames(items []item, site plan.Site) {
	seen := make(map[string]bool, len(items))
	for i, it := range items {
		if seen[it.seen.name] && !it.seen.broken {
			r.refuse(site, "two outputs are named %q", it.seen.name).Instead("name one with As")
			items[i].seen = &column{name: "?", broken: true}
		}
		seen[it.seen.name] = true
	}
}

func (r *resolver) selection(t *tree.Select, in *scope) *scope {
	if len(t.Outputs) == 0 && !t.Mutate {
		r.refuse(t.Site, "Select has no columns")
		return nil
	}
	if !r.within(t.Site, width, len(t.Outputs)) {
		return nil
	}
	e := r.staged(&t.Step, in)
	items := e.outputs(t.Outputs, t.Site)
	r.distinctNames(items, t.Site)
	if t.Mutate {
		items = mutated(in, items)
	}
	return reshape(in, e.stage.flush(), t.Site, items)
}

// mutated puts each output in the place of the columns of its name, or else at the end.
func mutated(in *scope, outputs []item) []item {
	placed := make(map[string]bool, len(outputs))
	byName := make(map[string]item, len(outputs))
	for _, out := range outputs {
		byName[out.seen.name] = out
	}
	items := make([]item, 0, len(in.columns)+len(outputs))
	for _, c := range in.columns {
		switch out, replaced := byName[c.name]; {
		case !replaced && c.name != "":
			items = append(items, item{c.ref, c})
		case replaced && c.visible() && !placed[c.name]:
			items, placed[c.name] = append(items, out), true
		}
	}
	for _, out := range outputs {
		if !placed[out.seen.name] {
			items = append(items, out)
		}
	}
	return items
}

func (r *resolver) drop(t *tree.Drop, in *scope) *scope {
	dropped := map[*column]bool{}
	for _, v := range t.Columns {
		dropped[r.find(in, v, t.Site)] = true
	}
	kept := in.where(func(c *column) bool { return c.name != "" && !dropped[c] })
	if !slices.ContainsFunc(kept, (*column).visible) {
		r.refuse(t.Site, "Drop leaves no columns")
		return nil
	}
	return reshape(in, in.node, t.Site, passing(kept))
}

func (r *resolver) rename(t *tree.Rename, in *scope) *scope {
	old := r.find(in, t.Column, t.Site)
	if old == nil {
		return nil
	}
	if err := types.ValidateName(t.To); err != nil {
		r.refuse(t.Site, "%v", err)
		return nil
	}
	if slices.ContainsFunc(in.named(t.To), func(c *column) bool { return c != old }) {
		r.refuse(t.Site, "the table already has a column %q", t.To)
		return nil
	}
	items := passing(in.where(func(c *column) bool { return c.name != "" }))
	renamed := old.as(old.ref)
	renamed.name, renamed.hidden, renamed.shadowed = t.To, false, false
	items[slices.IndexFunc(items, func(it item) bool { return it.seen == old })].seen = renamed
	return reshape(in, in.node, t.Site, items)
}

func (r *resolver) unnest(t *tree.Unnest, in *scope) *scope {
	st := newStage(in.node, t.Site)
	array := r.env(in).value(t.Array, t.Site)
	declared, ok := r.declarations([]*tree.Value{t.As}, t.Site)
	if array == nil || !ok {
		return nil
	}
	as := declared[0]
	if !as.Type.Equal(array.Type.Elem()) {
		r.refuse(t.Site, "column %q is declared %s, but the array's elements are %s", as.Name, as.Type, array.Type.Elem())
		return nil
	}
	step := &plan.Unnest{Properties: at(t.Site), Array: st.column("elements", array).Column, As: st.namer().Take(as.Name)}
	step.Input = st.flush()
	return in.with(plan.Derive(step), as.Name, step.As)
}
