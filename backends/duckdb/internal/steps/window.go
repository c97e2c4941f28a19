package steps

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

func (l *lowering) window(n *plan.Window) *delta {
	if n.Kind == plan.Session {
		return l.sessionRows(n)
	}
	in := l.delta(n.Input)
	return &delta{empty: in.empty, windows: in.times[n.Time]}
}

// closed is the delta of a step that gives a window's rows as it closes. Rows is "" if none does.
func closed(step plan.Node, rows string, windows watermark) *delta {
	d := &delta{rows: rows, empty: rows == "", windows: windows, together: true, times: map[string]watermark{}}
	for _, name := range step.Props().Times {
		d.times[name] = windows
	}
	return d
}

// closes reports whether any window can close in this batch.
func closes(spec plan.WindowSpec, windows watermark) bool {
	if spec.Kind == plan.Session {
		return windows.moves()
	}
	return windows.crosses(spec.Slide, spec.Offset)
}

// closing returns all the rows of the windows that close in this batch, or "".
func (l *lowering) closing(step plan.Node, role string, in *delta, schema types.Schema, windows watermark) string {
	if in.together && in.windows.alwaysEquals(windows) {
		if in.empty {
			return ""
		}
		return l.rows(in)
	}
	bounds := in.step.Props().Bounds
	return l.release(step, role, in, schema, bounds.End, windows.heldBack(-1), closes(bounds.Window.WindowSpec, windows))
}

// whenClosed runs a step over the rows of each window as that closes.
func (l *lowering) whenClosed(step plan.Node, in *delta) *delta {
	rows := l.closing(step, "rows", in, in.step.Props().Schema, in.windows)
	if rows != "" {
		rows = l.over(step, rows)
	}
	return closed(step, rows, in.windows)
}

const (
	batchNumber = reserved + "batch"
	// fanIn is how many runs of a log are merged into one.
	fanIn = 8
)

// A log is state to which each batch only appends a summary of its rows, so
// that it pays nothing for the state's size. Every fanIn batches their
// summaries are merged, every fanIn times fanIn those, and so on.
type log struct {
	state
	// summary is the columns but for batchNumber.
	summary []string
	merge   func(rows string) query
}

func (l *lowering) log(step plan.Node, schema types.Schema, own []column, merge func(rows string) query) log {
	s := l.keep(step, "log", nil, schema, append(own, column{batchNumber, "BIGINT"})...)
	return log{s, s.fields[:len(s.fields)-1], merge}
}

// advance appends the summaries in arrived, which may be "", and drops those
// that spent holds for. If some window closes it returns all the summaries that
// there were, else "".
func (g log) advance(arrived query, closes bool, isLate, lateRows, spent string) string {
	l, all, current := g.l, "", "$batch"
	if !l.symbolic {
		current = number(l.progress.Number)
	}
	if closes {
		all = g.name
		g.deleteWhere(spent)
	}
	if arrived != nil {
		var rows string
		if closes {
			rows = l.table(g.step, "arrived", arrived)
			all = l.view(g.step, "all", union(from(g.name, g.summary), from(rows, g.summary)))
		} else {
			rows = l.view(g.step, "arrived", arrived)
		}
		if lateRows != "" {
			l.countLate(lateRows, rows, isLate)
		}
		g.insert(from(rows, plus(g.summary, current), "NOT "+spent))
	}

	span := int64(1)
	for n := l.progress.Number; n > 0 && n%fanIn == 0; n /= fanIn {
		span *= fanIn
	}
	if span > 1 || l.symbolic {
		recent := batchNumber + " > $last_merged"
		if !l.symbolic {
			recent = batchNumber + " > " + number(l.progress.Number-span)
		}
		merged := l.name(g.step, "merged")
		g.save("CREATE OR REPLACE TEMP TABLE "+merged+" AS\n", g.merge(l.view(g.step, "recent", from(g.name, g.summary, recent))).format(""))
		g.deleteWhere(recent)
		g.insert(from(merged, plus(g.summary, current)))
	}
	return all
}

