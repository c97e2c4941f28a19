package explain

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/internal/console"
)

// Tree returns the plan as text, each sink above the steps that feed it. Only
// a step with several inputs indents, so a long chain stays narrow.
func Tree(compiled *backends.Compiled) string {
	t := tree{shown: map[plan.Node]bool{}}
	fmt.Fprintf(&t.text, "job %s on %s, mode %s\n", compiled.Plan.Name, compiled.Backend, compiled.Mode)
	for _, sink := range compiled.Plan.Sinks {
		t.text.WriteString("\n")
		t.card("", "│ ", sinkCard(sink, compiled.Program))
		t.step("", "", sink.Input)
	}
	t.text.WriteString("\n")
	for _, warning := range Warnings(compiled.Plan) {
		fmt.Fprintf(&t.text, "warning: %s\n", console.Printable(warning))
	}
	for _, note := range compiled.Program.Notes() {
		fmt.Fprintf(&t.text, "note: %s\n", console.Printable(note))
	}
	return t.text.String()
}

type tree struct {
	text  strings.Builder
	shown map[plan.Node]bool
}

// step starts its first line with lead, and the others with indent.
func (t *tree) step(lead, indent string, step plan.Node) {
	label := step.Props().Label
	if t.shown[step] {
		t.card(lead, indent, card{title: label + ", as above"})
		return
	}
	t.shown[step] = true
	c, inputs := stepCard(step), step.Inputs()
	c.title = label + ": " + c.title
	if place := step.Props().Site.String(); place != "" {
		c.facts[0] += "; from " + filepath.Base(place)
	}
	if len(inputs) == 0 {
		t.card(lead, indent+"  ", c)
		return
	}
	t.card(lead, indent+"│ ", c)
	for i, input := range inputs {
		switch {
		case len(inputs) == 1:
			t.step(indent, indent, *input)
		case i < len(inputs)-1:
			t.step(indent+"├─", indent+"│ ", *input)
		default:
			t.step(indent+"└─", indent+"  ", *input)
		}
	}
}

func (t *tree) card(lead, indent string, c card) {
	fmt.Fprintf(&t.text, "%s● %s\n", lead, console.Printable(c.title))
	for _, fact := range c.facts {
		fmt.Fprintf(&t.text, "%s  %s\n", indent, console.Printable(fact))
	}
}
