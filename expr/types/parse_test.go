package types_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/egret/egret/expr/types"
)

func TestParseUndoesText(t *testing.T) {
	widest, _ := new(big.Int).SetString("-99999999999999999999999999999999999999", 10)
	for _, v := range []types.Value{
		types.BoolValue(true), types.Int32Value(math.MinInt32), types.Int64Value(math.MaxInt64), types.IntervalMillis(-1),
		types.Float32Value(0.1), types.Float64Value(math.Inf(-1)), types.Float64Value(math.NaN()), types.Float64Value(5e-324),
		types.DecimalValue(types.Decimal(38, 38), widest), types.DecimalValue(types.Decimal(5, 3), big.NewInt(-7)),
		types.StringValue("NULL"), types.StringValue(""), types.BytesValue([]byte{0, 255}),
		types.DateValue(time.Time{}), types.TimeValue(time.Date(1969, 12, 31, 23, 59, 59, 999_999_000, time.UTC)),
	} {
		if got, err := types.Parse(v.Type(), v.Text()); err != nil || got.String() != v.String() || !got.Type().Equal(v.Type()) {
			t.Errorf("%s came back as the %s %s: %v", v, got.Type(), got, err)
		}
	}
	for text, typ := range map[string]types.Type{
		"2147483648": types.Int32, "1.5": types.Int64, "2024-03-01T12:00:00": types.Time, "[]": types.Array(types.Bool),
		"1/2": types.Decimal(4, 2), "1e": types.Decimal(4, 2), "1e999999999": types.Decimal(4, 2), "NaN": types.Decimal(4, 2),
	} {
		if got, err := types.Parse(typ, text); err == nil {
			t.Errorf("%q was read as the %s %s", text, typ, got)
		}
	}
}

func TestDecimalsAgreeWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	digits := func() (text string) {
		for range 1 + random.IntN(12) {
			text += fmt.Sprint(random.IntN(10) * random.IntN(2))
		}
		return text
	}
	power := func(n int) *big.Rat { r, _ := new(big.Rat).SetString(fmt.Sprint("1e", n)); return r }
	for range 20_000 {
		precision := 1 + random.IntN(38)
		typ := types.Decimal(precision, random.IntN(precision+1))
		text := fmt.Sprint([]string{"", "-", "+"}[random.IntN(3)], digits(), ".", digits(), "E", random.IntN(30)-15)
		exact, _ := new(big.Rat).SetString(text)
		unscaled := new(big.Rat).Mul(exact, power(typ.Scale()))
		fits := unscaled.IsInt() && unscaled.Num().CmpAbs(power(precision).Num()) < 0
		got, err := types.Parse(typ, text)
		if fits != (err == nil) {
			t.Fatalf("%s as %s gave %s, %v", text, typ, got, err)
		}
		if want := exact.FloatString(typ.Scale()); fits &&
			(got.Text() != want || types.DecimalValue(typ, unscaled.Num()).Text() != want || got.Unscaled().Cmp(unscaled.Num()) != 0) {
			t.Fatalf("%s as %s gave %s, want %s", text, typ, got, want)
		}
	}
}

func ExampleParseJSON() {
	order := types.Struct(
		types.Field{Name: "prices", Type: types.Map(types.Int32, types.Array(types.Decimal(4, 2)))},
		types.Field{Name: "at", Type: types.Time},
		types.Field{Name: "note", Type: types.String},
	)
	fmt.Println(types.ParseJSON(order, []byte(`{"at": "2024-03-01T13:00:00+01:00", "prices": {"7": [1.5, "2e1", null]}}`), types.Parse))
	_, err := types.ParseJSON(order, []byte(`{"prices": {"7": [0.125]}}`), types.Parse)
	fmt.Println(err)
	// Output:
	// {prices: {7: [1.50, 20.00, NULL]}, at: 2024-03-01T12:00:00.000000Z, note: NULL} <nil>
	// 0.125 does not fit decimal(4,2)
}

func ExampleNewEncoder() {
	type Order struct {
		Total  string
		DueDay *time.Time
		Done   func()
	}
	encoder, err := types.NewEncoder[Order](types.Schema{{Name: "due_day", Type: types.Date}, {Name: "total", Type: types.Decimal(6, 2)}})
	if err != nil {
		panic(err)
	}
	fmt.Println(encoder.Rows([]Order{{Total: "5.5", DueDay: new(time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC))}, {Total: "7"}}))
	// Output: [[2024-03-01 5.50] [NULL 7.00]] <nil>
}
