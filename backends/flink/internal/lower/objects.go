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
// makes rows of an array and fails on a line of spaces. So a program either reads
// each record as text and parses it in SQL, or has a second table check the text.
// Only the first can skip a record. The second can build nested values, and takes
// half the time where a watermark would parse each record again.

// parsesInSQL reports whether the fields of a JSON or Debezium source can do without Flink's format.
func (r *reading) parsesInSQL(format connectors.Format, fields types.Schema) bool {
	_, plain := format.(connectors.JSON)
	nested := slices.IndexFunc(fields, func(f types.Field) bool { return f.Type.IsNested() })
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
		r.refuse(r.source.Site, "cannot skip bad records of %s, since for %s it needs its JSON format, which reads a part of a bad record as if it were good", r.source.Name, cause).
			Instead("let bad records stop the job")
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
	if r.source.Watermark != nil { // A table's watermark can use no view's columns.
		clock := *r
		clock.values, clock.problems, clock.costlyTexts = maps.Clone(r.values), slices.Clone(r.problems), true
		clock.requireObject(line, membersOf(line, nil))
		for _, field := range fields {
			clock.fromText(field, memberOf(line, field.Name), epoch)
		}
		r.clock = &clock
	}

	members := sqlgen.Item{Name: plan.FreshName(r.taken, "members"), SQL: dialect.Opaque(membersOf(line, fields.Names())), Computed: true}
	r.requireObject(line, dialect.Quote(members.Name))
	texts := make([]sqlgen.Item, len(fields))
	for i, field := range fields {
		texts[i] = sqlgen.Item{Name: field.Name, SQL: dialect.Quote(members.Name) + "[" + strconv.Itoa(i+1) + "]", Computed: true}
		r.fromText(field, dialect.Quote(field.Name), epoch)
	}
	if r.layers = [][]sqlgen.Item{{members}}; len(texts) > 0 {
		r.layers = append(r.layers, texts)
	}
}

// requireObject rejects a line that is not one object, given the SQL of its members.
func (r *reading) requireObject(line, members string) {
	// Any function of Java strings mends the text. ENCODE would not compile in a watermark.
	mended := "REPLACE(" + line + `, U&'\FFFD', U&'\FFFD')`
	r.reject(dialect.Cast(line, "BYTES")+" <> "+dialect.Cast(mended, "BYTES"), "", "is not UTF-8", "LEFT("+mended+", 200)")
	r.reject("NOT REGEXP("+line+", '"+objectStart+"') OR "+members+"[CARDINALITY("+members+")] IS DISTINCT FROM '"+endMark+"'", "", notOneObject, "LEFT("+line+", 200)")
}

const (
	notOneObject = "is malformed: not one JSON object"
	objectStart  = `\A[\s\x{FEFF}]*+\{`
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
	r.set(part+"format", "raw")
	line := r.extra("line", "STRING")
	// Inside another value, text after the object is malformed too.
	whole := func(text string) string {
		return "STARTSWITH(" + text + `, '{') AND ('[{"v":' || ` + text + " || '}]') IS JSON ARRAY"
	}
	bare := "REGEXP_SUBSTR(" + line + `, '(?s)[^\s\x{FEFF}].*')`
	r.reject("CASE WHEN "+whole(line)+" THEN FALSE ELSE "+bare+" IS NOT NULL AND NOT ("+whole(bare)+") END", "", notOneObject, "LEFT("+line+", 200)")

	if _, plain := format.(connectors.JSON); plain && r.source.Watermark != nil {
		if field, inValue := fields.Field(r.source.EventTime); inValue {
			checks := len(r.problems)
			r.costlyTexts = true
			r.fromText(field, memberOf(line, field.Name), connectors.EpochOf(format))
			r.problems = r.problems[:checks] // The first reading checks the field.
		}
	}
}
