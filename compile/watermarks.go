package compile

import (
	"github.com/egret/egret/compile/plan"
)

// dropWatermarks takes the watermark from each source whose event time no step
// waits on, since some engines drop late rows as soon as one is declared.
func dropWatermarks(c *compilation) {
	waited := map[*plan.Source]bool{}
	mark := plan.Tracer(func(source *plan.Source, column string) bool {
		waited[source] = waited[source] || column == source.EventTime
		return true
	})
	for _, step := range c.plan.Steps {
		waitsOn(step, mark)
	}
	changed := false
	for _, step := range c.plan.Steps {
		if source, ok := step.(*plan.Source); ok && source.Watermark != nil && !waited[source] {
			source.Watermark, changed = nil, true
		}
		if changed {
			plan.Derive(step)
		}
	}
}

// waitsOn asks test of each column whose progress a step of a stream waits on,
// and reports whether any passes.
func waitsOn(step plan.Node, test func(input plan.Node, column string) bool) bool {
	if step.Props().Bounded {
		return false
	}
	switch n := step.(type) {
	case *plan.Window:
		return test(n.Input, n.Time)
	case *plan.Dedup:
		return n.Keep != plan.KeepAny && test(n.Input, n.Time)
	case *plan.Over:
		return n.Emit == plan.OnWatermark && test(n.Input, n.Order[0].Column)
	case *plan.Join:
		on := n.On
		if n.Strategy == plan.Windowed {
			on = plan.Pair{Left: n.Left.Props().Bounds.End, Right: n.Right.Props().Bounds.End}
		}
		if n.Strategy != plan.Regular && n.Strategy != plan.Lookup {
			left, right := test(n.Left, on.Left), test(n.Right, on.Right)
			return left || right
		}
	}
	return false
}
