package steps

import (
	"slices"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

const (
	seenValue = reserved + "value"
	// seenBy has a bit for each call that has counted a value.
	seenBy    = reserved + "by"
	mostCalls = 31
)

// keepSeen declares a table of the values that each key has had.
func (l *lowering) keepSeen(step plan.Node, index int, keys types.Schema, value types.Type, own ...column) state {
	return l.keep(step, "seen_"+number(index+1), keys, keys, append([]column{{seenValue, TypeName(value)}}, own...)...)
}

func sameValue(keys types.Schema) string { return and(same(keys), "l."+seenValue+" = r."+seenValue) }

// distinctCounts are the running counts of one value's distinct occurrences,
// each under its own Where. A list of the values would be rewritten by every
// batch, so they share a table, to which a batch adds what is new to any of them.
type distinctCounts struct {
	seen state
	// of is the column that the operands are made from, or "" if they are not so plain.
	of string
	// operands and partials have an entry for each call.
	operands, partials []string
}

// countDistinct adds a call to the counts of its value, or to new ones.
func (l *lowering) countDistinct(n *plan.Aggregate, call plan.Output, s *summaries, all []*distinctCounts) []*distinctCounts {
	value := unfiltered(n.Input, call.Expr.Args[0])
	i := slices.IndexFunc(all, func(d *distinctCounts) bool {
		return value.IsColumn() && d.of == value.Column && len(d.operands) < mostCalls
	})
	if i < 0 {
		seen := l.keepSeen(n, len(all), pick(n.Input, n.Keys), value.Type, column{seenBy, "INTEGER"})
		i, all = len(all), append(all, &distinctCounts{seen: seen, of: value.Column})
	}
	d, partial := all[i], s.append("BIGINT", adding, "NULL")
	d.operands, d.partials = append(d.operands, l.arguments(n, call)[0]), append(d.partials, partial)
	s.result(call, "COALESCE("+partial+", 0)")
	return all
}

// unfiltered returns the value that an operand has wherever it is not NULL, as far as the step before tells.
func unfiltered(input plan.Node, operand *plan.Expr) *plan.Expr {
	project, ok := input.(*plan.Project)
	for ok && project.Picks() { // which a job may gain or lose, and still resume
		project, ok = project.Input.(*plan.Project)
	}
	if !ok || !operand.IsColumn() {
		return operand
	}
	e := project.Outputs[project.Schema.Index(operand.Column)].Expr
	if e.Op == op.Case && len(e.Args) == 3 && e.Args[2].IsLiteral() && e.Args[2].Value.IsNull() {
		return e.Args[1]
	}
	return e
}

// gains records the new values in rows, and gives summaries that hold only their counts.
func (d *distinctCounts) gains(rows string, s *summaries) query {
	l, step, keys := d.seen.l, d.seen.step, columns(d.seen.keys)
	value, entry := "COALESCE("+list(d.operands)+")", plus(keys, seenValue)
	bits := make([]string, len(d.operands))
	for i, operand := range d.operands {
		bits[i] = cast(operand+" IS NOT NULL", "INTEGER") + " * " + number(1<<i)
	}
	values := l.view(step, "values", from(rows, plus(keys, as(value, seenValue), as("bit_or("+strings.Join(bits, " | ")+")", seenBy)), value+" IS NOT NULL").groupBy(entry))

	matches := sameValue(d.seen.keys)
	known := l.view(step, "known", from(l.join(d.seen.name, "SEMI", values, matches), plus(entry, as("bit_or("+seenBy+")", seenBy))).groupBy(entry))
	news := "l." + seenBy + " & ~COALESCE(r." + seenBy + ", 0)"
	fresh := l.table(step, "fresh", from(l.join(values, "LEFT", known, matches), plus(qualified("l.", d.seen.keys), "l."+seenValue, as(news, seenBy)), "("+news+") <> 0"))
	d.seen.add(fresh)

	items := each(s.partials, func(p partial) string {
		if i := slices.Index(d.partials, p.name); i >= 0 {
			return cast("SUM(("+seenBy+" >> "+number(i)+") & 1)", "BIGINT")
		}
		return "NULL"
	})
	return from(fresh, plus(keys, items...)).groupBy(keys)
}
