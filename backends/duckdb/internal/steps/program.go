// Package steps lowers a plan to the SQL that DuckDB runs: plain queries for a
// bounded plan, and for a stream the statements of each micro-batch, which keep
// the state of its steps in tables. It is pure, and does not link DuckDB.
//
// A time is a TIMESTAMP in UTC and an interval a BIGINT of milliseconds. Names
// of tables are unqualified: state goes to the connection's default schema, and
// all else is temporary, so one connection must run all of a job's statements.
package steps

import (
	"github.com/egret/egret/compile/plan"
)

// reserved starts the name of each column that is not the user's.
const reserved = "__egret_"

// Columns that stand beside the user's. They need no quotes.
const (
	// Weight is 1 for a row that a result gains and -1 for one that it loses.
	Weight = reserved + "weight"
	// Sequence is a BIGINT that orders a batch's changelog records.
	Sequence = reserved + "sequence"
	// Deleted is true for a changelog record that removes its key.
	Deleted = reserved + "deleted"
)

// An Input is the temporary table in which the caller puts
// a source's rows. It has the columns of the source's Schema. That of a bounded
// source holds all its rows from before Setup until the run ends. That of a
// stream holds one batch, and need not exist while [Arrival.Empty] is set.
type Input struct {
	Source *plan.Source
	// Table is its name. It needs no quotes.
	Table string
	// Changelog adds the columns Sequence and Deleted. Each record then replaces
	// or removes the row of its key; one that removes may be NULL but for the key.
	Changelog bool
}

// Millis is an instant, in milliseconds since the Unix epoch.
type Millis int64

// The watermarks of a source that has given no row yet, and of one that has ended.
const (
	Beginning Millis = -1 << 52
	End       Millis = 1 << 52
)

// An Advance is how far a batch moves a watermark. Old is the New of the last
// committed batch, or Beginning, and New is never below it. A row at or after a
// watermark is on time.
type Advance struct{ Old, New Millis }

// An Arrival is what a batch brings from one stream.
type Arrival struct {
	// Empty says that there are no rows.
	Empty bool
	// Punctual says that no row's event time is below Watermark.Old, which spares
	// the batch its search for late rows.
	Punctual bool
	// Watermark is the greatest event time, this batch's included, less the delay.
	Watermark Advance
}

// Progress describes one micro-batch.
type Progress struct {
	// Number counts the job's committed batches, across restarts, from 1. Batch 1
	// must run even if no row has arrived, since it takes in the bounded sources.
	Number int64
	// Arrivals has an entry for each of the program's Inputs, in order. Those of
	// bounded sources are not read.
	Arrivals []Arrival
	// Clock is the processing time. The batch's rows are stamped with its New.
	Clock Advance
}

// A Batch is the SQL of one micro-batch, or of a whole bounded job. Run its
// parts in order, in one transaction.
type Batch struct {
	// Before fills work tables.
	Before []string
	// Late is a query for one BIGINT, the count of rows dropped as late. It is
	// empty if there can be none.
	Late string
	// Outputs has an entry for each of the plan's sinks, in order.
	Outputs []Output
	// After brings the state up to date, which the queries above must not see.
	After []string
}

// An Output is what a batch has for a sink.
type Output struct {
	Sink *plan.Sink
	// Query gives the columns of the sink's Schema, in its Order if it has one.
	// It is empty if the batch has no rows for the sink.
	Query string
	// Weighted adds Weight as a last column, and is set where the sink's input is
	// updating. Every lost row was there before the batch. A sink that upserts gets at most
	// one row for a key, with -1 only if the key is gone. Any other gets each
	// lost row before any gained one.
	Weighted bool
}
