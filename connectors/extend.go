package connectors

import "errors"

// A SourceAdapter is a source defined outside Egret. Before a job compiles
// for a backend, it is replaced by a source that the backend knows, usually a
// [Native] one.
type SourceAdapter interface {
	Source
	// SourceFor returns the replacement, or why the backend cannot be served.
	SourceFor(backend string) (Source, error)
}

// A SinkAdapter is a sink defined outside Egret. Before a job compiles for a
// backend, it is replaced by a sink that the backend knows, usually a [Native]
// one or a Go callback.
type SinkAdapter interface {
	Sink
	// SinkFor returns the replacement, or why the backend cannot be served.
	SinkFor(backend string) (Sink, error)
}

// Native is one engine's own connector, by name, as a source or a sink. It is
// not portable: other backends refuse it. The engine does the decoding, so
// its rules for bad records apply, not Egret's.
type Native struct {
	// Backend names the engine that has the connector.
	Backend string `config:"backend"`
	// Name is Flink's or RisingWave's connector, or Spark's format.
	Name string `config:"name"`
	// Bounded says that the source ends.
	Bounded bool `config:"bounded"`
	// Upsert says that rows are revised by Key.
	Upsert bool     `config:"upsert"`
	Key    []string `config:"key"`

	Options Options `config:"options"`
}

// Kind returns "native".
func (Native) Kind() string { return "native" }

// Reads implements [Source].
func (n Native) Reads() Reads {
	if n.Upsert {
		return Reads{Bounded: n.Bounded, Updating: true, Key: n.Key}
	}
	return Reads{Bounded: n.Bounded}
}

// Writes implements [Sink].
func (n Native) Writes() Writes { return keyedWrites(n.Upsert, n.Key) }

// Validate reports settings that no engine could honour.
func (n Native) Validate() error {
	if n.Backend == "" || n.Name == "" {
		return errors.New("a native connector needs a backend and a name")
	}
	return nil
}
