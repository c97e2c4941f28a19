// Package plan is the checked form of a job, which backends lower: a graph of
// steps from sources to sinks, each with its schema and streaming properties.
//
// A backend can rely on these rules. Column names are unique within a step,
// whatever their letter case, and the two sides of a join share none. Keys,
// orders and the operands of aggregates are plain columns. A step that is used
// twice is one Node. Backends share a plan, so they must not change it.
package plan

import (
	"time"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/callsite"
)

// Site is a place in the user's source.
type Site = callsite.Site

// Plan is a checked job.
type Plan struct {
	Name string
	// Steps holds every step once, each after its inputs.
	Steps   []Node
	Sources []*Source
	Sinks   []*Sink
	// ExpireState is how long, by the clock, a step whose state is Unbounded
	// keeps a key that nothing touches. Zero means for ever.
	ExpireState time.Duration
}

// Bounded reports whether every source ends, so that the job runs as a batch.
func (p *Plan) Bounded() bool {
	for _, sink := range p.Sinks {
		if !sink.Input.Props().Bounded {
			return false
		}
	}
	return true
}

// Uses counts the steps and sinks that read each step.
func (p *Plan) Uses() map[Node]int {
	uses := make(map[Node]int, len(p.Steps))
	for _, step := range p.Steps {
		for _, input := range step.Inputs() {
			uses[*input]++
		}
	}
	for _, sink := range p.Sinks {
		uses[sink.Input]++
	}
	return uses
}

// Sink writes a step's rows.
type Sink struct {
	Name      string
	Site      Site
	Connector connectors.Sink
	Input     Node
	// Schema is what is written. It is Input's schema, less any columns at the
	// end that are there only for Order.
	Schema types.Schema
	// Key is the upsert key, where the connector upserts.
	Key []string
	// Order is the order of a bounded result. It is set only for connectors
	// that show or return rows, since no other keeps an order.
	Order []SortKey
}

// Walk returns the steps that lead to roots, roots included, each once and after its inputs.
func Walk(roots ...Node) []Node {
	var steps []Node
	seen := map[Node]bool{}
	var visit func(Node)
	visit = func(n Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for _, input := range n.Inputs() {
			visit(*input)
		}
		steps = append(steps, n)
	}
	for _, root := range roots {
		visit(root)
	}
	return steps
}

// Expressions returns what a step computes, apart from the keys that it compares.
func Expressions(step Node) []*Expr {
	var outputs []Output
	switch n := step.(type) {
	case *Filter:
		return []*Expr{n.Predicate}
	case *Join:
		return Conjuncts(n.Residual)
	case *Project:
		outputs = n.Outputs
	case *Aggregate:
		outputs = n.Calls
	case *Over:
		outputs = n.Calls
	}
	exprs := make([]*Expr, len(outputs))
	for i, out := range outputs {
		exprs[i] = out.Expr
	}
	return exprs
}
