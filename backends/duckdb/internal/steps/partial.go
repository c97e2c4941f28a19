package steps

import (
	"slices"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// A monoid says how summaries of sets of rows become the summary of them all.
// NULL is the summary of no rows.
type monoid struct {
	// merge is an aggregate of a column of summaries.
	merge func(column string) string
	// pair joins two summaries that are not NULL.
	pair func(a, b string) string
}

var (
	adding = monoid{
		merge: func(c string) string { return "SUM(" + c + ")" },
		pair:  func(a, b string) string { return a + " + " + b },
	}
	lowest = monoid{
		merge: func(c string) string { return "MIN(" + c + ")" },
		pair:  func(a, b string) string { return "least(" + a + ", " + b + ")" },
	}
	highest = monoid{
		merge: func(c string) string { return "MAX(" + c + ")" },
		pair:  func(a, b string) string { return "greatest(" + a + ", " + b + ")" },
	}
	appending = monoid{
		merge: func(c string) string { return "flatten(" + gather(c) + ")" },
		pair:  func(a, b string) string { return "list_concat(" + a + ", " + b + ")" },
	}
	uniting = monoid{
		merge: func(c string) string { return "list_distinct(flatten(" + gather(c) + "))" },
		pair:  func(a, b string) string { return "list_distinct(list_concat(" + a + ", " + b + "))" },
	}
	pooling = monoid{
		merge: func(c string) string {
			return "list_reduce(" + gather(c) + ", lambda " + reserved + "a, " + reserved + "b: " + pooled(reserved+"a", reserved+"b") + ")"
		},
		pair: pooled,
	}
)

func gather(column string) string { return "list(" + column + ") FILTER (" + column + " IS NOT NULL)" }

// pooled joins two counts, means and sums of squared deviations, by the formula
// of Chan, Golub and LeVeque. Sums of squares would cancel for large values.
func pooled(a, b string) string {
	return strings.NewReplacer("A.", "("+a+").", "B.", "("+b+").").Replace(
		"struct_pack(n := A.n + B.n, mean := A.mean + (B.mean - A.mean) * B.n / (A.n + B.n), " +
			"squares := A.squares + B.squares + (B.mean - A.mean) * (B.mean - A.mean) * A.n * B.n / (A.n + B.n))")
}

// A partial is a summary of rows that merges with others.
type partial struct {
	column
	monoid
	// of is the aggregate that summarises rows.
	of string
}

// summaries is aggregate calls, taken apart into partials.
type summaries struct {
	partials []partial
	// results computes each call from the partials, under its name.
	results []string

	// weighted is set where rows can be withdrawn. The calls must then be subtractable.
	weighted bool
	// over is the OVER clause of each aggregate, or "".
	over string
}

// rowCount is the first partial of every summary.
const rowCount = reserved + "0"

func newSummaries(weighted bool, over string) *summaries {
	s := &summaries{weighted: weighted, over: over}
	s.count("")
	return s
}

func (l *lowering) summarise(step plan.Node, calls []plan.Output) *summaries {
	s := newSummaries(false, "")
	for _, call := range calls {
		s.call(call, l.arguments(step, call))
	}
	return s
}

func (l *lowering) arguments(step plan.Node, call plan.Output) []string {
	return l.dialect.Scope(nil, step.Props().Site, &l.writer.Errors).Write(call.Expr.Args...)
}

// subtractable reports whether a call stays exact when rows are taken out of its partials.
func subtractable(input plan.Node, call plan.Output) bool {
	switch e := call.Expr; e.Op {
	case op.CountRows, op.Count:
		return true
	case op.Sum:
		return !e.Type.IsFloat()
	case op.Mean:
		// Floats that were made of integers can be summed as integers.
		project, ok := input.(*plan.Project)
		return ok && slices.ContainsFunc(project.Outputs, func(out plan.Output) bool {
			return out.Name == e.Args[0].Column && out.Expr.Op == op.Widen && out.Expr.Args[0].Type.IsInteger()
		})
	default:
		return false
	}
}

func countsDistinct(call plan.Output) bool {
	return call.Expr.Op == op.CountDistinct || call.Expr.Op == op.ApproxCountDistinct
}

// add returns the column of a partial, which calls share where they can.
func (s *summaries) add(typeName string, m monoid, of string) string {
	if i := slices.IndexFunc(s.partials, func(p partial) bool { return p.of == of }); i >= 0 {
		return s.partials[i].name
	}
	return s.append(typeName, m, of)
}

func (s *summaries) append(typeName string, m monoid, of string) string {
	name := reserved + number(len(s.partials))
	s.partials = append(s.partials, partial{column{name, typeName}, m, of})
	return name
}

// count counts the values of a column, or with "" the rows.
func (s *summaries) count(value string) string {
	var of string
	switch {
	case s.weighted && value == "":
		of = "SUM(" + Weight + ")"
	case s.weighted:
		of = "SUM(" + Weight + ") FILTER (" + value + " IS NOT NULL)"
	case value == "":
		of = "COUNT(*)"
	default:
		of = "COUNT(" + value + ")"
	}
	return s.add("BIGINT", adding, of+s.over)
}

func (s *summaries) sum(value string, t types.Type) string {
	// Only the whole sum has to fit its type.
	wide := TypeName(t)
	if t.IsInteger() || (t.IsFloat() && s.weighted) {
		wide = "HUGEINT"
	}
	if !s.weighted {
		return s.add(wide, adding, "SUM("+value+")"+s.over)
	}
	return "CASE WHEN " + s.count(value) + " > 0 THEN " + s.add(wide, adding, "SUM("+cast(value, wide)+" * "+Weight+")") + " END"
}

func (s *summaries) moments(value string) string {
	count := "COUNT(" + value + ")" + s.over
	return s.add("STRUCT(n DOUBLE, mean DOUBLE, squares DOUBLE)", pooling,
		"CASE WHEN "+count+" > 0 THEN struct_pack(n := "+cast(count, "DOUBLE")+", mean := AVG("+value+")"+s.over+
			", squares := covar_pop("+value+", "+value+")"+s.over+" * "+count+") END")
}

func (s *summaries) call(call plan.Output, args []string) {
	s.result(call, s.value(call.Expr, args))
}

func (s *summaries) result(call plan.Output, value string) {
	s.results = append(s.results, as(cast(value, TypeName(call.Expr.Type)), Quote(call.Name)))
}

func (s *summaries) value(e *plan.Expr, args []string) string {
	if e.Op == op.CountRows {
		return rowCount
	}
	x, typeName := args[0], TypeName(e.Args[0].Type)
	switch e.Op {
	case op.Count:
		return "COALESCE(" + s.count(x) + ", 0)"
	case op.Sum:
		return s.sum(x, e.Type)
	case op.Mean:
		return s.sum(x, e.Type) + " / " + s.count(x)
	case op.Variance:
		return "(" + s.moments(x) + ").squares / NULLIF((" + s.moments(x) + ").n - 1, 0)"
	case op.VariancePop:
		return "(" + s.moments(x) + ").squares / (" + s.moments(x) + ").n"
	case op.Min:
		return s.add(typeName, lowest, "MIN("+x+")"+s.over)
	case op.Max:
		return s.add(typeName, highest, "MAX("+x+")"+s.over)
	case op.First, op.Last:
		m, aggregate := lowest, "MIN"
		if e.Op == op.Last {
			m, aggregate = highest, "MAX"
		}
		pair := "STRUCT(place " + TypeName(e.Args[1].Type) + ", value " + typeName + ")"
		return "(" + s.add(pair, m, extreme(aggregate, x, args[1])+s.over) + ").value"
	case op.Collect:
		return "list_sort(" + s.add(typeName+"[]", appending, gather(x)+s.over) + ")"
	case op.CountDistinct, op.ApproxCountDistinct:
		return "COALESCE(len(" + s.add(typeName+"[]", uniting, "list_distinct("+gather(x)+s.over+")") + "), 0)"
	default:
		panic("steps: no partial for " + e.Op.Name)
	}
}

func (s *summaries) columns() []column {
	out := make([]column, len(s.partials))
	for i, p := range s.partials {
		out[i] = p.column
	}
	return out
}

func (s *summaries) names() []string {
	return each(s.partials, func(p partial) string { return p.name })
}

// ofRows summarises the rows of each key.
func (s *summaries) ofRows(rows string, keys []string, where ...string) query {
	items := each(s.partials, func(p partial) string { return as(cast(p.of, p.typeName), p.name) })
	return from(rows, plus(keys, items...), where...).groupBy(keys)
}

// merged joins the summaries of each key.
func (s *summaries) merged(rows string, keys []string, where ...string) query {
	items := each(s.partials, func(p partial) string { return as(cast(p.merge(p.name), p.typeName), p.name) })
	return from(rows, plus(keys, items...), where...).groupBy(keys)
}
