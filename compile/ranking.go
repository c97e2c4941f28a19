package compile

import (
	"maps"
	"math"
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// keys resolves the keys of a partition to columns.
func (e *env) keys(values []*tree.Value, st *stage, site plan.Site) (keys []string, ok bool) {
	exprs := e.all(values, site)
	for _, key := range exprs {
		e.comparable(key, site, "a key")
		if name := st.column("key", key).Column; !slices.Contains(keys, name) {
			keys = append(keys, name)
		}
	}
	return withBounds(keys, e.scope.node.Props().Bounds, false), exprs != nil
}

func (e *env) order(keys []tree.SortKey, st *stage, site plan.Site) (order []plan.SortKey, ok bool) {
	ok = true
	for _, key := range keys {
		value := e.value(key.Value, site)
		if value == nil {
			ok = false
			continue
		}
		name := st.column("sort_key", value).Column
		if !slices.ContainsFunc(order, func(k plan.SortKey) bool { return k.Column == name }) {
			order = append(order, plan.SortKey{Column: name, Descending: key.Descending})
		}
	}
	return order, ok
}

func valuesOf(outputs []tree.Output) []*tree.Value {
	values := make([]*tree.Value, len(outputs))
	for i, out := range outputs {
		values[i] = out.Value
	}
	return values
}

// tieBreakers returns the user's other columns, up to where rows can no longer tie.
func tieBreakers(s *scope, keys []string, order []plan.SortKey) []plan.SortKey {
	given := columnSet{}
	given.add(keys...)
	given.addOrder(order)
	// loose holds, of each unique key, the columns on which rows may still differ.
	var loose []columnSet
	for _, key := range s.node.Props().Unique {
		open := columnSet{}
		open.add(key...)
		maps.DeleteFunc(open, func(name string, _ bool) bool { return given[name] })
		loose = append(loose, open)
	}
	var ties []plan.SortKey
	for _, c := range s.visible() {
		if slices.ContainsFunc(loose, func(open columnSet) bool { return len(open) == 0 }) {
			break
		}
		if name := c.ref.Column; !c.ref.Type.IsNested() && !given[name] {
			ties = append(ties, plan.SortKey{Column: name})
			for _, open := range loose {
				delete(open, name)
			}
		}
	}
	return ties
}

// topN finishes a step that has its keys, order and counts.
func (r *resolver) topN(step *plan.TopN, in *scope, st *stage) plan.Node {
	// Some engines count rows in 32 bits.
	if step.Limit < 1 || step.Offset < 0 || step.Limit > math.MaxInt32-step.Offset {
		r.refuse(step.Site, "cannot keep %d rows after %d", step.Limit, step.Offset).
			Instead("keep at least one, and at most %d with the offset", math.MaxInt32)
	}
	step.Order = append(slices.Clip(step.Order), tieBreakers(in, step.Keys, step.Order)...)
	if len(step.Order) == 0 {
		step.Order = []plan.SortKey{{Column: st.column("sort_key", truth(true)).Column}}
	}
	step.Input = st.flush()
	return plan.Derive(step)
}

func (r *resolver) top(t *tree.Top, in *scope) *scope {
	e, st := r.env(in), newStage(in.node, t.Site)
	keys, keysOK := e.keys(valuesOf(t.Keys), st, t.Site)
	order, orderOK := e.order(t.Order, st, t.Site)
	if len(t.Order) == 0 {
		r.refuse(t.Site, "Top needs an order").Instead("pass one, such as price.Desc()")
	}
	if !keysOK || !orderOK {
		return &scope{node: in.node, columns: in.columns}
	}
	step := &plan.TopN{Properties: at(t.Site), Keys: keys, Order: order, Limit: int64(t.Count)}
	if t.Rank == nil {
		return &scope{node: r.topN(step, in, st), columns: in.columns}
	}
	declared, ok := r.declarations([]*tree.Value{t.Rank}, t.Site)
	if !ok {
		return nil
	}
	if declared[0].Type != types.Int64 {
		r.refuse(t.Site, "the rank %q is declared %s, but a rank is an int64", declared[0].Name, declared[0].Type)
	}
	step.Rank = st.namer().Take(declared[0].Name)
	return in.with(r.topN(step, in, st), declared[0].Name, step.Rank)
}

func (r *resolver) keep(t *tree.Keep, in *scope) *scope {
	e, st := r.env(in), newStage(in.node, t.Site)
	keys, keysOK := e.keys(valuesOf(t.Keys), st, t.Site)
	order, orderOK := e.order([]tree.SortKey{{Value: t.Time, Descending: t.Last}}, st, t.Site)
	if !keysOK || !orderOK || !r.duration(t.Site, "the time within which duplicates lie", t.Within, false) {
		return &scope{node: in.node, columns: in.columns}
	}
	props, time := in.node.Props(), order[0].Column
	if props.Updating || !props.Carries(time) {
		if t.Within > 0 && !props.Bounded && !props.Bounds.Within(keys) {
			r.errs.Add(lostWatermark(t.Site, in.node, time, "forgetting a key after a time"))
		}
		return &scope{node: r.topN(&plan.TopN{Properties: at(t.Site), Keys: keys, Order: order, Limit: 1}, in, st), columns: in.columns}
	}
	step := &plan.Dedup{Properties: at(t.Site), Input: st.flush(), Keys: keys, Keep: plan.KeepFirst, Time: time, Within: t.Within}
	if t.Last {
		step.Keep = plan.KeepLast
	}
	return &scope{node: plan.Derive(step), columns: in.columns}
}

func (r *resolver) sort(t *tree.Sort, in *scope) *scope {
	st := newStage(in.node, t.Site)
	order, _ := r.env(in).order(t.Order, st, t.Site)
	if len(t.Order) == 0 {
		r.refuse(t.Site, "OrderBy has no keys")
	}
	return &scope{node: st.flush(), columns: in.columns, order: order, orderSite: t.Site}
}

func (r *resolver) limit(t *tree.Limit, in *scope) *scope {
	bounded := in.node.Props().Bounded
	if !bounded && len(in.order) == 0 && !in.doubtful {
		r.refuse(t.Site, "a Limit of a stream with no order would depend on how rows arrive").Instead("put OrderBy before it")
	}
	step := &plan.TopN{Properties: at(t.Site), Order: in.order, Limit: int64(t.Count), Offset: int64(t.Offset)}
	s := in.over(r.topN(step, in, newStage(in.node, t.Site)))
	if s.order = nil; bounded && len(in.order) > 0 {
		s.order = step.Order
	}
	return s
}
