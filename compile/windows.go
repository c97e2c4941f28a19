package compile

import (
	"slices"
	"time"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// mostHops is the most windows that a hop may put one row in.
const mostHops = 10_000

var windowColumns = types.Schema{{Name: plan.WindowStart}, {Name: plan.WindowEnd}, {Name: plan.WindowTime}}

// duration checks a length of time that engines will count in milliseconds.
func (r *resolver) duration(site plan.Site, what string, d time.Duration, positive bool) bool {
	switch {
	case d < 0 || (positive && d == 0):
		r.refuse(site, "%s is %s, and must be above zero", what, d)
	case d%time.Millisecond != 0:
		r.refuse(site, "%s is %s, and must be whole milliseconds", what, d).Instead("multiply by a unit such as time.Second")
	default:
		return true
	}
	return false
}

func (r *resolver) windowSpec(t *tree.Window) (plan.WindowSpec, bool) {
	if t.Sessions {
		return plan.WindowSpec{Kind: plan.Session, Size: t.Size}, r.duration(t.Site, "the session's gap", t.Size, true)
	}
	spec := plan.WindowSpec{Kind: plan.Tumble, Size: t.Size, Slide: t.Slide}
	if !r.duration(t.Site, "the window's size", t.Size, true) || !r.duration(t.Site, "the window's slide", t.Slide, true) {
		return spec, false
	}
	if t.Size != t.Slide {
		spec.Kind = plan.Hop
	}
	spec.Offset = (t.Offset%t.Slide + t.Slide) % t.Slide
	switch {
	case t.Size%t.Slide != 0:
		r.refuse(t.Site, "the window's size %s is not a multiple of its slide %s", t.Size, t.Slide)
	case t.Size/t.Slide > mostHops:
		r.refuse(t.Site, "each row would be in %d windows, and the limit is %d", t.Size/t.Slide, mostHops).Instead("slide further")
	default:
		return spec, r.duration(t.Site, "the window's offset", spec.Offset, false)
	}
	return spec, false
}

func (r *resolver) window(t *tree.Window, in *scope) *scope {
	e := r.env(in)
	spec, ok := r.windowSpec(t)
	when, keys := e.value(t.Time, t.Site), e.all(t.Keys, t.Site)
	if !ok || when == nil || keys == nil {
		// Later steps can still be checked against the columns that they would have.
		spec, when, keys = plan.WindowSpec{Size: time.Second, Slide: time.Second}, plan.Null(types.Time), nil
	}

	// The new bounds take the place of any that the input has.
	var items []item
	for _, c := range in.columns {
		switch isBound := windowColumns.Index(c.name) >= 0; {
		case isBound && c.visible() && in.node.Props().Bounds == nil:
			r.refuse(t.Site, "the table has a column %q, which the window would replace", c.name).Instead("Rename or Drop it first")
		case !isBound && c.name != "":
			items = append(items, item{c.ref, c})
		}
	}
	var places []int
	for _, value := range append([]*plan.Expr{when}, keys...) {
		place := slices.IndexFunc(items, func(it item) bool { return it.value == value })
		if place < 0 {
			place, items = len(items), append(items, item{value, &column{name: "event_time", hidden: true, shadowed: true}})
		}
		places = append(places, place)
	}
	s := project(in.node, t.Site, items, plan.Namer{}.Reserve(windowColumns))

	when = s.columns[places[0]].ref
	step := &plan.Window{Properties: at(t.Site), WindowSpec: spec, Input: s.node, Time: when.Column, Timed: true}
	if !when.NotNull {
		step.Input = plan.Derive(&plan.Filter{Properties: at(t.Site), Input: s.node, Predicate: plan.Call(op.NotNull, when)})
	}
	for _, place := range places[1:] {
		step.Keys = append(step.Keys, s.columns[place].ref.Column)
	}
	s.node = plan.Derive(step)
	for _, bound := range windowColumns {
		s.columns = append(s.columns, &column{name: bound.Name, ref: step.Column(bound.Name), hidden: bound.Name == plan.WindowTime})
	}
	return s
}
