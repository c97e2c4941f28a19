//go:build cgo

package engine

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/duck"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/compile/plan"
)

// A reader is the part of a source that depends on its connector.
type reader interface {
	// read passes at most one batch's worth of records to [input.load], and
	// moves the position in the input's state past them.
	read(ctx context.Context) (progress, error)
	close()
}

// progress is what a reader knows after a read.
type progress struct {
	// moved says that there is a new position to commit, and save has any
	// statements that record it outside the checkpoint.
	moved bool
	save  []string
	// reached is the event time that every part of the source has got to.
	reached steps.Millis
	// idle says that the source has been silent for its idle time.
	idle bool

	// behind says that more has arrived than was read.
	behind bool
	// again is when to read next if nothing wakes the job. Zero is never.
	again time.Time
	// done says that this run will get no more, and complete that no run will.
	done, complete bool

	lag   *int64
	share *float64
	notes []string
}

// input is a source at work.
type input struct {
	steps.Input
	password string
	reader
	db    *duck.DB
	log   *slog.Logger
	state *sourceState
	// once says to stop at what has arrived.
	once bool
	// ordered says to keep the rows in the order of their arrival.
	ordered bool
	// peers are the streams with watermarks that feed a sink together with this one.
	peers []*input

	progress progress
	// budget is how many bytes of decoded records a batch should have at most.
	budget int
	// blocks, size, counts and earliest describe what the input's table holds.
	blocks   int64
	size     int
	counts   counts
	earliest steps.Millis
	// absent holds the fields that no record has had.
	absent map[string]bool
	warned time.Time
}

func (in *input) name() string { return in.Source.Name }

// idleAt returns when a part of the source that was last heard then goes idle,
// or zero if it never does.
func (in *input) idleAt(heard steps.Millis) time.Time {
	if watermark := in.Source.Watermark; watermark != nil && watermark.Idle > 0 {
		return time.UnixMilli(int64(heard)).Add(watermark.Idle)
	}
	return time.Time{}
}

// records is what a reader hands over.
type records struct {
	codec.Load
	// feed is nil where the load reads by itself.
	feed   *duck.Feed
	blocks int
	// size is the bytes of what Go has decoded.
	size int
	// small says that there is too little to share among threads.
	small bool
	// position says where a record is, in the source's own terms.
	position func(block int, place int64) string
	// decoder and decoded are set for text formats.
	decoder *codec.Decoder
	decoded []*codec.Block
}

// span is the event times in a block. With none, it runs from End to Beginning.
type span struct{ earliest, latest steps.Millis }

// summary is what SQL found in a load.
type summary struct {
	spans        []span
	records, bad int64
	firstBad     int64 // a seq
	firstFlaw    int
	hasValues    []bool
}

func (in *input) summarize(ctx context.Context, source *plan.Source, table string, blocks int) (summary, error) {
	sum := summary{spans: slices.Repeat([]span{{steps.End, steps.Beginning}}, blocks), hasValues: make([]bool, len(source.Fields))}
	rows, err := in.db.Rows(ctx, codec.Summary(source, table, in.blocks), codec.SummarySchema)
	for _, row := range rows {
		block, records, bad, firstBad, firstFlaw, earliest, latest, hasValues := row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7]
		if sum.bad == 0 {
			sum.firstBad, sum.firstFlaw = firstBad.Int(), int(firstFlaw.Int())
		}
		sum.records, sum.bad = sum.records+records.Int(), sum.bad+bad.Int()
		if !latest.IsNull() {
			sum.spans[block.Int()-in.blocks] = span{steps.Millis(earliest.Int()), steps.Millis(latest.Int())}
		}
		for i, has := range hasValues.Elems() {
			sum.hasValues[i] = sum.hasValues[i] || has.Bool()
		}
	}
	return sum, err
}

// peek returns the event times of records without taking them in.
func (in *input) peek(ctx context.Context, source *plan.Source, r records) ([]span, error) {
	defer r.release()
	in.db.Feed(r.feed)
	defer in.db.Feed(nil)
	sum, err := in.summarize(ctx, source, "("+r.Query+")", r.blocks)
	return sum.spans, err
}

// load adds records to the input's table, checks them, and returns the event
// times of each block. Their blocks are numbered from in.blocks on.
func (in *input) load(ctx context.Context, r records) ([]span, error) {
	defer r.release()
	in.db.Feed(r.feed)
	defer in.db.Feed(nil)
	if err := in.db.Exec(ctx, in.filling(r)...); err != nil {
		return nil, err
	}
	sum, err := in.summarize(ctx, in.Source, in.Table, r.blocks)
	if err == nil && r.decoder != nil {
		err = in.checkNames(r, sum)
	}
	if err == nil && sum.bad > 0 {
		err = in.reject(ctx, r, sum)
	}
	if err != nil {
		return nil, err
	}
	in.blocks, in.size = in.blocks+int64(r.blocks), in.size+r.size
	in.counts.In += sum.records - sum.bad
	in.counts.Bad += sum.bad
	in.state.Heard = now()
	for _, times := range sum.spans {
		in.earliest, in.state.Latest = min(in.earliest, times.earliest), max(in.state.Latest, times.latest)
	}
	return sum.spans, nil
}

// filling returns the statements of a load. DuckDB reads a feed with one thread
// unless it may reorder the rows, so several blocks are sorted back or left unordered.
func (in *input) filling(r records) []string {
	fill := "CREATE OR REPLACE TEMP TABLE " + in.Table + " AS\n" + r.Query
	if in.blocks > 0 {
		fill = "INSERT INTO " + in.Table + "\n" + r.Query
	}
	switch {
	case r.feed == nil || r.blocks == 1 || r.small:
		return []string{fill}
	case in.ordered:
		return []string{fill + "\nORDER BY " + steps.Sequence}
	}
	return []string{"SET preserve_insertion_order = false", fill, "SET preserve_insertion_order = true"}
}

func now() steps.Millis { return steps.Millis(time.Now().UnixMilli()) }

// sooner returns the earlier of two times, of which zero means never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// seq numbers a record of the block that is so far into the coming load.
func (in *input) seq(block int, index int) int64 {
	return (in.blocks+int64(block))<<codec.BlockShift | int64(index)
}
