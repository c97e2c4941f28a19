package lower

import (
	"regexp"
	"slices"

	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

func (l *lowering) join(n *plan.Join) *sqlgen.Select {
	switch {
	case n.Strategy == plan.AsOf && n.Bounded:
		return nil
	case n.Strategy == plan.AsOf:
		return l.asOf(n)
	case l.waitsForTable(n):
		return l.lookup(n)
	case n.Strategy == plan.Interval && n.Kind != plan.Semi:
		return l.interval(n)
	}
	copied := *n
	if n.Strategy != plan.Windowed {
		copied.Left, copied.Right = l.withPlainTimes(n.Left), l.withPlainTimes(n.Right)
		if n.State == plan.Limited {
			l.program.note("Flink keeps every row of both sides of " + n.Label + ", so its state grows without end.")
		}
	}
	exists := n.Kind == plan.Semi || n.Kind == plan.Anti
	tangled := exists && (l.tangled(n.Left) || l.tangled(n.Right))
	if _, keys := n.KeyColumns(); tangled && n.Kind == plan.Semi && n.Residual == nil && len(keys) > 0 && !l.streaming {
		copied.Kind, copied.Right = plan.Inner, plan.Derive(&plan.Aggregate{Input: n.Right, Keys: slices.Compact(slices.Sorted(slices.Values(keys)))})
	}
	left, right := sides(&copied)
	unmatched := ""
	switch {
	case !exists || copied.Kind == plan.Inner || (!tangled && !l.hasAlternatives(n)):
	case n.Kind == plan.Anti:
		copied.Kind, unmatched = plan.Left, right.constant("matched")
	case tangled:
		l.refuse(n.Site, "runs a semi join of rows that were unnested or joined as of a time only in a batch, and on equal keys alone").
			Instead("use an inner join, then Distinct")
	case l.streaming:
		l.refuse(n.Site, "cannot run a semi join of streams whose condition has alternatives or cases").Instead("use an inner join, then Distinct")
	default:
		copied.Residual = boxed(n.Residual, left)
	}
	s := l.Join(&copied, l.Table(left.finish(&copied.Left)), l.Table(right.finish(&copied.Right)))
	if unmatched != "" {
		s.Where = append(s.Where, s.Column(unmatched)+" IS NULL")
	}
	return only(s, n.Schema)
}

// tangled reports whether a step, or one that leads to it, correlates.
func (l *lowering) tangled(step plan.Node) bool {
	is, known := l.tangles[step]
	if !known {
		is = l.correlates(step) || slices.ContainsFunc(step.Inputs(), func(input *plan.Node) bool { return l.tangled(*input) })
		l.tangles[step] = is
	}
	return is
}

// correlates reports whether Flink may plan a step as a correlated join, which
// it cannot have on either side of EXISTS.
func (l *lowering) correlates(step plan.Node) bool {
	switch n := step.(type) {
	case *plan.Unnest:
		return true
	case *plan.Window: // A batch unnests the windows of a row.
		return n.Bounded && n.Kind == plan.Hop
	case *plan.Join:
		return (n.Strategy == plan.AsOf && !n.Bounded) || l.waitsForTable(n)
	default:
		return false
	}
}

var alternatives = regexp.MustCompile(`\b(?:OR|CASE|DISTINCT|IN|NULLIF|COALESCE|NOT)\b`)

// hasAlternatives reports whether Flink may see an OR in a join's condition. It
// then runs EXISTS by joining the left side to itself, and loses its NULLs.
func (l *lowering) hasAlternatives(n *plan.Join) bool {
	return n.Residual != nil && alternatives.MatchString(l.Scope(nil, n.Site, &l.Errors).One(n.Residual))
}

// boxed has a condition read a side's columns from arrays, which are never NULL.
func boxed(condition *plan.Expr, side *extended) *plan.Expr {
	boxes := map[string]string{}
	return condition.Substitute(func(column *plan.Expr) *plan.Expr {
		if side.step.Props().Schema.Index(column.Column) < 0 {
			return column
		}
		if boxes[column.Column] == "" {
			boxes[column.Column] = side.add(column.Column, "_box", "ARRAY[{0}]", types.Array(column.Type))
		}
		return raw("{0}[1]", column.Type, plan.Column(types.Field{Name: boxes[column.Column], Type: types.Array(column.Type)}))
	})
}

// sides starts on helpers for a join's inputs, and gives it keys that Flink can hash.
func sides(n *plan.Join) (left, right *extended) {
	left = extend(n.Left, n.Right.Props().Schema...)
	leftKeys, rightKeys := n.KeyColumns()
	leftKeys = left.keys(leftKeys)
	right = extend(n.Right, left.taken...)
	n.Keys = nil
	for i, key := range right.keys(rightKeys) {
		n.Keys = append(n.Keys, plan.Pair{Left: leftKeys[i], Right: key})
	}
	return left, right
}

// finish puts the step with its helpers in the place of an input.
func (x *extended) finish(input *plan.Node) plan.Node {
	*input = x.node()
	return *input
}

// interval writes the span as the only condition on time attributes, which is
// how Flink recognizes the join. Other conditions read copies.
func (l *lowering) interval(n *plan.Join) *sqlgen.Select {
	l.checkInterval(n.Site, n.Span.Lower, n.Span.Upper)
	copied := *n
	copied.Left, copied.Right = l.withPlainTimes(n.Left, n.On.Left), l.withPlainTimes(n.Right, n.On.Right)
	copied.Keys = slices.DeleteFunc(slices.Clone(n.Keys), func(key plan.Pair) bool { return key == n.On })
	left, right := sides(&copied)

	between := "{1} BETWEEN " + dialect.Shift("{0}", n.Span.Lower) + " AND " + dialect.Shift("{0}", n.Span.Upper)
	terms := []*plan.Expr{raw(between, types.Bool, n.Left.Props().Column(n.On.Left), n.Right.Props().Column(n.On.Right))}
	sideOf, copies := map[string]*extended{n.On.Left: left, n.On.Right: right}, map[string]string{}
	for _, term := range plan.Conjuncts(n.Residual) {
		if boundsSpan(term, n.On) && !slices.Contains(n.Keys, n.On) {
			continue
		}
		terms = append(terms, term.Substitute(func(column *plan.Expr) *plan.Expr {
			side := sideOf[column.Column]
			if side == nil {
				return column
			}
			if copies[column.Column] == "" {
				copies[column.Column] = side.add(column.Column, "_copy", dialect.Opaque("CAST({0} AS TIMESTAMP(6))"), types.Time)
			}
			return plan.Column(types.Field{Name: copies[column.Column], Type: types.Time})
		}))
	}
	copied.Residual = plan.And(terms...)
	if n.Kind == plan.Anti {
		copied.Kind = plan.Left
	}
	s := l.Join(&copied, l.Table(left.finish(&copied.Left)), l.Table(right.finish(&copied.Right)))
	if n.Kind == plan.Anti {
		s.Where = append(s.Where, s.Column(n.On.Right)+" IS NULL")
	}
	return only(s, n.Schema)
}

// boundsSpan reports whether a term only compares the two times, each shifted by a constant.
func boundsSpan(term *plan.Expr, on plan.Pair) bool {
	if !slices.Contains([]*op.Op{op.Lt, op.Le, op.Gt, op.Ge, op.Eq}, term.Op) {
		return false
	}
	a, _ := plan.Shifted(term.Args[0])
	b, _ := plan.Shifted(term.Args[1])
	return on == plan.Pair{Left: a, Right: b} || on == plan.Pair{Left: b, Right: a}
}
