package plan

import (
	"slices"
	"time"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// JoinKind says which rows a join gives. A right join is a Left with its sides
// swapped, and a cross join an Inner with no condition.
type JoinKind uint8

// The kinds of join. Semi and Anti give only the left columns.
const (
	Inner JoinKind = iota
	Left
	Full
	Semi
	Anti
)

func (k JoinKind) String() string { return [...]string{"inner", "left", "full", "semi", "anti"}[k] }

// Strategy is what a join's inputs and condition make of it.
type Strategy uint8

// The strategies. On bounded input only Regular and AsOf occur.
const (
	// Regular keeps both sides for ever.
	Regular Strategy = iota
	// Lookup has a stream on the left and a bounded table on the right, which
	// is read whole before any row is matched.
	Lookup
	// Interval has append-only streams whose times lie within Span of each
	// other. It emits a match at once, and an unmatched row once the watermark
	// rules a match out.
	Interval
	// Windowed has append-only streams with like windows, joined on their bounds.
	Windowed
	// AsOf matches each left row with the one right row of equal Keys that has
	// the greatest time at or before its own. The right side is versions: an
	// append-only stream of them, or a changelog source, whose deletes end one.
	// Of versions with equal times any may match. It is Inner or Left, with no Residual.
	AsOf
)

func (s Strategy) String() string {
	return [...]string{"regular", "lookup", "interval", "window", "as-of"}[s]
}

// Pair is a column of a join's left side and one of its right side, of one type.
type Pair struct{ Left, Right string }

// Span bounds the right time less the left time, both ends included.
type Span struct{ Lower, Upper time.Duration }

// Join matches rows whose Keys are equal and not NULL and for which Residual,
// if there is one, is true. Its columns are the left's, then the right's.
type Join struct {
	Properties
	Kind        JoinKind
	Left, Right Node
	Keys        []Pair
	// Residual also holds the comparisons that Span was worked out from.
	Residual *Expr
	Strategy Strategy
	// On is the time columns of an Interval or AsOf join.
	On   Pair
	Span Span
}

// Inputs implements [Node].
func (n *Join) Inputs() []*Node { return []*Node{&n.Left, &n.Right} }

// Condition returns Keys and Residual as one predicate.
func (n *Join) Condition() *Expr {
	var terms []*Expr
	for _, key := range n.Keys {
		terms = append(terms, Call(op.Eq, n.Left.Props().Column(key.Left), n.Right.Props().Column(key.Right)))
	}
	if n.Residual != nil {
		terms = append(terms, n.Residual)
	}
	return And(terms...)
}

// KeyColumns returns each side's columns of Keys.
func (n *Join) KeyColumns() (left, right []string) {
	for _, key := range n.Keys {
		left, right = append(left, key.Left), append(right, key.Right)
	}
	return left, right
}

func (n *Join) derive() {
	left, right := n.Left.Props(), n.Right.Props()
	n.Schema = nullableIf(n.Kind == Full, left.Schema)
	if n.Kind != Semi && n.Kind != Anti {
		n.Schema = slices.Concat(n.Schema, nullableIf(n.Kind != Inner, right.Schema))
	}
	n.Bounded = left.Bounded && right.Bounded
	n.Unique = n.unique(left, right)
	if n.Strategy != AsOf {
		n.Strategy = n.choose(left, right)
	}

	switch {
	case n.Bounded:
		n.Emit = AtEnd
		// Windows outlast a join as they may on a stream, so that a job also runs as a batch.
		if n.Kind != Full {
			n.Bounds = left.Bounds
		}
		if n.Kind == Inner && n.Bounds == nil {
			n.Bounds = right.Bounds
		}
	case n.Strategy == Lookup:
		n.State, n.Updating, n.Times, n.Bounds = Limited, left.Updating, left.Times, left.Bounds
	case n.Strategy == AsOf:
		// The latest version of each key is kept for ever.
		n.Emit, n.State, n.Times = OnWatermark, Unbounded, []string{n.On.Left}
	case n.Strategy == Windowed:
		n.Emit, n.State = OnWindowClose, Limited
		if n.Kind != Full {
			n.closeWindow(left.Bounds)
		}
	case n.Strategy == Interval:
		n.State = Limited
		if n.Kind != Inner {
			n.Emit = OnWatermark
		}
		// A side that may be padded with NULL cannot carry a watermark.
		if n.Kind != Full {
			n.Times = append(n.Times, n.On.Left)
		}
		if n.Kind == Inner {
			n.Times = append(n.Times, n.On.Right)
		}
	default:
		n.State = Unbounded
		if n.Updating = left.Updating || right.Updating || (n.Kind != Inner && n.Kind != Semi); n.Updating {
			n.Emit = Revising
		}
	}
}

func (n *Join) choose(left, right *Properties) Strategy {
	switch {
	case left.Bounded:
		return Regular
	case right.Bounded && n.Kind != Full:
		return Lookup
	case right.Bounded || left.Updating || right.Updating:
		return Regular
	case n.onBounds(left.Bounds, right.Bounds):
		return Windowed
	}
	for _, leftTime := range left.Times {
		for _, rightTime := range right.Times {
			on := Pair{leftTime, rightTime}
			if span, ok := n.SpanOf(on); ok {
				n.On, n.Span = on, span
				return Interval
			}
		}
	}
	return Regular
}

func (n *Join) onBounds(left, right *Bounds) bool {
	return left != nil && right != nil && left.Window.WindowSpec == right.Window.WindowSpec &&
		slices.Contains(n.Keys, Pair{left.Start, right.Start}) && slices.Contains(n.Keys, Pair{left.End, right.End})
}

// SpanOf reads the bounds that the condition puts on the distance between two times.
func (n *Join) SpanOf(on Pair) (span Span, ok bool) {
	if slices.Contains(n.Keys, on) {
		return span, true
	}
	var lowers, uppers []time.Duration
	for _, term := range Conjuncts(n.Residual) {
		if term.Op != op.Lt && term.Op != op.Le && term.Op != op.Gt && term.Op != op.Ge && term.Op != op.Eq {
			continue
		}
		// Read the term as: low + lowShift <= high + highShift.
		low, lowShift := Shifted(term.Args[0])
		high, highShift := Shifted(term.Args[1])
		if term.Op == op.Gt || term.Op == op.Ge {
			low, lowShift, high, highShift = high, highShift, low, lowShift
		}
		var strict time.Duration // event times are whole milliseconds
		if term.Op == op.Lt || term.Op == op.Gt {
			strict = time.Millisecond
		}
		same, opposite, bound := &lowers, &uppers, lowShift-highShift+strict
		if (Pair{high, low}) == on {
			same, opposite, bound = opposite, same, -bound
		} else if (Pair{low, high}) != on {
			continue
		}
		*same = append(*same, bound)
		if term.Op == op.Eq {
			*opposite = append(*opposite, bound)
		}
	}
	if lowers == nil || uppers == nil {
		return span, false
	}
	return Span{slices.Max(lowers), slices.Min(uppers)}, true
}

// Shifted reads e as a column plus a constant interval. The column is "" if it is not one.
func Shifted(e *Expr) (column string, by time.Duration) {
	for e.Op == op.AddInterval && e.Args[1].IsLiteral() {
		by += e.Args[1].Value.Duration()
		e = e.Args[0]
	}
	return e.Column, by
}

func (n *Join) unique(left, right *Properties) [][]string {
	leftKeys, rightKeys := n.KeyColumns()
	var unique [][]string
	switch {
	case n.Kind == Full:
		return nil
	case n.Kind == Semi || n.Kind == Anti || n.Strategy == AsOf:
		return left.Unique
	case right.UniqueOn(rightKeys):
		unique = slices.Clone(left.Unique)
	}
	if n.Kind != Inner {
		return unique
	}
	if left.UniqueOn(leftKeys) {
		unique = append(unique, right.Unique...)
	}
	if unique == nil && len(left.Unique) > 0 && len(right.Unique) > 0 {
		unique = [][]string{slices.Concat(left.Unique[0], right.Unique[0])}
	}
	// Either of two equated columns identifies the row.
	for _, key := range slices.Clone(unique) {
		for _, names := range [][2][]string{{rightKeys, leftKeys}, {leftKeys, rightKeys}} {
			if other := substitute(key, names[0], names[1]); !slices.Equal(other, key) {
				unique = append(unique, other)
			}
		}
	}
	return fewKeys(unique)
}

func substitute(key, from, to []string) []string {
	var out []string
	for _, name := range key {
		if i := slices.Index(from, name); i >= 0 {
			name = to[i]
		}
		if !slices.Contains(out, name) {
			out = append(out, name)
		}
	}
	return out
}

// fewKeys drops repeats, and caps the list so that a chain of joins stays linear.
func fewKeys(keys [][]string) [][]string {
	const most = 16
	var out [][]string
	for _, key := range keys {
		same := func(k []string) bool { return len(k) == len(key) && subset(k, key) }
		if len(out) < most && !slices.ContainsFunc(out, same) {
			out = append(out, key)
		}
	}
	return out
}

func nullableIf(padded bool, schema types.Schema) types.Schema {
	if !padded {
		return schema
	}
	schema = slices.Clone(schema)
	for i := range schema {
		schema[i].NotNull = false
	}
	return schema
}
