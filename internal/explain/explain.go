// Package explain shows a compiled job's plan to people.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/compile/plan"
)

// A card is what is shown of a step or a sink.
type card struct {
	title string
	facts []string
}

func sinkCard(sink *plan.Sink, program backends.Program) card {
	writes := "append"
	switch {
	case sink.Connector.Writes().Upsert:
		writes = "upsert by " + strings.Join(sink.Key, ", ")
	case sink.Input.Props().Updating:
		writes = "changelog"
	}
	return card{
		title: fmt.Sprintf("sink %s (%s)", sink.Name, sink.Connector.Kind()),
		facts: []string{writes + "; delivery: " + string(program.Guarantee(sink.Name))},
	}
}

func stepCard(step plan.Node) card {
	p := step.Props()
	facts := []string{flow(p)}
	if len(p.Times) > 0 {
		facts = append(facts, "watermark on "+strings.Join(p.Times, ", "))
	}
	if p.Emit != plan.OnArrival && p.Emit != plan.Revising {
		facts = append(facts, "emits "+p.Emit.String())
	}
	if p.State != plan.Stateless {
		facts = append(facts, "state: "+p.State.String())
	}
	return card{title: step.Describe(), facts: []string{strings.Join(facts, "; "), "columns: " + p.Schema.String()}}
}

func flow(p *plan.Properties) string {
	switch {
	case p.Bounded:
		return "bounded"
	case !p.Updating:
		return "append-only stream"
	case len(p.Unique) == 0:
		return "updating stream"
	}
	key := slices.MinFunc(p.Unique, func(a, b []string) int { return len(a) - len(b) })
	if len(key) == 0 {
		return "updating stream of one row"
	}
	return "updating stream by " + strings.Join(key, ", ")
}

// Warnings points out each step whose state grows without end.
func Warnings(p *plan.Plan) []string {
	var warnings []string
	for _, step := range p.Steps {
		if step.Props().State != plan.Unbounded {
			continue
		}
		warning := plan.Refuse(step.Props().Site, "the state of %s (%s) grows without end", step.Props().Label, step.Describe())
		switch _, changelog := step.(*plan.Source); {
		case p.ExpireState > 0:
			warning = warning.Instead("keys that nothing touches for %s are forgotten", p.ExpireState)
		case changelog:
			warning = warning.Instead("it holds the latest row of each key, until the changelog deletes that key")
		default:
			warning = warning.Instead("unless its keys are few, bound it with a window or a time limit, or use Job.ExpireState")
		}
		warnings = append(warnings, warning.Error())
	}
	return warnings
}
