package plan

import "slices"

// Trace calls found with each source column that a step's column is a copy of.
// A window's bounds count as copies of its time.
func Trace(step Node, column string, found func(source *Source, column string)) {
	Tracer(func(source *Source, column string) bool { found(source, column); return false })(step, column)
}

// Tracer returns a function that reports whether a step's column is a copy of a
// source column that passes test. Over all its calls it follows each column once.
func Tracer(test func(source *Source, column string) bool) func(step Node, column string) bool {
	type place struct {
		step   Node
		column string
	}
	known := map[place]bool{}
	var trace func(Node, string) bool
	trace = func(step Node, column string) bool {
		at, i := place{step, column}, step.Props().Schema.Index(column)
		passes, seen := known[at]
		if seen || i < 0 {
			return passes
		}
		switch n := step.(type) {
		case *Source:
			passes = test(n, column)
		case *Project:
			column = n.Outputs[i].Expr.Column
		case *Window:
			if n.Input.Props().Schema.Index(column) < 0 {
				column = n.Time
			}
		case *Extension:
			return false
		}
		for _, input := range slices.Backward(step.Inputs()) {
			passes = trace(*input, column) || passes
		}
		known[at] = passes
		return passes
	}
	return trace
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
func IsProcessingTime(step Node, column string) bool {
	return Tracer(func(source *Source, name string) bool { return name == source.ProcessingTime })(step, column)
}

// Picks reports whether every output is a column of the input, under its own name.
func (n *Project) Picks() bool {
	for _, out := range n.Outputs {
		if out.Expr.Column != out.Name {
			return false
		}
	}
	return true
}

// Renamed returns the first output that is just the input's column, or "".
func (n *Project) Renamed(column string) string {
	for _, out := range n.Outputs {
		if out.Expr.IsColumn() && out.Expr.Column == column {
			return out.Name
		}
	}
	return ""
}

func (n *Project) allRenamed(columns []string) []string {
	renamed, rename := make([]string, len(columns)), n.Renamed
	if len(columns) > fewNames {
		names := make(map[string]string, len(n.Outputs))
		for _, out := range slices.Backward(n.Outputs) {
			names[out.Expr.Column] = out.Name
		}
		rename = func(column string) string { return names[column] }
	}
	for i, column := range columns {
		renamed[i] = rename(column)
	}
	return renamed
}
