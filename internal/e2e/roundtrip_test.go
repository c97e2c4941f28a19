package e2e

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
)

// A specimen is a column of awkward values. NULLs pad it to the table's length.
type specimen struct {
	name   string
	values []types.Value
}

func values[T any](convert func(T) types.Value, items ...T) []types.Value {
	converted := make([]types.Value, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func decimals(t types.Type, unscaled ...string) []types.Value {
	return values(func(digits string) types.Value {
		n, _ := new(big.Int).SetString(digits, 10)
		return types.DecimalValue(t, n)
	}, unscaled...)
}

func instant(text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return t
}

var (
	oneLine = []string{"plain", " padded ", `a"b`, "a,b", `back\slash\`, "naïve 日本語 🦩", "null", `\N`, "'", "#1", "12", "tab\there", `{"a": 1}`}
	times   = []time.Time{
		instant("2024-03-01T12:00:00Z"), instant("2024-03-01T12:00:00.123456Z"),
		instant("2024-03-10T02:30:00Z"), instant("2024-11-03T04:00:00Z"), // Skipped and repeated in the servers' zone.
		instant("1900-01-01T00:00:00Z"), instant("0001-01-01T00:00:00Z"), instant("9999-12-31T23:59:59.999999Z"),
	}

	scalars = []specimen{
		{"bool", values(types.BoolValue, true, false)},
		{"int32", values(types.Int32Value, 0, math.MinInt32, math.MaxInt32)},
		{"int64", values(types.Int64Value, 0, math.MinInt64, math.MaxInt64, 1<<53+1)},
		{"float32", values(types.Float32Value, 0.1, -1.5, math.MaxFloat32, math.SmallestNonzeroFloat32, float32(math.NaN()), float32(math.Inf(1)))},
		{"float64", values(types.Float64Value, 0.1, 100, 1e21, math.MaxFloat64, math.SmallestNonzeroFloat64, math.NaN(), math.Inf(1), math.Inf(-1))},
		{"money", decimals(types.Decimal(9, 2), "10000", "-1", "0", "999999999")},
		{"wide", decimals(types.Decimal(38, 18), "1", "0", "-"+strings.Repeat("9", 38))},
		{"string", values(types.StringValue, append([]string{""}, oneLine...)...)},
		{"bytes", values(types.BytesValue, []byte{0, 255, '\n'}, []byte{}, []byte(strings.Repeat("long", 40)))},
		{"date", values(types.DateValue, times...)},
		{"time", values(types.TimeValue, times...)},
		{"interval", values(types.IntervalMillis, 0, -1, 90061001, 400*86400000)},
	}

	// Spark's ORC writer and Flink's Parquet reader stop at this time.
	beforeEpoch = []specimen{{"before_epoch", values(types.TimeValue, instant("1969-12-31T23:59:59.999999Z"))}}

	lineBreaks = []specimen{{"lines", values(types.StringValue, "two\nlines", "cr\r\nlf", "\n")}}

	numbers = types.Array(types.Int64)
	labels  = types.Map(types.String, types.String)
	pair    = types.Struct(types.Field{Name: "name", Type: types.String}, types.Field{Name: "tags", Type: numbers})
	event   = types.Struct(
		types.Field{Name: "at", Type: types.Time}, types.Field{Name: "price", Type: types.Decimal(9, 2)}, types.Field{Name: "tags", Type: numbers})
	anEvent = types.NestedValue(event, types.TimeValue(times[1]), decimals(types.Decimal(9, 2), "10000")[0], types.NestedValue(numbers, types.Int64Value(1)))

	nested = []specimen{
		{"array", []types.Value{
			types.NestedValue(numbers, types.Int64Value(math.MaxInt64), types.Null(types.Int64), types.Int64Value(-1)),
			types.NestedValue(numbers),
		}},
		{"map", []types.Value{
			types.NestedValue(labels, types.StringValue("a"), types.StringValue(`"x"`), types.StringValue("b.é"), types.Null(types.String)),
			types.NestedValue(labels),
		}},
		{"pair", []types.Value{types.NestedValue(pair, types.StringValue("a"), types.NestedValue(numbers, types.Int64Value(1)))}},
		{"struct", []types.Value{
			anEvent, types.NestedValue(event, types.Null(types.Time), types.Null(types.Decimal(9, 2)), types.Null(numbers)),
		}},
		{"structs", []types.Value{types.NestedValue(types.Array(event), anEvent, anEvent)}},
	}
)

// tabulate puts specimens side by side. With numbered set, a column id comes
// first and the last row is all NULL.
func tabulate(specimens []specimen, numbered bool) (schema types.Schema, rows []types.Row) {
	length := 0
	for _, s := range specimens {
		length = max(length, len(s.values))
	}
	if numbered {
		length++
		ids := specimen{name: "id"}
		for i := range length {
			ids.values = append(ids.values, types.Int64Value(int64(i)))
		}
		specimens = append([]specimen{ids}, specimens...)
	}
	rows = make([]types.Row, length)
	for _, s := range specimens {
		kind := s.values[0].Type()
		schema = append(schema, types.Field{Name: s.name, Type: kind})
		for i := range rows {
			rows[i] = append(rows[i], types.Null(kind))
			if i < len(s.values) {
				rows[i][len(schema)-1] = s.values[i]
			}
		}
	}
	return schema, rows
}

// cells lists a table's values one a line, so that a difference names its column.
func cells(schema types.Schema, rows []types.Row) []string {
	var lines []string
	for _, row := range rows {
		for i, field := range schema {
			lines = append(lines, "row "+row[0].String()+": "+field.Name+" = "+row[i].String())
		}
	}
	return lines
}

type place interface {
	connectors.Source
	connectors.Sink
}

func inFiles(format connectors.Format) func(*testing.T) place {
	return func(t *testing.T) place {
		return connectors.Files{Path: enginetest.Dir(t) + "/rows", Format: format, Bounded: true}
	}
}

func inKafka(format connectors.Format) func(*testing.T) place {
	return func(t *testing.T) place {
		topic := enginetest.NewTopic(t, 2).Connector()
		topic.Format, topic.Bounded = format, true
		return topic
	}
}

func TestWhatOneEngineWritesEveryEngineReads(t *testing.T) {
	usual := slices.Concat(scalars, lineBreaks, nested)
	everything := slices.Concat(usual, beforeEpoch)
	flat := slices.Concat(scalars, lineBreaks, beforeEpoch)
	except := func(names ...string) []specimen {
		return slices.DeleteFunc(slices.Clone(usual), func(s specimen) bool { return slices.Contains(names, s.name) })
	}
	timeless := except("date", "time", "struct", "structs")
	lines := []specimen{{"line", values(types.StringValue, oneLine...)}}
	blobs := []specimen{{"blob", values(types.BytesValue, []byte{0, 255, '\n'}, []byte("text"))}}
	for _, c := range []struct {
		name      string
		place     func(*testing.T) place
		specimens []specimen
		// The backends that refuse to write the format, and to read it.
		noWriter, noReader []string
		// failsOn is a reader that may stop with an error, but not misread.
		failsOn string
	}{
		{name: "files/json", place: inFiles(connectors.JSON{}), specimens: everything},
		{name: "files/csv", place: inFiles(connectors.CSV{}), specimens: scalars, noWriter: []string{"flink"}},
		{name: "files/csv with no header", place: inFiles(connectors.CSV{NoHeader: true}), specimens: scalars},
		{name: "files/parquet", place: inFiles(connectors.Parquet{}), specimens: except("struct", "structs")},
		{name: "files/parquet with nested times", place: inFiles(connectors.Parquet{}), specimens: nested, noReader: []string{"flink"}},
		{name: "files/parquet before 1970", place: inFiles(connectors.Parquet{}), specimens: beforeEpoch, failsOn: "flink"},
		{name: "files/orc", place: inFiles(connectors.ORC{}), specimens: timeless, noWriter: []string{"duckdb"}, noReader: []string{"duckdb"}},
		{
			name: "files/orc with times", place: inFiles(connectors.ORC{}), specimens: usual,
			noWriter: []string{"duckdb", "flink"}, noReader: []string{"duckdb", "flink"},
		},
		{name: "files/text", place: inFiles(connectors.Text{}), specimens: lines},
		{name: "kafka/json", place: inKafka(connectors.JSON{}), specimens: everything},
		{name: "kafka/csv", place: inKafka(connectors.CSV{}), specimens: flat},
		{name: "kafka/raw string", place: inKafka(connectors.Raw{}), specimens: lines},
		{name: "kafka/raw bytes", place: inKafka(connectors.Raw{}), specimens: blobs},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			schema, rows := tabulate(c.specimens, len(c.specimens) > 1)
			for i, writer := range streaming {
				t.Run("from "+writer, func(t *testing.T) {
					stored, ctx := c.place(t), enginetest.Context(t)
					given := expr.CreateSource("given", connectors.Rows{Rows: rows}, expr.Columns(schema)...)
					job := expr.NewJob(enginetest.Name(t), expr.CreateSink("stored", given, stored))
					err := open(t, writer).Run(ctx, job, backends.RunOptions{})
					if refused(t, err, slices.Contains(c.noWriter, writer)) {
						return
					}
					for _, reader := range streaming {
						t.Run("to "+reader, func(t *testing.T) {
							if reader != streaming[(i+1)%len(streaming)] { // One ring has every engine write and read.
								enginetest.Long(t)
							}
							got, err := open(t, reader).Rows(ctx, expr.CreateSource("stored", stored, expr.Columns(schema)...))
							if _, failed := errors.AsType[*backends.Failure](err); failed && reader == c.failsOn {
								return
							}
							if !refused(t, err, slices.Contains(c.noReader, reader)) {
								wantCells(t, cells(schema, got), cells(schema, rows))
							}
						})
					}
				})
			}
		})
	}
}

// refused checks that err is a refusal where one is expected, and nil elsewhere.
func refused(t *testing.T, err error, expected bool) bool {
	t.Helper()
	if !expected {
		must(t, err)
	} else if !errors.Is(err, backends.ErrRefused) {
		t.Errorf("got %v, want a refusal", err)
	}
	return expected
}

func wantCells(t *testing.T, got, want []string) {
	t.Helper()
	without := func(all, others []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(cell string) bool { return slices.Contains(others, cell) })
	}
	if missing, extra := without(want, got), without(got, want); len(missing)+len(extra) > 0 || len(got) != len(want) {
		t.Errorf("read %d cells of %d\n- %s\n+ %s", len(got), len(want), strings.Join(missing, "\n- "), strings.Join(extra, "\n+ "))
	}
}
