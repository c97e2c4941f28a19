package lower

import (
	"slices"
	"strings"
	"time"

	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr/types"
)

// form is how a join wants a source read.
type form uint8

const (
	asRows form = iota
	// asChanges leaves a changelog's records as they came, with deletedColumn.
	asChanges
	// asVersions reads a changelog as a versioned table, with its key as text beside its fields.
	asVersions
	// asLoaded gives a bounded source loadedColumn, whose watermark moves only at its end.
	asLoaded
)

// The columns that are Egret's own. They are carried beside a source's fields.
const (
	deletedColumn = "$deleted"
	offsetColumn  = "$offset"
	loadedColumn  = "$loaded"
)

// SourceSuffix follows the name of a source in that of its table.
const SourceSuffix = "_source"

const firstInstant = "TIMESTAMP '0001-01-01 00:00:00.000'"

type tableKey struct {
	source string
	form   form
}

// source returns the rows of a source.
func (l *lowering) source(n *plan.Source) *sqlgen.Select {
	form := l.forms[n]
	key := tableKey{n.Name, form}
	if form == asChanges { // Its tables are the same.
		key.form = asRows
	}
	rows, declared := l.reads[key]
	if !declared {
		rows = *l.read(n)
		l.reads[key] = rows
	}
	rows.Items = slices.Clone(rows.Items)
	if form == asChanges || !slices.ContainsFunc(rows.Items, func(item sqlgen.Item) bool { return item.Name == offsetColumn }) {
		return &rows
	}
	// The record of a key with the greatest offset is its row, unless it is a delete.
	latest := l.OverClause(rows.Columns(n.Key), []string{rows.Column(offsetColumn) + " DESC"}, "")
	s := l.first(&rows, latest, n.Name+"_latest")
	s.Where = append(s.Where, "NOT "+s.Column(deletedColumn))
	s.Items = l.Items(n.Schema, "")
	return s
}

// first keeps the first row of each partition of an OVER clause.
func (l *lowering) first(s *sqlgen.Select, over, label string) *sqlgen.Select {
	const place = "$place"
	columns := slices.Clone(s.Items)
	s.Items = append(s.Items, sqlgen.Item{Name: place, SQL: "ROW_NUMBER() " + over, Computed: true})
	ranked := l.Define(sqlgen.Definition{Name: label, Branches: []*sqlgen.Select{s}}, columns)
	ranked.Where = []string{dialect.Quote(place) + " = 1"}
	return ranked
}

