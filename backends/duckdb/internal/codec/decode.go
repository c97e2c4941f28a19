package codec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/backends/duckdb/internal/record"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// Decoder reads the records of files or of a Kafka topic. Go cuts a record into
// cells and parses the commonest types, and the SQL of its [Load] does the rest.
// It is safe for concurrent use.
type Decoder struct {
	Load
	// Columns are those of [Feed]: seq, state, the cells, and last, if the job
	// reads any of them, a Kafka record's partition, offset and timestamp.
	Columns types.Schema
	// Format finds the records of a file.
	Format record.Format
	// Epoch is the unit of times that are numbers.
	Epoch connectors.EpochUnit

	// kinds and fields say how Go keeps each cell, and which column it is for.
	kinds  []record.Kind
	fields types.Schema

	value, key part
	// extraAt is the first of the cells that are not parsed from the record:
	// the values of column=value folders, or a Kafka key taken whole.
	extraAt          int
	upsert, numbered bool
	jsonPrefix       []string // the keys above a JSON record's fields
}

// part is a value or a key, and where each of its fields is.
type part struct {
	format   connectors.Format
	splitter record.Splitter
	from, to int // its cells
	fields   map[string]field
}

type field struct {
	sql     string
	convert conversion
}

type decoding struct {
	*Decoder
	loader
}

func newDecoding(source *plan.Source) *decoding {
	d := &Decoder{Columns: types.Schema{{Name: "seq", Type: types.Int64}, {Name: "state", Type: types.Int32}}}
	return &decoding{d, loader{source: source, from: Feed + "()", malformed: []string{fmt.Sprint("state = ", Unreadable)}}}
}

// cell adds a column of the feed that Go hands over as it is.
func (d *decoding) cell(t types.Type) string { return d.parsedCell(t, record.AsText, types.Field{}) }

func (d *decoding) parsedCell(t types.Type, kind record.Kind, of types.Field) string {
	name := "cell" + strconv.Itoa(len(d.kinds))
	d.kinds, d.fields = append(d.kinds, kind), append(d.fields, of)
	d.Columns = append(d.Columns, types.Field{Name: name, Type: t})
	return name
}

var parsedInGo = map[types.Kind]record.Kind{
	types.KindInt32: record.AsInt32, types.KindInt64: record.AsInt64,
	types.KindFloat32: record.AsFloat32, types.KindFloat64: record.AsFloat64,
}

// textField adds the cell of a field that arrives as text.
func (d *decoding) textField(f types.Field, text parser) field {
	switch kind, parsed := parsedInGo[f.Type.Kind()]; {
	case parsed:
		return field{d.parsedCell(f.Type, kind, f), unchanged}
	case f.Type == types.Time && text.epoch == connectors.NoEpoch:
		return field{"make_timestamp(" + d.parsedCell(types.Int64, record.AsMicros, f) + ")", unchanged}
	case f.Type == types.Time:
		return field{d.parsedCell(types.Int64, record.AsInt64, f), text.fromEpoch}
	default:
		return field{d.cell(types.String), text.conversion(f.Type)}
	}
}

func (d *decoding) finish(fields map[string]field) *Decoder {
	for _, f := range d.source.Fields {
		d.add(fields[f.Name].sql, fields[f.Name].convert)
	}
	d.Load = d.load()
	return d.Decoder
}

// ForFiles returns the decoder of text files. The columns named by folders
// come from column=value folders, and not from the records.
func ForFiles(source *plan.Source, format connectors.Format, folders []string) *Decoder {
	d := newDecoding(source)
	d.value, d.Epoch = d.part(format, without(source.Declared, folders), without(source.Fields, folders)), connectors.EpochOf(format)
	fields := maps.Clone(d.value.fields)
	d.extraAt = len(d.kinds)
	for _, name := range folders {
		column, _ := source.Declared.Field(name)
		fields[name] = field{d.cell(types.String), parser{}.conversion(column.Type)}
	}
	return d.finish(fields)
}

// ForKafka returns the decoder of a topic.
func ForKafka(source *plan.Source, kafka connectors.Kafka) *Decoder {
	d := newDecoding(source)
	outside := kafka.Reads().Metadata
	_, raw := kafka.Encoding().(connectors.Raw)
	keyOutside := raw && len(without(source.Declared, outside)) > 1
	if keyOutside {
		outside = append(outside, kafka.Key...)
	}
	if d.upsert = kafka.Upsert; d.upsert {
		d.deleted = fmt.Sprint("(state = ", Tombstone, ")")
	}
	d.value, d.Epoch = d.part(kafka.Encoding(), without(source.Declared, outside), without(source.Fields, outside)), connectors.EpochOf(kafka.Encoding())
	fields := maps.Clone(d.value.fields)
	if keyOutside || d.upsert {
		d.readKey(kafka, fields, keyOutside)
	}
	d.readMetadata(kafka.Metadata, fields)
	return d.finish(fields)
}

// readKey takes the key's columns from the key: always, or else for a tombstone.
func (d *decoding) readKey(kafka connectors.Kafka, fields map[string]field, always bool) {
	var columns types.Schema
	for _, name := range kafka.Key {
		column, _ := d.source.Declared.Field(name)
		columns = append(columns, column)
	}
	d.key = d.part(kafka.KeyEncoding(), columns, columns)
	for _, column := range columns {
		inValue, inKey := fields[column.Name], d.key.fields[column.Name]
		if !always && inValue.sql != "" {
			// The two may be in different formats, so each is converted before the choice.
			fromKey, _ := inKey.convert(inKey.sql)
			inKey = field{inValue.sql, func(given string) (string, string) {
				value, faulty := inValue.convert(given)
				return "CASE WHEN " + d.deleted + " THEN " + fromKey + " ELSE " + value + " END", faulty
			}}
		}
		fields[column.Name] = inKey
	}
}

