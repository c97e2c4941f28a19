package connectors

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
