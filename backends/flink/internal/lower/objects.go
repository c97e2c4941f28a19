package lower

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// Flink's JSON format takes the first object of a record and drops what follows,
// makes rows of an array and fails on a line of spaces. So a program reads each
// record as text, and parses it in SQL. Only the format can build nested values:
// where it is needed, a second table checks the text.

// parsesInSQL reports whether the fields of a JSON or Debezium source can do without Flink's format.
func (r *reading) parsesInSQL(format connectors.Format, fields types.Schema) bool {
	_, plain := format.(connectors.JSON)
	nested := slices.IndexFunc(fields, func(f types.Field) bool { return f.Type.IsNested() })
	const cannotSkip = "cannot skip bad records of %s, since for %s it needs its JSON format, which reads a part of a bad record as if it were good"
	var cause string
	switch {
	case nested >= 0:
		cause = fields[nested].Name
	case !plain:
		cause = "change events"
	case slices.ContainsFunc(r.raw, isFormatOption):
		cause = "the format's options"
	default:
		return true
	}
	if r.skip {
		r.refuse(r.source.Site, cannotSkip, r.source.Name, cause).Instead("let bad records stop the job")
	}
	return false
}

func isFormatOption(o connectors.Option) bool {
	key := strings.TrimPrefix(o.Key, "value.")
	return key == "format" || strings.HasPrefix(key, "json.")
}

// objects reads flat fields from records that are each one JSON object. Part is as for decode.
func (r *reading) objects(part string, fields types.Schema, epoch connectors.EpochUnit) {
	r.set(part+"format", "raw")
	line := r.extra("line", "STRING")
	r.record = "REGEXP(" + line + `, '[^\s\x{FEFF}]')`
	// Any function of Java strings mends the text. ENCODE would not compile in a watermark.
	mended := "REPLACE(" + line + `, U&'\FFFD', U&'\FFFD')`
	read := func(r *reading, members string, text func(types.Field) string) {
		r.reject(dialect.Cast(line, "BYTES")+" <> "+dialect.Cast(mended, "BYTES"), "", "is not UTF-8", "LEFT("+mended+", 200)")
		r.reject("NOT REGEXP("+line+", '"+objectStart+"') OR "+lastOf(members)+" IS DISTINCT FROM '"+endMark+"'", "", "is malformed: not one JSON object", "LEFT("+line+", 200)")
		for _, field := range fields {
			r.fromText(field, text(field), epoch)
		}
	}
	if r.source.Watermark != nil { // A table's watermark can use no view's columns.
		clock := *r
		clock.values, clock.problems = maps.Clone(r.values), slices.Clone(r.problems)
		read(&clock, membersOf(line, nil), func(field types.Field) string { return memberOf(line, field.Name) })
		r.clock = &clock
	}

	members := sqlgen.Item{Name: plan.FreshName(r.taken, "members"), SQL: dialect.Opaque(membersOf(line, fields.Names())), Computed: true}
	var texts []sqlgen.Item
	read(r, dialect.Quote(members.Name), func(field types.Field) string {
		texts = append(texts, sqlgen.Item{Name: field.Name, SQL: dialect.Quote(members.Name) + "[" + strconv.Itoa(len(texts)+1) + "]", Computed: true})
		return dialect.Quote(field.Name)
	})
	if r.layers = [][]sqlgen.Item{{members}}; texts != nil {
		r.layers = append(r.layers, texts)
	}
}

const (
	objectStart = `\A[\s\x{FEFF}]*+\{`
	// endMark follows a record, and is reached only if that is one whole value.
	endMark = "$end"
)

// membersOf writes an array of the texts of an object's members, the named ones
// first, and then the endMark. One parse gives them in that order since the names
// are put in front, and a repeated key keeps its first place and its last value.
func membersOf(line string, names []string) string {
	front := ""
	for _, name := range names {
		key, _ := json.Marshal(name) // A string always has a JSON form.
		front += string(key) + ":null,"
	}
	rest := "LTRIM(" + line + `, U&'\FEFF\0020\0009\000A\000D')`
	// An empty object has no place for them, so its NULLs come from before the mark.
	object := "CASE WHEN REGEXP(" + line + ", '" + objectStart + `\s*+"') THEN ` + dialect.String("[{"+front) + " || SUBSTRING(" + rest + ", 2) ELSE '[' || " + rest + " END"
	end := ",[" + strings.Repeat("null,", len(names)) + `"` + endMark + `"]]`
	return "JSON_QUERY(" + object + " || " + dialect.String(end) + ", 'lax $[0,1].*' RETURNING ARRAY<STRING>)"
}

func lastOf(array string) string { return array + "[CARDINALITY(" + array + ")]" }

// memberOf writes the text of one member of an object.
func memberOf(line, name string) string {
	var key strings.Builder
	for _, unit := range utf16.Encode([]rune(name)) {
		if c := byte(unit); unit < 0x80 && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)) || c == '_') {
			key.WriteByte(c)
		} else {
			fmt.Fprintf(&key, `\u%04X`, unit)
		}
	}
	path := dialect.String("lax $['" + key.String() + "']")
	return "JSON_QUERY(LTRIM(" + line + `, U&'\FEFF'), ` + path + " RETURNING ARRAY<STRING> WITH UNCONDITIONAL ARRAY WRAPPER)[1]"
}

// checkObjects makes a second reading of a source into one that gives no rows, and
// only stops at a record that is not one object. Its watermark keeps up with the first's.
func (r *reading) checkObjects(part string, format connectors.Format, fields types.Schema) {
	r.suffix, r.second, r.checksOnly = "_lines", true, true
	r.raw = slices.DeleteFunc(slices.Clone(r.raw), isFormatOption)
	var timed types.Schema
	if _, plain := format.(connectors.JSON); plain && r.source.Watermark != nil && fields.Index(r.source.EventTime) >= 0 {
		timed = plan.Pick(fields, []string{r.source.EventTime})
	}
	r.objects(part, timed, connectors.EpochOf(format))
}
