package steps

import (
	"github.com/egret/egret/compile/plan"
)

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
	arrived = l.table(n, "arrived", from(arrived, fields))
	old := l.table(n, "old", from(latest.of(arrived), fields))
	noNews := func(kept, arriving string) string {
		return and(same(keys), "("+kept+at+" > "+arriving+at+" OR ("+same(n.Schema)+"))")
	}
	lost := l.view(n, "lost", from(l.join(old, "ANTI", arrived, noNews("l.", "r.")), fields))
	gained := l.view(n, "gained", from(l.join(arrived, "ANTI", old, noNews("r.", "l.")), fields))
	latest.deleteMatching(lost, same(keys))
	latest.add(gained)
	changes := union(from(lost, plus(fields, as("-1", Weight))), from(gained, plus(fields, "1")))
	return &delta{rows: l.view(n, "changes", changes), net: true, single: true, free: true}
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
		d.rows = l.table(n, "changes", union(
			from(current.of(latest), plus(current.fields, as("-1", Weight))),
			from(latest, plus(current.fields, "1"), "NOT "+Deleted),
		))
		current.deleteMatching(d.rows, and(same(keys), "r."+Weight+" < 0"))
		current.add(d.rows, Weight+" > 0")
	}
}