// read declares a source's tables, and defines its checked and typed rows.
func (l *lowering) read(n *plan.Source) *sqlgen.Select {
	r := l.newReading(n, n.Fields)
	readings := []*reading{r}
	switch c := n.Connector.(type) {
	case connectors.Kafka:
		if l.forms[n] == asVersions {
			r.versions(c)
		} else {
			readings = r.kafka(c)
		}
	case connectors.Files:
		readings = r.files(c)
	case connectors.Rows:
		r.rows(c.Rows)
	case arrowio.Records:
		rows, err := c.Rows(n.Declared)
		if err != nil {
			l.refuse(n.Site, "cannot read the records of %s: %v", n.Name, err)
		}
		r.rows(rows)
	case connectors.Generated:
		r.generated(c.WithDefaults())
	case connectors.Table:
		r.catalog(c)
	case connectors.Native:
		r.native(c)
	default:
		l.refuse(n.Site, "has no %s source", c.Kind())
	}
	branches := make([]*sqlgen.Select, len(readings))
	for i, r := range readings {
		branches[i] = r.finish()
	}
	return l.Define(sqlgen.Definition{Name: l.fresh(n.Name + "_rows"), Branches: branches}, branches[0].Items)
}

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
	good := r.checkRecords(s)
	for _, field := range n.Fields {
		value := r.values[field.Name]
		if value == "" {
			value = dialect.Cast("NULL", dialect.TypeName(field.Type))
		}
		if field.Name == n.EventTime {
			value = r.eventTime(value, good)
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
	s.From = r.declare(n.Name+r.suffix, &r.table, r.raw)
	if r.skip && len(r.problems) > 0 && r.forms[n] != asLoaded {
		r.skipped = append(r.skipped, s.From+" WHERE "+r.whereRecord(badRecordColumn+" IS NOT NULL"))
	}
	return s
}

const badRecordColumn = "`$bad_record`"

func (r *reading) whereRecord(predicate string) string {
	if r.record == "" {
		return predicate
	}
	return "CASE WHEN " + r.record + " THEN " + predicate + " END"
}

// checkRecords makes s leave out what is no record, and skip or stop at a bad
// one. It is one filter, so that every field is checked whatever the job does
// next. It returns the predicate for a good record, or "" if all are.
func (r *reading) checkRecords(s *sqlgen.Select) string {
	if len(r.problems) == 0 {
		if r.record != "" {
			s.Where = []string{r.record}
		}
		return r.record
	}
	problem := "CASE\n    " + strings.Join(r.problems, "\n    ") + "\n  END"
	r.lines = append(r.lines, badRecordColumn+" AS "+problem)
	if r.skip {
		s.Where = []string{r.whereRecord(badRecordColumn + " IS NULL")}
		return r.whereRecord(problem + " IS NULL")
	}
	message := badRecordMessage(r.source.Name, r.position, badRecordColumn)
	s.Where = []string{r.whereRecord(dialect.Raise(message) + " IS NULL")}
	return r.record
}

func (r *reading) eventTime(value, good string) string {
	w, millis := r.source.Watermark, dialect.Cast(value, "TIMESTAMP(3)")
	if w == nil {
		return "FLOOR(" + value + " TO MILLISECOND)"
	}
	// Flink fails on a NULL here before any filter can act, so a record that will
	// be left out gets a time that does not move the watermark.
	if good != "" {
		millis = "CASE WHEN " + good + " THEN " + millis + " END"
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

func (l *lowering) checkInterval(site plan.Site, lengths ...time.Duration) {
	if slices.ContainsFunc(lengths, func(d time.Duration) bool { return d.Abs() > dialect.LongestInterval }) {
		l.refuse(site, "cannot have a window, delay or time range of 1,000 days or more")
	}
}

// typed reads fields that the engine's own connector or format decodes.
func (r *reading) typed(fields types.Schema) {
	for _, field := range fields {
		r.take(field, dialect.Quote(field.Name))
	}
}

// take reads a field whose SQL has the field's type, or is cast to it.
func (r *reading) take(field types.Field, sql string) {
	r.values[field.Name] = sql
	r.require(field, sql)
}

func (r *reading) catalog(c connectors.Table) {
	r.like, r.raw = TableName(c), c.Options
	r.refuseChangelogInBatch(c.Upsert && !c.Bounded)
	for _, field := range r.source.Fields {
		r.take(field, dialect.Cast(dialect.Quote(field.Name), dialect.TypeName(field.Type)))
	}
}

func (r *reading) native(c connectors.Native) {
	if c.Backend != dialect.Backend {
		r.refuse(r.source.Site, "cannot read %s, whose connector is one of %s's own", r.source.Name, c.Backend)
	}
	r.refuseChangelogInBatch(c.Upsert)
	r.raw = c.Options
	r.set("connector", c.Name)
	for _, field := range r.source.Declared {
		r.column(field.Name, dialect.TypeName(field.Type))
	}
	if c.Upsert {
		r.primaryKey(r.source.Key)
	}
	r.typed(r.source.Fields)
}

func (r *reading) refuseChangelogInBatch(changelog bool) {
	if changelog && r.source.Complete {
		r.refuse(r.source.Site, "cannot read the changes of %s as a batch", r.source.Name).Instead("run the job as a stream")
	}
}
