package steps

import (
	"slices"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/types"
)

func (l *lowering) streamJoin(n *plan.Join) *delta {
	switch n.Strategy {
	case plan.Lookup:
		return l.lookup(n)
	case plan.Windowed:
		return l.windowJoin(n)
	case plan.Interval:
		return l.intervalJoin(n)
	case plan.AsOf:
		return l.asOfJoin(n)
	default:
		return l.regularJoin(n)
	}
}

// condition writes a join's condition. The two sides share no name, so it holds whichever is first.
func (l *lowering) condition(n *plan.Join) string {
	scope := l.dialect.Scope(nil, n.Site, &l.writer.Errors)
	return strings.Join(each(plan.Conjuncts(n.Condition()), scope.Term), sqlgen.Break+"  AND ")
}

// joined is the FROM clause of a join over two relations.
func (l *lowering) joined(n *plan.Join, left, right string) string {
	kind, on := strings.ToUpper(n.Kind.String()), l.condition(n)
	if n.Strategy == plan.AsOf {
		// DuckDB would take a NULL time for the end of time.
		right = "(FROM " + right + " WHERE " + Quote(n.On.Right) + " IS NOT NULL)"
		kind, on = "ASOF "+kind, Quote(n.On.Left)+" >= "+Quote(n.On.Right)
		if len(n.Keys) > 0 {
			on = and(l.condition(n), on)
		}
	}
	return l.join(left, kind, right, on)
}

// rightFields returns the columns of the right side that a join needs.
func rightFields(n *plan.Join) types.Schema {
	right := n.Right.Props().Schema
	if n.Kind != plan.Semi && n.Kind != plan.Anti {
		return right
	}
	used := read(n.Condition())
	needed := slices.DeleteFunc(slices.Clone(right), func(f types.Field) bool { return !slices.Contains(used, f.Name) })
	if len(needed) == 0 {
		return right[:1]
	}
	return needed
}

func (l *lowering) lookup(n *plan.Join) *delta {
	in, table := l.delta(n.Left), l.loaded(n.Right)
	if n.Left.Props().Updating {
		// A row must be withdrawn with the match that it had, so the table is not read afresh at a restart.
		name := l.stateNames[n] + "_table"
		l.setup = append(l.setup, "CREATE TABLE IF NOT EXISTS "+name+" AS\n"+from(table, columns(rightFields(n))).format(""))
		l.state, table = append(l.state, name), name
	}
	d := in.passed()
	if !d.empty {
		d.rows = l.view(n, "matched", from(l.joined(n, l.rows(in), table), plus(columns(n.Schema), carried(n)...)))
	}
	return d
}

func (l *lowering) windowJoin(n *plan.Join) *delta {
	left, right := l.delta(n.Left), l.delta(n.Right)
	windows := least(left.windows, right.windows)
	lefts := l.closing(n, "left", left, n.Left.Props().Schema, windows)
	rights := l.closing(n, "right", right, rightFields(n), windows)
	if lefts == "" && rights == "" {
		return closed(n, "", windows)
	}
	if lefts == "" {
		lefts = l.nothing(n.Left)
	}
	if rights == "" {
		rights = l.nothing(n.Right)
	}
	return closed(n, l.view(n, "matched", from(l.joined(n, lefts, rights), columns(n.Schema))), windows)
}

// A side is one input of a join of streams.
type side struct {
	// bag is its rows before the batch.
	bag
	in *delta
	// changes is the batch's rows.
	changes string
}

// A pairing is a join of streams that keeps the rows of both.
type pairing struct {
	*plan.Join
	l           *lowering
	left, right *side
	on          string
}

func (l *lowering) pairing(n *plan.Join) pairing {
	leftKeys, rightKeys := n.KeyColumns()
	newSide := func(role string, input plan.Node, keys []string, schema types.Schema) *side {
		fields := make(types.Schema, len(keys)) // a column may be in several pairs
		for i, key := range keys {
			fields[i], _ = schema.Field(key)
		}
		return &side{in: l.delta(input), bag: l.bag(n, role, fields, schema, input.Props().Updating)}
	}
	return pairing{
		Join: n, l: l, on: l.condition(n),
		left: newSide("left", n.Left, leftKeys, n.Left.Props().Schema), right: newSide("right", n.Right, rightKeys, rightFields(n)),
	}
}

// row selects the join's columns from the sides that are present, with NULL for the others.
func (p pairing) row(weight string, present ...*side) []string {
	items := each(p.Schema, func(f types.Field) string {
		if slices.ContainsFunc(present, func(s *side) bool { return s.schema.Index(f.Name) >= 0 }) {
			return Quote(f.Name)
		}
		return as(constant(types.Null(f.Type)), Quote(f.Name))
	})
	if p.Updating {
		items = append(items, as(weight, Weight))
	}
	return items
}

// all returns a side's rows from before the batch and its changes, not netted.
func (p pairing) all(s *side) string {
	if s.in.empty {
		return s.name
	}
	return p.l.view(p.Join, "all", union(from(s.name, s.fields), from(s.changes, s.fields)))
}

// matches gives the change in the pairs of rows that match.
func (p pairing) matches() (q query) {
	items := p.row(weight(p.Left, "l.")+" * "+weight(p.Right, "r."), p.left, p.right)
	if !p.left.in.empty {
		q = from(p.l.join(p.left.changes, "INNER", p.all(p.right), p.on), items)
	}
	if !p.right.in.empty {
		q = union(q, from(p.l.join(p.left.name, "INNER", p.right.changes, p.on), items))
	}
	return q
}

