package lower

import (
	"slices"

	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

func (l *lowering) aggregate(n *plan.Aggregate) *sqlgen.Select {
	n = l.withFilterClauses(n)
	input := n.Input
	if n.Emit == plan.Revising {
		input = l.withPlainTimes(input)
	}
	x := extend(input, n.Schema...)
	keys := x.keys(n.Keys)
	s := l.Open(x.node(), append(operands(n.Calls), keys...)...)
	grouped := &sqlgen.Select{From: s.From, Where: s.Where, Sealed: true, Label: n.Label}
	for i, key := range keys {
		item := s.Item(key)
		if !slices.Contains(grouped.GroupBy, item.SQL) {
			grouped.GroupBy = append(grouped.GroupBy, item.SQL)
		}
		if field := n.Schema[i]; key != field.Name {
			item = sqlgen.Item{Name: field.Name, SQL: dialect.Cast(item.SQL, dialect.TypeName(field.Type)), Computed: true}
		}
		grouped.Items = append(grouped.Items, item)
	}
	if n.Input.Props().Updating || l.flow(n.Input).revised != nil {
		l.Dialect = dialect.Retractable
	} else if !l.streaming && slices.ContainsFunc(n.Calls, func(call plan.Output) bool { return call.Expr.Op == op.Collect }) {
		l.Dialect = dialect.BesideCollect
	}
	grouped.Items = append(grouped.Items, l.Calls(s, n.Site, n.Calls, "")...)
	l.Dialect = dialect.Flink
	if len(n.Keys) == 0 { // Without its aggregates this SELECT would be a plain one.
		return l.Close(grouped)
	}
	return grouped
}

func operands(calls []plan.Output) []string {
	var columns []string
	for _, call := range calls {
		for _, arg := range call.Expr.Args {
			if arg.IsColumn() {
				columns = append(columns, arg.Column)
			}
		}
	}
	return columns
}

// withFilterClauses writes a stream's filtered distinct counts with FILTER. Flink
// then keeps one set of values for all the counts of a column, and not one for each.
func (l *lowering) withFilterClauses(n *plan.Aggregate) *plan.Aggregate {
	project, projected := n.Input.(*plan.Project)
	if !l.streaming || !projected || l.uses[project] > 1 {
		return n
	}
	copied, outputs, taken := *n, slices.Clone(project.Outputs), slices.Clone(project.Schema)
	copied.Calls = slices.Clone(n.Calls)
	add := func(base string, e *plan.Expr) *plan.Expr {
		field := types.Field{Name: plan.FreshName(taken, base), Type: e.Type}
		outputs, taken = append(outputs, plan.Output{Name: field.Name, Expr: e}), append(taken, field)
		return plan.Column(field)
	}
	for i, call := range n.Calls {
		if call.Expr.Op != op.CountDistinct || !call.Expr.Args[0].IsColumn() {
			continue
		}
		e := project.Outputs[project.Schema.Index(call.Expr.Args[0].Column)].Expr
		if e.Op == op.Case && len(e.Args) == 3 && e.Args[1].IsColumn() && !e.Type.IsFloat() && e.Args[2].IsLiteral() && !e.Args[2].NotNull {
			copied.Calls[i].Expr = raw("COUNT(DISTINCT {0}) FILTER (WHERE {1})", call.Expr.Type, add("counted", e.Args[1]), add("counts", e.Args[0]))
		}
	}
	if len(outputs) == len(project.Outputs) {
		return n
	}
	read := append(operands(copied.Calls), n.Keys...)
	outputs = slices.DeleteFunc(outputs, func(out plan.Output) bool { return !out.Expr.IsColumn() && !slices.Contains(read, out.Name) })
	copied.Input = plan.Derive(&plan.Project{Input: project.Input, Outputs: outputs})
	return &copied
}
