package compile

import (
	"strconv"

	"github.com/egret/egret/compile/plan"
)

// label numbers the steps of each kind, and lists the sources. Saved state is
// found by these labels, so the way that they are given must not change.
func label(c *compilation) {
	counts := map[string]int{}
	for _, step := range c.plan.Steps {
		kind := kindOf(step)
		counts[kind]++
		step.Props().Label = kind + "_" + strconv.Itoa(counts[kind])
		if source, ok := step.(*plan.Source); ok {
			c.plan.Sources = append(c.plan.Sources, source)
		}
	}
}

func kindOf(step plan.Node) string {
	switch step.(type) {
	case *plan.Source:
		return "source"
	case *plan.Project:
		return "select"
	case *plan.Filter:
		return "filter"
	case *plan.Window:
		return "window"
	case *plan.Aggregate:
		return "aggregate"
	case *plan.TopN:
		return "top"
	case *plan.Dedup:
		return "dedup"
	case *plan.Over:
		return "over"
	case *plan.Join:
		return "join"
	case *plan.Union:
		return "union"
	case *plan.Unnest:
		return "unnest"
	default:
		return "extension"
	}
}
