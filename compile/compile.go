// Package compile turns a job into a checked [plan.Plan], with no connection to any engine.
package compile

import (
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/internal/tree"
)

// Options changes how a job is compiled.
type Options struct {
	// Batch takes every source to be complete.
	Batch bool
	// Sources and Sinks replace connectors, by name.
	Sources map[string]connectors.Source
	Sinks   map[string]connectors.Sink
	// NoRewrites leaves out the passes that only make a program shorter or faster.
	NoRewrites bool
}

// compilation is what the passes share.
type compilation struct {
	job     *tree.Job
	options Options
	plan    *plan.Plan
	errs    plan.Errors
	// mistakes counts errors, also those that errs has merged.
	mistakes int
	size
}

func (c *compilation) refuse(site plan.Site, format string, args ...any) plan.Recorded {
	c.mistakes++
	return c.errs.Refuse(site, format, args...)
}

type pass struct {
	name string
	run  func(*compilation)
	// reports is set for a pass that finds mistakes. Those all run, so that the
	// mistakes come out together; the rest run only on a job that has none.
	reports bool
	// optional is set for a pass that does not change any result.
	optional bool
}

var passes = []pass{
	{name: "resolve names and types", run: resolve, reports: true},
	{name: "check streams", run: checkStreams, reports: true},
	{name: "check sinks", run: checkSinks, reports: true},
	{name: "guard failing filters", run: guardFilters},
	{name: "prune columns", run: prune},
	{name: "merge steps", run: mergeSteps, optional: true},
	{name: "pin failing filters", run: pinFilters},
	{name: "drop unused watermarks", run: dropWatermarks},
	{name: "label steps", run: label},
}

// Job compiles a job. The error is a [plan.Errors] that lists every mistake found.
func Job(job expr.Job, options Options) (*plan.Plan, error) {
	return run(job, options, func(string, *plan.Plan) {})
}

// run calls after with each pass's name and result.
func run(job expr.Job, options Options, after func(pass string, p *plan.Plan)) (*plan.Plan, error) {
	c := &compilation{job: job.Tree(), options: options}
	for _, p := range passes {
		if c.tooLarge || (!p.reports && len(c.errs) > 0) {
			return nil, c.errs
		}
		if p.optional && options.NoRewrites {
			continue
		}
		p.run(c)
		after(p.name, c.plan)
	}
	return c.plan, nil
}

// relist lists the steps that lead to the sinks.
func (c *compilation) relist() {
	roots := make([]plan.Node, len(c.plan.Sinks))
	for i, sink := range c.plan.Sinks {
		roots[i] = sink.Input
	}
	c.plan.Steps = plan.Walk(roots...)
}

// rewrite visits each step after its inputs, which have been replaced already.
// Change returns the step that takes its place, with properties derived.
func (c *compilation) rewrite(change func(plan.Node) plan.Node) {
	replaced := map[plan.Node]plan.Node{}
	follow := func(input *plan.Node) {
		if next, ok := replaced[*input]; ok {
			*input = next
		}
	}
	for _, step := range c.plan.Steps {
		for _, input := range step.Inputs() {
			follow(input)
		}
		if next := change(step); next != step {
			replaced[step] = next
		}
	}
	for _, sink := range c.plan.Sinks {
		follow(&sink.Input)
	}
	c.relist()
}

// at returns the properties that a new step starts with.
func at(site plan.Site) plan.Properties { return plan.Properties{Site: site} }
