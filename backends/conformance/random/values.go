// Package random makes seeded, well-typed expressions and plans, for tests that
// compare one way of running a job with another. A seed always gives the same one.
package random

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/egret/egret/backends/conformance/internal/reference"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/types"
)

func newRand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0x6567726574)) }

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// The columns that expressions read.
var (
	small, large  = col.Int32("i"), col.Int64("n")
	double, short = col.Float64("x"), col.Float32("f")
	price, rate   = col.Decimal("d", 10, 2), col.Decimal("e", 6, 4)
	word, digits  = col.String("s"), col.String("u")
	flag, moment  = col.Bool("p"), col.Time("t")
	numbers       = col.Array("a", large)
	words         = col.Array("b", word)
)

// Columns returns the columns that an [Expression] reads.
func Columns() []expr.Column {
	return []expr.Column{small, large, double, short, price, rate, word, digits, flag, moment, numbers, words}
}

// Rows returns rows of [Columns], with many values at the edges of their types.
func Rows(seed uint64, count int) []types.Row {
	r, rows := newRand(seed), make([]types.Row, count)
	for i := range rows {
		for _, c := range Columns() {
			v := value(r, c.Field().Type)
			if c.Field() == digits.Field() && !v.IsNull() {
				v = types.StringValue(pick(r, parsable...))
			}
			rows[i] = append(rows[i], v)
		}
	}
	return rows
}

var (
	// No text here has a letter whose case mappings engines disagree on.
	texts    = []string{"", " ", "a", "b", "ab", "A b", "aXbXc", "a😀b", "é", "Жук", "～", "a,b,,c", " pad ", "it's", `a\b`, "%_", "a\nb", "$1", "YWI="}
	parsable = []string{
		"0", "12", "-7", " 42 ", "1.5", "-0.125", "3.0", "1e3", "2147483648", "NaN", "true", "FALSE", "2024-02-29", "2023-02-29", "1969-07-20 20:17:40.5",
		"2024-03-01T12:00:00+02:00", `{"a":1,"b":["x","y"]}`, `{"a":"12","b":[]}`, `{"a":true}`, "n/a",
	}
	instants = []string{
		"1970-01-01", "1969-12-31T23:59:59.999999", "1900-02-28T12:00", "2000-02-29T06:30:15.25", "2021-01-03T23:59:59",
		"2024-01-31T00:00:00.000001", "2024-03-10T07:00", "2024-11-03T05:30", "2024-12-31T18:45:30.123456", "2100-03-01",
	}
)

func value(r *rand.Rand, t types.Type) types.Value {
	if r.IntN(7) == 0 {
		return types.Null(t)
	}
	edge := r.IntN(4) == 0
	var v types.Value
	switch kind := t.Kind(); {
	case kind == types.KindBool:
		return types.BoolValue(r.IntN(2) == 0)
	case kind == types.KindInt32 && edge:
		return types.Int32Value(pick[int32](r, math.MinInt32, math.MaxInt32, 65536, -1000))
	case kind == types.KindInt64 && edge:
		return types.Int64Value(pick[int64](r, math.MinInt64, math.MaxInt64, 1<<53+1, -1<<32, 1709294400))
	case t.IsInteger():
		v = types.Int64Value(r.Int64N(11) - 3)
	case t.IsFloat() && edge:
		v = types.Float64Value(pick(r, math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 1e30, -1e-30, 1<<31))
	case t.IsFloat():
		v = types.Float64Value(pick(r, 0, 1, -1, 0.5, -2.5, 0.1, 3, 1.005, 1234.5678, -0.75))
	case kind == types.KindDecimal:
		return reference.Parse(pick(r, "0", "1", "-1", "0.5", "-2.5", "0.05", "-0.0049", "12.3456", "99.9949", "-33.335"), t)
	case kind == types.KindString:
		return types.StringValue(pick(r, texts...))
	case kind == types.KindTime:
		return reference.Parse(pick(r, instants...), t)
	default:
		elems := make([]types.Value, r.IntN(5))
		for i := range elems {
			elems[i] = value(r, t.Elem())
		}
		return types.NestedValue(t, elems...)
	}
	v, _ = v.Convert(t) // Each of these fits.
	return v
}

const day = 24 * time.Hour
