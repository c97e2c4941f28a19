package compile

import (
	"slices"
	"strings"

	"github.com/egret/egret/compile/plan"
)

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

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Compact(slices.Sorted(slices.Values(a))), slices.Compact(slices.Sorted(slices.Values(b))))
}