// firstMatches gives the left rows that have their first match, where no row is ever withdrawn.
func (p pairing) firstMatches() (q query) {
	items := p.row("1", p.left)
	if !p.left.in.empty {
		q = from(p.l.join(p.left.changes, "SEMI", p.all(p.right), p.on), items)
	}
	if !p.right.in.empty {
		met := p.l.view(p.Join, "met", from(p.l.join(p.left.name, "SEMI", p.right.changes, p.on), p.left.fields))
		q = union(q, from(p.l.join(met, "ANTI", p.right.name, p.on), items))
	}
	return q
}

// alone gives the change in the rows of own that have a match (SEMI) or have none (ANTI).
func (p pairing) alone(kind string, own, other *side) query {
	l := p.l
	// Only the rows that change, and those that a change on the other side matches, can be affected.
	met := l.view(p.Join, "met", from(l.join(own.name, "SEMI", other.changes, p.on), own.fields))
	affected := l.view(p.Join, "affected", union(from(met, own.fields), from(own.changes, own.fields)))
	before := l.view(p.Join, "partners", from(l.join(other.name, "SEMI", affected, sameAs(other.keys, own.keys)), other.fields))
	rowWeight := weight(own.in.step, "l.")
	return union(
		from(l.join(affected, kind, other.with(before, other.changes), p.on), p.row(rowWeight, own)),
		from(l.join(met, kind, before, p.on), p.row("-"+rowWeight, own)),
	)
}

func (l *lowering) regularJoin(n *plan.Join) *delta {
	p := l.pairing(n)
	defer l.expire([]touch{{p.left.in, p.left.keys}, {p.right.in, p.right.keys}}, p.left.state, p.right.state)()
	if p.left.in.empty && p.right.in.empty {
		return &delta{empty: true}
	}
	for _, s := range []*side{p.left, p.right} {
		if s.changes = s.bag.changes(s.in); !s.in.empty {
			s.apply(s.changes)
		}
	}

	var q query
	switch {
	case n.Kind == plan.Inner:
		q = p.matches()
	case n.Kind == plan.Left:
		q = union(p.matches(), p.alone("ANTI", p.left, p.right))
	case n.Kind == plan.Full:
		q = union(p.matches(), p.alone("ANTI", p.left, p.right), p.alone("ANTI", p.right, p.left))
	case n.Kind == plan.Anti:
		q = p.alone("ANTI", p.left, p.right)
	case n.Updating:
		q = p.alone("SEMI", p.left, p.right)
	default:
		q = p.firstMatches()
	}
	if n.Updating {
		// A new row meets a withdrawn one with both signs. No later step may see that pair, which never was.
		q = l.netted(n, columns(n.Schema), q)
	}
	return &delta{rows: l.view(n, "matched", q), net: n.Updating}
}

// intervalJoin keeps each row while one that matches it can still come. A side
// that is given unmatched also holds back the rows that its own may match, so
// that whether a row has a match is known without marking it.
func (l *lowering) intervalJoin(n *plan.Join) *delta {
	p, lower, upper := l.pairing(n), n.Span.Lower.Milliseconds(), n.Span.Upper.Milliseconds()
	leftIn, rightIn := p.left.in.times[n.On.Left], p.right.in.times[n.On.Right]
	p.left.changes, p.right.changes = l.onTime(n, p.left.in, n.On.Left, leftIn), l.onTime(n, p.right.in, n.On.Right, rightIn)
	// Below these, all of a side's rows have come, and so have all their matches.
	leftOut, rightOut := least(leftIn, rightIn.heldBack(upper)), least(rightIn, leftIn.heldBack(-lower))
	leftKept, rightKept := rightIn.heldBack(upper), leftIn.heldBack(-lower)

	var q query
	switch n.Kind {
	case plan.Semi:
		q, rightKept = p.firstMatches(), leftOut.heldBack(-lower)
	case plan.Anti:
	default:
		q = p.matches()
	}
	if n.Kind != plan.Inner && n.Kind != plan.Semi {
		q = union(q, p.unmatched(p.left, p.right, n.On.Left, leftOut))
		leftKept, rightKept = leftOut, leftOut.heldBack(-lower)
	}
	if n.Kind == plan.Full {
		q = union(q, p.unmatched(p.right, p.left, n.On.Right, rightOut))
		leftKept, rightKept = least(leftKept, rightOut.heldBack(upper)), least(rightKept, rightOut)
	}
	p.left.retain(n.On.Left, leftKept)
	p.right.retain(n.On.Right, rightKept)

	d := &delta{empty: len(q) == 0, times: map[string]watermark{n.On.Left: leftOut, n.On.Right: rightOut}}
	if !d.empty {
		d.rows = l.view(n, "matched", q)
	}
	return d
}

// unmatched gives the rows of own that a watermark passes in this batch, and that have no match.
func (p pairing) unmatched(own, other *side, timeColumn string, w watermark) query {
	if !w.moves() {
		return nil
	}
	at := Quote(timeColumn)
	due := p.l.view(p.Join, "due", from(p.all(own), own.fields, at+" >= "+w.before(), at+" < "+w.after()))
	return from(p.l.join(due, "ANTI", p.all(other), p.on), p.row("1", own))
}

// retain keeps the rows, old and new, that are not below a watermark.
func (s *side) retain(timeColumn string, w watermark) {
	if w.moves() {
		s.deleteWhere(Quote(timeColumn) + " < " + w.after())
	}
	if !s.in.empty {
		s.add(s.changes, Quote(timeColumn)+" >= "+w.after())
	}
}
