package reference

import (
	"slices"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var nestedOps = operations{
	op.ArrayLength: func(c call) (types.Value, error) { return count(len(c.elems())) },
	op.ArrayIndex: func(c call) (types.Value, error) {
		if i := c.args[1].Int(); i >= 0 && i < int64(len(c.elems())) {
			return c.elems()[i], nil
		}
		return c.null()
	},
	op.ArraySlice: func(c call) (types.Value, error) {
		start, end := c.args[1].Int(), c.args[2].Int()
		if start < 0 || end < 0 {
			return c.null()
		}
		end = min(end, int64(len(c.elems())))
		return c.array(c.elems()[min(start, end):end])
	},
	op.ArrayContains: func(c call) (types.Value, error) { return types.BoolValue(position(c.elems(), c.args[1]) >= 0), nil },
	op.ArrayPosition: func(c call) (types.Value, error) { return count(position(c.elems(), c.args[1])) },
	op.ArrayRemove: func(c call) (types.Value, error) {
		return c.array(slices.DeleteFunc(slices.Clone(c.elems()), func(v types.Value) bool { return same(v, c.args[1]) }))
	},
	op.ArrayConcat:   func(c call) (types.Value, error) { return c.array(slices.Concat(c.elems(), c.args[1].Elems())) },
	op.ArrayDistinct: func(c call) (types.Value, error) { return c.array(distinct(c.elems())) },
	op.ArraySort:     func(c call) (types.Value, error) { return c.array(sorted(c.elems())) },

	op.MapGet: func(c call) (types.Value, error) {
		if i := position(keys(c.args[0]), c.args[1]); i >= 0 {
			return c.elems()[2*i+1], nil
		}
		return c.null()
	},
	op.MapContains: func(c call) (types.Value, error) {
		return types.BoolValue(position(keys(c.args[0]), c.args[1]) >= 0), nil
	},
	op.MapLength: func(c call) (types.Value, error) { return count(len(keys(c.args[0]))) },
	op.MapKeys:   func(c call) (types.Value, error) { return c.array(sorted(keys(c.args[0]))) },

	op.StructField: func(c call) (types.Value, error) { return c.elems()[c.args[0].Type().Fields().Index(c.text(1))], nil },
}

func (c call) elems() []types.Value { return c.args[0].Elems() }

func (c call) array(elems []types.Value) (types.Value, error) {
	return types.NestedValue(c.result, elems...), nil
}

func position(values []types.Value, wanted types.Value) int {
	return slices.IndexFunc(values, func(v types.Value) bool { return same(v, wanted) })
}

func sorted(values []types.Value) []types.Value {
	return slices.SortedFunc(slices.Values(values), Compare)
}

func distinct(values []types.Value) []types.Value {
	var kept []types.Value
	for _, v := range values {
		if position(kept, v) < 0 {
			kept = append(kept, v)
		}
	}
	return kept
}

func keys(entries types.Value) []types.Value {
	var all []types.Value
	for entry := range slices.Chunk(entries.Elems(), 2) {
		all = append(all, entry[0])
	}
	return all
}
