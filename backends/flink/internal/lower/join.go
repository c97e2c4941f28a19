package lower

import (
	"slices"
	"strings"

	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

func (l *lowering) join(n *plan.Join) *sqlgen.Select {
	switch {
	case n.Strategy == plan.AsOf && n.Bounded:
		return nil
	case n.Strategy == plan.AsOf:
		return l.asOf(n)
	case n.Strategy == plan.Lookup && waitsForTable(n):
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
	left, right := sides(&copied)
	return only(l.Join(&copied, l.Table(left.finish(&copied.Left)), l.Table(right.finish(&copied.Right))), n.Schema)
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
	column := func(e *plan.Expr) string {
		for e.Op == op.AddInterval && e.Args[1].IsLiteral() {
			e = e.Args[0]
		}
		return e.Column
	}
	a, b := column(term.Args[0]), column(term.Args[1])
	return on == plan.Pair{Left: a, Right: b} || on == plan.Pair{Left: b, Right: a}
}

// chain returns the source that leads to a step through projections and filters alone, or nil.
func chain(step plan.Node) (source *plan.Source, filtered bool) {
	for {
		switch n := step.(type) {
		case *plan.Source:
			return n, filtered
		case *plan.Project:
			step = n.Input
		case *plan.Filter:
			step, filtered = n.Input, true
		default:
			return nil, filtered
		}
	}
}

// reread copies such a chain, with its source read in another form.
func (l *lowering) reread(step plan.Node, as form) plan.Node {
	switch n := step.(type) {
	case *plan.Project:
		copied := *n
		copied.Input = l.reread(n.Input, as)
		return &copied
	case *plan.Filter:
		copied := *n
		copied.Input = l.reread(n.Input, as)
		return &copied
	default:
		source, _ := chain(step)
		copied := *source
		l.forms[&copied] = as
		return &copied
	}
}

// waitsForTable reports whether a lookup can be a temporal join, which holds each
// row of the stream until the table has ended. It needs a watermark and a key.
func waitsForTable(n *plan.Join) bool {
	_, keys := n.KeyColumns()
	source, _ := chain(n.Right)
	return source != nil && !source.Connector.Reads().Updating && len(keys) > 0 && n.Right.Props().UniqueOn(keys) &&
		n.Left.Props().Bounds == nil && eventTime(n.Left) != ""
}

// eventTime returns a column of a step that carries a watermark, or "".
func eventTime(step plan.Node) string {
	for _, input := range plan.Walk(step) {
		if source, ok := input.(*plan.Source); ok && source.ProcessingTime != "" {
			return ""
		}
	}
	if times := step.Props().Times; len(times) > 0 {
		return times[0]
	}
	return ""
}

func (l *lowering) lookup(n *plan.Join) *sqlgen.Select {
	copied := *n
	copied.Right = l.reread(n.Right, asLoaded)
	left, right := sides(&copied)
	_, keys := copied.KeyColumns()
	table := l.Close(l.Step(right.finish(&copied.Right)))
	left.finish(&copied.Left)
	s := l.temporal(&copied, table, keys, eventTime(n.Left), loadedColumn)
	if n.Kind == plan.Anti {
		s.Where = append(s.Where, s.Column(keys[0])+" IS NULL")
	}
	return only(s, n.Schema)
}

// temporal joins each left row with the version of its key that held at its time.
func (l *lowering) temporal(n *plan.Join, versions *sqlgen.Select, keys []string, leftTime, rightTime string) *sqlgen.Select {
	latest := l.first(versions, l.OverClause(versions.Columns(keys), []string{versions.Column(rightTime) + " DESC"}, ""), "ranked")
	latest.Label = "versions"
	if n.Kind == plan.Semi { // At most one version matches.
		n.Kind = plan.Inner
	} else if n.Kind == plan.Anti {
		n.Kind = plan.Left
	}
	return l.Join(n, l.Table(n.Left), l.Close(latest).From+" FOR SYSTEM_TIME AS OF l."+dialect.Quote(leftTime))
}

func (l *lowering) asOf(n *plan.Join) *sqlgen.Select {
	copied, changelog := *n, n.Right.Props().Updating
	if n.Right.Props().Bounded || len(n.Keys) == 0 || eventTime(n.Left) == "" || eventTime(n.Right) == "" {
		l.refuse(n.Site, "joins as of a time only on a key, and where both sides are streams with watermarks")
		return &sqlgen.Select{Items: l.Items(n.Schema, "")}
	}
	if changelog {
		source, filtered := chain(n.Right)
		if source == nil || filtered || !timesItsDeletes(source) {
			l.refuse(n.Site, "joins as of a time with a changelog only if that is an unfiltered topic whose event time is the records' timestamp, since a delete has no other time").
				Instead("take the event time from metadata.timestamp, or read the versions as a plain stream")
			return &sqlgen.Select{Items: l.Items(n.Schema, "")}
		}
		copied.Right = l.reread(n.Right, asChanges)
	}
	left, right := sides(&copied)
	_, keys := copied.KeyColumns()

	// Flink ignores a version that is older than one it has seen, so they are put
	// in order first. The count only keeps that step in the plan.
	const seen = "$seen"
	s := l.Close(l.Step(right.finish(&copied.Right)))
	columns := slices.Clone(s.Items)
	count := "COUNT(*) " + l.OverClause(s.Columns(keys), []string{s.Column(n.On.Right)}, "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW")
	s.Items = append(s.Items, sqlgen.Item{Name: seen, SQL: count, Computed: true})
	ordered := l.Define(sqlgen.Definition{Name: "ordered", Branches: []*sqlgen.Select{s}}, columns)
	ordered.Where = []string{dialect.Quote(seen) + " > 0"}

	left.finish(&copied.Left)
	s = only(l.temporal(&copied, ordered, keys, n.On.Left, n.On.Right), n.Schema)
	if live := "NOT r." + dialect.Quote(deletedColumn); changelog && n.Kind == plan.Inner {
		s.Where = append(s.Where, live)
	} else if changelog {
		for i, item := range s.Items {
			if strings.HasPrefix(item.SQL, "r.") {
				s.Items[i].SQL, s.Items[i].Computed = "CASE WHEN "+live+" THEN "+item.SQL+" END", true
			}
		}
	}
	return s
}

func timesItsDeletes(source *plan.Source) bool {
	kafka, ok := source.Connector.(connectors.Kafka)
	return ok && source.EventTime == kafka.Metadata.Timestamp
}
