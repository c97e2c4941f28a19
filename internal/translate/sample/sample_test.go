package sample

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	_ "github.com/egret/egret" // registers the backends
	"github.com/egret/egret/backends"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
)

type input struct {
	ID    int64
	N, M  *int64
	Small int32
	X, Y  float64
	S     string
	Flag  bool
	T, U  time.Time
}

var (
	id, n, m, small = col.Int64("ID"), col.Int64("N"), col.Int64("M"), col.Int32("Small")
	x, y, s, flag   = col.Float64("X"), col.Float64("Y"), col.String("S"), col.Bool("Flag")
	at, until       = col.Time("T"), col.Time("U")
)

func inputs(count int) []input {
	random := rand.New(rand.NewPCG(7, 7))
	edges := []float64{0, 1, -1, 2.5, -2.5, -3, 0.49999999999999994, 1e15, math.NaN(), math.Inf(1), math.Inf(-1)}
	float := func() float64 {
		if random.IntN(3) == 0 {
			return edges[random.IntN(len(edges))]
		}
		return random.NormFloat64() * 30
	}
	instant := func() time.Time { return time.UnixMicro(random.Int64N(2e15) - 2e14).UTC() }
	pieces := []string{"", " ", "\u00a0", "a", "Ana", "@", "@", "www.", ".com", "é", "😀", "Zed.", "\t"}
	rows := make([]input, count)
	for i := range rows {
		var text strings.Builder
		for range random.IntN(7) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		rows[i] = input{
			ID: int64(i), N: new(random.Int64N(2000) - 500), M: new(random.Int64N(9) - 4), Small: random.Int32N(1<<20) - 1<<19,
			X: float(), Y: float(), S: text.String(), Flag: random.IntN(2) == 0, T: instant(), U: instant(),
		}
	}
	for i := range len(edges) * len(edges) {
		rows[i].X, rows[i].Y = edges[i/len(edges)], edges[i%len(edges)]
	}
	rows[0].N = nil
	return rows
}

// withN is NULL for the row that has no N.
func withN(t types.Type, f func(input) types.Value) func(input) types.Value {
	return func(in input) types.Value {
		if in.N == nil {
			return types.Null(t)
		}
		return f(in)
	}
}

var functions = []struct {
	output expr.Output
	want   func(input) types.Value
}{
	{TierExpr(n).As("Tier"), withN(types.String, func(in input) types.Value { return types.StringValue(Tier(*in.N)) })},
	{AverageExpr(n, m).As("Average"), withN(types.Int64, func(in input) types.Value { return types.Int64Value(Average(*in.N, *in.M)) })},
	{LabelExpr(s, n).As("Label"), withN(types.String, func(in input) types.Value { return types.StringValue(Label(in.S, *in.N)) })},
	{DueExpr(at, n).As("Due"), withN(types.Time, func(in input) types.Value { return types.TimeValue(Due(in.T, *in.N)) })},
	{ShippingExpr(x, flag).As("Shipping"), func(in input) types.Value { return types.Float64Value(Shipping(in.X, in.Flag)) }},
	{RatioExpr(x, y).As("Ratio"), func(in input) types.Value { return types.Float64Value(Ratio(in.X, in.Y)) }},
	{RoundedExpr(x).As("Rounded"), func(in input) types.Value { return types.Float64Value(Rounded(in.X)) }},
	{PowerExpr(x, y).As("Power"), func(in input) types.Value { return types.Float64Value(Power(in.X, in.Y)) }},
	{SizeExpr(s).As("Size"), func(in input) types.Value { return types.Int64Value(int64(Size(in.S))) }},
	{DomainExpr(s).As("Domain"), func(in input) types.Value { return types.StringValue(Domain(in.S)) }},
	{BucketExpr(small).As("Bucket"), func(in input) types.Value { return types.Int32Value(Bucket(in.Small)) }},
	{ShiftExpr(at).As("Shift"), func(in input) types.Value { return types.StringValue(Shift(in.T)) }},
	{OverdueExpr(at, until).As("Overdue"), func(in input) types.Value { return types.BoolValue(Overdue(in.T, in.U)) }},
}

func same(got, want types.Value) bool {
	if want.Type().IsFloat() && !got.IsNull() && math.Abs(got.Float()-want.Float()) <= 1e-9*math.Min(math.Abs(want.Float()), math.MaxFloat64) {
		return true
	}
	return got.Type().Equal(want.Type()) && got.String() == want.String()
}

func TestExpressionsAgreeWithGo(t *testing.T) {
	in := inputs(200)
	outputs := []expr.Output{id}
	for _, f := range functions {
		outputs = append(outputs, f.output)
	}
	table := expr.FromStructs("inputs", in).Select(outputs...)
	for _, name := range []string{"duckdb", "spark", "flink"} {
		t.Run(name, func(t *testing.T) {
			backend, err := backends.Open(enginetest.Profile(t, name))
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = backend.Close() }()
			rows, err := backend.Rows(enginetest.Context(t), table)
			if err != nil || len(rows) != len(in) {
				t.Fatalf("got %d rows of %d: %v", len(rows), len(in), err)
			}
			for _, row := range rows {
				for i, f := range functions {
					if input := in[row[0].Int()]; !same(row[i+1], f.want(input)) {
						t.Errorf("function %d of %+v: got %v, want %v", i, input, row[i+1], f.want(input))
					}
				}
			}
		})
	}
}
