package steps

import (
	"slices"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

// asOfJoin holds each left row until no version at or before its time can come.
// Of each key it keeps the version in force at the watermark, and all later ones.
func (l *lowering) asOfJoin(n *plan.Join) *delta {
	left, right := l.delta(n.Left), l.versions(n.Right)
	leftKeys, rightKeys := n.KeyColumns()
	w := least(left.times[n.On.Left], right.times[n.On.Right])
	schema, keys, at := n.Right.Props().Schema, pick(n.Right, rightKeys), Quote(n.On.Right)
	versions := l.keep(n, "versions", keys, schema, column{Deleted, "BOOLEAN"})
	if len(keys) == len(leftKeys) {
		defer l.expire([]touch{{right, keys}, {left, plan.Pick(n.Left.Props().Schema, leftKeys)}}, versions)()
	}

	// Only the keys of these versions can have one that is no longer needed.
	var changed query
	current := versions.name
	if !right.empty {
		arrived, version := l.arrivedVersions(n, right, versions), and(same(keys), "l."+at+" = r."+at)
		current = l.view(n, "current", union(from(l.join(versions.name, "ANTI", arrived, version), versions.fields), from(arrived, versions.fields)))
		versions.deleteMatching(arrived, version)
		versions.add(arrived)
		changed = from(versions.of(arrived), versions.fields)
	}
	if w.moves() {
		changed = union(changed, from(versions.name, versions.fields, at+" >= "+w.before()))
	}
	if changed != nil {
		inForce := l.view(n, "in_force", from(l.view(n, "changed", changed), plus(columns(keys), as("MAX("+at+")", place)), at+" < "+w.after()).groupBy(columns(keys)))
		versions.deleteMatching(inForce, and(same(keys), "(l."+at+" < r."+place+" OR (l."+at+" = r."+place+" AND l."+Deleted+"))"))
	}

	d := &delta{times: map[string]watermark{n.On.Left: w}}
	due := l.release(n, "held", left, n.Left.Props().Schema, n.On.Left, w, w.moves())
	if d.empty = due == ""; d.empty {
		return d
	}
	matched := l.joined(n, due, l.view(n, "candidates", from(l.join(current, "SEMI", due, l.condition(n)), versions.fields)))
	if n.Kind == plan.Inner {
		d.rows = l.view(n, "matched", from(matched, columns(n.Schema), "NOT "+Deleted))
		return d
	}
	live := each(schema, func(f types.Field) string {
		return as("CASE WHEN NOT "+Deleted+" THEN "+Quote(f.Name)+" END", Quote(f.Name))
	})
	d.rows = l.view(n, "matched", from(matched, plus(columns(n.Left.Props().Schema), live...)))
	return d
}

// arrivedVersions returns a table of the batch's versions, one for each key and time.
func (l *lowering) arrivedVersions(n *plan.Join, right *delta, versions state) string {
	at, schema := Quote(n.On.Right), n.Right.Props().Schema
	keysAndTime := pick(n.Right, versions.keys.Names(), []string{n.On.Right})
	if !n.Right.Props().Updating {
		rows := l.view(n, "versions", from(l.rows(right), plus(columns(schema), as("FALSE", Deleted)), at+" IS NOT NULL"))
		return l.table(n, "arrived", from(l.firstRows(n, rows, versions.fields, keysAndTime), versions.fields))
	}
	// A delete ends the version before it: at its own time, if it has a later one.
	fields := plus(versions.fields, Sequence)
	records := l.view(n, "records", union(from(right.rows, fields), from(versions.of(right.rows), plus(versions.fields, "NULL"))))
	latest := "MAX(" + at + ") " + overClause(versions.keys, []string{Sequence + " NULLS FIRST"}, "")
	items := slices.Clone(fields)
	items[schema.Index(n.On.Right)] = as("CASE WHEN "+Deleted+" THEN "+latest+" ELSE "+at+" END", at)
	timed := l.view(n, "timed", from(records, items))
	fresh := l.view(n, "fresh", from(timed, fields, Sequence+" IS NOT NULL", at+" IS NOT NULL"))
	return l.table(n, "arrived", from(l.firstRows(n, fresh, versions.fields, keysAndTime, Sequence+" DESC"), versions.fields))
}

// versions returns the right side of an as-of join. That of a changelog is not
// its net changes but each record, with Sequence and Deleted.
func (l *lowering) versions(step plan.Node) *delta {
	if !step.Props().Updating {
		return l.delta(step)
	}
	d := &delta{step: step}
	switch n := step.(type) {
	case *plan.Source:
		d.rows, d.times = inputTable(n), l.sourceTimes(n)
		d.empty = !l.symbolic && l.progress.Arrivals[slices.Index(l.plan.Sources, n)].Empty
	case *plan.Project:
		in := l.versions(n.Input)
		if d.empty, d.times = in.empty, renamed(n, in.times); !d.empty {
			d.rows = l.table(n, "records", query{l.writer.Step(on(n, l.relation(n.Input, in.rows, Sequence, Deleted)))})
		}
	default:
		panic("steps: the compiler let " + step.Describe() + " stand between a changelog and an as-of join")
	}
	return d
}
