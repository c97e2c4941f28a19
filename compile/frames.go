package compile

import (
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// pendingOver is a [plan.Over] that still takes calls.
type pendingOver struct {
	frame *tree.Frame
	// analytic calls ignore the frame's reach, so they get a step of their own.
	analytic, tied bool
	node           *plan.Over
}

func (e *env) over(v *tree.Value, site plan.Site) *plan.Expr {
	if e.stage == nil {
		e.refuse(site, "Over is allowed in Select, Mutate and Filter, and not inside an aggregate or another Over").
			Instead("compute it in an earlier Mutate")
		return nil
	}
	rows := e.env(e.scope)
	template := rows.frame(v.Frame, e.stage, site)
	if template == nil {
		return nil
	}
	add := func(call *plan.Expr) *plan.Expr {
		analytic := call.Op.Class == op.Analytic
		if analytic && len(template.Order) == 0 {
			e.refuse(site, "%s needs an order", call.Op).Instead("give the frame an OrderBy")
			return nil
		}
		tied := (analytic && call.Op != op.Rank && call.Op != op.DenseRank) || (!analytic && template.Frame.Rows)
		step := e.overFor(pendingOver{frame: v.Frame, analytic: analytic, tied: tied}, *template)
		out, result := e.stage.output(call.Op.Name+"_value", call)
		step.Calls = append(step.Calls, out)
		return result
	}
	return e.inner(v.Args[0], site, reducing{rows: rows, stage: e.stage, add: add, framed: true, calls: new(int)}, "Over")
}

// overFor returns the pending step that is like want, or a new one made from template.
func (e *env) overFor(want pendingOver, template plan.Over) *plan.Over {
	for _, over := range e.stage.overs {
		if over.frame == want.frame && over.analytic == want.analytic && over.tied == want.tied {
			return over.node
		}
	}
	// Each step passes on the calls of those before it.
	e.spendOnStep(template.Site, e.stage.node)
	e.spend(template.Site, columns, len(e.stage.namer()))
	if want.analytic {
		template.Frame = plan.Frame{Preceding: plan.Unlimited}
	}
	if want.tied {
		template.Ties = tieBreakers(e.scope, template.Keys, template.Order)
	}
	want.node = &template
	e.stage.overs = append(e.stage.overs, &want)
	return want.node
}

// frame returns a step with f's keys, order and reach, and no input or calls.
func (e *env) frame(f *tree.Frame, st *stage, site plan.Site) *plan.Over {
	keys, keysOK := e.keys(f.Keys, st, site)
	order, orderOK := e.order(f.Order, st, site)
	if !keysOK || !orderOK {
		return nil
	}
	reach := plan.Frame{Rows: f.Rows, Preceding: f.Preceding, Following: f.Following}
	switch whole := (plan.Frame{Preceding: plan.Unlimited, Following: plan.Unlimited}); {
	case f.Problem != "":
		e.refuse(site, "%s", f.Problem)
		return nil
	case !f.Explicit && len(order) > 0:
		reach = plan.Frame{Preceding: plan.Unlimited}
	case !f.Explicit || (f.Preceding == plan.Unlimited && f.Following == plan.Unlimited):
		reach = whole
	case len(order) == 0:
		e.refuse(site, "a frame of Rows or a Range needs an order").Instead("give it an OrderBy")
		return nil
	case !f.Rows && max(f.Preceding, f.Following) > 0 && (len(order) != 1 || !isTime(e.value(f.Order[0].Value, site))):
		e.refuse(site, "a Range needs an order by one time")
		return nil
	}
	return &plan.Over{Properties: at(site), Keys: keys, Order: order, Frame: reach}
}

func isTime(e *plan.Expr) bool { return e != nil && e.Type == types.Time }
