package lower

import (
	"strings"
	"time"

	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
)

var joinTypes = map[plan.JoinKind]pb.JoinType{
	plan.Inner: pb.JoinType_JOIN_TYPE_INNER,
	plan.Left:  pb.JoinType_JOIN_TYPE_LEFT_OUTER,
	plan.Full:  pb.JoinType_JOIN_TYPE_FULL_OUTER,
	plan.Semi:  pb.JoinType_JOIN_TYPE_LEFT_SEMI,
	plan.Anti:  pb.JoinType_JOIN_TYPE_LEFT_ANTI,
}

func (l *lowering) join(n *plan.Join) table {
	if over := l.asOver(n); over != nil {
		return l.table(over)
	}
	t, sides := l.together(n.Left, n.Right)
	leftBounded, rightBounded := n.Left.Props().Bounded, n.Right.Props().Bounded
	switch {
	case n.Strategy == plan.AsOf && n.Bounded:
		return l.table(plan.Expand(n))
	case n.Strategy == plan.AsOf:
		l.refuse(n, "Spark has no as-of join of streams").Instead("join within an interval, or run the job as a batch")
	case n.Updating || (n.Kind == plan.Semi && n.Strategy == plan.Regular && !n.Bounded && (leftBounded || n.Residual != nil)):
		l.refuse(n, "Spark runs this kind of join on a stream only with a bound on time").
			Instead("join within an interval or a window, or use an inner join")
	case leftBounded || rightBounded:
		return t.over(rel.Join(joinTypes[n.Kind], sides[0], sides[1], strings.Join(l.joinTerms(n), "\nAND ")))
	default:
		t.appends = true
		return t.over(l.joinStreams(n, sides[0], sides[1]))
	}
	return t.over(sides[0])
}

func (l *lowering) joinTerms(n *plan.Join) []string {
	scope := l.inline(n.Site)
	var terms []string
	for _, term := range plan.Conjuncts(n.Condition()) {
		terms = append(terms, scope.Term(term))
	}
	return terms
}

func (l *lowering) joinStreams(n *plan.Join, left, right *pb.Relation) *pb.Relation {
	terms, kind := l.joinTerms(n), joinTypes[n.Kind]
	for _, key := range n.Keys { // Spark looks a key up in its state by its bytes, where NULL finds NULL
		if !n.Left.Props().Column(key.Left).NotNull && !n.Right.Props().Column(key.Right).NotNull {
			terms = append(terms, rel.Ident(key.Left)+" IS NOT NULL", rel.Ident(key.Right)+" IS NOT NULL")
		}
	}
	leftTime, rightTime := l.helper("left_time"), l.helper("right_time")
	switch n.Strategy {
	case plan.Windowed:
		left = rel.With(left, leftTime.marked(rel.Ident(n.Left.Props().Bounds.End)))
		right = rel.With(right, rightTime.marked(rel.Ident(n.Right.Props().Bounds.End)))
		terms = append(terms, leftTime.sql+" = "+rightTime.sql)
		if n.Kind == plan.Inner || n.Kind == plan.Semi {
			l.program.note("On Spark, a window join emits each match at once, without waiting for the window to close.")
		}
	case plan.Interval:
		// Spark drops a row that is on the watermark, so it is shown later times.
		left = rel.With(left, leftTime.marked(shifted(rel.Ident(n.On.Left), time.Millisecond)))
		right = rel.With(right, rightTime.marked(shifted(rel.Ident(n.On.Right), time.Millisecond)))
		terms = append(terms,
			rightTime.sql+" >= "+shifted(leftTime.sql, n.Span.Lower), rightTime.sql+" <= "+shifted(leftTime.sql, n.Span.Upper))
	default:
		if n.Kind == plan.Semi { // with one right row a key, an inner join gives each left row once
			_, keys := n.KeyColumns()
			right, kind = l.firstToArrive(right, n.Right.Props().Schema, keys), joinTypes[plan.Inner]
		}
	}
	if len(n.Keys) == 0 {
		leftKey, rightKey := l.helper("left_key"), l.helper("right_key")
		left, right = rel.With(left, leftKey.is(constantKey)), rel.With(right, rightKey.is(constantKey))
		terms = append(terms, leftKey.sql+" = "+rightKey.sql)
	}
	on := strings.Join(terms, "\nAND ")
	if n.Kind == plan.Anti {
		return pick(rel.Where(rel.Join(joinTypes[plan.Left], left, right, on), rightTime.sql+" IS NULL"), n)
	}
	return pick(rel.Join(kind, left, right, on), n)
}
