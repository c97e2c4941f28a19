package lower

import (
	"slices"

	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// raw is an expression with a template of Flink's own SQL.
func raw(template string, t types.Type, args ...*plan.Expr) *plan.Expr {
	function := &op.Function{Implementations: []op.Implementation{op.SQL{For: dialect.Backend, Text: template}}}
	return &plan.Expr{Op: op.Native, Function: function, Args: args, Type: t}
}

// plainTime is a time attribute as an ordinary instant.
func plainTime(column *plan.Expr) *plan.Expr { return plan.CallAs(types.Time, op.Widen, column) }

// withPlainTimes returns a step whose time attributes, but for those to keep,
// are ordinary instants. Flink plans a step differently if it sees one.
func (l *lowering) withPlainTimes(step plan.Node, keep ...string) plan.Node {
	outputs, changed := plan.Passing(step.Props().Schema), false
	for i, out := range outputs {
		if slices.Contains(l.flow(step).attributes, out.Name) && !slices.Contains(keep, out.Name) {
			outputs[i].Expr, changed = plainTime(out.Expr), true
		}
	}
	if !changed {
		return step
	}
	return plan.Derive(&plan.Project{Input: step, Outputs: outputs})
}

// extended adds helper columns to a step.
type extended struct {
	step   plan.Node
	taken  types.Schema
	helper []plan.Output
	// floats holds the step's float columns, and names hands out the names of helpers.
	floats map[string]types.Field
	names  plan.Namer
}

// extend starts on helpers for a step. Their names are not those of others either.
func extend(step plan.Node, others ...types.Field) *extended {
	x := &extended{step: step, taken: slices.Concat(step.Props().Schema, others), floats: map[string]types.Field{}}
	for _, field := range step.Props().Schema {
		if field.Type.IsFloat() {
			x.floats[field.Name] = field
		}
	}
	return x
}

func (x *extended) add(column, suffix, template string, t types.Type) string {
	field, found := x.floats[column]
	if !found {
		field, _ = x.step.Props().Schema.Field(column)
	}
	return x.compute(column+suffix, raw(template, t, plan.Column(field)))
}

// constant adds a string that the optimizer cannot take for a constant.
func (x *extended) constant(text string) string {
	return x.compute("mark", raw(dialect.Opaque("{0}"), types.String, plan.Text(text)))
}

func (x *extended) compute(base string, e *plan.Expr) string {
	if x.names == nil {
		x.names = plan.Namer{}.Reserve(x.taken)
	}
	name := x.names.Take(base)
	x.taken = append(x.taken, types.Field{Name: name})
	x.helper = append(x.helper, plan.Output{Name: name, Expr: e})
	return name
}

func (x *extended) isFloat(column string) bool { return x.floats[column].Type.IsFloat() }

// key returns the column by which to group or join in place of the given one.
func (x *extended) key(column string) string {
	if x.isFloat(column) {
		return x.add(column, "_key", dialect.FloatKey("{0}"), types.String)
	}
	return column
}

func (x *extended) keys(columns []string) []string {
	keys := make([]string, len(columns))
	for i, column := range columns {
		keys[i] = x.key(column)
	}
	return keys
}

// order returns the same order with no NaN in it, which Flink takes to equal anything.
func (x *extended) order(keys []plan.SortKey) []plan.SortKey {
	var order []plan.SortKey
	for _, key := range keys {
		if column := key.Column; x.isFloat(column) {
			order = append(order, plan.SortKey{Column: x.add(column, "_nan", dialect.NaNRank("{0}"), types.Int32), Descending: key.Descending})
			key.Column = x.add(column, "_number", dialect.WithoutNaN("{0}"), types.Float64)
		}
		order = append(order, key)
	}
	return order
}

func (x *extended) node() plan.Node {
	if x.helper == nil {
		return x.step
	}
	return plan.Extend(x.step, x.helper...)
}

func sortable(step plan.Node, keys []plan.SortKey) (plan.Node, []plan.SortKey) {
	x := extend(step)
	order := x.order(keys)
	return x.node(), order
}

// only leaves s with just the columns of a schema.
func only(s *sqlgen.Select, schema types.Schema) *sqlgen.Select {
	items := make([]sqlgen.Item, len(schema))
	for i, field := range schema {
		items[i] = s.Item(field.Name)
	}
	s.Set(items)
	return s
}
