// Package dialect spells Egret's operations for RisingWave.
//
// Wherever it can, a spelling is one that PostgreSQL reads alike, so that it
// can be tested there. All of them assume a session in UTC in which a failing
// subexpression gives NULL, as it always does in a streaming job.
package dialect

import (
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"strings"
	"time"

	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// Backend is the backend's name.
const Backend = "risingwave"

type spellings = map[*op.Op]sqlgen.Spelling

var ops = func() spellings {
	own := spellings{
		// A function that is not inline SQL has been created under its name.
		op.Native: func(c *sqlgen.Call) string { return c.Raw(FunctionName(c.Function)) + "({0*})" },
	}
	for _, table := range []spellings{numbers, conversions, texts, times, nested, aggregates} {
		maps.Copy(own, table)
	}
	return sqlgen.With(own)
}()

// Dialect is RisingWave's SQL.
var Dialect = &sqlgen.Dialect{Backend: Backend, Quote: Quote, Literal: Literal, TypeName: TypeName, Ops: ops}

// FunctionName returns the name under which a user's function is created. The
// prefix keeps a built-in function of the same name from being called instead.
func FunctionName(f *op.Function) string { return Quote("udf_" + f.Name) }

// IsPlain reports whether a name is lower-case letters, digits and underscores, and starts with no digit.
func IsPlain(name string) bool {
	other := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' }
	return name != "" && name[0] > '9' && !strings.ContainsFunc(name, other)
}

// keywords are the words that either parser takes for something other than a name.
var keywords = setOf(`aggregate all analyse analyze and any array as asc asof asymmetric authorization
	between bigint binary bit boolean both case cast char character check cluster coalesce collate collation column
	concurrently constraint create cross cube current_catalog current_date current_role current_schema current_time
	current_timestamp current_user dec decimal default deferrable desc distinct do else emit end except exists explain
	extract false fetch float for foreign freeze from full grant greatest group grouping having ilike in initially inner
	inout int integer intersect interval into is isnull join lateral leading least left like limit localtime
	localtimestamp map national natural nchar none normalize not notnull null nullif numeric offset on only operator or
	order out outer overlaps overlay placing position precision primary real recursive references returning right rollup row
	secret
	select session_user set setof similar smallint some sort substring symmetric system_user table tablesample then time
	timestamp to top trailing treat trim true try_cast union unique user using values varchar variadic verbose view
	watermark when where window with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse
	xmlpi xmlroot xmlserialize xmltable`)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// Quote writes a name that [CheckName] accepts.
func Quote(name string) string {
	if IsPlain(name) && !keywords[name] {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// CheckName says why RisingWave cannot hold a name, or returns nil.
func CheckName(name string) error {
	switch {
	case strings.ContainsAny(name, "\"\x00"):
		return fmt.Errorf("risingwave cannot hold the name %q, since its names cannot contain a double quote or NUL", name)
	case strings.HasPrefix(name, "_rw_"), strings.HasPrefix(name, "_row_id"):
		return fmt.Errorf("risingwave reserves the name %q, as all that start with _rw_ or _row_id", name)
	}
	return nil
}

// Text writes a string constant.
func Text(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// Interval writes a length of time. It never counts days, which would make a
// time lose its watermark and cannot bound a frame.
func Interval(d time.Duration) string { return interval(d.Milliseconds()) }

func interval(ms int64) string {
	count, unit := strings.TrimSuffix(fmt.Sprintf("%d.%03d", ms/1000, ms%1000), ".000"), "second"
	switch {
	case ms != 0 && ms%3_600_000 == 0:
		count, unit = fmt.Sprint(ms/3_600_000), "hour"
	case ms != 0 && ms%60_000 == 0:
		count, unit = fmt.Sprint(ms/60_000), "minute"
	}
	if count != "1" {
		unit += "s"
	}
	return "INTERVAL '" + count + " " + unit + "'"
}

// Shift writes a time moved by a constant, in the form that keeps its watermark.
func Shift(t string, by time.Duration) string { return shift(t, by.Milliseconds()) }

func shift(t string, ms int64) string {
	switch {
	case ms > 0:
		return t + " + " + interval(ms)
	case ms < 0:
		return t + " - " + interval(-ms)
	}
	return t
}

var typeNames = map[types.Kind]string{
	types.KindBool: "BOOLEAN", types.KindInt32: "INT", types.KindInt64: "BIGINT", types.KindInterval: "BIGINT",
	types.KindFloat32: "REAL", types.KindFloat64: "FLOAT8", types.KindString: "TEXT", types.KindBytes: "BYTEA",
	types.KindDate: "DATE", types.KindTime: "TIMESTAMPTZ",
	types.KindDecimal: "NUMERIC", // RisingWave takes no precision or scale
}

// TypeName writes a type.
func TypeName(t types.Type) string {
	switch t.Kind() {
	case types.KindArray:
		return TypeName(t.Elem()) + "[]"
	case types.KindMap:
		return "MAP(" + TypeName(t.Key()) + ", " + TypeName(t.Elem()) + ")"
	case types.KindStruct:
		// The space keeps two closing brackets from being read as an operator.
		return "STRUCT<" + strings.Join(Columns(t.Fields()), ", ") + " >"
	default:
		return typeNames[t.Kind()]
	}
}

// Columns writes each field as its name and type.
func Columns(schema types.Schema) []string {
	columns := make([]string, len(schema))
	for i, field := range schema {
		columns[i] = Quote(field.Name) + " " + TypeName(field.Type)
	}
	return columns
}

// Literal writes a constant.
func Literal(v types.Value) string {
	t := v.Type()
	switch {
	case v.IsNull():
		return "CAST(NULL AS " + TypeName(t) + ")"
	case t.IsNested():
		return nestedLiteral(v)
	}
	text := v.Text()
	switch t.Kind() {
	case types.KindBool:
		return strings.ToUpper(text)
	case types.KindString:
		return Text(text)
	case types.KindBytes:
		text = `\x` + hex.EncodeToString(v.Bytes())
	case types.KindInt32:
		if v.Int() != math.MinInt32 {
			return text
		}
	case types.KindFloat32, types.KindFloat64:
		text = strings.Replace(strings.TrimPrefix(text, "+"), "Inf", "Infinity", 1)
	default:
	}
	// A bare fraction would pass through a decimal on its way to a float.
	if digits := strings.Trim(text, "0123456789"); digits == "" || (digits == "." && !t.IsFloat()) {
		return text + "::" + TypeName(t)
	}
	return "'" + text + "'::" + TypeName(t)
}

func nestedLiteral(v types.Value) string {
	var parts []string
	for i, elem := range v.Elems() {
		if v.Type().Kind() == types.KindMap && i%2 == 1 {
			parts[i/2] += ": " + Literal(elem)
		} else {
			parts = append(parts, Literal(elem))
		}
	}
	form := map[types.Kind]string{types.KindArray: "ARRAY[%s]", types.KindMap: "MAP {%s}", types.KindStruct: "ROW(%s)"}[v.Type().Kind()]
	return "CAST(" + fmt.Sprintf(form, strings.Join(parts, ", ")) + " AS " + TypeName(v.Type()) + ")"
}
