package steps

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/types"
)

// A delta is what one batch adds to the rows of a step. If the step is
// updating, each row has a Weight, which is any integer but 0.
type delta struct {
	step plan.Node
	// rows names a relation. It is "" while the writer can still fold the step into the next.
	rows string
	// empty is set where there are known to be no rows.
	empty bool
	// net is set where no two rows differ only in their weight.
	net bool
	// single is set where each weight is 1 or -1, and each lost row was there before the batch.
	single bool
	// free is set where the rows are only picked from work tables, so that a copy would gain nothing.
	free bool
	// times has the watermark of each of the step's Times.
	times map[string]watermark
	// windows says, of rows that have bounds, that no more come for windows that end at or before it.
	windows watermark
	// together is set where all of a window's rows come in the batch that closes it.
	together bool
}

// delta lowers a step, and first whatever it reads.
func (l *lowering) delta(step plan.Node) *delta {
	if d, ok := l.deltas[step]; ok {
		return d
	}
	d := l.lowerStep(step)
	d.step, l.deltas[step] = step, d
	if d.empty {
		d.rows = l.nothing(step)
	}
	if d.rows != "" {
		l.bind(d, d.rows)
	}
	if tooDeep := l.deepens(step); tooDeep || l.uses[step] > 1 {
		d.free = d.free && !tooDeep
		l.stored(d)
	}
	if l.tables[d.rows] || d.empty {
		l.depths[step] = 0
	}
	return d
}

func (l *lowering) lowerStep(step plan.Node) *delta {
	if step.Props().Bounded {
		// All its rows arrive in the first batch.
		return &delta{rows: l.loaded(step), empty: !l.symbolic && l.progress.Number > 1}
	}
	switch n := step.(type) {
	case *plan.Source:
		return l.source(n)
	case *plan.Project:
		return l.project(n)
	case *plan.Filter:
		in := l.delta(n.Input)
		d := in.passed()
		d.net, d.single = in.net, in.single
		return d
	case *plan.Unnest:
		return l.delta(n.Input).passed()
	case *plan.Union:
		return l.union(n)
	case *plan.Window:
		return l.window(n)
	case *plan.Aggregate:
		return l.aggregate(n)
	case *plan.TopN:
		return l.topN(n)
	case *plan.Dedup:
		return l.dedup(n)
	case *plan.Over:
		return l.analytic(n)
	case *plan.Join:
		return l.streamJoin(n)
	default:
		l.writer.Errors.Add(plan.Refuse(step.Props().Site, "%s cannot run %s on a stream", backend, step.Describe()).
			Instead("run the job as a batch, or give the extension only bounded tables"))
		return &delta{empty: true}
	}
}

// passed is the delta of a step that looks at one row of d at a time, and is left to the writer.
func (d *delta) passed() *delta {
	return &delta{empty: d.empty, times: d.times, windows: d.windows, together: d.together}
}

// fields returns the quoted columns of the rows, with their weight if they have one.
func (d *delta) fields() []string {
	return plus(columns(d.step.Props().Schema), carried(d.step)...)
}

func carried(step plan.Node) []string {
	if step.Props().Updating {
		return []string{Weight}
	}
	return nil
}

// weight writes the weight of a row of a step.
func weight(step plan.Node, prefix string) string {
	if step.Props().Updating {
		return prefix + Weight
	}
	return "1"
}

func (l *lowering) bind(d *delta, rows string) {
	d.rows = rows
	l.writer.Bind(d.step, rows, carried(d.step)...)
}

// rows returns a relation of a delta's rows, for one statement to read.
func (l *lowering) rows(d *delta) string {
	if d.rows == "" {
		l.bind(d, l.writer.Table(d.step))
	}
	return d.rows
}

// stored returns a relation of a delta's rows, for several statements to read.
func (l *lowering) stored(d *delta) string {
	switch {
	case d.empty || l.tables[d.rows]:
	case d.free:
		l.inline(l.rows(d))
	default:
		l.bind(d, l.table(d.step, "delta", query{l.writer.Step(d.step)}))
	}
	return d.rows
}

func (l *lowering) nothing(step plan.Node) string {
	items := each(step.Props().Schema, func(f types.Field) string { return as(constant(types.Null(f.Type)), Quote(f.Name)) })
	return l.view(step, "none", from("", plus(items, as("1", Weight)), "FALSE"))
}

func (l *lowering) source(n *plan.Source) *delta {
	var arrival Arrival
	if !l.symbolic {
		arrival = l.progress.Arrivals[slices.Index(l.plan.Sources, n)]
	}
	d := &delta{rows: inputTable(n), empty: arrival.Empty, times: l.sourceTimes(n)}
	if n.Updating {
		l.changelog(n, d)
	}
	return d
}

func (l *lowering) sourceTimes(n *plan.Source) map[string]watermark {
	times := map[string]watermark{}
	if n.Watermark != nil {
		var advance Advance
		if !l.symbolic {
			advance = l.progress.Arrivals[slices.Index(l.plan.Sources, n)].Watermark
		}
		times[n.EventTime] = l.watermark(n.Label+"_watermark", advance)
	}
	if n.ProcessingTime != "" {
		times[n.ProcessingTime] = l.clock()
	}
	return times
}

func (l *lowering) clock() watermark { return l.watermark(clockName, l.progress.Clock) }

func (l *lowering) project(n *plan.Project) *delta {
	in := l.delta(n.Input)
	d := in.passed()
	d.times = renamed(n, in.times)
	if (in.net || in.single) && !slices.ContainsFunc(n.Input.Props().Schema, func(f types.Field) bool { return n.Renamed(f.Name) == "" }) {
		d.net, d.single = in.net, in.single
	}
	d.free = (in.free || l.tables[in.rows]) && onlyPicks(n)
	return d
}

