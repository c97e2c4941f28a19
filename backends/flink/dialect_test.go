package flink_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
)

func TestAFloatBecomesADecimalByItsShortestDigits(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	var rows connectors.Rows
	var want []string
	for exponent := -60; exponent < 128; exponent++ {
		for i := range 20 {
			f := math.Ldexp(1+random.Float64()*float64(min(i, 1)), exponent) * float64(1-i%2*2)
			if i > 15 {
				f = must(strconv.ParseFloat(strconv.FormatFloat(f, 'e', random.IntN(16), 64), 64))(t)
			}
			digits := decimal.RequireFromString(strconv.FormatFloat(f, 'e', -1, 64))
			fitted := func(scale int32) string {
				if digits.Abs().Cmp(decimal.New(1, 38-scale)) >= 0 {
					return "NULL"
				}
				return digits.StringFixed(scale)
			}
			rows.Rows, want = append(rows.Rows, types.Row{types.Float64Value(f)}), append(want, fitted(0)+" "+fitted(37))
		}
	}
	casts := expr.CreateSource("in", rows, x).Select(x.TryCast(types.Decimal(38, 0)).As("whole"), x.TryCast(types.Decimal(38, 37)).As("fraction"))
	expectRows(t, cluster(t), casts, want...)
}

func TestUpperMapsEachLetterToOne(t *testing.T) {
	t.Parallel()
	var letters []rune
	for _, block := range [][2]rune{{0xA1, 0x58F}, {0x1E00, 0x1FFF}, {0xFB00, 0xFB17}} {
		for r := block[0]; r <= block[1]; r++ {
			letters = append(letters, r)
		}
	}
	text := string(letters)
	rows := connectors.Rows{Rows: []types.Row{{types.StringValue(text)}}}
	expectRows(t, cluster(t), expr.CreateSource("in", rows, name).Select(name.Set(name.Upper())), types.StringValue(strings.ToUpper(text)).String())
}

// mixed is some 64 times the SQL of its operands, once Flink has copied them.
func mixed(round int64) expr.Num { return n.Mul(id).Add(lit.Int(round)).BitXor(n.Sub(id).Abs()) }

func TestLargeStepsAreCutIntoSmallOnes(t *testing.T) {
	t.Parallel()
	in := expr.CreateSource("in", connectors.Files{Path: folder(t, map[string]string{"a.json": `{"id":5,"n":9}` + "\n" + `{"id":0}`}), Bounded: true}, id, n)
	var outputs []expr.Output
	var want []string
	for round := range int64(4) {
		outputs, want = append(outputs, mixed(round).As(fmt.Sprint("v", round))), append(want, fmt.Sprint((9*5+round)^4))
	}
	expectRows(t, cluster(t), in.Filter(id.Gt(lit.Int(0))).Select(outputs...), strings.Join(want, " "))
}

func TestCutStepsKeepTheirWindows(t *testing.T) {
	t.Parallel()
	sessions := events.Session(at, time.Minute).GroupBy(name).Agg(mixed(0).Sum().As("sum"), mixed(1).Max().As("most"))
	joined := events.Join(versions, id.Eq(key), soon).Filter(mixed(0).Gt(key)).Tumble(at, time.Hour).Agg(mixed(1).Sum().As("sum"))
	for _, table := range []expr.Table{sessions, joined} {
		plan := must(cluster(t).Explain(enginetest.Context(t), jobOf("plans", table, topic), backends.RunOptions{}))(t)
		if !strings.Contains(plan, "WindowAggregate(") || len(plan) > 1<<18 {
			t.Errorf("want a WindowAggregate in a small plan, got %d bytes:\n%.2000s", len(plan), plan)
		}
	}
}

func TestAStepTooLargeToPlanIsRefused(t *testing.T) {
	var outputs []expr.Output
	for i := range 200 {
		outputs = append(outputs, col.Float64("x").Add(lit.Int(int64(i))).Variance().As(fmt.Sprint("v", i)))
	}
	_, err := backends.Compile(jobOf("j", events.Tumble(at, time.Hour).Agg(outputs...), topic), backends.Profile{Backend: "flink"}, backends.RunOptions{})
	expectError(t, err, "minutes to plan", "_test.go:")
}
