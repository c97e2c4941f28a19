package steps

import (
	"slices"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/types"
)

func each[T any](items []T, f func(T) string) []string {
	out := make([]string, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func list(items []string) string { return strings.Join(items, ", ") }

// and joins the tests that are not empty. Of none it is true.
func and(tests ...string) string {
	tests = slices.DeleteFunc(slices.Clone(tests), func(test string) bool { return test == "" })
	if len(tests) == 0 {
		return "TRUE"
	}
	return strings.Join(tests, " AND ")
}

// columns returns the quoted names of fields.
func columns(fields types.Schema) []string { return qualified("", fields) }

func qualified(prefix string, fields types.Schema) []string {
	return each(fields, func(f types.Field) string { return prefix + Quote(f.Name) })
}

// plus returns items with more after them, and leaves items as they are.
func plus(items []string, more ...string) []string { return slices.Concat(items, more) }

func as(value, name string) string { return value + " AS " + name }

// pick returns the named fields of a step, each once.
func pick(step plan.Node, names ...[]string) types.Schema {
	var distinct []string
	seen := map[string]bool{}
	for _, name := range slices.Concat(names...) {
		if !seen[name] {
			seen[name], distinct = true, append(distinct, name)
		}
	}
	return plan.Pick(step.Props().Schema, distinct)
}

// read returns the columns that expressions read.
func read(exprs ...*plan.Expr) []string {
	var names []string
	plan.VisitAll(exprs, func(e *plan.Expr) {
		if e.IsColumn() {
			names = append(names, e.Column)
		}
	})
	return names
}

func operands(calls []plan.Output) []string {
	exprs := make([]*plan.Expr, len(calls))
	for i, call := range calls {
		exprs[i] = call.Expr
	}
	return read(exprs...)
}

// A query is SELECTs with UNION ALL between them.
type query []*sqlgen.Select

// from starts a SELECT. Tests that are empty are left out of its WHERE.
func from(source string, items []string, where ...string) query {
	s := &sqlgen.Select{From: source, Items: make([]sqlgen.Item, len(items))}
	for i, item := range items {
		s.Items[i].SQL = item
	}
	if len(items) == 0 {
		s.Items = []sqlgen.Item{{SQL: "1"}}
	}
	s.Where = slices.DeleteFunc(slices.Clone(where), func(test string) bool { return test == "" })
	return query{s}
}

func (q query) groupBy(keys []string) query {
	q[0].GroupBy = keys
	return q
}

func union(queries ...query) query { return slices.Concat(queries...) }

func (q query) format(indent string) string {
	return Dialect.Body(sqlgen.Definition{Branches: q}, indent)
}

// join is a FROM clause of two relations, which it calls l and r.
func (l *lowering) join(left, kind, right, on string) string {
	if l.usesRowID {
		// Every table has a hidden column of that name, but no subquery has.
		left, right = "(FROM "+left+")", "(FROM "+right+")"
	}
	return left + " AS l" + sqlgen.Break + kind + " JOIN " + right + " AS r ON " + on
}

// same tests that the rows l and r agree on fields, with NULL equal to NULL.
func same(fields types.Schema) string { return sameAs(fields, fields) }

func sameAs(left, right types.Schema) string {
	tests := make([]string, len(left))
	for i, f := range left {
		operator := " IS NOT DISTINCT FROM "
		if f.NotNull && !f.Type.IsNested() {
			operator = " = "
		}
		tests[i] = "l." + Quote(f.Name) + operator + "r." + Quote(right[i].Name)
	}
	return and(tests...)
}

// touched is a FROM clause of the rows of table that have a key which is in changes.
func (l *lowering) touched(table, changes string, keys types.Schema) string {
	return l.join(table, "SEMI", changes, same(keys))
}

func interval(ms int64) string { return "to_microseconds(" + number(ms*1000) + ")" }
