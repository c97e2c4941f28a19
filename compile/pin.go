package compile

import (
	"github.com/egret/egret/compile/plan"
)

// pinFilters marks the filters that can fail and that guardFilters cannot make
// safe, since more than projections and filters lie before them.
func pinFilters(c *compilation) {
	risky, plain := risks{}, map[plan.Node]bool{}
	for _, step := range c.plan.Steps {
		switch n := step.(type) {
		case *plan.Source:
			plain[n] = !n.Connector.Reads().Updating
		case *plan.Project:
			plain[n] = plain[n.Input]
			risky.project(n)
		case *plan.Filter:
			plain[n], risky[n] = plain[n.Input], risky[n.Input]
			n.Pinned = !plain[n] && risky.fails(n.Predicate, n.Input)
		default:
			for _, input := range step.Inputs() {
				for column := range risky[*input] {
					risky.add(step, column)
				}
			}
		}
	}
}
