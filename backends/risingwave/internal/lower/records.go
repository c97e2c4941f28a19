package lower

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// The engine's own decoders skip a malformed record and turn a bad field into
// NULL, with no trace but a log line. So a source delivers each record as it
// came, and SQL decodes it.

// unreadable is the event time of a record that has none. It passes the
// watermark's filter without moving the watermark, and so reaches the rejects.
const unreadable = "'9999-12-31T23:59:59.999999Z'::TIMESTAMPTZ"

// recordSource is a source of whole records, and the columns that it is given.
type recordSource struct {
	*plan.Source
	// taken is the declared columns, and any processing time.
	taken   types.Schema
	columns []string
	include string
}

func newRecordSource(n *plan.Source) *recordSource {
	return &recordSource{Source: n, taken: slices.Concat(n.Declared, n.Schema[len(n.Fields):])}
}

// column returns a name for one of the source's own columns that no declared column has.
func (r *recordSource) column(base string) string {
	return dialect.Quote(plan.FreshName(r.taken, base))
}

// define adds a column, and returns its name.
func (r *recordSource) define(base, definition string) string {
	r.columns = append(r.columns, r.column(base)+" "+definition)
	return r.column(base)
}

// included adds a property of the record, once, and returns its column.
func (r *recordSource) included(property string) string {
	name := r.column("record_" + property)
	if clause := "\nINCLUDE " + property + " AS " + name; !strings.Contains(r.include, clause) {
		r.include += clause
	}
	return name
}

// createRecords creates the source. Read gives a field's cell; when inline is
// set it uses no generated column, since one such column cannot use another.
func (l *lowering) createRecords(r *recordSource, d *decoding, read reader, o options, encoding string) string {
	eventTime := ""
	for _, field := range r.Fields {
		c := read(field, false)
		switch {
		case field.Name != r.EventTime:
		case r.Watermark == nil:
			c.value = "DATE_TRUNC('milliseconds', " + c.value + ")"
		default:
			eventTime = r.define("event_time", "TIMESTAMPTZ AS COALESCE(DATE_TRUNC('milliseconds', "+read(field, true).value+"), "+unreadable+")")
			c.value, c.absent = eventTime, " = "+unreadable
		}
		d.cells = append(d.cells, c)
	}
	columns := slices.Concat(r.columns, l.clocks(r.Source, processingTime, eventTime, "NULLIF("+eventTime+", "+unreadable+")"))
	name := l.createSource(r.Source, columns, r.include, o, encoding)
	d.from = dialect.Quote(name)
	return name
}

func (l *lowering) kafka(n *plan.Source, k connectors.Kafka) func() *sqlgen.Select {
	r := newRecordSource(n)
	payload := r.define("payload", "BYTEA")
	d := decoding{
		position: "'partition ' || " + r.included("partition") + " || ', offset ' || " + r.included("offset"),
		record:   "COALESCE(" + utf8(payload) + ", ENCODE(" + payload + ", 'escape'))",
	}
	if k.Reads().Updating {
		d.sequence = "CAST(" + r.included("offset") + " AS BIGINT)"
	}
	value := l.kafkaValue(r, &d, k, payload)
	read := func(field types.Field, inline bool) cell {
		switch m := k.Metadata; field.Name {
		case m.Key:
			return rawCell(r.included("key"), field.Type)
		case m.Partition:
			return cell{value: "CAST(" + r.included("partition") + " AS INT)"}
		case m.Offset:
			return cell{value: "CAST(" + r.included("offset") + " AS BIGINT)"}
		case m.Timestamp:
			return cell{value: r.included("timestamp")}
		}
		return value(field, inline)
	}

	o := l.kafkaOptions(k)
	switch {
	case !k.Start.At.IsZero():
		o.set("scan.startup.timestamp.millis", strconv.FormatInt(k.Start.At.UnixMilli(), 10))
	case k.Start.Latest && n.Bounded:
		d.where = append(d.where, "FALSE")
	case k.Start.Latest:
		o.set("scan.startup.mode", "latest")
		l.note("RisingWave starts at the latest record also in a partition that is added to source %q, and so passes over what is written before it finds that partition.", n.Name)
	default:
		o.set("scan.startup.mode", "earliest")
	}
	name := l.createRecords(r, &d, read, l.withRaw(n.Site, o, k.Options), " FORMAT PLAIN ENCODE BYTES")
	if n.Watermark != nil {
		l.program.Partitioned = append(l.program.Partitioned, name)
		l.note("On RisingWave a partition that is silent for about five checkpoints stops holding the watermark back, whatever idle time is declared.")
	}
	return l.checked(n, d, k.BadRecords)
}

func utf8(bytes string) string { return "CONVERT_FROM(" + bytes + ", 'UTF8')" }

