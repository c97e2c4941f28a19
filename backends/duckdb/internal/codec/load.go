package codec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

const (
	// Feed is the table function through which Go hands over records. Its
	// first column is seq, which orders them.
	Feed = "egret_feed"
	// Flaw is NULL for a good record, [Malformed], or the index of the first bad field.
	Flaw = "__egret_flaw"
	// Malformed is the flaw of a record that is bad as a whole.
	Malformed = -1
	// BlockShift leaves, of a seq, the number of the block that the record came in.
	BlockShift = 32
	// Clock is the variable that holds the processing time.
	Clock = "egret_clock"
)

// Load is how a source's records become its rows. Bad records are kept and
// marked, so that one pass both reads and finds the place of a fault.
type Load struct {
	// Query gives the source's columns, steps.Sequence and [Flaw].
	Query string

	with string
}

// Given returns the query for a field of a record as it arrived.
func (l Load) Given(field int, seq int64) string {
	return fmt.Sprintf("%s\nSELECT CAST(given%d AS VARCHAR) FROM typed WHERE seq = %d", l.with, field, seq)
}

// loader builds a [Load].
type loader struct {
	source *plan.Source
	from   string
	// changes, if set, makes one row of a record for each change that it holds.
	changes []string
	// malformed are the tests for a record that is bad as a whole.
	malformed []string
	// deleted is the test for a record that deletes its key.
	deleted string

	givens, values, flaws []string
}

// conversion returns a field's value and, where NULL alone does not show it,
// the test for a fault inside that value.
type conversion func(given string) (value, faulty string)

func unchanged(given string) (value, faulty string) { return given, "" }

// add takes the source's next field from the given SQL.
func (l *loader) add(sql string, convert conversion) {
	i := len(l.givens)
	field, given, value := l.source.Fields[i], fmt.Sprint("given", i), fmt.Sprint("value", i)
	converted, faulty := convert(given)
	l.givens, l.values = append(l.givens, sql+" AS "+given), append(l.values, converted+" AS "+value)

	flaw := value + " IS NULL"
	if !field.NotNull && field.Name != l.source.EventTime {
		if converted == given {
			return
		}
		flaw += " AND " + given + " IS NOT NULL"
	}
	if faulty != "" {
		flaw += " OR " + faulty
	}
	if l.deleted != "" && !slices.Contains(l.source.Key, field.Name) {
		flaw = "(" + flaw + ") AND NOT " + l.deleted
	}
	l.flaws = append(l.flaws, fmt.Sprintf("WHEN %s THEN %d", flaw, i))
}

func (l *loader) load() Load {
	var layers []string
	from := l.from
	layer := func(name string, items []string) {
		if len(items) > 0 {
			layers = append(layers, name+" AS (\n"+selectFrom("  ", append([]string{"*"}, items...), from)+"\n)")
			from = name
		}
	}
	layer("changes", l.changes)
	layer("fields", l.givens)
	layer("typed", l.values)

	var items []string
	for i, field := range l.source.Fields {
		value := fmt.Sprint("value", i)
		if field.Name == l.source.EventTime {
			value = "date_trunc('millisecond', " + value + ")"
		}
		items = append(items, value+" AS "+Name(field.Name))
	}
	if l.source.ProcessingTime != "" {
		items = append(items, "getvariable("+Text(Clock)+") AS "+Name(l.source.ProcessingTime))
	}
	items = append(items, "seq AS "+steps.Sequence, l.flaw()+" AS "+Flaw)
	if l.deleted != "" {
		items = append(items, l.deleted+" AS "+steps.Deleted)
	}
	with := "WITH " + strings.Join(layers, ", ")
	return Load{Query: with + "\n" + selectFrom("", items, from), with: with}
}

func (l *loader) flaw() string {
	cases := l.flaws
	if len(l.malformed) > 0 {
		cases = slices.Insert(cases, 0, fmt.Sprintf("WHEN %s THEN %d", strings.Join(l.malformed, " OR "), Malformed))
	}
	if len(cases) == 0 {
		return cast("NULL", types.Int32)
	}
	return "CASE\n    " + strings.Join(cases, "\n    ") + "\n  END"
}

// Empty returns the statement that makes an input with no rows.
func Empty(input steps.Input) string {
	own := steps.Sequence + " BIGINT"
	if input.Changelog {
		own += ", " + steps.Deleted + " BOOLEAN"
	}
	return "CREATE OR REPLACE TEMP TABLE " + input.Table + " (" + Columns(input.Source.Schema) + ", " + own + ")"
}

// SummarySchema is the columns of [Summary].
var SummarySchema = types.Schema{
	{Name: "block", Type: types.Int64},
	{Name: "records", Type: types.Int64},
	{Name: "bad", Type: types.Int64},
	{Name: "first_bad_seq", Type: types.Int64},
	{Name: "first_flaw", Type: types.Int32},
	{Name: "earliest", Type: types.Int64},
	{Name: "latest", Type: types.Int64},
	{Name: "has_values", Type: types.Array(types.Bool)}, // one for each field
}

// Summary returns the query that sums up each block of a loaded table, from the given one on.
func Summary(source *plan.Source, table string, block int64) string {
	eventTime := func(aggregate string) string {
		if source.Watermark == nil {
			return cast("NULL", types.Int64)
		}
		return "epoch_ms(" + aggregate + "(" + Name(source.EventTime) + ") FILTER (" + Flaw + " IS NULL))"
	}
	hasValues := list(source.Fields, func(f types.Field) string { return "count(" + Name(f.Name) + ") > 0" })
	return fmt.Sprintf("SELECT %[1]s >> %[2]d, count(*), count(%[3]s), min(%[1]s) FILTER (%[3]s IS NOT NULL), arg_min(%[3]s, %[1]s), %[4]s, %[5]s, [%[6]s] "+
		"FROM %[7]s WHERE %[1]s >= %[8]d GROUP BY 1 ORDER BY 1", steps.Sequence, BlockShift, Flaw, eventTime("min"), eventTime("max"), hasValues, table, block<<BlockShift)
}
