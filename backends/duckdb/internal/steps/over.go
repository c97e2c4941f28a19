package steps

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

func (l *lowering) analytic(n *plan.Over) *delta {
	switch n.Emit {
	case plan.OnWindowClose:
		return l.whenClosed(n, l.delta(n.Input))
	case plan.OnWatermark:
		return l.trailing(n)
	default:
		return l.recompute(n, n.Keys, n.Input.Props().Schema)
	}
}

// A trail is an Over in which each row depends only on those before it. Rows
// are taken in order as the watermark passes them. Of the rows before, running
// calls need a summary for each key, and the others the last few.
type trail struct {
	*plan.Over
	l    *lowering
	keys types.Schema
	// running is the calls over all the rows before, and recent the others.
	running, recent []plan.Output
	summaries       *summaries
	distinct        []distinctOperand
	// rowsBack is how many rows recent calls look back, and timeBack how far. The second is -1 if none does.
	rowsBack, timeBack int64
}

// A distinctOperand is what a running distinct count counts, and the values that it has had.
type distinctOperand struct {
	seen  state
	value string
}

func (l *lowering) newTrail(n *plan.Over) *trail {
	t := &trail{Over: n, l: l, keys: pick(n.Input, n.Keys), timeBack: -1}
	for _, call := range n.Calls {
		switch e := call.Expr; {
		case e.Op == op.Lag:
			t.recent, t.rowsBack = append(t.recent, call), max(t.rowsBack, e.Args[1].Value.Int())
		case e.Op.Class == op.Analytic, n.Frame.Preceding == plan.Unlimited:
			t.running = append(t.running, call)
		case n.Frame.Rows:
			t.recent, t.rowsBack = append(t.recent, call), max(t.rowsBack, n.Frame.Preceding)
		default:
			t.recent, t.timeBack = append(t.recent, call), n.Frame.Preceding
		}
	}
	return t
}

// counts reports whether rows are numbered within their key, as place, which takes a count for each key.
func (t *trail) counts() bool { return t.running != nil || t.rowsBack > 0 }

func (l *lowering) trailing(n *plan.Over) *delta {
	t, in, timeColumn := l.newTrail(n), l.delta(n.Input), n.Order[0].Column
	w, schema := in.times[timeColumn], n.Input.Props().Schema
	var states []state
	var totals, history state
	var own []column
	if t.counts() {
		t.summarise()
		totals = l.keep(n, "totals", t.keys, t.keys, t.summaries.columns()...)
		states, own = append(states, totals), []column{{place, "BIGINT"}}
		for _, d := range t.distinct {
			states = append(states, d.seen)
		}
	}
	if t.recent != nil {
		history = l.keep(n, "history", t.keys, pick(n.Input, n.Keys, []string{timeColumn}, operands(t.recent)), own...)
		states = append(states, history)
	}
	defer l.expire([]touch{{in, t.keys}}, states...)()

	d := &delta{times: map[string]watermark{timeColumn: w}}
	rows := l.release(n, "held", in, schema, timeColumn, w, w.moves())
	if d.empty = rows == ""; d.empty {
		return d
	}
	fields := columns(schema)
	if t.counts() {
		rows, fields = t.run(rows, totals), slices.Concat(fields, []string{place}, names(t.running))
	}
	if t.recent != nil {
		rows = t.lookBack(rows, fields, history, totals, w)
	}
	d.rows = l.view(n, "results", from(rows, columns(n.Schema)))
	return d
}

func names(calls []plan.Output) []string {
	return each(calls, func(c plan.Output) string { return Quote(c.Name) })
}

// summarise takes the running calls apart into partials over a batch's rows.
func (t *trail) summarise() {
	byTime, byPlace := t.l.order(t.Input, t.Order), []string{place}
	frame := overClause(t.keys, byTime, "")
	if t.Frame.Rows {
		frame = overClause(t.keys, byPlace, "ROWS UNBOUNDED PRECEDING")
	}
	s := newSummaries(false, " "+frame)
	for _, call := range t.running {
		switch call.Expr.Op {
		case op.RowNumber:
			s.result(call, s.add("BIGINT", adding, place))
		case op.Rank:
			// Rows that tie are released together.
			s.result(call, rowsBefore+" + "+rankInBatch)
		case op.DenseRank:
			s.result(call, s.add("BIGINT", adding, "dense_rank() "+overClause(t.keys, byTime, "")))
		case op.CountDistinct, op.ApproxCountDistinct:
			// A list of the values so far for each row would grow as the square of the rows.
			s.result(call, s.count(newValue(len(t.distinct))))
			seen := t.l.keepSeen(t.Over, len(t.distinct), t.keys, call.Expr.Args[0].Type)
			t.distinct = append(t.distinct, distinctOperand{seen, t.l.arguments(t.Over, call)[0]})
		default:
			s.call(call, t.l.arguments(t.Over, call))
		}
	}
	t.summaries = s
}

const (
	rowsBefore  = reserved + "rows_before"
	rankInBatch = reserved + "rank"
)

func newValue(i int) string { return reserved + "new_" + number(i+1) }

