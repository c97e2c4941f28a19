package types_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"

	"github.com/egret/egret/expr/types"
)

type audit struct {
	At time.Time `egret:"at"`
}

type order struct {
	audit
	ID      int64           `json:"id,omitempty"`
	Small   uint8           `egret:"small"`
	Note    *string         `egret:"note"`
	Day     time.Time       `egret:"day,date"`
	Price   decimal.Decimal `egret:"price,decimal(10,2)"`
	Fees    []string        `egret:"fees,decimal(4,1)"`
	Wait    time.Duration
	Blob    []byte
	Stock   map[string]*int32
	Place   *struct{ Lat, Lon float32 }
	Skipped chan int `egret:"-"`
}

func TestSchemaOf(t *testing.T) {
	schema, err := types.SchemaOf[order]()
	want := "at time not null, id int64 not null, small int32 not null, note string, day date not null, " +
		"price decimal(10,2) not null, fees array<decimal(4,1)>, Wait interval not null, Blob bytes, " +
		"Stock map<string, int32>, Place struct<Lat float32, Lon float32>"
	if err != nil || schema.String() != want {
		t.Errorf("got %s, %v\nwant %s", schema, err, want)
	}
}

func TestStructsSurviveARoundTrip(t *testing.T) {
	day := time.Date(1969, 6, 15, 0, 0, 0, 0, time.UTC)
	want := []order{{
		audit: audit{day.Add(time.Microsecond)}, ID: math.MinInt64, Small: 255, Note: new("é😀"), Day: day,
		Price: decimal.RequireFromString("-12.5"), Fees: []string{"0.5"}, Wait: -time.Second, Blob: []byte{0, 255},
		Stock: map[string]*int32{"b": new(int32(1)), "a": nil}, Place: &struct{ Lat, Lon float32 }{0.1, -2},
	}, {Fees: []string{}}}
	schema, _ := types.SchemaOf[order]()
	rows, err := types.RowsOf(want)
	if err != nil {
		t.Fatal(err)
	}
	if got := rows[0][schema.Index("Stock")].String(); got != `{"a": NULL, "b": 1}` {
		t.Errorf("a map's entries are %s, not sorted", got)
	}
	decoder, err := types.NewDecoder[order](schema)
	if err != nil {
		t.Fatal(err)
	}
	got := make([]order, len(rows))
	for i, row := range rows {
		if err := decoder.Decode(row, &got[i]); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(order{})); diff != "" {
		t.Error(diff)
	}
}

type linked struct{ Next *linked }

func encodeError[T any](item T) error {
	_, err := types.RowsOf([]T{item})
	return err
}

func decodeError[T any](value types.Value) error {
	decoder, err := types.NewDecoder[T](types.Schema{{Name: "the_value", Type: value.Type()}})
	if err != nil {
		return err
	}
	return decoder.Decode(types.Row{value}, new(T))
}

func TestStructsNeverLoseAValueInSilence(t *testing.T) {
	type priced struct {
		Price string `egret:",decimal(4,2)"`
	}
	for want, err := range map[string]error{
		"contains itself":                   encodeError(linked{}),
		"no column type holds complex128":   encodeError(struct{ C complex128 }{}),
		"is not a struct":                   encodeError(3),
		"does not fit int64":                encodeError(struct{ N uint64 }{math.MaxUint64}),
		"1.005 does not fit decimal(4,2)":   encodeError(priced{"1.005"}),
		"100 does not fit decimal(4,2)":     encodeError(priced{"100"}),
		"make the field a pointer":          decodeError[struct{ TheValue int }](types.Null(types.Int64)),
		"300 does not fit int8":             decodeError[struct{ TheValue int8 }](types.Int64Value(300)),
		"-1 does not fit uint":              decodeError[struct{ TheValue uint }](types.Int64Value(-1)),
		"does not fit float32":              decodeError[struct{ TheValue float32 }](types.Float64Value(1e300)),
		"float64 does not fit int":          decodeError[struct{ TheValue int }](types.Float64Value(1.5)),
		"does not fit time.Duration":        decodeError[struct{ TheValue time.Duration }](types.IntervalMillis(math.MaxInt64)),
		`no column "Other" among the_value`: decodeError[struct{ Other int }](types.Int64Value(1)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestConvertKeepsTheValueOrFails(t *testing.T) {
	half, _ := types.ParseDecimal("2.50")
	for _, c := range []struct {
		from types.Value
		to   types.Type
		want string
	}{
		{types.Int64Value(7), types.Int32, "7"},
		{types.Int64Value(1 << 31), types.Int32, "error"},
		{types.Int64Value(7), types.Decimal(3, 2), "7.00"},
		{types.Int64Value(10), types.Decimal(3, 2), "error"},
		{half, types.Decimal(2, 1), "2.5"},
		{half, types.Int64, "error"},
		{half, types.Float64, "2.5"},
		{types.Float64Value(math.NaN()), types.Int64, "error"},
		{types.Float64Value(math.Inf(-1)), types.Float32, "-Inf"},
		{types.StringValue("7"), types.Int64, "error"},
		{types.Value{}, types.Date, "NULL"},
		{types.NestedValue(types.Array(types.Int32), types.Int32Value(1)), types.Array(types.Decimal(2, 1)), "[1.0]"},
	} {
		got := "error"
		if value, err := c.from.Convert(c.to); err == nil && value.Type().Equal(c.to) {
			got = value.String()
		}
		if got != c.want {
			t.Errorf("%s as %s is %s, want %s", c.from, c.to, got, c.want)
		}
	}
}

func TestMatchRefusesAnAmbiguousName(t *testing.T) {
	schema := types.Schema{{Name: "user_id"}, {Name: "userId"}}
	if i, err := schema.Match("userId"); i != 1 || err != nil {
		t.Errorf("an exact name gave %d, %v", i, err)
	}
	if i, err := schema.Match("UserID"); err == nil {
		t.Errorf("an ambiguous name gave column %d", i)
	}
}

func ExampleSchemaOf() {
	type Payment struct {
		At     time.Time `json:"createTime"`
		Amount string    `egret:"amount,decimal(10,2)"`
		Coupon *string   `egret:"coupon"`
	}
	fmt.Println(types.SchemaOf[Payment]())
	// Output: createTime time not null, amount decimal(10,2) not null, coupon string <nil>
}
