package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/egret/egret/backends/conformance/internal/reference"
	"github.com/egret/egret/compile"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
)

// Cases write values as text, which a column's type turns into a value: strings
// and bytes as they are, nested values as JSON, intervals as milliseconds. A time
// with no day, such as 00:01:30, is on 2024-03-01.
const (
	null = "<null>"
	// stops stands for the result of an input that must stop the job.
	stops = "<stops>"

	maxInt32, minInt32 = "2147483647", "-2147483648"
	maxInt64, minInt64 = "9223372036854775807", "-9223372036854775808"
	nan, inf, negInf   = "NaN", "Infinity", "-Infinity"
	yes, no            = "true", "false"
)

// A line is a row as text.
type line []string

// lines reads rows that are separated by ";" and whose values are separated by
// spaces. In them "-" is NULL.
func lines(text string) []line {
	var rows []line
	for row := range strings.SplitSeq(text, ";") {
		values := strings.Fields(row)
		for i, v := range values {
			if v == "-" {
				values[i] = null
			}
		}
		if len(values) > 0 {
			rows = append(rows, values)
		}
	}
	return rows
}

// cross returns every row that takes one value from each column.
func cross(columns ...line) []line {
	rows := []line{nil}
	for _, column := range columns {
		var longer []line
		for _, row := range rows {
			for _, v := range column {
				longer = append(longer, append(slices.Clip(row), v))
			}
		}
		rows = longer
	}
	return rows
}

// each returns one row for each value.
func each(values ...string) []line { return cross(values) }

// valueOf reads a value of a case. It panics on a mistake in the case.
func valueOf(t types.Type, text string) types.Value {
	v, err := parse(t, text)
	must(err)
	return v
}

func parse(t types.Type, text string) (types.Value, error) {
	var v types.Value
	switch {
	case text == null:
		return types.Null(t), nil
	case t == types.String:
		return types.StringValue(text), nil
	case t == types.Bytes:
		return types.BytesValue([]byte(text)), nil
	case t.IsNested():
		return parseNested(t, text)
	case t == types.Interval:
		v, _ = reference.Parse(text, types.Int64).Convert(t)
	case t == types.Time && strings.Index(text, ":") == len("00"):
		v = reference.Parse("2024-03-01T"+text, t)
	default:
		v = reference.Parse(text, t)
	}
	if v.IsNull() || t.Kind() == types.KindDecimal && v.Text() != text {
		return v, fmt.Errorf("%q is not how to write a value of type %s", text, t)
	}
	return v, nil
}

func parseNested(t types.Type, text string) (types.Value, error) {
	var elems []types.Value
	var errs []error
	add := func(t types.Type, raw json.RawMessage) {
		text := string(raw)
		switch {
		case raw == nil || text == "null":
			text = null
		case raw[0] == '"':
			errs = append(errs, json.Unmarshal(raw, &text))
		}
		v, err := parse(t, text)
		elems, errs = append(elems, v), append(errs, err)
	}
	var items []json.RawMessage
	var fields map[string]json.RawMessage
	switch t.Kind() {
	case types.KindArray:
		errs = append(errs, json.Unmarshal([]byte(text), &items))
		for _, item := range items {
			add(t.Elem(), item)
		}
	case types.KindStruct:
		errs = append(errs, json.Unmarshal([]byte(text), &fields))
		for _, f := range t.Fields() {
			add(f.Type, fields[f.Name])
		}
	default:
		errs = append(errs, json.Unmarshal([]byte(text), &fields))
		// Keys go in backwards, so that no engine has them in order by chance.
		for _, key := range slices.Backward(slices.Sorted(maps.Keys(fields))) {
			elems = append(elems, valueOf(t.Key(), key))
			add(t.Elem(), fields[key])
		}
	}
	return types.NestedValue(t, elems...), errors.Join(errs...)
}

// jsonOf writes a row of flat values as a JSON object.
func jsonOf(schema types.Schema, row types.Row) string {
	fields := map[string]json.RawMessage{}
	for i, v := range row {
		switch t := v.Type(); {
		case v.IsNull():
			fields[schema[i].Name] = nil
		case t.IsNumeric() || t == types.Bool:
			fields[schema[i].Name] = json.RawMessage(v.Text())
		default:
			fields[schema[i].Name], _ = json.Marshal(v.Text()) // A string always has a JSON form.
		}
	}
	text, err := json.Marshal(fields)
	must(err)
	return string(text)
}

// must panics on a mistake in the suite itself.
func must(err error) {
	if err != nil {
		panic(fmt.Sprintf("conformance: %v", err))
	}
}

// rowsOf reads rows of a schema. Values left off the end are NULL.
func rowsOf(schema types.Schema, texts []line) []types.Row {
	rows := make([]types.Row, len(texts))
	for i, text := range texts {
		if len(text) > len(schema) {
			panic(fmt.Sprintf("conformance: %q has more values than %s", text, schema))
		}
		for j, f := range schema {
			v := types.Null(f.Type)
			if j < len(text) {
				v = valueOf(f.Type, text[j])
			}
			rows[i] = append(rows[i], v)
		}
	}
	return rows
}

func schemaOf(columns []expr.Column) types.Schema {
	schema := make(types.Schema, len(columns))
	for i, c := range columns {
		schema[i] = c.Field()
	}
	return schema
}

// tableOf is a bounded source of rows.
func tableOf(name string, rows []line, columns ...expr.Column) expr.Table {
	return expr.CreateSource(name, connectors.Rows{Rows: rowsOf(schemaOf(columns), rows)}, columns...)
}

// resultSchema returns the columns of a table that compiles.
func resultSchema(table expr.Table) types.Schema {
	p, err := compile.Job(query(table), compile.Options{})
	must(err)
	return p.Sinks[0].Schema
}

// slot names the output of the ith case of a query.
func slot(i int) string { return "c" + strconv.Itoa(i) }

func instant(text string) time.Time { return valueOf(types.Time, text).Time() }