// markNew adds, for each distinct count, its value where the key has it for the first time.
func (t *trail) markNew(rows string) (marked string, marks []string) {
	for i, d := range t.distinct {
		values := t.l.view(t.Over, "values", from(rows, plus(columns(t.Input.Props().Schema), plus(marks, place, as(d.value, seenValue))...)))
		partition := list(plus(qualified("l.", t.keys), "l."+seenValue))
		first := "CASE WHEN r." + seenValue + " IS NULL AND row_number() OVER (PARTITION BY " + partition + " ORDER BY " + place + ") = 1 THEN l." + seenValue + " END"
		items := slices.Concat(qualified("l.", t.Input.Props().Schema), marks, []string{place, as(first, newValue(i))})
		rows, marks = t.l.view(t.Over, "marked", from(t.l.join(values, "LEFT", d.seen.name, sameValue(t.keys)), items)), append(marks, newValue(i))
	}
	return rows, marks
}

// run adds place and the running calls to the rows that are due, and saves each key's last summary.
func (t *trail) run(due string, totals state) string {
	const isLast = reserved + "last"
	l, s, schema := t.l, t.summaries, t.Input.Props().Schema
	fields, byTime := columns(schema), l.order(t.Input, t.Order)
	placed, marks := t.markNew(l.placed(t.Over, due, fields, t.keys, plus(byTime, l.order(t.Input, t.Ties)...)...))
	items := plus(slices.Concat(fields, marks), place, as("lead("+place+") "+overClause(t.keys, []string{place}, "")+" IS NULL", isLast))
	ranks := slices.ContainsFunc(t.running, func(c plan.Output) bool { return c.Expr.Op == op.Rank })
	if ranks {
		items = append(items, as("rank() "+overClause(t.keys, byTime, ""), rankInBatch))
	}
	inBatch := l.view(t.Over, "running", from(placed, plus(items, each(s.partials, func(p partial) string { return as(cast(p.of, p.typeName), p.name) })...)))

	before := "COALESCE(r." + rowCount + ", 0)"
	items = plus(slices.Concat(qualified("l.", schema), marks), isLast, as(before+" + "+place, place), as(before, rowsBefore))
	if ranks {
		items = append(items, rankInBatch)
	}
	for _, p := range s.partials {
		a, b := "r."+p.name, "l."+p.name
		items = append(items, as("CASE WHEN "+a+" IS NULL THEN "+b+" WHEN "+b+" IS NULL THEN "+a+" ELSE "+p.pair(a, b)+" END", p.name))
	}
	summarised := l.view(t.Over, "summarised", from(l.join(inBatch, "LEFT", totals.name, same(t.keys)), items))
	kept := each(s.partials, func(p partial) string { return as("CASE WHEN "+isLast+" THEN "+p.name+" END", p.name) })
	rows := l.table(t.Over, "ran", from(summarised, slices.Concat(fields, marks, []string{place, isLast}, s.results, kept)))
	totals.deleteMatching(rows, and(same(t.keys), "r."+isLast))
	totals.add(rows, isLast)
	for i, d := range t.distinct {
		d.seen.insert(from(rows, plus(columns(t.keys), newValue(i)), newValue(i)+" IS NOT NULL"))
	}
	return rows
}

// lookBack adds the recent calls to the rows that are due, and keeps those that later rows will look at.
func (t *trail) lookBack(due string, fields []string, history, totals state, w watermark) string {
	const isDue = reserved + "due"
	l, at := t.l, Quote(t.Order[0].Column)
	if !l.tables[due] {
		due = l.table(t.Over, "taken", from(due, fields))
	}
	padded := each(fields, func(field string) string {
		if slices.Contains(history.fields, field) {
			return field
		}
		return "NULL"
	})
	known := l.view(t.Over, "known", union(from(due, plus(fields, as("TRUE", isDue))), from(history.of(due), plus(padded, "FALSE"))))

	items := plus(fields, isDue)
	for _, call := range t.recent {
		scope := l.dialect.Scope(nil, t.Site, &l.writer.Errors)
		switch frame := sqlgen.FrameClause(t.Frame, number[int64]); {
		case call.Expr.Op == op.Lag:
			scope.Over = overClause(t.keys, []string{place}, "")
		case !t.Frame.Rows:
			scope.Over = overClause(t.keys, []string{"epoch_ms(" + at + ")"}, frame)
		case t.counts():
			scope.Over = overClause(t.keys, []string{place}, frame)
		default: // the frame is just the row itself
			scope.Over = overClause(t.keys, []string{at}, frame)
		}
		items = append(items, as(scope.One(call.Expr), Quote(call.Name)))
	}
	looked := l.view(t.Over, "looked", from(known, items))

	history.add(due)
	old := at + " < " + w.heldBack(max(t.timeBack, 0)).after()
	if t.rowsBack == 0 {
		history.deleteWhere(old)
	} else {
		// By now totals has the new counts.
		counts := totals.name
		if t.timeBack < 0 {
			counts = l.view(t.Over, "counts", from(totals.of(due), totals.fields))
		}
		history.deleteMatching(counts, and(same(t.keys), "l."+place+" <= r."+rowCount+" - "+number(t.rowsBack), "l."+old))
	}
	return l.view(t.Over, "answered", from(looked, columns(t.Schema), isDue))
}
