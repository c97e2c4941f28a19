package expr

import "github.com/egret/egret/internal/tree"

// BoolCol is a column of bools.
type BoolCol struct {
	Bool
	Declared[Bool, BoolCol]
}

func (c BoolCol) declare(n *tree.Value) BoolCol {
	c.Bool, c.Declared = declared[Bool, BoolCol](n)
	return c
}

// NumCol is a column of numbers.
type NumCol struct {
	Num
	Declared[Num, NumCol]
}

func (c NumCol) declare(n *tree.Value) NumCol {
	c.Num, c.Declared = declared[Num, NumCol](n)
	return c
}

// StrCol is a column of strings.
type StrCol struct {
	Str
	Declared[Str, StrCol]
}

func (c StrCol) declare(n *tree.Value) StrCol {
	c.Str, c.Declared = declared[Str, StrCol](n)
	return c
}

// BytesCol is a column of bytes.
type BytesCol struct {
	Bytes
	Declared[Bytes, BytesCol]
}

func (c BytesCol) declare(n *tree.Value) BytesCol {
	c.Bytes, c.Declared = declared[Bytes, BytesCol](n)
	return c
}

// DateCol is a column of dates.
type DateCol struct {
	Date
	Declared[Date, DateCol]
}

func (c DateCol) declare(n *tree.Value) DateCol {
	c.Date, c.Declared = declared[Date, DateCol](n)
	return c
}

// TimeCol is a column of instants.
type TimeCol struct {
	Time
	Declared[Time, TimeCol]
}

func (c TimeCol) declare(n *tree.Value) TimeCol {
	c.Time, c.Declared = declared[Time, TimeCol](n)
	return c
}

// IntervalCol is a column of intervals.
type IntervalCol struct {
	Interval
	Declared[Interval, IntervalCol]
}

func (c IntervalCol) declare(n *tree.Value) IntervalCol {
	c.Interval, c.Declared = declared[Interval, IntervalCol](n)
	return c
}

// StructCol is a column of structs.
type StructCol struct {
	Struct
	Declared[Struct, StructCol]
}

func (c StructCol) declare(n *tree.Value) StructCol {
	c.Struct, c.Declared = declared[Struct, StructCol](n)
	return c
}

// ArrayCol is a column of arrays.
type ArrayCol[E Operand[E]] struct {
	Array[E]
	Declared[Array[E], ArrayCol[E]]
}

func (c ArrayCol[E]) declare(n *tree.Value) ArrayCol[E] {
	c.Array, c.Declared = declared[Array[E], ArrayCol[E]](n)
	return c
}

// MapCol is a column of maps.
type MapCol[K Operand[K], V Operand[V]] struct {
	Map[K, V]
	Declared[Map[K, V], MapCol[K, V]]
}

func (c MapCol[K, V]) declare(n *tree.Value) MapCol[K, V] {
	c.Map, c.Declared = declared[Map[K, V], MapCol[K, V]](n)
	return c
}
