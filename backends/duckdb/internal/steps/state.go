package steps

import (
	"time"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

// A state is a table that a step keeps between batches. Its methods change it
// after the batch's output has been computed, in the order of their calls.
type state struct {
	l    *lowering
	step plan.Node
	name string
	// fields is all its columns, quoted.
	fields []string
	// keys is what batches look its rows up by.
	keys types.Schema
}

// A column is one of a state's own, beside the user's.
type column struct{ name, typeName string }

// keep declares a table of a step's state.
func (l *lowering) keep(step plan.Node, role string, keys, schema types.Schema, own ...column) state {
	s := state{l, step, l.stateNames[step] + "_" + role, plus(columns(schema), each(own, func(c column) string { return c.name })...), keys}
	l.tables[s.name] = true
	if l.symbolic {
		declared := plus(declarations(schema), each(own, func(c column) string { return c.name + " " + c.typeName })...)
		l.setup = append(l.setup, "CREATE TABLE IF NOT EXISTS "+s.name+" ("+list(declared)+")")
		l.state = append(l.state, s.name)
	}
	return s
}

func (s state) save(head, body string) {
	s.l.after[s.step] = append(s.l.after[s.step], s.l.statement(head, body))
}

// of is a FROM clause of the rows whose keys are in changes.
func (s state) of(changes string) string { return s.l.touched(s.name, changes, s.keys) }

// insert adds the rows of a query that has the state's columns, in order.
func (s state) insert(q query) { s.save("INSERT INTO "+s.name+" ("+list(s.fields)+")\n", q.format("")) }

// add adds the rows of a relation that pass the tests.
func (s state) add(rows string, where ...string) { s.insert(from(rows, s.fields, where...)) }

func (s state) deleteWhere(test string) { s.save("", "DELETE FROM "+s.name+" WHERE "+test) }

// deleteMatching removes each row l that matches a row r of a relation.
func (s state) deleteMatching(rows, on string) {
	s.save("", "DELETE FROM "+s.name+" AS l USING "+rows+" AS r\nWHERE "+on)
}

// A bag is the rows that a relation has so far. Where they can be withdrawn,
// equal rows are kept once, with their count as Weight.
type bag struct {
	state
	schema   types.Schema
	weighted bool
}

func (l *lowering) bag(step plan.Node, role string, keys, schema types.Schema, weighted bool) bag {
	var own []column
	if weighted {
		own = []column{{Weight, "BIGINT"}}
	}
	return bag{l.keep(step, role, keys, schema, own...), schema, weighted}
}

// apply adds changes, which are net if the bag is weighted.
func (b bag) apply(changes string) {
	if !b.weighted {
		b.add(changes)
		return
	}
	// A row that has expired can still be withdrawn, which must leave no trace.
	sum := "l." + Weight + " + r." + Weight
	b.save("", "MERGE INTO "+b.name+" AS l USING "+changes+" AS r ON "+same(b.schema)+
		"\nWHEN MATCHED AND "+sum+" <= 0 THEN DELETE"+
		"\nWHEN MATCHED THEN UPDATE SET "+Weight+" = "+sum+
		"\nWHEN NOT MATCHED AND r."+Weight+" > 0 THEN INSERT ("+list(b.fields)+") VALUES ("+list(plus(qualified("r.", b.schema), "r."+Weight))+")")
}

// changes returns a table of a delta's rows, in the form that apply takes.
func (b bag) changes(in *delta) string {
	if !b.weighted || in.empty || (in.net && len(b.schema) == len(in.step.Props().Schema)) {
		return b.l.stored(in)
	}
	fields := columns(b.schema)
	return b.l.table(b.step, "changes", b.l.netted(b.step, fields, b.l.weighted(in, fields)))
}

// with returns the rows that a relation of some of the bag's become under changes. No weight is below 1.
func (b bag) with(some, changes string) string {
	l := b.l
	if !b.weighted {
		return l.view(b.step, "current", union(from(some, b.fields), from(changes, b.fields)))
	}
	lost := l.view(b.step, "lost", from(changes, b.fields, Weight+" < 0"))
	left := "l." + Weight + " + COALESCE(r." + Weight + ", 0)"
	return l.view(b.step, "current", union(
		from(l.join(some, "LEFT", lost, same(b.schema)), plus(qualified("l.", b.schema), as(left, Weight)), left+" > 0"),
		from(changes, b.fields, Weight+" > 0"),
	))
}

// A touch is rows that keep their keys from expiring.
type touch struct {
	in   *delta
	keys types.Schema
}

// expirySweeps is how often, within the time that a key is kept, expired keys are looked for.
const expirySweeps = 10

// expire forgets, in all of states, the keys that nothing has touched for the
// plan's ExpireState. Call it before the touching deltas are read, and the sweep
// that it returns after the step's own changes to its state.
func (l *lowering) expire(touches []touch, states ...state) (sweep func()) {
	step, keep := states[0].step, l.plan.ExpireState
	if step.Props().State != plan.Unbounded || len(states[0].keys) == 0 {
		return func() {}
	}
	if keep == 0 {
		// Times left by an earlier run would be stale if a later one expired state again.
		l.setup = append(l.setup, "DROP TABLE IF EXISTS "+l.stateNames[step]+"_touched")
		return func() {}
	}
	const at = reserved + "touched"
	keys := make(types.Schema, len(states[0].keys))
	for i, key := range states[0].keys {
		keys[i] = types.Field{Name: key.Name, Type: key.Type}
	}
	times, clock := l.keep(step, "touched", keys, keys, column{at, "TIMESTAMP"}), l.clock()
	var arrived query
	for _, t := range touches {
		if !t.in.empty {
			arrived = union(arrived, from(l.stored(t.in), columns(t.keys)))
		}
	}
	return func() {
		if arrived != nil {
			rows := l.view(step, "keys", arrived) + " AS arrived (" + list(columns(keys)) + ")"
			fresh := l.view(step, "touched", from(rows, plus(columns(keys), as(clock.after(), at))).groupBy(columns(keys)))
			times.deleteMatching(fresh, same(keys))
			times.add(fresh)
		}
		if clock.crosses(max(keep/expirySweeps, time.Millisecond), 0) {
			stale := at + " <= " + clock.heldBack(keep.Milliseconds()).after()
			for _, s := range states {
				s.deleteMatching(times.name, and(sameAs(s.keys, keys), "r."+stale))
			}
			times.deleteWhere(stale)
		}
	}
}

// onTime returns the rows of a delta whose time is not below a watermark, and counts the others as late.
func (l *lowering) onTime(step plan.Node, in *delta, timeColumn string, w watermark) string {
	rows := l.stored(in)
	if in.empty {
		return rows
	}
	l.countLate("COUNT(*)", rows, Quote(timeColumn)+" < "+w.before())
	return l.view(step, "on_time", from(rows, in.fields(), Quote(timeColumn)+" >= "+w.before()))
}

// release holds the rows of an append-only delta back until a watermark is past
// their time. It returns those that are due, or "" if none can be. Only while
// passes is set does the watermark pass any row that is held.
func (l *lowering) release(step plan.Node, role string, in *delta, schema types.Schema, timeColumn string, w watermark, passes bool) string {
	held, at := l.keep(step, role, nil, schema), Quote(timeColumn)
	if !passes {
		if !in.empty {
			l.countLate("COUNT(*)", l.rows(in), at+" < "+w.before())
			held.add(l.rows(in), at+" >= "+w.after())
		}
		return ""
	}
	arrived, due := l.onTime(step, in, timeColumn, w), at+" < "+w.after()
	held.deleteWhere(due)
	if !in.empty {
		held.add(arrived, "NOT "+due)
	}
	return l.view(step, "due", union(from(held.name, held.fields, due), from(arrived, held.fields, due)))
}
