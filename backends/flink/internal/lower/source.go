package lower

import (
	"slices"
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
