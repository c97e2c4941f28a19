package lower

import (
	"slices"

	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// evaluate writes expressions over the rows of input, and returns those rows
// with any helper columns that the SQL refers to.
func (l *lowering) evaluate(step, input plan.Node, exprs ...*plan.Expr) (rows *pb.Relation, sql []string) {
	scope := l.scope(input, step.Props().Site)
	rows, exprs = l.hoistPlugins(step, l.table(input).Relation, exprs)
	sql = scope.Write(exprs...)
	for _, layer := range scope.Layers() {
		helpers := make([]rel.Column, len(layer))
		for i, item := range layer {
			helpers[i] = rel.As(item.SQL, item.Name)
		}
		rows = rel.With(rows, helpers...)
	}
	return rows, sql
}

// inline returns a scope that uses no helper columns.
func (l *lowering) inline(site plan.Site) *sqlgen.Scope { return l.scope(nil, site) }

func (l *lowering) scope(input plan.Node, site plan.Site) *sqlgen.Scope {
	scope := l.dialect.Scope(input, site, &l.errs)
	scope.Total = &l.sqlBytes
	return scope
}

// apply writes what build makes of a value that is already SQL.
func (l *lowering) apply(sql string, t types.Type, build func(*plan.Expr) *plan.Expr) string {
	scope := l.inline(plan.Site{})
	scope.Column = func(string) string { return sql }
	return scope.One(build(plan.Column(types.Field{Name: "value", Type: t})))
}

func (l *lowering) goneColumn() *plan.Expr {
	return plan.Column(types.Field{Name: l.helper("gone").name, Type: types.Bool, NotNull: true})
}

func (l *lowering) project(n *plan.Project) table {
	t := l.table(n.Input)
	exprs := make([]*plan.Expr, len(n.Outputs))
	for i, out := range n.Outputs {
		if exprs[i] = out.Expr; t.gone && out.Expr.MayFail {
			exprs[i] = plan.If(l.goneColumn(), plan.Null(out.Expr.Type), out.Expr)
		}
	}
	rows, sql := l.evaluate(n, n.Input, exprs...)
	outputs := make([]rel.Column, len(n.Outputs))
	for i, out := range n.Outputs {
		if outputs[i].SQL = sql[i]; out.Expr.Column != out.Name {
			outputs[i].Name = out.Name
		}
	}
	if t.gone {
		outputs = append(outputs, l.helper("gone").column())
	}
	t.key = slices.Clone(t.key)
	for i, name := range t.key {
		t.key[i] = n.Renamed(name)
	}
	return t.over(rel.Select(rows, outputs...))
}

func (l *lowering) filter(n *plan.Filter) table {
	t := l.table(n.Input)
	byKey := true
	n.Predicate.Visit(func(e *plan.Expr) { byKey = byKey && (!e.IsColumn() || slices.Contains(t.key, e.Column)) })
	if !n.Updating || (byKey && !t.gone) {
		rows, sql := l.evaluate(n, n.Input, n.Predicate)
		filtered := rel.Where(rows, sql[0])
		if rows != t.Relation {
			filtered = pick(filtered, n)
		}
		return t.over(filtered)
	}
	// A row that stops passing must delete what its key last gave.
	yes, no := plan.Literal(types.BoolValue(true)), plan.Literal(types.BoolValue(false))
	gone := plan.If(n.Predicate, no, yes)
	if t.gone {
		gone = plan.Call(op.Case, l.goneColumn(), yes, n.Predicate, no, yes)
	}
	rows, sql := l.evaluate(n, n.Input, gone)
	t.gone = true
	return t.over(rel.Select(rows, append(columns(n.Schema.Names()...), l.helper("gone").is(sql[0]))...))
}

func (l *lowering) union(n *plan.Union) table {
	for _, branch := range n.Branches {
		if branch.Props().Bounded != n.Bounded {
			l.refuse(n, "Spark cannot put a stream and a bounded table together").Instead("read both as streams")
		}
	}
	t, branches := l.together(n.Branches...)
	return t.over(rel.Union(branches...))
}

// together returns what a step that reads several inputs inherits, and their relations.
func (l *lowering) together(inputs ...plan.Node) (t table, relations []*pb.Relation) {
	for _, input := range inputs {
		in := l.table(input)
		relations, t.appends = append(relations, in.Relation), t.appends || in.appends
		for _, stage := range in.stages {
			if !slices.Contains(t.stages, stage) {
				t.stages = append(t.stages, stage)
			}
		}
	}
	return t, relations
}
