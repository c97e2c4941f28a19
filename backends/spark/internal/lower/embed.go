package lower

import (
	"errors"
	"maps"
	"runtime"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// RelationPlugin implements an extension with a message for a plugin.
type RelationPlugin struct {
	forSpark
	Message func(*Embedding) (proto.Message, error)
}

// CommandPlugin implements an extension of no rows. Its message is run while
// the session is set up, so it belongs only in a plan that is queried.
type CommandPlugin RelationPlugin

// Embedding serializes the parts of Spark Connect that a plugin's message
// holds. What goes wrong becomes a refusal of the step.
type Embedding struct {
	// Inputs are the relations of an extension's tables.
	Inputs [][]byte

	l    *lowering
	step plan.Node
}

func (l *lowering) embed(n *plan.Extension, views []string, message func(*Embedding) (proto.Message, error)) *anypb.Any {
	e := &Embedding{l: l, step: n}
	for _, view := range views {
		e.Inputs = append(e.Inputs, e.serialize(rel.Table(view, nil, false)))
	}
	return e.pack(message(e))
}

// A program is the same bytes each time, whatever maps its messages hold.
var stable = proto.MarshalOptions{Deterministic: true}

func (e *Embedding) serialize(message proto.Message) []byte {
	data, err := stable.Marshal(message)
	if err != nil {
		e.l.refuse(e.step, "%v", err)
	}
	return data
}

func (e *Embedding) pack(message proto.Message, err error) *anypb.Any {
	packed, ready := message.(*anypb.Any)
	if err == nil && !ready {
		packed = &anypb.Any{}
		err = anypb.MarshalFrom(packed, message, stable)
	}
	if err != nil {
		e.l.refuse(e.step, "%v", err)
	}
	return packed
}

// Relation returns the relation that a plugin makes of a message.
func (e *Embedding) Relation(message proto.Message) []byte {
	return e.serialize(&pb.Relation{Kind: &pb.Relation_Extension{Extension: e.pack(message, nil)}})
}

// Alias names a serialized relation, without parsing it again.
func Alias(relation []byte, alias string) []byte {
	const subqueryAlias, input, name = 16, 1, 2
	field := func(number protowire.Number, data []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), data)
	}
	return field(subqueryAlias, slices.Concat(field(input, relation), field(name, []byte(alias))))
}

// Expression returns Spark SQL as an expression.
func (e *Embedding) Expression(sql string) []byte { return e.serialize(rel.Expression(sql)) }

// Options returns the options that are for Spark, with their secrets.
func (e *Embedding) Options(options connectors.Options) []backends.Setting {
	return e.l.options.Raw(options)
}

// Values writes outputs as Spark SQL over one row of each table. A column is
// qualified by the alias of its table, where that is not empty.
func (e *Embedding) Values(tables []expr.Table, aliases []string, outputs []expr.Output) []rel.Column {
	steps, err := resolve(tables, outputs, e.l.plan.Bounded())
	if mistakes, ok := errors.AsType[plan.Errors](err); ok {
		_, here, _, _ := runtime.Caller(0)
		for _, mistake := range mistakes {
			if file, _ := mistake.Site.Position(); file == here { // a node that the user did not build
				mistake.Site = e.step.Props().Site
			}
			e.l.errs.Add(mistake)
		}
		return nil
	}
	selected := steps[len(tables)]
	values := trace(selected, steps[:len(tables)], aliases)
	if values == nil {
		e.l.refuse(e.step, "a value in its message must come from one row, with no aggregate, frame or subquery").
			Instead("compute that in a table, and pass the table as an input")
		return nil
	}
	scope := e.l.inline(e.step.Props().Site)
	scope.Column = func(sql string) string { return sql }
	var out []rel.Column
	for _, name := range selected.Props().Schema.Names() {
		out = append(out, rel.As(scope.One(values[name]), name))
	}
	return out
}

// resolve has the compiler check and type outputs, as a selection from the
// cross join of tables. It returns the step of each table, and then that one.
func resolve(tables []expr.Table, outputs []expr.Output, batch bool) ([]plan.Node, error) {
	var rows expr.Table
	for i, table := range tables {
		if i == 0 {
			rows = table
		} else {
			rows = rows.CrossJoin(table)
		}
	}
	// An extension keeps every column of its inputs.
	all := expr.Extension{
		Name: "values", Columns: expr.Columns(types.Schema{{Name: "unused", Type: types.Bool}}),
		Inputs: append(slices.Clip(tables), rows.Select(outputs...)), Implementations: []op.Implementation{forSpark{}},
	}
	job := expr.NewJob("values", expr.CreateSink("values", all.Table(), connectors.Discard{}))
	p, err := compile.Job(job, compile.Options{Batch: batch, NoRewrites: true})
	if err != nil {
		return nil, err
	}
	return p.Sinks[0].Input.(*plan.Extension).Tables, nil
}

// trace returns each column of step as an expression over tables, in which a
// column's name is its SQL. It returns nil if more than projections and their
// cross join lie between.
func trace(step plan.Node, tables []plan.Node, aliases []string) map[string]*plan.Expr {
	last := len(tables) - 1
	if last == 0 {
		if values := columnsOf(step, tables[0], aliases[0]); values != nil {
			return values
		}
	}
	switch n := step.(type) {
	case *plan.Project:
		below := trace(n.Input, tables, aliases)
		values := map[string]*plan.Expr{}
		for _, out := range n.Outputs {
			known := below != nil
			out.Expr.Visit(func(e *plan.Expr) { known = known && (!e.IsColumn() || below[e.Column] != nil) })
			if !known {
				return nil
			}
			values[out.Name] = out.Expr.Substitute(func(column *plan.Expr) *plan.Expr { return below[column.Column] })
		}
		return values
	case *plan.Join:
		if last > 0 {
			left, right := trace(n.Left, tables[:last], aliases[:last]), trace(n.Right, tables[last:], aliases[last:])
			if left != nil && right != nil {
				maps.Copy(left, right)
				return left
			}
		}
	}
	return nil
}

// columnsOf returns nil unless step is table, or what table only renames.
func columnsOf(step, table plan.Node, alias string) map[string]*plan.Expr {
	renaming, _ := table.(*plan.Project)
	if step != table && (renaming == nil || renaming.Input != step) {
		return nil
	}
	values := map[string]*plan.Expr{}
	for i, field := range table.Props().Schema {
		name, sql := field.Name, rel.Ident(field.Name)
		if step != table {
			name = renaming.Outputs[i].Expr.Column
		}
		if alias != "" {
			sql = rel.Ident(alias) + "." + sql
		}
		// The plugin may bind the value to a relation whose types are not the declared ones.
		field.Name = castTo(field.Type, sql)
		values[name] = plan.Column(field)
	}
	return values
}
