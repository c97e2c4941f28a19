package lower

import (
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// ExpressionPlugin implements a function with a message for a plugin.
type ExpressionPlugin struct {
	forSpark
	Message func(operands [][]byte) (proto.Message, error)
}

func pluginOf(e *plan.Expr) (plugin ExpressionPlugin, ok bool) {
	if e.Op == op.Native {
		plugin, ok = op.ImplementationFor(dialect.Backend, e.Function.Implementations).(ExpressionPlugin)
	}
	return plugin, ok
}

// hoistPlugins moves each call of a plugin into a helper column of rows, since
// SQL text cannot hold a message.
func (l *lowering) hoistPlugins(step plan.Node, rows *pb.Relation, exprs []*plan.Expr) (*pb.Relation, []*plan.Expr) {
	h := &hoisting{Embedding: Embedding{l: l, step: step}, rows: rows, calling: map[*plan.Expr]bool{}, done: map[[2]*plan.Expr]*plan.Expr{}}
	exprs = slices.Clone(exprs)
	for i, e := range exprs {
		exprs[i] = h.rewrite(e, nil)
	}
	return h.rows, exprs
}

type hoisting struct {
	Embedding
	rows    *pb.Relation
	columns int
	calling map[*plan.Expr]bool
	done    map[[2]*plan.Expr]*plan.Expr
}

func (h *hoisting) callsPlugin(e *plan.Expr) bool {
	if !e.MayFail { // any native call may
		return false
	}
	calls, known := h.calling[e]
	if !known {
		_, calls = pluginOf(e)
		calls = calls || slices.ContainsFunc(e.Args, h.callsPlugin)
		h.calling[e] = calls
	}
	return calls
}

// rewrite returns e without calls of plugins. Reached is true for the rows that
// evaluate e, or is nil for all.
func (h *hoisting) rewrite(e, reached *plan.Expr) *plan.Expr {
	if !h.callsPlugin(e) {
		return e
	}
	key := [2]*plan.Expr{e, reached}
	if h.done[key] == nil {
		call := *e
		call.Args = h.operands(e, reached)
		h.done[key] = &call
		if plugin, ok := pluginOf(e); ok {
			h.done[key] = h.column(&call, plugin, reached)
		}
	}
	return h.done[key]
}

func (h *hoisting) operands(e, undecided *plan.Expr) []*plan.Expr {
	yes, no := plan.Literal(types.BoolValue(true)), plan.Literal(types.BoolValue(false))
	and := func(test *plan.Expr) *plan.Expr {
		if undecided == nil {
			return test
		}
		return plan.If(undecided, test, no)
	}
	args := make([]*plan.Expr, len(e.Args))
	for i, arg := range e.Args {
		if e.Op == op.Case && i%2 == 1 {
			args[i] = h.rewrite(arg, and(args[i-1]))
			undecided = and(plan.If(args[i-1], no, yes))
		} else if args[i] = h.rewrite(arg, undecided); e.Op == op.Coalesce {
			undecided = and(plan.Call(op.IsNull, args[i]))
		}
	}
	return args
}

// column is computed for every row, so those that skip the call give it NULL operands.
func (h *hoisting) column(call *plan.Expr, plugin ExpressionPlugin, reached *plan.Expr) *plan.Expr {
	operands := make([][]byte, len(call.Args))
	for i, arg := range call.Args {
		if reached != nil {
			arg = plan.If(reached, arg, plan.Null(arg.Type))
		}
		operands[i] = h.Expression(h.l.inline(call.Site).One(arg))
	}
	h.columns++
	result := h.l.helper("plugin_" + strconv.Itoa(h.columns))
	value := &pb.Expression{Kind: &pb.Expression_Extension{Extension: h.pack(plugin.Message(operands))}}
	h.rows = rel.With(h.rows)
	project := h.rows.GetProject()
	project.Expressions = append(project.Expressions, &pb.Expression{Kind: &pb.Expression_Alias{Alias: &pb.Alias{Expr: value, Name: []string{result.name}}}})
	return plan.Column(types.Field{Name: result.name, Type: call.Type})
}
