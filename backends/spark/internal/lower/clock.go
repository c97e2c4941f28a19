package lower

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

// A stateful operator of Spark frees its state, and drops late rows, by the one
// input column that has this metadata. Spark hands the mark down only through
// its own window functions, and fails when two columns have it. So no column
// of the plan is ever marked: each operator gets a helper column that is.
const watermarkMark = `{"spark.watermarkDelayMs": 0}`

// Spark's watermark starts at the Unix epoch, where it would make every earlier
// row late. So the helper columns run 2,000 years ahead, which is whole cycles
// of the calendar: only the year differs.
const (
	aheadYears  = 2000
	aheadMicros = 730485 * 24 * 3600 * 1_000_000
)

// ahead and behind count microseconds, since Spark adds days by way of a calendar, slowly.
func ahead(sql string) string {
	return fmt.Sprintf("timestamp_micros(unix_micros(%s) + %dL)", sql, int64(aheadMicros))
}

func behind(sql string) string {
	return fmt.Sprintf("timestamp_micros(unix_micros(%s) - %dL)", sql, int64(aheadMicros))
}

// endOfTime is the time of the tick that ends a source.
var endOfTime = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)

// Watermark returns the time that a watermark in Spark's progress stands for. It
// is zero before the first row and after the last.
func Watermark(reported string) time.Time {
	at, err := time.Parse(time.RFC3339, reported)
	if err != nil || at.Year() <= aheadYears {
		return time.Time{}
	}
	return at.AddDate(-aheadYears, 0, 0)
}

// marked returns the helper as the column that the watermark is compared with.
func (h helper) marked(sql string) rel.Column {
	return rel.Column{SQL: ahead(sql), Name: h.name, Metadata: watermarkMark}
}

func millis(d time.Duration) string { return fmt.Sprintf("%d milliseconds", d.Milliseconds()) }

func shifted(sql string, by time.Duration) string {
	switch {
	case by > 0:
		return fmt.Sprintf("%s + INTERVAL %d MILLISECOND", sql, by.Milliseconds())
	case by < 0:
		return fmt.Sprintf("%s - INTERVAL %d MILLISECOND", sql, -by.Milliseconds())
	default:
		return sql
	}
}

// clock is a time column of a step.
type clock struct {
	step   plan.Node
	column string
}

// waitsOn returns the times by which a step emits or frees state.
func waitsOn(step plan.Node) []clock {
	end := func(input plan.Node) clock { return clock{input, input.Props().Bounds.End} }
	switch n := step.(type) {
	case *plan.Join:
		if n.Strategy == plan.Interval {
			return []clock{{n.Left, n.On.Left}, {n.Right, n.On.Right}}
		}
		if n.Strategy == plan.Windowed {
			return []clock{end(n.Left), end(n.Right)}
		}
	case *plan.Dedup:
		if n.Keep == plan.KeepFirst && !plan.IsProcessingTime(n.Input, n.Time) {
			return []clock{{n.Input, n.Time}}
		}
	case *plan.Aggregate, *plan.TopN, *plan.Over:
		if step.Props().Emit == plan.OnWindowClose {
			return []clock{end(*step.Inputs()[0])}
		}
	}
	return nil
}

// findClocks works out which sources need a watermark, and on which column.
func (l *lowering) findClocks() {
	l.clocks = map[*plan.Source]string{}
	kinds := map[bool]bool{}
	lagging := map[plan.Node]plan.Node{}
	for _, step := range l.plan.Steps {
		for _, input := range step.Inputs() {
			lagging[step] = cmp.Or(lagging[step], lagging[*input])
		}
		for _, waited := range waitsOn(step) {
			plan.Trace(waited.step, waited.column, func(source *plan.Source, column string) {
				l.clocks[source], kinds[column == source.ProcessingTime] = column, true
			})
			if len(kinds) > 1 {
				l.refuse(step, "a Spark query has one watermark, which cannot follow both event time and processing time").Instead("split the job in two")
			}
			if late := lagging[step]; late != nil {
				l.refuse(step, "on Spark the rows of %q come after the watermark has passed them", late.Describe()).
					Instead("take the first row of each key within the window instead")
			}
			if _, dedup := step.(*plan.Dedup); dedup {
				lagging[step] = step
			}
		}
	}
}

// withClock adds a source's processing time and its watermark. Where ticks is
// set, rows has the helper column tick, which is true for one last row.
func (l *lowering) withClock(n *plan.Source, rows *pb.Relation, ticks bool) *pb.Relation {
	tick, watermark := l.helper("tick"), l.helper("watermark")
	column, clocked := l.clocks[n]
	at := rel.Ident(column)
	switch {
	case ticks:
		at = "CASE WHEN " + tick.sql + " THEN TIMESTAMP '" + endOfTime.Format(time.DateOnly) + "' ELSE " + at + " END"
	case clocked && column == n.ProcessingTime:
		// Only rows move Spark's watermark, so one a second closes windows on a silent source.
		rate := rel.Read(&pb.DataSource{Format: "rate", Options: map[string]string{"numPartitions": "1"}}, true)
		rows, ticks = rel.Union(rel.With(rows, tick.is("false")), rel.Select(rate, append(nulls(n.Fields), tick.is("true"))...)), true
	}
	if n.ProcessingTime != "" {
		rows = rel.With(rows, rel.As("date_trunc('millisecond', current_timestamp())", n.ProcessingTime))
	}
	if clocked {
		rows = rel.Watermark(rel.With(rows, watermark.is(ahead(at))), watermark.sql, millis(l.delay(n)))
	}
	if ticks {
		rows = rel.Where(rows, "NOT "+tick.sql)
	}
	if clocked || ticks {
		rows = pick(rows, n)
	}
	return rows
}

func (l *lowering) delay(n *plan.Source) time.Duration {
	var delay time.Duration
	if n.Watermark != nil && l.clocks[n] == n.EventTime {
		delay = n.Watermark.Delay
	}
	// Spark closes a session when the watermark reaches its end, though a row at
	// just that time would still join it.
	if slices.ContainsFunc(l.plan.Steps, usesSessions) {
		delay += time.Millisecond
	}
	return delay
}

func usesSessions(step plan.Node) bool {
	switch n := step.(type) {
	case *plan.Window:
		return n.Kind == plan.Session
	case *plan.Dedup:
		return waitsOn(n) != nil
	}
	return false
}

func nulls(schema types.Schema) []rel.Column {
	out := make([]rel.Column, len(schema))
	for i, field := range schema {
		out[i] = rel.As("CAST(NULL AS "+dialect.TypeName(field.Type)+")", field.Name)
	}
	return out
}
