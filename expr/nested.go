package expr

import (
	"maps"
	"slices"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// Array is a list of values of kind E.
type Array[E Operand[E]] struct{ Common[Array[E]] }

func (Array[E]) wrap(n *tree.Value) Array[E] { return Array[E]{Common[Array[E]]{n}} }

func (Array[E]) holds(t types.Type) bool {
	var element E
	return t.Kind() == types.KindArray && element.holds(t.Elem())
}

// ArrayOf builds an array.
func ArrayOf[E Operand[E]](first Operand[E], more ...Operand[E]) Array[E] {
	return call[Array[E]](op.MakeArray, append([]*tree.Value{nodeOf(first)}, nodesOf(more)...)...)
}

// Collect is the aggregate that gathers the values in an array, in ascending order.
func Collect[E Operand[E]](v Operand[E]) Array[E] { return call[Array[E]](op.Collect, nodeOf(v)) }

// Length is the count of elements.
func (v Array[E]) Length() Num { return call[Num](op.ArrayLength, v.n) }

// Index is the element at i, or NULL if i is negative or past the end.
func (v Array[E]) Index(i Operand[Num]) E { return call[E](op.ArrayIndex, v.n, nodeOf(i)) }

// Slice is the elements from start up to end, or as many as there are. It is NULL if either is negative.
func (v Array[E]) Slice(start, end Operand[Num]) Array[E] {
	return call[Array[E]](op.ArraySlice, v.n, nodeOf(start), nodeOf(end))
}

// Contains reports whether an element equals value.
func (v Array[E]) Contains(value Operand[E]) Bool {
	return call[Bool](op.ArrayContains, v.n, nodeOf(value))
}

// Position is the index of the first element that equals value, or -1.
func (v Array[E]) Position(value Operand[E]) Num {
	return call[Num](op.ArrayPosition, v.n, nodeOf(value))
}

// Remove is v without the elements that equal value.
func (v Array[E]) Remove(value Operand[E]) Array[E] {
	return call[Array[E]](op.ArrayRemove, v.n, nodeOf(value))
}

// Concat is v followed by other.
func (v Array[E]) Concat(other Operand[Array[E]]) Array[E] {
	return call[Array[E]](op.ArrayConcat, v.n, nodeOf(other))
}

// Distinct is the first occurrence of each element, in order.
func (v Array[E]) Distinct() Array[E] { return call[Array[E]](op.ArrayDistinct, v.n) }

// Union is the first occurrence of each element of v and then of other.
func (v Array[E]) Union(other Operand[Array[E]]) Array[E] { return v.Concat(other).Distinct() }

// Sort is the elements in ascending order, NULL last.
func (v Array[E]) Sort() Array[E] { return call[Array[E]](op.ArraySort, v.n) }

// Map holds values of kind V by keys of kind K, which are strings or integers.
type Map[K Operand[K], V Operand[V]] struct{ Common[Map[K, V]] }

func (Map[K, V]) wrap(n *tree.Value) Map[K, V] { return Map[K, V]{Common[Map[K, V]]{n}} }

func (Map[K, V]) holds(t types.Type) bool {
	var key K
	var value V
	return t.Kind() == types.KindMap && key.holds(t.Key()) && value.holds(t.Elem())
}

// MapOf builds a map of one or more entries.
func MapOf[V Operand[V]](entries map[string]Operand[V]) Map[Str, V] {
	if len(entries) == 0 {
		return wrap[Map[Str, V]](mistake("MapOf needs at least one entry"))
	}
	var args []*tree.Value
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		args = append(args, text(key), nodeOf(entries[key]))
	}
	return call[Map[Str, V]](op.MakeMap, args...)
}

// Get is the value at key, or NULL if the key is missing.
func (v Map[K, V]) Get(key Operand[K]) V { return call[V](op.MapGet, v.n, nodeOf(key)) }

// Contains reports whether v has key.
func (v Map[K, V]) Contains(key Operand[K]) Bool { return call[Bool](op.MapContains, v.n, nodeOf(key)) }

// Length is the count of keys.
func (v Map[K, V]) Length() Num { return call[Num](op.MapLength, v.n) }

// Keys is the keys, in ascending order.
func (v Map[K, V]) Keys() Array[K] { return call[Array[K]](op.MapKeys, v.n) }

// Struct is a record of named fields. Read one with [Declared.Within].
type Struct struct{ Common[Struct] }

func (Struct) wrap(n *tree.Value) Struct { return Struct{Common[Struct]{n}} }
func (Struct) holds(t types.Type) bool   { return t.Kind() == types.KindStruct }

// StructOf builds a struct with a field for each output.
func StructOf(fields ...Output) Struct {
	n := tree.Value{Form: tree.Struct}
	for _, field := range outputsOf(fields) {
		value := field.Value
		if field.Field.Type.Kind() != types.KindInvalid {
			value = &tree.Value{Site: field.Site, Form: tree.Cast, Args: []*tree.Value{value}, Field: field.Field}
		}
		n.Names, n.Args = append(n.Names, field.Field.Name), append(n.Args, value)
	}
	return build[Struct](n)
}
