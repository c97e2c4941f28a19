package compile

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

// checkStreams refuses steps that would wait on a time that never advances.
func checkStreams(c *compilation) {
	isEventTime := plan.Tracer(func(source *plan.Source, column string) bool { return column == source.EventTime })
	isProcessingTime := plan.Tracer(func(source *plan.Source, column string) bool { return column == source.ProcessingTime })
	for _, step := range c.plan.Steps {
		if step.Props().Bounded {
			continue
		}
		site := step.Props().Site
		switch n := step.(type) {
		case *plan.Window:
			c.needTime(site, n.Input, n.Time, "a window")
		case *plan.Join:
			c.checkJoin(n)
		}
		if waitsOn(step, isProcessingTime) && waitsOn(step, isEventTime) {
			c.refuse(site, "this step mixes event time with processing time").Instead("use one of them for all its inputs")
		}
	}
}

func (c *compilation) needTime(site plan.Site, input plan.Node, column, what string) {
	if props := input.Props(); props.Updating || !props.Carries(column) {
		c.errs.Add(lostWatermark(site, input, column, what))
	}
}

func lostWatermark(site plan.Site, input plan.Node, column, what string) *plan.Error {
	props := input.Props()
	if props.Updating {
		return plan.Refuse(site, "%s needs an append-only input, but %s revises earlier rows", what, mention(reviser(input))).
			Instead("put that step in a window, or after this one")
	}
	e := plan.Refuse(site, "%s needs a time with a watermark, and %q has none", what, column)
	origins := plan.Origins(input, column)
	switch {
	case slices.ContainsFunc(origins, func(s *plan.Source) bool { return s.Complete }):
		return e.Instead("it comes from a bounded source; use the stream's time")
	case slices.ContainsFunc(origins, func(s *plan.Source) bool { return s.Watermark == nil }):
		return e.Instead("declare one with Watermark on the source")
	default:
		return e.Instead("only a source's Watermark column keeps one, unchanged and up to an aggregate or a join with no time bound; " +
			"after a window, use expr.WindowTime")
	}
}

func (c *compilation) checkJoin(n *plan.Join) {
	left, right := n.Left.Props(), n.Right.Props()
	switch {
	case n.Strategy == plan.AsOf:
		c.needTime(n.Site, n.Left, n.On.Left, "an as-of join")
		if !isChangelog(n.Right, n.On.Right, n.Keys) {
			c.needTime(n.Site, n.Right, n.On.Right, "an as-of join")
		}
	case n.Strategy == plan.Regular && !left.Bounded && !right.Bounded && !left.Updating && !right.Updating:
		// The user bounded the join in time, and would be surprised by state that never shrinks.
		for _, on := range timePairs(left.Schema, right.Schema, n.Residual) {
			if _, bounded := n.SpanOf(on); bounded {
				c.needTime(n.Site, n.Left, on.Left, "a join within a time")
				c.needTime(n.Site, n.Right, on.Right, "a join within a time")
			}
		}
	}
}

// isChangelog reports whether versions is a keyed, watermarked changelog that is joined on its key.
func isChangelog(versions plan.Node, time string, keys []plan.Pair) bool {
	var columns []string
	for _, key := range keys {
		columns = append(columns, key.Right)
	}
	if props := versions.Props(); !props.Updating || !props.Carries(time) || !props.UniqueOn(columns) {
		return false
	}
	return !slices.ContainsFunc(plan.Walk(versions), func(step plan.Node) bool {
		_, isSource := step.(*plan.Source)
		_, isProject := step.(*plan.Project)
		return !isSource && !isProject
	})
}

// timePairs returns each left time with each right time that condition reads.
func timePairs(left, right types.Schema, condition *plan.Expr) []plan.Pair {
	var times []string
	if condition != nil {
		condition.Visit(func(e *plan.Expr) {
			if e.IsColumn() && e.Type == types.Time && !slices.Contains(times, e.Column) {
				times = append(times, e.Column)
			}
		})
	}
	var pairs []plan.Pair
	for _, a := range times {
		for _, b := range times {
			if left.Index(a) >= 0 && right.Index(b) >= 0 {
				pairs = append(pairs, plan.Pair{Left: a, Right: b})
			}
		}
	}
	return pairs
}
