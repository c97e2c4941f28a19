// Package connectors describes where a job reads and writes.
//
// A connector is a plain value: it does no I/O and holds no engine's option
// names. Each backend translates it, or refuses it at compile time. The
// `config` tag of a field is its key in a config file.
package connectors

// A Source describes where rows come from.
type Source interface {
	// Kind names the connector in config files and messages.
	Kind() string
	// Reads says what the compiler may assume of the rows.
	Reads() Reads
}

// Reads holds the streaming properties of a source.
type Reads struct {
	// Bounded is true when the input ends.
	Bounded bool
	// Updating is true when a record may revise or delete an earlier row.
	Updating bool
	// Key lists the columns that identify a row of an updating source.
	Key []string
	// Metadata lists the columns that the connector fills, not the payload.
	Metadata []string
}

// A Sink describes where rows go.
type Sink interface {
	// Kind names the connector in config files and messages.
	Kind() string
	// Writes says which results the sink accepts.
	Writes() Writes
}

// Writes holds what a sink accepts. The zero value is append-only.
type Writes struct {
	// Upsert is true when the sink keeps the latest row of each key.
	Upsert bool
	// Key is the upsert key. When empty, the result's key is used.
	Key []string
	// Changes is true when the sink takes any changelog and needs no key.
	Changes bool
	// Columns lists other columns that the sink names. They must exist.
	Columns []string
}

// BadRecords says what a source does with a record that it cannot read.
type BadRecords int

const (
	// Stop fails the job with the source, position, field and value.
	Stop BadRecords = iota
	// Skip leaves the record out and counts it.
	Skip
)

// String returns the policy as a config file spells it.
func (b BadRecords) String() string {
	if b == Skip {
		return "skip"
	}
	return "stop"
}

// UnmarshalText reads "stop" or "skip".
func (b *BadRecords) UnmarshalText(text []byte) error {
	return choose(b, text, Stop, Skip)
}

// An Option is a raw setting for one engine's connector. It is passed on
// unchecked, and wins over an option of the same key that Egret derives.
type Option struct {
	// Backend names the engine that gets the option; the others ignore it.
	Backend string
	Key     string
	Value   string
	// Secret, when set, is used in place of Value.
	Secret Secret
}

// Options is a list of raw settings. Of two with one key, the later wins.
type Options []Option
