package connectors

import (
	"errors"
	"time"

	"github.com/egret/egret/expr/types"
)

// Rows is a source of rows that the program holds. Their values are in the
// order of the source's declared columns.
type Rows struct {
	Rows []types.Row
	// Stream replays the rows in order as a stream, which ends after the last.
	// Otherwise the source is bounded.
	Stream bool
	// BatchSize is the most rows that a replay puts in one micro-batch, where
	// the engine lets Egret choose. Zero leaves it to the engine.
	BatchSize int
}

// Kind returns "rows".
func (Rows) Kind() string { return "rows" }

// Reads implements [Source].
func (r Rows) Reads() Reads { return Reads{Bounded: !r.Stream} }

// Generated is a source of rows computed from their number n, counted from 0,
// and so the same on every engine. A number column holds n, a string column n
// in decimal, a bool column whether n is even, and a time column Start plus n
// times Step. Other column types are refused.
type Generated struct {
	// Count is the number of rows, which makes the source bounded. Zero is endless.
	Count int64 `config:"count"`
	// PerSecond limits the pace of a stream. Zero means 1,000.
	PerSecond int64 `config:"per_second"`
	// Start is the time of row 0. Zero means the Unix epoch.
	Start time.Time `config:"start"`
	// Step is the time between rows, in whole milliseconds. Zero means a second.
	Step time.Duration `config:"step"`
}

// Kind returns "generated".
func (Generated) Kind() string { return "generated" }

// Reads implements [Source].
func (g Generated) Reads() Reads { return Reads{Bounded: g.Count > 0} }

// WithDefaults returns g with PerSecond, Start and Step filled in.
func (g Generated) WithDefaults() Generated {
	if g.PerSecond == 0 {
		g.PerSecond = 1000
	}
	if g.Start.IsZero() {
		g.Start = time.Unix(0, 0).UTC()
	}
	if g.Step == 0 {
		g.Step = time.Second
	}
	return g
}

// Validate reports settings that no engine could honour.
func (g Generated) Validate() error {
	switch {
	case g.Count < 0 || g.PerSecond < 0 || g.Step < 0:
		return errors.New("the count, pace and step of generated rows cannot be negative")
	case g.Step%time.Millisecond != 0:
		return errors.New("the step of generated rows must be whole milliseconds")
	}
	return nil
}

// Console is a sink that prints rows as a table. A remote engine may print to
// its own log instead; explain says where.
type Console struct{}

// Kind returns "console".
func (Console) Kind() string { return "console" }

// Writes implements [Sink].
func (Console) Writes() Writes { return Writes{Changes: true} }

// Discard is a sink that computes its rows and keeps none.
type Discard struct{}

// Kind returns "discard".
func (Discard) Kind() string { return "discard" }

// Writes implements [Sink].
func (Discard) Writes() Writes { return Writes{Changes: true} }

// Results is the sink of a bounded query, whose final rows return to the caller.
type Results struct{}

// Kind returns "results".
func (Results) Kind() string { return "results" }

// Writes implements [Sink].
func (Results) Writes() Writes { return Writes{Changes: true} }

// A Change says what a row of a changelog does to the result.
type Change int8

// An update is a Delete of the old row followed by an Insert of the new one.
// The values are the rows' weights.
const (
	Insert Change = 1
	Delete Change = -1
)

// String returns "insert" or "delete".
func (c Change) String() string {
	if c == Delete {
		return "delete"
	}
	return "insert"
}
