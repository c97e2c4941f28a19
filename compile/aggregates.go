package compile

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// reducing is a place where aggregates are allowed: the outputs of Agg, or the operand of Over.
type reducing struct {
	// rows resolves an aggregate's operands, and stage makes columns of them.
	rows  *env
	stage *stage
	// add takes a call of plain columns, and returns what stands for its result.
	add func(call *plan.Expr) *plan.Expr
	// key, if set, returns what stands for a column outside an aggregate, or nil.
	key func(*column) *plan.Expr
	// framed is set under Over.
	framed bool
	// only is the condition of the enclosing Where, or nil.
	only *plan.Expr
	// calls counts the aggregates met.
	calls *int
}

func (e *env) reduce(v *tree.Value, site plan.Site) *plan.Expr {
	r := e.reducing
	switch {
	case v.Op.Class == op.Analytic && (r == nil || !r.framed):
		e.refuse(site, "%s needs a frame", v.Op).Instead("follow it with Over")
		return nil
	case v.Op.Class == op.Analytic && r.only != nil:
		e.refuse(site, "Where applies to aggregates, not to %s", v.Op)
		return nil
	case r == nil:
		e.refuse(site, "the aggregate %s is not allowed here", v.Op).
			Instead("use it in Agg, or follow it with Over; to filter on it, name it in Agg and Filter after")
		return nil
	}
	*r.calls++
	args, o := r.rows.all(v.Args, site), v.Op
	if args == nil {
		return nil
	}
	if r.only != nil {
		// Aggregates pass over NULL, so a filter is a NULL for the rows it drops.
		if o == op.CountRows {
			o, args = op.Count, []*plan.Expr{plan.Literal(types.Int32Value(1))}
		}
		args[0] = plan.If(r.only, args[0], plan.Null(args[0].Type))
	}
	call, err := plan.NewCall(o, args...)
	if err != nil {
		e.refuse(site, "%v", err)
		return nil
	}
	for i, arg := range call.Args {
		if o.Class == op.Aggregate || i == 0 {
			call.Args[i] = r.stage.column(o.Name+"_of", arg)
		}
	}
	call.Site = site
	return r.add(call)
}

// inner resolves v with aggregates allowed as r says, and insists on one.
func (e *env) inner(v *tree.Value, site plan.Site, r reducing, method string) *plan.Expr {
	before, mistakes := *r.calls, e.mistakes
	inner := env{resolver: e.resolver, scope: e.scope, reducing: &r}
	result := inner.value(v, site)
	if *r.calls == before && e.mistakes == mistakes && result != nil {
		e.refuse(site, "%s applies to aggregates, and this value has none", method)
		return nil
	}
	return result
}

func (e *env) where(v *tree.Value, site plan.Site) *plan.Expr {
	if e.reducing == nil {
		e.refuse(site, "Where filters an aggregate, which is not allowed here").Instead("use it in Agg, or follow it with Over")
		return nil
	}
	r := *e.reducing
	condition := r.rows.value(v.Args[1], site)
	if condition == nil {
		return nil
	}
	if r.only != nil {
		condition = conjoin([]*plan.Expr{r.only, condition})
	}
	r.only = condition
	return e.inner(v.Args[0], site, r, "Where")
}

// grouping collects the calls of one [plan.Aggregate].
type grouping struct {
	stage *stage
	calls []plan.Output
	known map[callKey]*plan.Expr
	// name is what the user calls the next aggregate, or "".
	name string
}

// callKey identifies an aggregate, which has at most two operands.
type callKey struct {
	op   *op.Op
	args [2]string
}

func (g *grouping) add(call *plan.Expr) *plan.Expr {
	key := callKey{op: call.Op}
	for i, arg := range call.Args {
		key.args[i] = arg.Column
	}
	if g.known[key] == nil {
		if g.known == nil {
			g.known = map[callKey]*plan.Expr{}
		}
		name := g.name
		if name == "" {
			name = call.Op.Name + "_value"
		}
		var out plan.Output
		out, g.known[key] = g.stage.output(name, call)
		g.calls = append(g.calls, out)
	}
	return g.known[key]
}

