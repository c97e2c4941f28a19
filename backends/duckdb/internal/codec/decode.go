package codec

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/egret/egret/backends/duckdb/internal/record"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// State is what Go found out about a record before it handed it over.
type State = int32

// The states of a record.
const (
	Readable State = iota
	Unreadable
	Tombstone
)

// Decoder reads the records of files or of a Kafka topic.
type Decoder struct {
	Load
	// Columns are those of [Feed]: seq, state, the cells, and last, if
	// Numbered, a Kafka record's partition, offset and timestamp.
	Columns  types.Schema
	Cells    int
	Numbered bool
	// Format finds the records of a file.
	Format record.Format
	// Epoch is the unit of times that are numbers.
	Epoch connectors.EpochUnit

	value, key part
	// extraAt is the first of the cells that are not parsed from the record:
	// the values of column=value folders, or a Kafka key taken whole.
	extraAt    int
	upsert     bool
	jsonPrefix []string // the keys above a JSON record's fields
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

func (d *decoding) cell(t types.Type) string {
	name := fmt.Sprint("cell", d.Cells)
	d.Cells++
	d.Columns = append(d.Columns, types.Field{Name: name, Type: t})
	return name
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
	d.value, d.Epoch = d.part(format, without(source.Declared, folders), without(source.Fields, folders), "TRUE"), connectors.EpochOf(format)
	fields := maps.Clone(d.value.fields)
	d.extraAt = d.Cells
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
	present := "TRUE"
	if d.upsert = kafka.Upsert; d.upsert {
		d.deleted = fmt.Sprint("(state = ", Tombstone, ")")
		present = "NOT " + d.deleted
	}
	d.value, d.Epoch = d.part(kafka.Encoding(), without(source.Declared, outside), without(source.Fields, outside), present), connectors.EpochOf(kafka.Encoding())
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
	present := d.deleted
	if always {
		present = "TRUE"
	}
	d.key = d.part(kafka.KeyEncoding(), columns, columns, present)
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
	d.extraAt = d.Cells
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
			fields[f.Name], d.Numbered = field{cast(sql, f.Type), unchanged}, true
		}
	}
	if d.Numbered {
		for _, name := range []string{"kafka_partition", "kafka_offset", "kafka_millis"} {
			d.Columns = append(d.Columns, types.Field{Name: name, Type: types.Int64})
		}
	}
}

// part lays out the cells of one format. Present tests for the records that have it.
func (d *decoding) part(format connectors.Format, declared, wanted types.Schema, present string) part {
	p := part{format: format, from: d.Cells, fields: map[string]field{}}
	text := parser{epoch: connectors.EpochOf(format)}
	var framing record.Format
	switch format := format.(type) {
	case connectors.JSON, connectors.Debezium:
		objects := record.JSON{}
		for i, sql := range d.document(format, wanted, present) {
			p.fields[wanted[i].Name] = field{sql, text.conversion(wanted[i].Type)}
			if holds(wanted[i].Type, types.KindDecimal) {
				objects.Exact = append(objects.Exact, wanted[i].Name)
			}
		}
		framing, p.splitter = objects, objects
	case connectors.CSV:
		csv := record.NewCSV(format, declared.Names(), wanted.Names())
		for i, f := range wanted {
			p.fields[f.Name] = field{csvText(d.cell(types.String), f.Type), text.conversion(f.Type)}
			csv.Required = csv.Required || f.NotNull || f.Name == d.source.EventTime
			if f.Type.IsNested() && holds(f.Type, types.KindDecimal) {
				csv.Exact = append(csv.Exact, i)
			}
		}
		framing, p.splitter = csv, csv.Positional()
	default:
		framing, p.splitter = record.Text{}, record.Bytes{}
		for _, f := range wanted {
			if _, raw := format.(connectors.Raw); raw && f.Type == types.Bytes {
				p.fields[f.Name] = field{d.cell(types.Bytes), unchanged}
			} else {
				p.fields[f.Name], p.splitter = field{d.cell(types.String), text.conversion(f.Type)}, record.Text{}
			}
		}
	}
	if p.to = d.Cells; d.Format == nil {
		d.Format = framing
	}
	return p
}

