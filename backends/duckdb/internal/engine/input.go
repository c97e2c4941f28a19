//go:build cgo

package engine

import (
	"context"
	"database/sql/driver"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/duck"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/suggest"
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
	// blocks, counts and earliest describe what the input's table holds.
	blocks   int64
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
	// small says that there is too little to share among threads.
	small bool
	// find returns the place of a record, and its flaw if it is malformed.
	find func(block int, index int64) (position string, text []byte, flaw error)
	// decoder and texts are set for text formats, to look into missing fields.
	decoder *codec.Decoder
	texts   iter.Seq[[]byte]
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
	in.db.Feed(r.feed)
	defer in.db.Feed(nil)
	sum, err := in.summarize(ctx, source, "("+r.Query+")", r.blocks)
	return sum.spans, err
}

// load adds records to the input's table, checks them, and returns the event
// times of each block. Their blocks are numbered from in.blocks on.
func (in *input) load(ctx context.Context, r records) ([]span, error) {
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
	in.blocks += int64(r.blocks)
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

// reject stops the job at the first bad record, or removes them all.
func (in *input) reject(ctx context.Context, r records, sum summary) error {
	policy, ok := in.Source.Connector.(interface{ BadRecordPolicy() connectors.BadRecords })
	skip := ok && policy.BadRecordPolicy() == connectors.Skip
	if !skip || time.Since(in.warned) > warnEvery {
		bad, err := in.explain(ctx, r, sum.firstBad, sum.firstFlaw)
		if err != nil {
			return err
		}
		if !skip {
			return bad
		}
		in.warned = time.Now()
		in.log.Warn("skipping bad records", "source", in.name(), "count", sum.bad, "first", bad.Position, "field", bad.Field, "reason", bad.Reason)
	}
	return in.db.Exec(ctx, "DELETE FROM "+in.Table+" WHERE "+codec.Flaw+" IS NOT NULL")
}

func (in *input) explain(ctx context.Context, r records, seq int64, flaw int) (*backends.BadRecordError, error) {
	position, text, malformed := r.find(int(seq>>codec.BlockShift-in.blocks), seq&(1<<codec.BlockShift-1))
	bad := &backends.BadRecordError{Source: in.name(), Position: position}
	if flaw == codec.Malformed {
		if malformed == nil {
			malformed = r.decoder.Flaw(text)
		}
		const shown = 1000
		bad.Value, bad.Reason = string(text[:min(len(text), shown)]), malformed.Error()
		return bad, nil
	}
	field := in.Source.Fields[flaw]
	bad.Field, bad.Reason = field.Name, "is missing or null"
	return bad, in.db.Scan(ctx, r.Given(flaw, seq), func(row []driver.Value) error {
		if given, present := row[0].(string); present {
			bad.Value, bad.Reason = given, misfit(given, field.Type, r.decoder)
		}
		return nil
	})
}

func misfit(given string, t types.Type, decoder *codec.Decoder) string {
	switch {
	case given == "":
		return "is empty, which is not a valid " + t.String()
	case t != types.Time || decoder == nil:
		return "is not a valid " + t.String()
	case decoder.Epoch != connectors.NoEpoch:
		return "is not a valid time in " + decoder.Epoch.String() + " since 1970"
	case strings.Trim(given, "-0123456789") == "":
		return "is not a valid time (to read a number as one, set the format's epoch unit)"
	}
	return "is not a valid time, such as 2024-03-01T12:00:00Z"
}

// checkNames looks into each field that is NULL in every record of a load. A
// near miss among the records' own fields stops the job, since the column would
// be NULL for ever. Plain absence is only noted, since a field may be rare.
func (in *input) checkNames(r records, sum summary) error {
	var keys []string
	for i, field := range in.Source.Fields {
		if !r.decoder.ByName(field.Name) || sum.records == 0 {
			continue
		}
		seen := slices.Contains(in.state.Seen, field.Name)
		if keys == nil && !sum.hasValues[i] {
			keys = sampleKeys(r)
		}
		if sum.hasValues[i] || slices.Contains(keys, field.Name) {
			if delete(in.absent, field.Name); !seen {
				in.state.Seen = append(in.state.Seen, field.Name)
			}
			continue
		}
		if near, ok := in.nearMiss(field.Name, keys, seen); ok {
			return fmt.Errorf("no record has the field %q, but they have %q; correct the column's name, or declare both if they are different fields", field.Name, near)
		}
		if !seen && !in.absent[field.Name] && len(keys) > 0 {
			in.absent[field.Name] = true
			in.log.Warn("no record so far has this field, so it is NULL", "source", in.name(), "field", field.Name, "found", strings.Join(keys, ", "))
		}
	}
	return nil
}

func (in *input) nearMiss(name string, keys []string, seen bool) (string, bool) {
	undeclared := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return in.Source.Declared.Index(key) >= 0 })
	for _, key := range undeclared {
		if _, err := (types.Schema{{Name: key}}).Match(name); err == nil {
			return key, true
		}
	}
	// Short names are all near one another.
	const shortest = 5
	if seen || len(name) < shortest {
		return "", false
	}
	return suggest.Nearest(name, undeclared)
}

func sampleKeys(r records) []string {
	keys, left := []string{}, 100
	for text := range r.texts {
		if keys, left = append(keys, r.decoder.Keys(text)...), left-1; left == 0 {
			break
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func now() steps.Millis { return steps.Millis(time.Now().UnixMilli()) }

// sooner returns the earlier of two times, of which zero means never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// setCells sets the columns that every feed of a decoder starts with.
func setCells(row *duck.Row, seq int64, state codec.State, cells [][]byte) {
	row.SetInt64(0, seq)
	row.SetInt32(1, state)
	for i, cell := range cells {
		row.SetBytes(2+i, cell)
	}
}

// seq numbers a record of the block that is so far into the coming load.
func (in *input) seq(block int, index int) int64 {
	return (in.blocks+int64(block))<<codec.BlockShift | int64(index)
}
