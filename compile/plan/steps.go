package plan

import (
	"time"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// Source reads rows. Its Schema is Fields, then ProcessingTime if it has one.
type Source struct {
	Properties
	Name      string
	Connector connectors.Source
	// Declared is every column that the user declared, in order. Formats that
	// go by position need it.
	Declared types.Schema
	// Fields is the declared columns that the job uses: those to read and
	// check. It has at least one.
	Fields types.Schema
	// Complete is set where the input is taken to end: the connector is
	// bounded, or the job runs as a batch. A changelog is then read as the
	// table that it leaves.
	Complete bool
	// Key is the declared primary key. A changelog has one, and it is in Fields.
	Key []string
	// EventTime is the field that is cut to milliseconds when read, and may not
	// be NULL. It is "" if none is declared or the job does not use it.
	EventTime string
	// Watermark is set only where a step of a stream depends on it.
	Watermark *Watermark
	// ProcessingTime is an added column, the time of reading in milliseconds, or "".
	ProcessingTime string
}

// Watermark trails the greatest event time of each partition.
type Watermark struct {
	// Delay is how far behind a row may be and still count, that far included.
	Delay time.Duration
	// Idle is the silence after which a partition no longer holds the watermark back, or 0.
	Idle time.Duration
}

// Output is a named expression.
type Output struct {
	Name string
	Expr *Expr
}

// Project computes each of its columns from a row of its input.
type Project struct {
	Properties
	Input   Node
	Outputs []Output
}

// Filter keeps the rows for which Predicate is true.
type Filter struct {
	Properties
	Input     Node
	Predicate *Expr
	// Pinned is set where Predicate can fail on rows that an earlier step removes,
	// under a condition that it cannot repeat. An engine must not move it ahead of its input.
	Pinned bool
}

// The columns that a [Window] adds.
const (
	WindowStart = "window_start"
	WindowEnd   = "window_end"
	WindowTime  = "window_time"
)

// WindowKind is a way to cut time into windows.
type WindowKind uint8

// The kinds of window.
const (
	Tumble WindowKind = iota
	Hop
	// Session joins rows that are at most Size apart. It starts at its first
	// row and ends Size after its last.
	Session
)

func (k WindowKind) String() string { return [...]string{"tumble", "hop", "session"}[k] }

// WindowSpec is the shape of windows, in whole milliseconds.
type WindowSpec struct {
	Kind WindowKind
	// Size is a window's length, or a session's gap.
	Size time.Duration
	// Slide is the time between starts. It divides Size, and for Tumble is Size.
	Slide time.Duration
	// Offset moves the starts from the Unix epoch. It is at least 0 and below Slide.
	Offset time.Duration
}

// Window gives each row once for each window that it is in, with WindowStart,
// WindowEnd and, if Timed, WindowTime added. Its input has none of those names.
// Sessions are always followed by an [Aggregate] on their bounds and Keys, with
// at most a [Project] between.
type Window struct {
	Properties
	WindowSpec
	Input Node
	// Time is never NULL. On a stream it is one of the input's Times.
	Time string
	// Keys separates sessions.
	Keys  []string
	Timed bool
}

// Aggregate gives one row for each value of Keys: the keys, then Calls. With no
// keys it gives one row for bounded input, even if that is empty, and on a
// stream one row only while there is input.
type Aggregate struct {
	Properties
	Input Node
	// Keys that hold the bounds of a window also hold Bounds.Time, if a later step needs it.
	Keys []string
	// Calls are aggregates of plain columns. There may be none.
	Calls []Output
}

// SortKey orders by a column. NULL is last in either direction.
type SortKey struct {
	Column     string
	Descending bool
}

// TopN keeps, for each value of Keys, the Limit rows that follow the first
// Offset in Order. It is also a plain limit, with no keys.
type TopN struct {
	Properties
	Input Node
	Keys  []string
	// Order is not empty. It ends with the columns that break ties.
	Order         []SortKey
	Limit, Offset int64
	// Rank is an added int64 column, the row's place from 1, or "".
	Rank string
}

// Keep says which of several rows a [Dedup] keeps.
type Keep uint8

// The rows that can be kept.
const (
	// KeepAny is for rows that are equal, since Keys is every column.
	KeepAny Keep = iota
	KeepFirst
	KeepLast
)

// Dedup keeps one row for each value of Keys. Its input is an append-only
// stream; over any other the compiler uses [Aggregate] or [TopN].
type Dedup struct {
	Properties
	Input Node
	Keys  []string
	Keep  Keep
	// Time is one of the input's Times, or "" for KeepAny. Of rows with equal
	// times, any may be kept.
	Time string
	// Within is the user's promise that the rows of one key lie at most this
	// far apart, so that it can then be forgotten. Zero makes no promise.
	Within time.Duration
}

// Unlimited is the reach of a [Frame] that goes to the end of its partition.
const Unlimited = -1

// Frame is the rows around the current one that an aggregate looks at, both
// ends included. It counts rows if Rows is set. Otherwise it measures the one
// column of the order, a time in milliseconds or an integer, and holds every
// row that ties with one inside; with only 0 and Unlimited any order will do.
type Frame struct {
	Rows                 bool
	Preceding, Following int64
}

// Over adds columns computed across the ordered rows of each value of Keys.
type Over struct {
	Properties
	Input Node
	Keys  []string
	// Order may be empty, for a frame that is unlimited both ways.
	Order []SortKey
	// Ties follow Order where a call depends on the place of tied rows. When
	// Emit is OnWatermark an engine may take such rows as they arrived instead.
	Ties  []SortKey
	Frame Frame
	// Calls are aggregates and analytic functions of plain columns and constants.
	Calls []Output
}

// Union gives the rows of all its branches, which have the same column names,
// order and types.
type Union struct {
	Properties
	Branches []Node
}

// Unnest gives each row once for each element of the column Array, with the
// element added as the column As. An empty or NULL array gives no row.
type Unnest struct {
	Properties
	Input     Node
	Array, As string
}

// Extension is a table that an engine makes in its own way, from any inputs.
// A backend with no implementation of it refuses the job.
type Extension struct {
	Properties
	Name            string
	Implementations []op.Implementation
	Tables          []Node
	// Declared is the schema, which is never pruned.
	Declared types.Schema
	// Stream is set where it is unbounded even if its inputs are not.
	Stream bool
}

// Inputs returns nothing.
func (*Source) Inputs() []*Node { return nil }

// Inputs implements [Node].
func (n *Project) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *Filter) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *Window) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *Aggregate) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *TopN) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *Dedup) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *Over) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *Unnest) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements [Node].
func (n *Union) Inputs() []*Node { return pointers(n.Branches) }

// Inputs implements [Node].
func (n *Extension) Inputs() []*Node { return pointers(n.Tables) }

func pointers(nodes []Node) []*Node {
	out := make([]*Node, len(nodes))
	for i := range nodes {
		out[i] = &nodes[i]
	}
	return out
}
