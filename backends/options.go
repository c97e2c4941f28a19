package backends

import (
	"maps"
	"slices"
	"time"

	"github.com/egret/egret/connectors"
)

// A Mode says how much of its input a job takes.
type Mode int

const (
	// Stream runs until it is stopped, resuming from saved state.
	Stream Mode = iota
	// Once takes what has arrived, saves its state and ends. Open windows stay open.
	Once
	// Batch treats the input as complete and emits everything, with no saved
	// state. A job whose sources are all bounded always runs in this mode.
	Batch
)

// String returns "stream", "once" or "batch".
func (m Mode) String() string {
	return map[Mode]string{Stream: "stream", Once: "once", Batch: "batch"}[m]
}

// A Setting is one of an engine's own options.
type Setting struct{ Key, Value string }

// Options is what a lowering knows besides the plan. The zero value lowers a
// stream with placeholders for secrets.
//
// A job that is about to start is lowered twice: once with placeholders, for
// people and records, and once with real secrets, for the engine. So a
// lowering quotes what [Options.Reveal] returns like any other text.
type Options struct {
	// Backend is the driver's name.
	Backend string
	Mode    Mode
	// Detach says that the job must outlive this process.
	Detach bool
	// Trigger is the time between micro-batches, and Checkpoint that between
	// checkpoints where the two differ. Zero leaves the choice to the driver.
	Trigger    time.Duration
	Checkpoint time.Duration
	// State is as in [Target].
	State string
	// MemoryLimit caps an embedded engine's memory, in bytes. Zero is the default.
	MemoryLimit int64
	// Settings are the profile's, sorted by key. They win over the driver's own.
	Settings []Setting

	secrets *vault
}

// Reveal returns a secret's value when the job is about to start, and its
// placeholder otherwise.
func (o Options) Reveal(secret connectors.Secret) string {
	if o.secrets == nil {
		return secret.String()
	}
	return o.secrets.reveal(secret)
}

// Raw returns a connector's raw options for this backend, sorted by key.
func (o Options) Raw(options connectors.Options) []Setting {
	values := map[string]string{}
	for _, option := range options {
		switch {
		case option.Backend != o.Backend:
		case option.Secret.IsZero():
			values[option.Key] = option.Value
		default:
			values[option.Key] = o.Reveal(option.Secret)
		}
	}
	return sortedSettings(values)
}

func sortedSettings(values map[string]string) []Setting {
	var settings []Setting
	for _, key := range slices.Sorted(maps.Keys(values)) {
		settings = append(settings, Setting{key, values[key]})
	}
	return settings
}