func onlyPicks(n *plan.Project) bool {
	return !slices.ContainsFunc(n.Outputs, func(out plan.Output) bool { return !out.Expr.IsColumn() })
}

func renamed(n *plan.Project, times map[string]watermark) map[string]watermark {
	out := map[string]watermark{}
	for _, output := range n.Outputs {
		if w, ok := times[output.Expr.Column]; ok {
			out[output.Name] = w
		}
	}
	return out
}

func (l *lowering) union(n *plan.Union) *delta {
	first := l.delta(n.Branches[0])
	d := &delta{times: map[string]watermark{}, windows: first.windows, together: n.Bounds != nil}
	var branches []plan.Node
	for _, branch := range n.Branches {
		in := l.delta(branch)
		for _, name := range n.Times {
			if _, ok := d.times[name]; !ok {
				d.times[name] = in.times[name]
			}
			d.times[name] = least(d.times[name], in.times[name])
		}
		if n.Bounds != nil {
			d.windows = least(d.windows, in.windows)
			d.together = d.together && in.together && in.windows.alwaysEquals(first.windows)
		}
		switch {
		case in.empty:
		case n.Updating && !branch.Props().Updating:
			gained := l.view(branch, "gained", from(l.rows(in), plus(in.fields(), as("1", Weight))))
			branches = append(branches, l.relation(branch, gained, Weight))
		default:
			branches = append(branches, branch)
		}
	}
	if d.empty = branches == nil; !d.empty {
		d.rows = l.writer.Close(l.writer.Standard(&plan.Union{Properties: n.Properties, Branches: branches})).From
	}
	return d
}

// netted sums the weights of equal rows, and leaves out those that cancel.
func (l *lowering) netted(step plan.Node, fields []string, weighted query) query {
	sums := from(l.view(step, "weighted", weighted), plus(fields, as(cast("SUM("+Weight+")", "BIGINT"), Weight))).groupBy(fields)
	return from(l.view(step, "summed", sums), plus(fields, Weight), Weight+" <> 0")
}

// weighted selects fields of a delta, and a weight even if it has none.
func (l *lowering) weighted(d *delta, fields []string) query {
	return from(l.rows(d), plus(fields, as(weight(d.step, ""), Weight)))
}

// repeated is a FROM clause that has each row of a weighted relation count times.
func repeated(rows, count string) string {
	return "(SELECT *, unnest(range(" + count + ")) AS " + reserved + "copy FROM " + rows + ")"
}

func (l *lowering) output(sink *plan.Sink) Output {
	out := Output{Sink: sink, Weighted: sink.Input.Props().Updating}
	if l.plan.Bounded() {
		l.whole(sink.Input)
	} else if l.delta(sink.Input).empty {
		return out
	}
	var q query
	switch {
	case out.Weighted && len(sink.Key) > 0:
		q = l.upserts(sink)
	case out.Weighted && l.delta(sink.Input).single:
		changes, fields := l.netChanges(sink), plus(columns(sink.Schema), as(cast(Weight, "BIGINT"), Weight))
		q = union(from(changes, fields, Weight+" < 0"), from(changes, fields, Weight+" > 0"))
	case out.Weighted:
		q = from(repeated(l.netChanges(sink), "abs("+Weight+")"), plus(columns(sink.Schema), as(cast("sign("+Weight+")", "BIGINT"), Weight)))
		q[0].OrderBy = []string{Weight}
	default:
		q = query{l.writer.Sink(sink)}
	}
	out.Query = l.statement("", q.format(""))
	return out
}

func (l *lowering) netChanges(sink *plan.Sink) string {
	d, fields := l.delta(sink.Input), columns(sink.Schema)
	switch {
	case d.single && d.free:
		return l.stored(d)
	case d.single || d.net:
		return l.rows(d)
	}
	return l.view(sink.Input, "net", l.netted(sink.Input, fields, l.weighted(d, fields)))
}

// upserts gives the rows that are gained, and the lost ones that none of those replaces.
func (l *lowering) upserts(sink *plan.Sink) query {
	changes, fields := l.netChanges(sink), columns(sink.Schema)
	gained := "(SELECT * FROM " + changes + " WHERE " + Weight + " > 0)"
	return union(
		from(l.join(changes, "ANTI", gained, same(pick(sink.Input, sink.Key))), plus(fields, as(cast("-1", "BIGINT"), Weight)), Weight+" < 0"),
		from(changes, plus(fields, "1"), Weight+" > 0"),
	)
}

// inOrder numbers rows, as Sequence, in the order of their arrival.
func (l *lowering) inOrder(step plan.Node, rows string, fields []string) string {
	return l.view(step, "arrived", from(rows, plus(fields, as("row_number() OVER ()", Sequence))))
}

const place = reserved + "place"

// placed numbers the rows of each key, as place.
func (l *lowering) placed(step plan.Node, rows string, fields []string, keys types.Schema, order ...string) string {
	return l.view(step, "placed", from(rows, plus(fields, as("row_number() "+overClause(keys, order, ""), place))))
}

// firstRows keeps the first row of each key.
func (l *lowering) firstRows(step plan.Node, rows string, fields []string, keys types.Schema, order ...string) string {
	return l.view(step, "first", from(l.placed(step, rows, fields, keys, order...), fields, place+" = 1"))
}

func overClause(keys types.Schema, order []string, frame string) string {
	return new(sqlgen.Writer).OverClause(columns(keys), order, frame)
}
