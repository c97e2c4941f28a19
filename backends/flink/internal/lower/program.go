package lower

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
)

// Program is a job as Flink SQL.
type Program struct {
	// Settings configure the session, sorted by key.
	Settings []backends.Setting
	// Setup declares temporary tables, views and functions.
	Setup []string
	// Insert is the one statement set that writes to the engine's own sinks, or "".
	Insert string
	// Queries feed the sinks that are in the client.
	Queries []Query
	// Skipped counts the bad records of a job that ends, if its sources skip them.
	Skipped []string
	// Resumable is set for a job that saves its state and continues from it.
	Resumable bool

	// Topics are those that the job reads or writes.
	Topics []Topic
	// Headers find the header lines of CSV files, for [Facts.Layouts].
	Headers []HeaderQuery

	guarantees map[string]backends.Guarantee
	notes      []string
}

// Query is a SELECT whose rows the client hands to a sink.
type Query struct {
	Sink *plan.Sink
	SQL  string
	// Endless is set if the rows never come to an end.
	Endless bool
}

// Topic is a Kafka topic, with its password revealed.
type Topic struct {
	connectors.Kafka
	Revealed string
	// Group is the consumer group of a source that can start from its offsets, or "".
	Group string
	// Stalls is set if a reader with no partition would hold a watermark back.
	Stalls bool
}

// String returns the program as a script for Flink's SQL client.
func (p *Program) String() string {
	return sqlgen.Build(func(out *bytes.Buffer) {
		for _, setting := range p.Settings {
			out.WriteString("SET " + dialect.String(setting.Key) + " = " + dialect.String(setting.Value) + ";\n")
		}
		for _, statement := range slices.Concat(p.Setup, p.Jobs()) {
			fmt.Fprintf(out, "\n%s;\n", statement)
		}
	})
}

// Jobs returns the statements that each start a Flink job.
func (p *Program) Jobs() []string {
	var statements []string
	if p.Insert != "" {
		statements = append(statements, p.Insert)
	}
	for _, query := range p.Queries {
		statements = append(statements, query.SQL)
	}
	return statements
}

// Guarantee returns the delivery guarantee of the named sink.
func (p *Program) Guarantee(sink string) backends.Guarantee { return p.guarantees[sink] }

// Notes lists where Flink departs from what users may expect of this job.
func (p *Program) Notes() []string { return p.notes }

func (p *Program) note(text string) {
	if !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}
