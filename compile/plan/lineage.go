package plan

import "slices"

// Trace calls found with each source column that a step's column is a copy of.
// A window's bounds count as copies of its time.
func Trace(step Node, column string, found func(source *Source, column string)) {
	type place struct {
		step   Node
		column string
	}
	seen := map[place]bool{}
	for todo := []place{{step, column}}; len(todo) > 0; {
		at := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if seen[at] || at.step.Props().Schema.Index(at.column) < 0 {
			continue
		}
		seen[at] = true
		name := at.column
		switch n := at.step.(type) {
		case *Source:
			found(n, name)
		case *Project:
			name = n.Outputs[n.Schema.Index(name)].Expr.Column
		case *Window:
			if n.Input.Props().Schema.Index(name) < 0 {
				name = n.Time
			}
		case *Extension:
			continue
		}
		for _, input := range at.step.Inputs() {
			todo = append(todo, place{*input, name})
		}
	}
}

// Origins returns the sources that [Trace] finds.
func Origins(step Node, column string) []*Source {
	var sources []*Source
	Trace(step, column, func(source *Source, _ string) {
		if !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	})
	return sources
}

// IsProcessingTime reports whether a column that carries time follows the clock, not a watermark.
func IsProcessingTime(step Node, column string) (is bool) {
	Trace(step, column, func(source *Source, name string) { is = is || name == source.ProcessingTime })
	return is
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
