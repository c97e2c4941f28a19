package lower

import (
	"slices"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
)

// Program is the statements of a job. They name the job's objects without a
// schema, so they run in whichever comes first on the search path.
type Program struct {
	// Schema holds a streaming job's objects. It is "" for a batch.
	Schema string
	// SearchPath is what follows that schema on the search path.
	SearchPath string
	// Session holds the settings that only RisingWave knows, and the profile's.
	Session []string
	// Setup creates and fills the objects, each after what it reads. Sources start paused.
	Setup []Statement
	// Feed replays in-memory streams, once everything is set up.
	Feed []string
	// Outputs holds a batch's sinks, and the sinks of a stream that the client delivers.
	Outputs []Output
	// Passwords gives the objects of a stopped job their current passwords.
	Passwords []string
	// Tables holds the sources that are the user's own tables.
	Tables []TableSource
	Manifest

	guarantees map[string]backends.Guarantee
	notes      []string
}

// TableSource is a source and the table that it reads.
type TableSource struct {
	*plan.Source
	Table connectors.Table
}

// Manifest is what another process needs in order to manage a deployed job.
type Manifest struct {
	// Objects is in the order of creation.
	Objects []Object `json:"objects"`
	// Pausable names the sources whose rate limit stops and starts the job.
	Pausable []string `json:"pausable,omitempty"`
	// Partitioned names the Kafka sources that have a watermark.
	Partitioned []string  `json:"partitioned,omitempty"`
	Rejects     []Rejects `json:"rejects,omitempty"`
	// Endless is set if some source never ends.
	Endless bool `json:"endless,omitempty"`
	// Unstoppable is set if a sink on the engine follows a table, which cannot be paused.
	Unstoppable bool `json:"unstoppable,omitempty"`
}

// Kind is a kind of object, as CREATE and DROP spell it.
type Kind string

// The kinds of object.
const (
	Source           Kind = "SOURCE"
	Table            Kind = "TABLE"
	Index            Kind = "INDEX"
	View             Kind = "VIEW"
	MaterializedView Kind = "MATERIALIZED VIEW"
	Sink             Kind = "SINK"
	Subscription     Kind = "SUBSCRIPTION"
	Function         Kind = "FUNCTION"
	Secret           Kind = "SECRET"
)

// Known reports whether k is one of the kinds.
func (k Kind) Known() bool {
	return slices.Contains([]Kind{Source, Table, Index, View, MaterializedView, Sink, Subscription, Function, Secret}, k)
}

// IsRelation reports whether the catalog lists objects of kind k among its relations.
func (k Kind) IsRelation() bool { return k != Function && k != Secret }

// Object is something that a job creates. Its name is not quoted.
type Object struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// Statement is one statement, and the object that it creates, if any.
type Statement struct {
	SQL     string
	Creates Object
}

// Rejects is the view of a source's bad records: position, field, value and record.
type Rejects struct {
	Source string `json:"source"`
	View   string `json:"view"`
	// Bounded is set where the view is read on demand, and is not kept up to date.
	Bounded bool `json:"bounded,omitempty"`
	Skip    bool `json:"skip,omitempty"`
}

// Output is a sink that the client serves.
type Output struct {
	Sink *plan.Sink
	// Query is a batch's SELECT or INSERT.
	Query string
	// Subscription names the changes of a stream.
	Subscription string
}

// SchemaOf returns the name of the schema that holds a job's objects.
func SchemaOf(job string) string { return "egret_" + job }

// Timezone is the first statement of every session.
const Timezone = "SET timezone TO 'UTC'"

// Enter returns the statement that makes schema the home of a program's objects.
func (p *Program) Enter(schema string) string {
	return "SET search_path TO " + dialect.Quote(schema) + ", " + p.SearchPath
}

// Resume returns the statement that lets a source read.
func Resume(source string) string {
	return "ALTER SOURCE " + source + " SET source_rate_limit TO DEFAULT"
}

// Pause returns the statement that keeps a source from reading.
func Pause(source string) string { return "ALTER SOURCE " + source + " SET source_rate_limit TO 0" }

// String returns the program as a script.
func (p *Program) String() string {
	session := append([]string{Timezone}, p.Session...)
	if p.Schema != "" {
		session = append(session, "CREATE SCHEMA "+dialect.Quote(p.Schema), p.Enter(p.Schema))
	}
	parts := []string{strings.Join(session, ";\n")}
	for _, statement := range p.Setup {
		parts = append(parts, statement.SQL)
	}
	parts = append(parts, p.Feed...)
	for _, source := range p.Pausable {
		parts = append(parts, Resume(dialect.Quote(source)))
	}
	for _, output := range p.Outputs {
		if output.Query != "" {
			parts = append(parts, output.Query)
		}
	}
	return strings.TrimSuffix(strings.Join(append(parts, ""), ";\n\n"), "\n")
}

// Guarantee implements [backends.Program].
func (p *Program) Guarantee(sink string) backends.Guarantee { return p.guarantees[sink] }

// Notes implements [backends.Program].
func (p *Program) Notes() []string { return p.notes }
