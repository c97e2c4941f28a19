package compile

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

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

func settleKey(sink *plan.Sink, asked []string) *plan.Error {
	props := sink.Input.Props()
	keys := slices.DeleteFunc(slices.Clone(props.Unique), func(key []string) bool { return len(key) == 0 })
	oneRow := len(keys) < len(props.Unique)
	switch {
	case len(asked) == 0 && len(keys) > 0:
		sink.Key = keys[0]
	// A wider key is unique too, but a revised row would move to another key.
	case len(asked) > 0 && props.UniqueOn(asked) && (!props.Updating || oneRow),
		slices.ContainsFunc(keys, func(key []string) bool { return sameSet(key, asked) }):
		sink.Key = asked
	case oneRow:
		return plan.Refuse(sink.Site, "sink %q upserts, but the result is one row with no key", sink.Name).
			Instead("add a constant column, and name it as the sink's key")
	case len(keys) == 0:
		return noKey(sink)
	default:
		return plan.Refuse(sink.Site, "sink %q upserts by (%s), but the result's key is (%s)", sink.Name, strings.Join(asked, ", "), strings.Join(keys[0], ", ")).
			Instead("use that key, or leave the sink's key out")
	}
	return nil
}

// noKey refuses an upsert of rows with no key, and names the last step that had one to lose.
func noKey(sink *plan.Sink) *plan.Error {
	const cause = "sink %q upserts, but nothing makes the result's rows unique"
	for _, step := range slices.Backward(plan.Walk(sink.Input)) {
		for _, input := range step.Inputs() {
			keys := (*input).Props().Unique
			if len(step.Props().Unique) > 0 || len(keys) == 0 || len(keys[0]) == 0 {
				continue
			}
			lost := plan.Refuse(sink.Site, cause+": %s loses the key (%s)", sink.Name, mention(step), strings.Join(keys[0], ", "))
			switch step.(type) {
			case *plan.Project:
				return lost.Instead("keep those columns")
			case *plan.Join:
				return lost.Instead("a row may match several of the other side; declare a PrimaryKey on that source and join on all of it")
			default:
				return lost.Instead("follow it with GroupBy or KeepLast")
			}
		}
	}
	return plan.Refuse(sink.Site, cause, sink.Name).Instead("use GroupBy or KeepLast, or declare a PrimaryKey on the source")
}
