//go:build cgo

package duck_test

import (
	"errors"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/backends/duckdb/internal/duck"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

func open(t *testing.T) *duck.DB {
	t.Helper()
	db, err := duck.Open(t.Context(), duck.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestEveryTypeComesBackUnchanged(t *testing.T) {
	digits, _ := new(big.Int).SetString("-12345678901234567890123456789012345678", 10)
	point := types.Struct(types.Field{Name: `x "y"`, Type: types.Array(types.String)})
	full := types.Row{
		types.BoolValue(true), types.Int32Value(-1), types.Int64Value(1 << 62), types.Float32Value(0.1), types.Float64Value(1e-300),
		types.DecimalValue(types.Decimal(38, 18), digits), types.DecimalValue(types.Decimal(4, 2), big.NewInt(-5)),
		types.StringValue("a\x00😀"), types.StringValue(""), types.BytesValue([]byte{0xFF, 0}), types.BytesValue(nil),
		types.DateValue(time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC)), types.TimeValue(time.UnixMicro(-1)), types.IntervalMillis(-7),
		types.NestedValue(types.Map(types.Int64, point), types.Int64Value(2), types.Null(point), types.Int64Value(1),
			types.NestedValue(point, types.NestedValue(types.Array(types.String), types.StringValue("b"), types.Null(types.String)))),
	}
	schema, nulls := make(types.Schema, len(full)), make(types.Row, len(full))
	for i, value := range full {
		schema[i], nulls[i] = types.Field{Name: fmt.Sprint("c", i), Type: value.Type()}, types.Null(value.Type())
	}
	var want []types.Row
	for i := range 5000 { // several of DuckDB's chunks
		want = append(want, []types.Row{full, nulls, full}[i%3])
	}
	db := open(t)
	if err := db.Fill(t.Context(), "t", schema, want); err != nil {
		t.Fatal(err)
	}
	got, err := db.Rows(t.Context(), "FROM t", schema)
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got %.1000s, %v\nwant %.1000s", fmt.Sprint(got), err, fmt.Sprint(want))
	}
}

func TestGoFunctionFailsItsStatement(t *testing.T) {
	db, errOdd := open(t), errors.New("odd")
	function := &op.Function{Name: "half", Params: []types.Type{types.Int64}, Result: types.Int64}
	err := db.Register("half", function, func(args []types.Value) (types.Value, error) {
		switch n := args[0].Int(); {
		case n < 0:
			panic("negative")
		case n%2 == 1:
			return types.Value{}, errOdd
		default:
			return types.Int64Value(n / 2), nil
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := db.Count(t.Context(), "SELECT half(3)"); !errors.Is(err, errOdd) {
		t.Errorf("got %v, want the function's own error", err)
	}
	if _, err := db.Count(t.Context(), "SELECT half(-2)"); err == nil || !strings.Contains(err.Error(), "half: panic: negative") {
		t.Errorf("got %v, want the panic", err)
	}
	if n, err := db.Count(t.Context(), "SELECT half(8)"); n != 4 || err != nil {
		t.Errorf("got %d, %v after the failures, want 4", n, err)
	}
}