func (d *decoding) readMetadata(metadata connectors.KafkaMetadata, fields map[string]field) {
	d.extraAt = len(d.kinds)
	if key, used := d.source.Fields.Field(metadata.Key); used {
		fields[key.Name] = field{d.cell(types.Bytes), func(given string) (string, string) {
			if key.Type == types.String {
				return "try(decode(" + given + "))", ""
			}
			return given, ""
		}}
	}
	numbers := map[string]string{
		metadata.Partition: "kafka_partition",
		metadata.Offset:    "kafka_offset",
		metadata.Timestamp: "make_timestamp_ms(nullif(kafka_millis, -1))",
	}
	for _, f := range d.source.Fields {
		if sql, ok := numbers[f.Name]; ok {
			fields[f.Name], d.numbered = field{cast(sql, f.Type), unchanged}, true
		}
	}
	if d.numbered {
		for _, name := range []string{"kafka_partition", "kafka_offset", "kafka_millis"} {
			d.Columns = append(d.Columns, types.Field{Name: name, Type: types.Int64})
		}
	}
}

// part lays out the cells of one format.
func (d *decoding) part(format connectors.Format, declared, wanted types.Schema) part {
	p := part{format: format, from: len(d.kinds), fields: map[string]field{}}
	text := parser{epoch: connectors.EpochOf(format)}
	var framing record.Format
	switch format := format.(type) {
	case connectors.JSON:
		objects := record.NewJSON()
		for i, f := range wanted {
			objects.Want([]string{f.Name}, i, f.Type.Has(types.KindDecimal))
			p.fields[f.Name] = d.textField(f, text)
		}
		framing, p.splitter = objects, objects
	case connectors.Debezium:
		events := d.events(format, wanted, text, p.fields)
		framing, p.splitter = events, events
	case connectors.CSV:
		csv := record.NewCSV(format, declared.Names(), wanted.Names())
		for i, f := range wanted {
			p.fields[f.Name] = d.textField(f, text)
			csv.Required = csv.Required || f.NotNull || f.Name == d.source.EventTime
			csv.Cells[i] = record.CSVCell{
				EmptyIsNull: f.Type != types.String && f.Type != types.Bytes,
				Exact:       f.Type.IsNested() && f.Type.Has(types.KindDecimal),
			}
		}
		framing, p.splitter = csv, csv.Positional()
	default:
		framing, p.splitter = record.Text{}, record.Bytes{}
		for _, f := range wanted {
			if _, raw := format.(connectors.Raw); raw && f.Type == types.Bytes {
				p.fields[f.Name] = field{d.cell(types.Bytes), unchanged}
			} else {
				p.fields[f.Name], p.splitter = d.textField(f, text), record.Text{}
			}
		}
	}
	if p.to = len(d.kinds); d.Format == nil {
		d.Format = framing
	}
	return p
}

// events reads a Debezium event as an upsert of its "after" or a deletion of the
// key in its "before". An update that changes the key is both. Which of the two
// must parse depends on the event, so all is left as text.
func (d *decoding) events(debezium connectors.Debezium, wanted types.Schema, text parser, fields map[string]field) record.Events {
	var envelope []string
	if debezium.Wrapped {
		envelope = []string{"payload"}
	}
	d.jsonPrefix = slices.Concat(envelope, []string{"after"})
	events, first := record.NewEvents(envelope), len(d.kinds)
	operation := d.cell(types.String)
	at := func(side string, f types.Field) string {
		events.Want(slices.Concat(envelope, []string{side, f.Name}), len(d.kinds)-first, f.Type.Has(types.KindDecimal))
		return d.cell(types.String)
	}
	var keyChanged []string
	for _, f := range wanted {
		given := at("after", f)
		if slices.Contains(d.source.Key, f.Name) {
			before := at("before", f)
			keyChanged = append(keyChanged, before+" <> "+given)
			given = "CASE WHEN removes THEN " + before + " ELSE " + given + " END"
		}
		fields[f.Name] = field{given, text.conversion(f.Type)}
	}
	d.deleted = "removes"
	d.changes = []string{"unnest(CASE WHEN " + cmp.Or(strings.Join(keyChanged, " OR "), "FALSE") + " THEN [TRUE, FALSE] ELSE [" + operation + " = 'd'] END) AS removes"}
	return events
}

func without(schema types.Schema, names []string) types.Schema {
	return slices.DeleteFunc(slices.Clone(schema), func(f types.Field) bool { return slices.Contains(names, f.Name) })
}

// ByName reports whether a field is looked up by its name in each record, so
// that a wrong name gives NULL.
func (d *Decoder) ByName(field string) bool {
	switch d.value.format.(type) {
	case connectors.JSON, connectors.Debezium:
		return d.value.fields[field].sql != ""
	}
	return false
}

// Keys returns the names of a JSON record's fields.
func (d *Decoder) Keys(data []byte) []string {
	var object map[string]json.RawMessage
	_ = json.Unmarshal(data, &object) // a malformed record has none
	for _, key := range d.jsonPrefix {
		data, object = object[key], nil
		_ = json.Unmarshal(data, &object)
	}
	return slices.Sorted(maps.Keys(object))
}