func (g *grouping) node(keys []string, site plan.Site) *plan.Aggregate {
	if len(keys)+len(g.calls) == 0 {
		g.add(plan.Call(op.CountRows)) // the outputs are constants, but a table needs a column
	}
	return plan.Derive(&plan.Aggregate{Properties: at(site), Input: g.stage.flush(), Keys: keys, Calls: g.calls})
}

func (r *resolver) aggregate(t *tree.Aggregate, in *scope) *scope {
	if len(t.Keys)+len(t.Outputs) == 0 {
		r.refuse(t.Site, "Agg has no outputs")
		return nil
	}
	g := &grouping{stage: newStage(in.node, t.Site)}
	rows := r.env(in)
	items := rows.outputs(t.Keys, t.Site)
	if sessions, ok := in.node.(*plan.Window); ok {
		// A key of sessions that is declared wider than its column has been converted already.
		for i, key := range sessions.Keys {
			items[len(items)-len(sessions.Keys)+i].value = in.refTo(key)
		}
	}
	keys, isKey := make([]string, 0, len(items)), make(map[string]bool, len(items))
	for i, key := range items {
		r.comparable(key.value, t.Site, "a key")
		items[i].value = g.stage.column(key.seen.name, key.value)
		if name := items[i].value.Column; !isKey[name] {
			keys, isKey[name] = append(keys, name), true
		}
	}
	keys = withBounds(keys, in.node.Props().Bounds, true)

	// Outside an aggregate, a name is a key's: the user's for it, or else its column's.
	keyed := &scope{columns: slices.Clone(in.columns)}
	for _, key := range items {
		if key.seen.ref != key.value {
			keyed.columns = slices.DeleteFunc(keyed.columns, func(c *column) bool { return c.name == key.seen.name })
			keyed.columns = append(keyed.columns, &column{name: key.seen.name, ref: key.value, broken: key.seen.broken})
		}
	}
	groups := r.env(keyed)
	groups.reducing = &reducing{rows: rows, stage: g.stage, add: g.add, calls: new(int), key: func(c *column) *plan.Expr {
		if isKey[c.ref.Column] || slices.Contains(keys, c.ref.Column) {
			return c.ref
		}
		return nil
	}}
	for _, out := range t.Outputs {
		g.name = ""
		if isAggregate(out.Value) {
			g.name = out.Field.Name
		}
		items = append(items, groups.output(out, t.Site))
	}
	r.distinctNames(items, t.Site)
	return reshape(&scope{}, g.node(keys, t.Site), t.Site, items)
}

func isAggregate(v *tree.Value) bool {
	for v != nil && v.Form == tree.Where {
		v = v.Args[0]
	}
	return v != nil && v.Form == tree.Call && v.Op.Class == op.Aggregate
}

// withBounds completes keys that pick a window by one of its bounds, so that
// the step is seen to stay within the window.
func withBounds(keys []string, b *plan.Bounds, timed bool) []string {
	if b == nil {
		return keys
	}
	has := func(name string) bool { return slices.Contains(keys, name) }
	fixed := b.Window.Kind != plan.Session
	if !b.Within(keys) && (!fixed || !slices.ContainsFunc([]string{b.Start, b.End, b.Time}, has)) {
		return keys
	}
	for _, name := range []string{b.Start, b.End, b.Time} {
		if name != "" && !has(name) && (timed || name != b.Time) {
			keys = append(keys, name)
		}
	}
	return keys
}

// comparable refuses a value that engines cannot group or order alike.
func (r *resolver) comparable(e *plan.Expr, site plan.Site, what string) {
	if e.Type.IsNested() {
		r.refuse(site, "%s cannot be of type %s", what, e.Type).Instead("use its elements or fields")
	}
}
