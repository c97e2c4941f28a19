package lower

import (
	"slices"

	"github.com/egret/egret/compile/plan"
)

// flow is what Flink makes of a step of a stream, where that is not what the plan says.
type flow struct {
	// revised is the step that makes Flink revise rows which the plan only adds to, or nil.
	revised plan.Node
	// untimed is the step at which Flink loses watermarks and windows that the plan keeps, or nil.
	untimed plan.Node
	// attributes lists the columns that Flink may type as time attributes.
	attributes []string
	// followsState is set if the step keeps state, or has only projections and filters since one that does.
	followsState bool
}

func (l *lowering) flow(step plan.Node) flow {
	if known, ok := l.flows[step]; ok || !l.streaming {
		return known
	}
	p, f := step.Props(), flow{}
	var inherited []string
	for _, input := range step.Inputs() {
		in := l.flow(*input)
		f.revised, f.untimed = firstOf(f.revised, in.revised), firstOf(f.untimed, in.untimed)
		inherited = append(inherited, in.attributes...)
	}
	f.followsState = p.State != plan.Stateless || p.Emit == plan.AtEnd
	switch n := step.(type) {
	case *plan.Filter:
		f.followsState = l.flow(n.Input).followsState
	case *plan.Project:
		f.followsState = l.flow(n.Input).followsState
		var renamed []string
		for _, out := range n.Outputs {
			if out.Expr.IsColumn() && slices.Contains(inherited, out.Expr.Column) {
				renamed = append(renamed, out.Name)
			}
		}
		inherited = renamed
	case *plan.Window:
		inherited = append(inherited, plan.WindowTime)
	case *plan.Aggregate, *plan.TopN:
		if p.Bounded { // A stream has no end to wait for.
			f.revised = firstOf(f.revised, step)
		}
	case *plan.Join:
		if l.waitsForTable(n) {
			f.untimed = l.flow(n.Left).untimed
		} else if semiInterval := n.Strategy == plan.Interval && n.Kind == plan.Semi; p.Bounded || n.Strategy == plan.Lookup || semiInterval {
			if f.untimed = step; n.Kind != plan.Inner && n.Kind != plan.Semi {
				f.revised = firstOf(f.revised, step)
			}
		}
	}
	for _, name := range append(inherited, p.Times...) {
		if p.Schema.Index(name) >= 0 && !slices.Contains(f.attributes, name) {
			f.attributes = append(f.attributes, name)
		}
	}
	l.flows[step] = f
	return f
}

func firstOf(a, b plan.Node) plan.Node {
	if a != nil {
		return a
	}
	return b
}

// checkFlows refuses the streams that Flink's planner would reject, or run with another meaning.
func (l *lowering) checkFlows() {
	if !l.streaming {
		return
	}
	for _, step := range l.plan.Steps {
		l.checkExpiry(step)
		l.checkSessions(step)
		if join, ok := step.(*plan.Join); !followsTime(step) && (!ok || !l.waitsForTable(join)) {
			continue
		}
		for _, input := range step.Inputs() {
			if cause := firstOf(l.flow(*input).revised, l.flow(*input).untimed); cause != nil {
				l.refuse(step.Props().Site, "cannot run %q, which needs a watermark, after %q, which loses it there", step.Describe(), cause.Describe()).
					Instead("join after this step, or give a lookup table a key and join on it")
			}
		}
	}
	for _, sink := range l.plan.Sinks {
		writes := sink.Connector.Writes()
		if cause := l.flow(sink.Input).revised; cause != nil && !sink.Input.Props().Updating && !writes.Upsert {
			l.refuse(sink.Site, "does not wait for the end of a table in a stream, so it revises the rows of %q, and %s expects them once", cause.Describe(), sink.Name).
				Instead("use an inner join with a plain table, or an upsert sink")
		}
	}
}

func (l *lowering) checkSessions(step plan.Node) {
	var b *plan.Bounds
	switch n := step.(type) {
	case *plan.Aggregate:
		b = n.Input.Props().Bounds
	case *plan.Join:
		b = n.Left.Props().Bounds
	}
	if b != nil && step.Props().Emit == plan.OnWindowClose && b.Closed && b.Window.Kind == plan.Session {
		l.refuse(step.Props().Site, "cannot join or aggregate sessions again by their bounds").Instead("put them in windows by expr.WindowTime first")
	}
}

func followsTime(step plan.Node) bool {
	switch n := step.(type) {
	case *plan.Window:
		return !n.Bounded
	case *plan.Dedup:
		return true
	case *plan.Join:
		return n.Strategy != plan.Regular && n.Strategy != plan.Lookup
	default:
		return step.Props().Emit == plan.OnWindowClose || step.Props().Emit == plan.OnWatermark
	}
}

func timedSteps(p *plan.Plan) map[plan.Node]bool {
	timed, prompt := map[plan.Node]bool{}, map[plan.Node]bool{}
	for _, sink := range p.Sinks {
		prompt[sink.Input] = true
	}
	for _, step := range slices.Backward(p.Steps) {
		timed[step] = !prompt[step]
		for _, input := range step.Inputs() {
			prompt[*input] = prompt[*input] || (prompt[step] && !followsTime(step))
		}
	}
	return timed
}

// checkExpiry refuses to expire state where that would also reach a step that must keep its own.
func (l *lowering) checkExpiry(step plan.Node) {
	p := step.Props()
	keeps := p.Emit == plan.AtEnd
	switch n := step.(type) {
	case *plan.Join:
		keeps = keeps || n.Strategy == plan.Lookup
	case *plan.TopN:
		keeps = keeps || (p.Emit == plan.Revising && p.State == plan.Limited)
	case *plan.Dedup:
		if keeps = n.Within > 0; keeps {
			l.program.note("Flink keeps the keys of " + p.Label + " for ever: it cannot forget them by event time.")
		}
	}
	if keeps && l.plan.ExpireState > 0 {
		l.refuse(p.Site, "expires the state of all steps or of none, and %q must keep its own", step.Describe()).Instead("remove the expiry")
	}
}
