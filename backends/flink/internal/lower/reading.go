package lower

import (
	"cmp"
	"strings"
	"time"

	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// reading is one table of a source, and the way from its columns to the source's fields.
type reading struct {
	*lowering
	table
	source *plan.Source
	suffix string
	raw    connectors.Options

	// values holds the SQL of each field. One that is missing is NULL.
	values map[string]string
	// problems are the WHEN clauses that say what is wrong with a record.
	problems []string
	// position is the SQL of where a record is, for messages.
	position string
	// record is false for what is no record, such as a header line, or is "".
	record string
	// deleted and offset are set for a changelog that is read record by record.
	deleted, offset string
	skip            bool

	// second is set beside another reading of the same records, and checksOnly if this one gives no rows.
	second, checksOnly bool
	// costlyTexts is set where each use of a field's text parses the record again.
	costlyTexts bool
	// layers are columns that a view adds to the table's, each from those before.
	layers [][]sqlgen.Item
	// clock is the reading as it is without its layers, for the watermark.
	clock *reading
}

func (l *lowering) newReading(n *plan.Source, fields types.Schema) *reading {
	r := &reading{lowering: l, source: n, suffix: SourceSuffix, values: map[string]string{}, position: "''"}
	r.reserve(fields)
	if policy, ok := n.Connector.(interface{ BadRecordPolicy() connectors.BadRecords }); ok {
		r.skip = policy.BadRecordPolicy() == connectors.Skip
	}
	return r
}

func (r *reading) finish() *sqlgen.Select {
	n, s := r.source, &sqlgen.Select{}
	r.checkRecords(s)
	for _, field := range n.Fields {
		value := r.values[field.Name]
		if value == "" {
			value = dialect.Cast("NULL", dialect.TypeName(field.Type))
			if r.checksOnly { // Flink would drop the reading for any filter that a NULL fails.
				value = dialect.Hidden(value)
			}
		}
		if field.Name == n.EventTime {
			value = r.eventTime(value)
		}
		s.Items = append(s.Items, sqlgen.Item{Name: field.Name, SQL: value})
	}
	if n.ProcessingTime != "" {
		s.Items = append(s.Items, sqlgen.Item{Name: n.ProcessingTime, SQL: r.processingTime()})
	}
	if r.forms[n] == asLoaded {
		s.Items = append(s.Items, sqlgen.Item{Name: loadedColumn, SQL: r.watermarked("loaded", firstInstant, 0), Carried: true})
	}
	if r.forms[n] == asVersions {
		r.versionItems(s)
	}
	if r.offset != "" {
		s.Items = append(s.Items,
			sqlgen.Item{Name: deletedColumn, SQL: r.deleted, Carried: true},
			sqlgen.Item{Name: offsetColumn, SQL: r.offset, Carried: true})
	}
	s.From = r.layered(r.declare(n.Name+r.suffix, &r.table, r.raw))
	if r.skip && len(r.problems) > 0 && r.forms[n] != asLoaded {
		r.skipped = append(r.skipped, s.From+" WHERE "+r.whereRecord(badRecordColumn+" IS NOT NULL"))
	}
	return s
}

const (
	badRecordName   = "$bad_record"
	badRecordColumn = "`" + badRecordName + "`"
)

func (r *reading) whereRecord(predicate string) string {
	if r.record == "" {
		return predicate
	}
	return "CASE WHEN " + r.record + " THEN " + predicate + " END"
}

// layered declares the view that adds the reading's layers to a table, and returns its name.
func (r *reading) layered(table string) string {
	if r.layers == nil {
		return table
	}
	var query string
	for _, layer := range r.layers {
		if query != "" {
			table = "(\n" + query + "\n)"
		}
		query = r.Format(&sqlgen.Select{Items: append([]sqlgen.Item{{SQL: "*"}}, layer...), From: table}, "")
	}
	name := dialect.Quote(r.fresh(r.source.Name + "_texts"))
	r.declareView(name, query)
	return name
}

func (r *reading) problem() string {
	return "CASE\n    " + strings.Join(r.problems, "\n    ") + "\n  END"
}

// checkRecords makes s leave out what is no record, and skip or stop at a bad
// one. It is one filter, so that every field is checked whatever the job does next.
func (r *reading) checkRecords(s *sqlgen.Select) {
	switch {
	case len(r.problems) == 0:
		if r.record != "" {
			s.Where = []string{r.record}
		}
		return
	case r.layers == nil:
		r.lines = append(r.lines, badRecordColumn+" AS "+r.problem())
	default:
		r.layers = append(r.layers, []sqlgen.Item{{Name: badRecordName, SQL: r.problem(), Computed: true}})
	}
	raised := dialect.Raise(badRecordMessage(r.source.Name, r.position, badRecordColumn))
	// The CASE keeps Flink from building a message for every record.
	test := "CASE WHEN " + badRecordColumn + " IS NULL THEN " + r.Literal(types.BoolValue(!r.checksOnly)) + " ELSE " + raised + " = 0 END"
	if r.skip {
		test = badRecordColumn + " IS NULL"
	}
	s.Where = []string{r.whereRecord(test)}
}

// counts returns the predicate for a record that moves the watermark, or "" if all do.
func (r *reading) counts() string {
	switch {
	case r.second:
		return ""
	case r.skip && len(r.problems) > 0:
		return r.whereRecord(r.problem() + " IS NULL")
	default:
		return r.record
	}
}

func (r *reading) eventTime(value string) string {
	w, clock := r.source.Watermark, cmp.Or(r.clock, r)
	if w == nil {
		return "FLOOR(" + value + " TO MILLISECOND)"
	}
	// Flink fails on a NULL here before any filter can act, so a record that will
	// be left out gets a time that does not move the watermark.
	millis := dialect.Cast(cmp.Or(clock.values[r.source.EventTime], value), "TIMESTAMP(3)")
	if counts := clock.counts(); counts != "" {
		millis = "CASE WHEN " + counts + " THEN " + millis + " END"
	}
	if _, isKafka := r.source.Connector.(connectors.Kafka); w.Idle > 0 && isKafka {
		r.set("scan.watermark.idle-timeout", duration(w.Idle))
	} else if w.Idle > 0 {
		r.settings["table.exec.source.idle-timeout"] = duration(w.Idle)
	}
	// Flink drops a row that is on the watermark; Egret's delay includes it.
	delay := w.Delay + time.Millisecond
	r.checkInterval(r.source.Site, delay)
	return r.watermarked("event_time", "COALESCE("+millis+", "+dialect.Epoch+")", delay)
}

func (r *reading) watermarked(base, value string, delay time.Duration) string {
	column := r.extra(base, "AS "+value)
	r.lines = append(r.lines, "WATERMARK FOR "+column+" AS "+dialect.Shift(column, -delay))
	return column
}

func (r *reading) processingTime() string {
	const now = "CAST(CURRENT_ROW_TIMESTAMP() AS TIMESTAMP(3))"
	switch n := r.source; {
	case n.Bounded:
		return dialect.Cast(now, "TIMESTAMP(6)")
	case !inMemory(n):
		return r.extra("processing_time", "AS PROCTIME()")
	case n.Watermark != nil:
		r.refuse(n.Site, "cannot replay rows with both event time and processing time").Instead("read them from Kafka")
		return now
	default:
		// When input ends Flink closes the windows of event time only.
		return r.watermarked("processing_time", now, time.Millisecond)
	}
}
