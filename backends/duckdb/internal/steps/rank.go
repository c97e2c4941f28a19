package steps

import (
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

func (l *lowering) topN(n *plan.TopN) *delta {
	in := l.delta(n.Input)
	switch {
	case n.Emit == plan.OnWindowClose && in.together:
		return l.whenClosed(n, in)
	case n.Emit == plan.OnWindowClose:
		return l.windowTopN(n, in)
	case n.Input.Props().Updating:
		return l.recompute(n, n.Keys, n.Input.Props().Schema)
	default:
		return l.runningTopN(n, in)
	}
}

// contenders keeps the rows of each key that are in its top or before it.
func (l *lowering) contenders(n *plan.TopN, rows string) query {
	fields := columns(n.Input.Props().Schema)
	return from(l.placed(n, rows, fields, pick(n.Input, n.Keys), l.order(n.Input, n.Order)...), fields, place+" <= "+number(n.Offset+n.Limit))
}

// promising drops rows that enough others of their key beat on the first column
// of the order. A heap of that one column costs far less than sorting whole rows.
func (l *lowering) promising(n *plan.TopN, rows string) string {
	const largestHeap, bar = 100, reserved + "bar"
	keys, count := pick(n.Input, n.Keys), number(n.Offset+n.Limit)
	switch {
	case len(keys) == 0:
		return l.leading(n, rows)
	case n.Offset+n.Limit > largestHeap:
		return rows
	}
	by, heap, beaten := Quote(n.Order[0].Column), "MIN", " > "
	if n.Order[0].Descending {
		heap, beaten = "MAX", " < "
	}
	bars := l.view(n, "bars", from(rows, plus(columns(keys), as(heap+"("+by+", "+count+")["+count+"]", bar))).groupBy(columns(keys)))
	return l.view(n, "promising", from(l.join(rows, "ANTI", bars, and(same(keys), "l."+by+beaten+bar)), columns(n.Input.Props().Schema)))
}

func (l *lowering) windowTopN(n *plan.TopN, in *delta) *delta {
	props, windows := n.Input.Props(), in.windows
	end := Quote(props.Bounds.End)
	best := l.log(n, props.Schema, nil, func(rows string) query { return l.contenders(n, rows) })
	var arrived query
	if !in.empty {
		l.countLate("COUNT(*)", l.rows(in), end+" <= "+windows.before())
		arrived = l.contenders(n, l.promising(n, l.rows(in)))
	}
	complete := end + " <= " + windows.after()
	rows := best.advance(arrived, closes(props.Bounds.Window.WindowSpec, windows), "", "", complete)
	if rows != "" {
		rows = l.over(n, l.view(n, "complete", from(rows, best.summary, end+" > "+windows.before(), complete)))
	}
	return closed(n, rows, windows)
}

// runningTopN keeps the leading rows of each key with their places, and changes
// only those that move. Since no row is withdrawn, one that drops out never returns.
func (l *lowering) runningTopN(n *plan.TopN, in *delta) *delta {
	const was = reserved + "was"
	schema, keys := n.Input.Props().Schema, pick(n.Input, n.Keys)
	best := l.keep(n, "best", keys, schema, column{place, "BIGINT"})
	defer l.expire([]touch{{in, keys}}, best)()
	if in.empty {
		return &delta{empty: true}
	}

	arrived, fields, last := l.promising(n, l.rows(in)), columns(schema), number(n.Offset+n.Limit)
	rivals := l.view(n, "rivals", union(from(best.of(arrived), plus(fields, as(place, was))), from(arrived, plus(fields, "NULL"))))
	placed := l.placed(n, rivals, plus(fields, was), keys, plus(l.order(n.Input, n.Order), was+" NULLS LAST")...)
	moved := l.table(n, "moved", from(placed, plus(fields, was, place), "COALESCE("+was+" <> "+place+", "+place+" <= "+last+")"))
	best.deleteMatching(moved, and(same(keys), "l."+place+" = r."+was))
	best.add(moved, place+" <= "+last)

	shown := func(at string) string {
		return "COALESCE(" + at + " BETWEEN " + number(n.Offset+1) + " AND " + last + ", FALSE)"
	}
	changes := func(at, other, weight string) query {
		if n.Rank == "" {
			return from(moved, plus(fields, as(weight, Weight)), shown(at), "NOT "+shown(other))
		}
		return from(moved, plus(fields, as(at, Quote(n.Rank)), as(weight, Weight)), shown(at))
	}
	return &delta{rows: l.view(n, "changes", union(changes(was, place, "-1"), changes(place, was, "1")))}
}

func (l *lowering) dedup(n *plan.Dedup) *delta {
	if n.Keep == plan.KeepLast {
		return l.keepLast(n)
	}
	in, keys, fields := l.delta(n.Input), pick(n.Input, n.Keys), columns(n.Schema)
	remembered := keys
	if n.Time != "" && n.Within > 0 {
		remembered = pick(n.Input, n.Keys, []string{n.Time})
	}
	seen := l.keep(n, "seen", keys, remembered)
	defer l.expire([]touch{{in, keys}}, seen)()
	defer l.forget(n, seen)

	d, candidates := &delta{times: in.times}, ""
	switch w := in.times[n.Time]; {
	case n.Keep == plan.KeepFirst && !w.isClock():
		d.times = map[string]watermark{n.Time: w}
		if due := l.release(n, "held", in, n.Schema, n.Time, w, w.moves()); due != "" {
			candidates = l.firstRows(n, due, fields, keys, Quote(n.Time))
		}
	case in.empty:
	case n.Keep == plan.KeepFirst:
		// By the clock no earlier row can come.
		candidates = l.firstRows(n, l.inOrder(n, l.rows(in), fields), fields, keys, Quote(n.Time), Sequence)
	default:
		candidates = l.view(n, "distinct", from(l.rows(in), fields).groupBy(fields))
	}
	if d.empty = candidates == ""; !d.empty {
		d.rows = l.table(n, "fresh", from(l.join(candidates, "ANTI", seen.name, same(keys)), fields))
		seen.add(d.rows)
	}
	return d
}

// forget drops the keys that can have no more rows, by the user's promise.
func (l *lowering) forget(n *plan.Dedup, s state) {
	if w := l.delta(n.Input).times[n.Time]; n.Time != "" && n.Within > 0 && w.moves() {
		s.deleteWhere(Quote(n.Time) + " < " + w.heldBack(n.Within.Milliseconds()).after())
	}
}

func (l *lowering) keepLast(n *plan.Dedup) *delta {
	in, keys, fields := l.delta(n.Input), pick(n.Input, n.Keys), columns(n.Schema)
	latest := l.keep(n, "latest", keys, n.Schema)
	defer l.expire([]touch{{in, keys}}, latest)()
	defer l.forget(n, latest)
	if in.empty {
		return &delta{empty: true}
	}

	at, w := Quote(n.Time), in.times[n.Time]
	var arrived string
	switch {
	case w.isClock():
		arrived = l.firstRows(n, l.inOrder(n, l.rows(in), fields), fields, keys, at+" DESC", Sequence+" DESC")
	case n.Within > 0:
		// The key of a late row may have been forgotten, and must not get a second row.
		arrived = l.firstRows(n, l.onTime(n, in, n.Time, w), fields, keys, at+" DESC")
	default:
		arrived = l.firstRows(n, l.rows(in), fields, keys, at+" DESC")
	}
	old := l.view(n, "old", from(latest.of(arrived), fields))
	noNews := "(r." + at + " > l." + at + " OR (" + same(n.Schema) + "))"
	newer := l.view(n, "newer", from(l.join(arrived, "ANTI", old, and(same(keys), noNews)), fields))
	return &delta{rows: l.replace(latest, n.Schema, l.touched(old, newer, keys), from(newer, plus(fields, "1"))), net: true}
}

// replace takes the rows of a FROM clause out of state that has one row for a
// key, and puts others in, which have the weight 1. It returns those changes.
func (l *lowering) replace(s state, schema types.Schema, lost string, gained query) string {
	changes := l.table(s.step, "changes", union(from(lost, plus(columns(schema), as("-1", Weight))), gained))
	s.deleteMatching(changes, and(same(s.keys), "r."+Weight+" < 0"))
	s.add(changes, Weight+" > 0")
	return changes
}

// latestRecords returns the last record of each key in a changelog's input.
func (l *lowering) latestRecords(n *plan.Source) string {
	return l.firstRows(n, inputTable(n), plus(columns(n.Schema), Deleted), pick(n, n.Key), Sequence+" DESC")
}

// changelog turns records that replace or remove the row of a key into weighted rows.
func (l *lowering) changelog(n *plan.Source, d *delta) {
	keys := pick(n, n.Key)
	current := l.keep(n, "rows", keys, n.Schema)
	records := &delta{step: n, rows: d.rows, empty: d.empty}
	defer l.expire([]touch{{records, keys}}, current)()
	if !d.empty {
		latest := l.latestRecords(n)
		d.rows = l.replace(current, n.Schema, current.of(latest), from(latest, plus(current.fields, "1"), "NOT "+Deleted))
	}
}
