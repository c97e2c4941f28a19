package explain

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/internal/console"
)

// Mermaid returns the plan as a Mermaid flowchart, from sources down to sinks.
// Updating rows flow along dotted arrows, and state that grows without end has
// a thick border.
func Mermaid(compiled *backends.Compiled) string {
	var text strings.Builder
	text.WriteString("---\nconfig: {flowchart: {wrappingWidth: 480}}\n---\nflowchart TD\n")
	ids := map[plan.Node]string{}
	arrow := func(from plan.Node, to string) {
		fmt.Fprintf(&text, "  %s %s %s\n", ids[from], map[bool]string{false: "-->", true: "-.->"}[from.Props().Updating], to)
	}
	for i, step := range compiled.Plan.Steps {
		id := fmt.Sprintf("step%d", i+1)
		ids[step] = id
		shape := "  %s[\"%s\"]\n"
		if len(step.Inputs()) == 0 {
			shape = "  %s(\"%s\")\n"
		}
		fmt.Fprintf(&text, shape, id, label(stepCard(step)))
		if step.Props().State == plan.Unbounded {
			fmt.Fprintf(&text, "  style %s stroke:#c60,stroke-width:3px\n", id)
		}
		for _, input := range step.Inputs() {
			arrow(*input, id)
		}
	}
	for i, sink := range compiled.Plan.Sinks {
		id := fmt.Sprintf("sink%d", i+1)
		fmt.Fprintf(&text, "  %s(\"%s\")\n", id, label(sinkCard(sink, compiled.Program)))
		arrow(sink.Input, id)
	}
	return text.String()
}

func label(c card) string {
	text := "<b>" + escape(c.title) + "</b>"
	for _, fact := range c.facts {
		text += "<br>" + escape(fact)
	}
	return text
}

// escape writes as an entity each character that Mermaid, or the Markdown and
// HTML inside its labels, could take for markup. That includes the colon, which
// starts an icon, and an underscore at the edge of a word, which starts italics.
func escape(text string) string {
	runes := []rune(console.Printable(text))
	alphanumeric := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var escaped strings.Builder
	for i, r := range runes {
		if alphanumeric(i) || strings.ContainsRune(" ,.;=()+-/", r) || r == '_' && alphanumeric(i-1) && alphanumeric(i+1) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, "#%d;", r)
		}
	}
	return escaped.String()
}