// kafkaValue returns the reader of a record's value.
func (l *lowering) kafkaValue(r *recordSource, d *decoding, k connectors.Kafka, payload string) reader {
	text, present := utf8(payload), "OCTET_LENGTH("+payload+") > 0"
	format := k.Encoding()
	if _, isJSON := format.(connectors.JSON); k.Upsert && !isJSON {
		l.refuse(r.Site, "reads an upsert topic only as JSON, not %s", format.Name())
	}
	switch format := format.(type) {
	case connectors.Raw:
		d.where = []string{payload + " IS NOT NULL"}
		return func(field types.Field, _ bool) cell { return rawCell(payload, field.Type) }
	case connectors.CSV:
		d.where = []string{present}
		fields := slices.DeleteFunc(slices.Clone(r.Declared), func(f types.Field) bool { return slices.Contains(k.Reads().Metadata, f.Name) })
		return l.csv(r, d, format, fields, text)
	case connectors.Debezium:
		d.where = []string{present} // a tombstone follows a delete, and adds nothing
		return l.debezium(r, d, format, text)
	}
	if !k.Upsert {
		d.where = []string{present}
		return l.json(r, d, format, text)
	}
	// A tombstone has no value, so its key is read as the row.
	key := utf8(r.included("key"))
	switch keyFormat := k.KeyEncoding().(type) {
	case connectors.JSON:
	case connectors.Raw:
		key = "CAST(JSONB_BUILD_OBJECT(" + dialect.Text(r.Key[0]) + "::TEXT, " + key + ") AS TEXT)"
		if r.Column(r.Key[0]).Type == types.Bytes {
			l.refuse(r.Site, "cannot read a raw key of bytes from an upsert topic").Instead("declare it as a string")
		}
	default:
		l.refuse(r.Site, "cannot read the keys of an upsert topic as %s", keyFormat.Name()).Instead("use json or raw keys")
	}
	d.deleted = "NOT COALESCE(" + present + ", FALSE)"
	return l.json(r, d, format, "CASE WHEN "+present+" THEN "+text+" ELSE "+key+" END")
}

func (l *lowering) files(n *plan.Source, files connectors.Files) func() *sqlgen.Select {
	format := files.Encoding()
	switch _, isJSON := format.(connectors.JSON); {
	case !isJSON:
		l.refuse(n.Site, "cannot read %s files to Egret's rules: its readers turn what they cannot match into NULL, or lack the format", format.Name()).
			Instead("use JSON Lines or Kafka, or connectors.Native to accept the engine's rules")
	case n.Watermark != nil:
		l.refuse(n.Site, "reads files in no order, so the watermark of source %q would drop rows that are within its delay", n.Name).
			Instead("read it from Kafka")
	case n.Bounded && !files.IsURL():
		l.refuse(n.Site, "can follow a local folder but not read one as a batch").Instead("use an s3:// URL, Kafka or a table")
	}
	r := newRecordSource(n)
	// Files cannot be read as bytes, but a line is one CSV field up to its first tab.
	line := r.define("line", "TEXT")
	d := decoding{
		position: r.included("file") + " || ', before byte ' || " + r.included("offset"),
		record:   line, where: []string{line + " IS NOT NULL OR " + r.define("after_tab", "TEXT") + " IS NOT NULL"},
	}
	d.where[0] = "(" + d.where[0] + ")"
	l.createRecords(r, &d, l.json(r, &d, format, line), l.withRaw(n.Site, l.folder(n.Site, files), files.Options),
		` FORMAT PLAIN ENCODE CSV (delimiter = E'\t', without_header = 'true')`)
	l.note("RisingWave reads each file once, as soon as it has its name: write it under one that starts with . or _, then rename it.")
	return l.checked(n, d, files.BadRecords)
}

// folder returns the options that select the finished files of a folder, a glob or a single file.
func (l *lowering) folder(site plan.Site, files connectors.Files) options {
	var o options
	location := files.Path
	if files.IsURL() {
		o, location = l.bucketOptions(site, files)
	}
	root, pattern := strings.TrimSuffix(location, "/")+"/", "[!._]*"
	if wild := strings.IndexAny(location, "*?["); wild >= 0 || slices.Contains([]string{".json", ".jsonl", ".ndjson", ".gz"}, path.Ext(location)) {
		if root, pattern = path.Split(location); strings.ContainsAny(root, "*?[") {
			l.refuse(site, "takes wildcards only in the last part of a path")
		}
		if strings.HasPrefix(pattern, "*") {
			pattern = "[!._]" + pattern
		}
	}
	if files.IsURL() {
		o.set("match_pattern", strings.TrimPrefix(root, "/")+pattern)
		return o
	}
	o.set("connector", "posix_fs")
	o.set("posix_fs.root", cmp.Or(root, "."))
	o.set("match_pattern", pattern)
	return o
}
