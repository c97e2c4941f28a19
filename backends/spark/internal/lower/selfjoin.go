package lower

import (
	"fmt"
	"slices"

	"github.com/egret/egret/compile/plan"
)

// asOver rewrites a window join of an aggregate's rows with a second aggregate
// of the same rows, as when each count is set against the window's highest. As
// a join, Spark would read and aggregate the stream once for each side. It
// returns nil for any other join. Raw rows are left to the join, whose state
// need not fit a window in one value.
func (l *lowering) asOver(n *plan.Join) plan.Node {
	if n.Strategy != plan.Windowed || n.Kind != plan.Inner || n.Bounded {
		return nil
	}
	if over := l.besideSummary(n, n.Left, n.Right); over != nil {
		return over
	}
	return l.besideSummary(n, n.Right, n.Left)
}

func (l *lowering) besideSummary(n *plan.Join, detail, summary plan.Node) plan.Node {
	rows, names := beneathRenames(detail)
	summarized, summaryNames := beneathRenames(summary)
	group, ok := summarized.(*plan.Aggregate)
	if _, reduced := rows.(*plan.Aggregate); !ok || !reduced {
		return nil
	}
	input, inputNames := beneathRenames(group.Input)
	if input != rows {
		return nil
	}
	over := &plan.Over{Properties: plan.Properties{Site: n.Site}, Input: rows, Frame: plan.Frame{Preceding: plan.Unlimited, Following: plan.Unlimited}}
	results := map[string]string{} // the columns of over that stand for those of group
	for _, key := range group.Keys {
		// Only a join on each of its keys sets a row beside its own group alone.
		equates := func(a, b string) bool { return names[a] == inputNames[key] && summaryNames[b] == key }
		if !slices.ContainsFunc(n.Keys, func(p plan.Pair) bool { return equates(p.Left, p.Right) || equates(p.Right, p.Left) }) {
			return nil
		}
		over.Keys, results[key] = append(over.Keys, inputNames[key]), inputNames[key]
	}
	for i, call := range group.Calls {
		results[call.Name] = l.helper(fmt.Sprint("summary", i)).name
		renamed := call.Expr.Substitute(func(column *plan.Expr) *plan.Expr { return rows.Props().Column(inputNames[column.Column]) })
		over.Calls = append(over.Calls, plan.Output{Name: results[call.Name], Expr: renamed})
	}
	if plan.Derive(over).Emit != plan.OnWindowClose {
		return nil
	}
	for name, inGroup := range summaryNames {
		names[name] = results[inGroup]
	}
	pairs := &plan.Project{Properties: plan.Properties{Site: n.Site}, Input: over}
	for _, field := range n.Schema {
		if names[field.Name] == "" {
			return nil
		}
		pairs.Outputs = append(pairs.Outputs, plan.Output{Name: field.Name, Expr: over.Column(names[field.Name])})
	}
	return plan.Derive(&plan.Filter{Properties: plan.Properties{Site: n.Site}, Input: plan.Derive(pairs), Predicate: n.Condition()})
}

// beneathRenames returns the step that step only picks and renames columns of,
// and for each column of step its name there.
func beneathRenames(step plan.Node) (plan.Node, map[string]string) {
	names := map[string]string{}
	project, ok := step.(*plan.Project)
	if !ok || slices.ContainsFunc(project.Outputs, func(out plan.Output) bool { return !out.Expr.IsColumn() }) {
		for _, field := range step.Props().Schema {
			names[field.Name] = field.Name
		}
		return step, names
	}
	base, below := beneathRenames(project.Input)
	for _, out := range project.Outputs {
		names[out.Name] = below[out.Expr.Column]
	}
	return base, names
}
