package compile

import (
	"time"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var (
	firstInstant = time.Date(1, time.January, 1, 0, 0, 0, 0, time.UTC)
	endOfTime    = time.Date(10000, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// inRange makes a call that moves an instant NULL where it would leave the
// years 1 to 9999, outside which engines disagree. Any other call is unchanged.
func inRange(call *plan.Expr) *plan.Expr {
	if call.Op != op.AddInterval && call.Op != op.AddMonths {
		return call
	}
	from, by, null := call.Args[0], call.Args[1], plan.Null(types.Time)
	if !by.IsLiteral() {
		millis := plan.Call(op.ToEpoch, from, plan.Text(string(op.UnitMillisecond)))
		room := func(limit time.Time) *plan.Expr {
			return plan.Call(op.Sub, plan.Literal(types.Int64Value(limit.UnixMilli())), millis)
		}
		step := plan.CallAs(types.Int64, op.Widen, by)
		return plan.If(plan.And(plan.Call(op.Ge, step, room(firstInstant)), plan.Call(op.Lt, step, room(endOfTime))), call, null)
	}

	amount := by.Value.Int()
	if span := endOfTime.UnixMilli() - firstInstant.UnixMilli(); amount > span || amount < -span {
		return null
	}
	back := func(t time.Time) time.Time {
		if call.Op == op.AddMonths {
			return t.AddDate(0, -int(amount), 0)
		}
		return time.UnixMilli(t.UnixMilli() - amount).UTC()
	}
	test, limit := op.Ge, back(firstInstant)
	if amount > 0 {
		test, limit = op.Lt, back(endOfTime)
	}
	switch {
	case amount == 0:
		return call
	case limit.Before(firstInstant) || !limit.Before(endOfTime):
		return null
	default:
		return plan.If(plan.Call(test, from, plan.Literal(types.TimeValue(limit))), call, null)
	}
}
