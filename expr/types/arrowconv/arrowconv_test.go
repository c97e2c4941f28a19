package arrowconv_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
)

func TestEveryTypeSurvivesARoundTrip(t *testing.T) {
	wide, _ := types.ParseDecimal("-99999999999999999999.999999999999999999")
	first := time.Date(1, 1, 1, 0, 0, 0, 1000, time.UTC)
	last := time.Date(9999, 12, 31, 23, 59, 59, 999999000, time.UTC)
	point := types.Struct(types.Field{Name: "x", Type: types.Int32}, types.Field{Name: "tags", Type: types.Array(types.String)})
	onePoint := types.NestedValue(point, types.Null(types.Int32), types.NestedValue(types.Array(types.String), types.StringValue("")))
	present := types.Row{
		types.BoolValue(true), types.Int32Value(math.MinInt32), types.Int64Value(math.MaxInt64),
		types.Float32Value(0.1), types.Float64Value(math.NaN()), wide, types.StringValue("é😀"), types.BytesValue([]byte{0, 255}),
		types.DateValue(first), types.DateValue(last), types.TimeValue(first), types.TimeValue(last), types.IntervalMillis(math.MinInt64),
		onePoint, types.NestedValue(types.Array(point), types.Null(point), onePoint),
		types.NestedValue(types.Map(types.Int64, point), types.Int64Value(1), onePoint, types.Int64Value(2), types.Null(point)),
	}
	var schema types.Schema
	var nulls types.Row
	for i, value := range present {
		schema, nulls = append(schema, types.Field{Name: fmt.Sprint("c", i), Type: value.Type()}), append(nulls, types.Null(value.Type()))
	}
	want := []types.Row{present, nulls, present}
	record, err := arrowconv.Record(schema, want)
	if err != nil {
		t.Fatal(err)
	}
	for start := range len(want) + 1 {
		got, err := arrowconv.Rows(schema, record.NewSlice(int64(start), int64(len(want))))
		if err != nil || fmt.Sprint(got) != fmt.Sprint(want[start:]) {
			t.Errorf("from row %d: got %v, %v\nwant %v", start, got, err, want[start:])
		}
	}
	if back, err := arrowconv.SchemaOf(record.Schema()); err != nil || back.String() != schema.String() {
		t.Errorf("the schema came back as %s, %v", back, err)
	}
}

func column(t *testing.T, dataType arrow.DataType, values string) arrow.Record {
	t.Helper()
	data, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	return array.NewRecord(arrow.NewSchema([]arrow.Field{{Name: "The_Value", Type: dataType}}, nil), []arrow.Array{data}, -1)
}

func TestConformTakesOtherProducersTypes(t *testing.T) {
	element := arrow.ListOfField(arrow.Field{Name: "element", Type: arrow.PrimitiveTypes.Int64})
	dictionary := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	for _, c := range []struct {
		from   arrow.DataType
		values string
		to     types.Type
		want   string
	}{
		{arrow.PrimitiveTypes.Uint8, `[255, null]`, types.Int64, `[[255] [NULL]]`},
		{arrow.PrimitiveTypes.Int64, `[1500]`, types.Interval, `[[1500]]`},
		{arrow.FixedWidthTypes.Duration_s, `["2s"]`, types.Interval, `[[2000]]`},
		{arrow.FixedWidthTypes.Timestamp_ms, `["1969-12-31T23:59:59.999"]`, types.Time, `[[1969-12-31T23:59:59.999000Z]]`},
		{&arrow.TimestampType{Unit: arrow.Microsecond}, `["2024-03-01T12:00:00"]`, types.Time, `[[2024-03-01T12:00:00.000000Z]]`},
		{arrow.BinaryTypes.LargeString, `["a"]`, types.String, `[["a"]]`},
		{dictionary, `["a", null, "a"]`, types.String, `[["a"] [NULL] ["a"]]`},
		{element, `[[1, 2], null]`, types.Array(types.Interval), `[[[1, 2]] [NULL]]`},
		{element, `[[1, 2]]`, types.Array(types.Int32), `[[[1, 2]]]`},
		{arrow.Null, `[null]`, types.Date, `[[NULL]]`},
		{arrow.PrimitiveTypes.Int64, `[1, 4000000000]`, types.Int32, `column "theValue": row 1: 4000000000 does not fit int32`},
		{arrow.FixedWidthTypes.Time32s, `[1]`, types.Time, `column "theValue": no column type holds Arrow's time32[s]`},
	} {
		schema := types.Schema{{Name: "theValue", Type: c.to}}
		record, err := arrowconv.Conform(schema, column(t, c.from, c.values))
		got := fmt.Sprint(err)
		if err == nil {
			if !record.Schema().Equal(arrowconv.Schema(schema)) {
				t.Errorf("%s gave %s", c.from, record.Schema())
			}
			rows, _ := arrowconv.Rows(schema, record)
			got = fmt.Sprint(rows)
		}
		if got != c.want {
			t.Errorf("%s as %s: got %s, want %s", c.from, c.to, got, c.want)
		}
	}
}

func TestStructsGoThroughARecord(t *testing.T) {
	type item struct{ TheValue *string }
	want, got := []item{{new("a")}, {}}, make([]item, 2)
	record, err := arrowconv.Encode(types.Schema{{Name: "the_value", Type: types.String}}, want)
	if err == nil {
		err = arrowconv.Decode(record, func(row int) *item { return &got[row] })
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