// windowAggregate keeps summaries of panes: the stretches of time that every
// window is made of. They are the windows themselves unless those overlap.
func (l *lowering) windowAggregate(n *plan.Aggregate) *delta {
	bounds := n.Input.Props().Bounds
	spec, keys := bounds.Window.WindowSpec, pick(n.Input, n.Keys)
	var in *delta
	panes := int64(1)
	switch chain, direct := toWindow(n); {
	case direct && spec.Kind == plan.Session:
		return l.sessionAggregate(n, chain)
	case direct && spec.Kind == plan.Hop:
		pane := *bounds.Window
		pane.Size, panes = pane.Slide, int64(spec.Size/spec.Slide)
		in = l.window(&pane)
		in.step = rebuilt(chain, &pane)
	default:
		if in = l.delta(n.Input); in.together {
			return l.whenClosed(n, in)
		}
	}

	s, windows, end := l.summarise(n, n.Calls), in.windows, Quote(bounds.End)
	summaries := l.log(n, keys, s.columns(), func(rows string) query { return s.merged(rows, columns(keys)) })
	var arrived query
	if !in.empty {
		arrived = s.ofRows(l.rows(in), columns(keys))
	}
	spent := end + " <= " + windows.heldBack((panes-1)*spec.Slide.Milliseconds()).after()
	all := summaries.advance(arrived, closes(spec, windows), end+" <= "+windows.before(), "SUM("+rowCount+")", spent)
	if all == "" {
		return closed(n, "", windows)
	}
	if panes > 1 {
		all = l.spread(n, all, s, windows)
	}
	totals := l.view(n, "totals", s.merged(all, columns(keys), end+" > "+windows.before(), end+" <= "+windows.after()))
	return closed(n, l.view(n, "results", from(totals, plus(columns(keys), s.results...))), windows)
}

// spread gives each pane once for each window that holds it and may close in this batch.
func (l *lowering) spread(n *plan.Aggregate, panes string, s *summaries, windows watermark) string {
	const ahead = reserved + "ahead"
	bounds := n.Input.Props().Bounds
	size, slide, end := bounds.Window.Size.Milliseconds(), bounds.Window.Slide.Milliseconds(), Quote(bounds.End)
	slidesTo := func(at string) string { return "(epoch_ms(" + at + ") - epoch_ms(" + end + ")) // " + number(slide) }
	slides := "unnest(generate_series(greatest(0, " + slidesTo(windows.before()) + "), least(" + number(size/slide-1) + ", " + slidesTo(windows.after()) + ")))"
	keys := pick(n.Input, n.Keys)
	copies := l.view(n, "copies", from(panes, slices.Concat(columns(keys), s.names(), []string{as(slides, ahead)}), end+" <= "+windows.after()))

	windowEnd := end + " + to_microseconds(" + ahead + " * " + number(slide*1000) + ")"
	return l.view(n, "windows", from(copies, plus(withBounds(keys, bounds, windowEnd+" - "+interval(size), windowEnd), s.names()...)))
}

// withBounds selects fields, with other values for those that are a window's bounds.
func withBounds(fields types.Schema, bounds *plan.Bounds, start, end string) []string {
	values := map[string]string{bounds.Start: start, bounds.End: end, bounds.Time: end + " - " + interval(1)}
	return each(fields, func(f types.Field) string {
		if value, ok := values[f.Name]; ok {
			return as(value, Quote(f.Name))
		}
		return Quote(f.Name)
	})
}

func isBound(b *plan.Bounds, name string) bool {
	return name == b.Start || name == b.End || name == b.Time
}

// toWindow returns the projections and filters between an aggregate and its
// window, last first. It reports whether there is nothing else between them,
// and the bounds serve only as keys: rows can then be summarised before their
// windows are known.
func toWindow(n *plan.Aggregate) (chain []plan.Node, direct bool) {
	anyBound := func(step plan.Node, names []string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return isBound(step.Props().Bounds, name) })
	}
	if anyBound(n.Input, operands(n.Calls)) {
		return nil, false
	}
	for step := n.Input; ; step = *step.Inputs()[0] {
		switch s := step.(type) {
		case *plan.Window:
			return chain, true
		case *plan.Filter:
			if anyBound(s.Input, read(s.Predicate)) {
				return nil, false
			}
		case *plan.Project:
			for _, out := range s.Outputs {
				if !isBound(s.Bounds, out.Name) && anyBound(s.Input, read(out.Expr)) {
					return nil, false
				}
			}
		default:
			return nil, false
		}
		chain = append(chain, step)
	}
}

// rebuilt returns a copy of a chain, last step first, that reads base.
func rebuilt(chain []plan.Node, base plan.Node) plan.Node {
	for _, step := range slices.Backward(chain) {
		base = on(step, base)
	}
	return base
}
