package op

import "github.com/egret/egret/expr/types"

// Arrays. Elements compare as [Eq] and [Lt] say.
var (
	MakeArray     = declare("make_array", Scalar, Signature(unify).then(types.Array), NeverIsNull, "An array of one or more operands.")
	ArrayLength   = total("array_length", gives(int32T), "The count of elements.")
	ArrayIndex    = partial("array_index", Signature(indexed).then(types.Type.Elem), "The element at an index. NULL if that is negative or past the end.")
	ArraySlice    = partial("array_slice", indexed, "The elements from a start up to an end, not included, or as many as there are. NULL if either is negative.")
	ArrayContains = total("array_contains", Signature(searched).then(always(boolean)), "Whether an element equals the value. NULL elements equal nothing.")
	ArrayPosition = total("array_position", Signature(searched).then(always(int32T)), "The index of the first element that equals the value, or -1.")
	ArrayRemove   = total("array_remove", searched, "Without the elements that equal the value. NULL elements stay.")
	ArrayConcat   = total("array_concat", unify, "Two arrays end to end.")
	ArrayDistinct = total("array_distinct", searched, "The first occurrence of each element, NULL included, in order.")
	ArraySort     = total("array_sort", searched, "The elements in ascending order, NULL last.")
)

// Maps and structs.
var (
	MakeMap     = declare("make_map", Scalar, entries, NeverIsNull, "A map of keys and values by turns. The keys are distinct constants.")
	MapGet      = partial("map_get", keyed, "The value at a key. NULL if the key is missing.")
	MapContains = total("map_contains", Signature(keyed).then(always(boolean)), "Whether the map has the key.")
	MapLength   = total("map_length", gives(int32T), "The count of keys.")
	MapKeys     = total("map_keys", Signature(first).then(types.Type.Key).then(types.Array), "The keys, in ascending order.")

	MakeStruct  = declare("make_struct", Scalar, nil, NeverIsNull, "A struct with one operand for each field of the call's type.")
	StructField = partial("struct_field", nil, "The field with a constant name.")
)