// document parses a JSON cell once, and returns the text of each wanted field.
func (d *decoding) document(format connectors.Format, wanted types.Schema, present string) []string {
	cell := d.cell(types.String)
	name := cell + "_texts"
	var paths []string
	at := func(path string) string {
		paths = append(paths, path)
		return fmt.Sprintf("%s[%d]", name, len(paths))
	}
	malformed := name + " IS NULL"
	var fields []string
	if debezium, ok := format.(connectors.Debezium); ok {
		fields, malformed = d.event(debezium, wanted, at)
	} else {
		fields = each(wanted, func(f types.Field) string { return at(pointer(f.Name)) })
	}
	if len(paths) == 0 {
		at("/") // the record must still be JSON
	}
	if present != "TRUE" {
		malformed += " AND " + present
	}
	d.documents = append(d.documents, "try(json_extract_string("+cell+", ["+list(paths, Text)+"])) AS "+name)
	d.malformed = append(d.malformed, malformed)
	return fields
}

// event reads a Debezium event as an upsert of its "after" or a deletion of the
// key in its "before". An update that changes the key is both.
func (d *decoding) event(debezium connectors.Debezium, wanted types.Schema, at func(path string) string) (fields []string, malformed string) {
	envelope := ""
	if d.jsonPrefix = []string{"after"}; debezium.Wrapped {
		envelope, d.jsonPrefix = "/payload", []string{"payload", "after"}
	}
	operation := at(envelope + "/op")
	var keyChanged []string
	for _, f := range wanted {
		text := at(envelope + "/after" + pointer(f.Name))
		if slices.Contains(d.source.Key, f.Name) {
			before := at(envelope + "/before" + pointer(f.Name))
			keyChanged = append(keyChanged, before+" <> "+text)
			text = "CASE WHEN removes THEN " + before + " ELSE " + text + " END"
		}
		fields = append(fields, text)
	}
	d.deleted = "removes"
	d.changes = []string{"unnest(CASE WHEN " + cmp.Or(strings.Join(keyChanged, " OR "), "FALSE") + " THEN [TRUE, FALSE] ELSE [" + operation + " = 'd'] END) AS removes"}
	return fields, "coalesce(" + operation + ", '') NOT IN ('c', 'r', 'u', 'd')"
}

func without(schema types.Schema, names []string) types.Schema {
	return slices.DeleteFunc(slices.Clone(schema), func(f types.Field) bool { return slices.Contains(names, f.Name) })
}

// Extra returns the cells that are not parsed from the record.
func (d *Decoder) Extra(cells [][]byte) [][]byte { return cells[d.extraAt:] }

// Ignores reports whether a Kafka value stands for no row: it is blank, or is
// a tombstone on a topic where those mean nothing.
func (d *Decoder) Ignores(value []byte) bool {
	_, raw := d.value.format.(connectors.Raw)
	return !d.upsert && !raw && len(bytes.TrimSpace(value)) == 0
}

// SplitMessage sets the cells of a Kafka record.
func (d *Decoder) SplitMessage(key, value []byte, cells [][]byte) (State, error) {
	clear(cells)
	if extra := d.Extra(cells); len(extra) > 0 {
		extra[0] = key
	}
	state := Readable
	if value == nil && d.upsert {
		state = Tombstone
	} else if err := d.value.split(value, cells); err != nil {
		return Unreadable, err
	}
	if _, raw := d.value.format.(connectors.Raw); d.key.splitter == nil || state == Readable && !raw {
		return state, nil
	}
	if key == nil {
		return Unreadable, errors.New("has no key")
	}
	if err := d.key.split(key, cells); err != nil {
		return Unreadable, fmt.Errorf("has a key that %w", err)
	}
	return state, nil
}

func (p part) split(data []byte, cells [][]byte) error {
	if len(data) > record.MaxSize {
		return record.ErrTooLarge
	}
	if _, csv := p.format.(connectors.CSV); csv {
		data = bytes.TrimRight(record.TrimBOM(data), "\r\n")
	}
	return p.splitter.Split(data, cells[p.from:p.to])
}

// Flaw says why DuckDB found a record malformed that Go could split.
func (d *Decoder) Flaw(data []byte) error {
	if _, debezium := d.value.format.(connectors.Debezium); debezium && json.Valid(data) {
		return errors.New(`is not a Debezium event whose "op" is c, r, u or d (the format's setting "wrapped" says whether events lie under "payload")`)
	}
	return record.JSONFlaw(data)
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
