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
