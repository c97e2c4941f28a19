package compile

import (
	"path/filepath"
	"slices"
	"strconv"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/internal/tree"
)

func (r *resolver) sink(t *tree.Sink) {
	connector, rebound := r.options.Sinks[t.Name]
	if !rebound {
		connector = t.Connector
	}
	in := r.table(t.Input, t.Site)
	if !r.connector(t.Site, "sink", t.Name, connector) || in == nil {
		return
	}
	order := in.order
	if !in.node.Props().Bounded && order != nil && !in.doubtful {
		r.refuse(in.orderSite, "a stream has no end, so it cannot be sorted").Instead("follow OrderBy with Limit, or use Top within a window")
	}
	switch connector.(type) {
	case connectors.Results, connectors.Console:
	default:
		order = nil
	}

	visible := in.visible()
	var unseen []item
	for _, key := range order {
		if !slices.ContainsFunc(visible, func(c *column) bool { return c.ref.Column == key.Column }) {
			unseen = append(unseen, item{in.node.Props().Column(key.Column), &column{hidden: true}})
		}
	}
	out := r.exposed(in, t.Site, "sink "+strconv.Quote(t.Name), unseen...)
	if out == nil || !r.spendOnColumns(t.Site, storedColumns, out.node.Props().Schema) {
		return
	}
	sink := &plan.Sink{Name: t.Name, Site: t.Site, Connector: connector, Input: out.node, Schema: out.node.Props().Schema[:len(visible)]}
	for _, key := range order {
		if project, ok := out.node.(*plan.Project); ok {
			sink.Order = append(sink.Order, plan.SortKey{Column: project.Renamed(key.Column), Descending: key.Descending})
		}
	}
	writes := connector.Writes()
	if r.present(t.Site, sink.Schema, slices.Concat(writes.Key, writes.Columns)) && !in.doubtful {
		r.plan.Sinks = append(r.plan.Sinks, sink)
	}
}

// checkSinks matches what each sink accepts with what its input gives, and settles upsert keys.
func checkSinks(c *compilation) {
	for _, sink := range c.plan.Sinks {
		switch writes := sink.Connector.Writes(); {
		case writes.Upsert:
			if err := settleKey(sink, writes.Key); err != nil {
				c.errs.Add(err)
			}
		case sink.Input.Props().Updating && !writes.Changes:
			cause, remedy := reviser(sink.Input), "write to an upsert sink (Kafka, Postgres or Table with Upsert set)"
			if _, changelog := cause.(*plan.Source); !changelog {
				remedy += ", or put that step in a window"
			}
			c.refuse(sink.Site, "sink %q is append-only, but %s revises earlier rows", sink.Name, mention(cause)).Instead("%s", remedy)
		}
	}
}

// reviser returns the step that makes an updating result so.
func reviser(step plan.Node) plan.Node {
	for step.Props().Emit != plan.Revising {
		inputs := step.Inputs()
		step = *inputs[slices.IndexFunc(inputs, func(input *plan.Node) bool { return (*input).Props().Updating })]
	}
	return step
}

// mention names a step and its place, for a message about another.
func mention(step plan.Node) string {
	name := "the step «" + step.Describe() + "»"
	if place := step.Props().Site.String(); place != "" {
		name += " at " + filepath.Base(place)
	}
	return name
}
