package sqlgen_test

import (
	"strings"
	"testing"

	"github.com/egret/egret/compile"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var (
	a, b  = col.Float64("a"), col.Float64("b")
	n, s  = col.Int64("n"), col.String("s")
	table = expr.CreateSource("t", connectors.Rows{}, a, b, n, s)

	plain = &sqlgen.Dialect{
		Backend: "plain", Quote: func(name string) string { return name }, Literal: types.Value.String, TypeName: types.Type.String,
		Ops: sqlgen.With(map[*op.Op]sqlgen.Spelling{
			op.Sum: sqlgen.Func("SUM"), op.Parse: sqlgen.Func("PARSE"), op.Fail: sqlgen.Func("FAIL"),
			op.Reverse: sqlgen.Refused("it reverses bytes"),
			op.Repeat:  func(c *sqlgen.Call) string { return "F({0}, '{1}', " + c.Text("{0}") + ")" },
		}),
	}
)

func write(t *testing.T, table expr.Table) (string, error) {
	t.Helper()
	p, err := compile.Job(expr.NewJob("job", expr.CreateSink("out", table, connectors.Results{})), compile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	w := sqlgen.NewWriter(plain, p)
	w.Bind(p.Sources[0], "t")
	return w.Query(w.Sink(p.Sinks[0])), w.Errors.Err()
}

func TestExpressions(t *testing.T) {
	less, more := a.Lt(b), a.Gt(b)
	for want, output := range map[string]expr.Output{
		"(a + b) * a":                    a.Add(b).Mul(a).As("x"),
		"a - (b - a)":                    a.Sub(b.Sub(a)).As("x"),
		"-(-1.5)":                        lit.Float(-1.5).Neg().As("x"),
		"a + b > a":                      a.Add(b).Gt(a).As("x"),
		"(a < b OR a > b) AND a < b":     less.Or(more).And(less).As("x"),
		"a < b AND a > b OR a < b":       less.And(more).Or(less).As("x"),
		"(a < b) = (a > b)":              less.Eq(more).As("x"),
		"(NOT (a < b)) IS NULL":          less.Not().IsNull().As("x"),
		"CASE WHEN a < b THEN a + b END": expr.When(less, a.Add(b)).ElseNull().As("x"),
		`F(s, '{1}', "{0}")`:             s.Repeat(2).As("x"),
	} {
		if got, err := write(t, table.Select(output)); err != nil || got != "SELECT "+want+" AS x\nFROM t" {
			t.Errorf("want %s, got %s, %v", want, got, err)
		}
	}
}

func TestStepsFoldOnlyWhereThatIsSafe(t *testing.T) {
	sums := table.Filter(a.Gt(b)).GroupBy(s).Agg(a.Set(a.Sum()))
	twin := sums.View()
	got, _ := write(t, sums.Filter(a.Gt(lit.Int(1))).Join(twin, s.Of(sums).Eq(s.Of(twin))).Select(a.Of(twin)))
	want := `WITH aggregate_1 AS (
  SELECT s, SUM(a) AS a
  FROM t
  WHERE a > b
  GROUP BY s
)`
	if !strings.HasPrefix(got, want) || strings.Count(got, "SUM(") != 1 {
		t.Errorf("the shared aggregate is not written just once:\n%s", got)
	}
}

func TestSizeIsLinear(t *testing.T) {
	for name, nest := range map[string]func(expr.Num) expr.Num{
		"guarded": expr.Num.Ln,
		"shared":  func(x expr.Num) expr.Num { return x.Add(x) },
		"failing": func(x expr.Num) expr.Num { return expr.If(x.Gt(b), x.Add(s.Cast(types.Float64)).Sqrt(), x) },
	} {
		size := func(depth int) int {
			x := a.Num
			for range depth {
				x = nest(x)
			}
			sql, err := write(t, table.Select(x.As("x")))
			if err != nil {
				t.Fatal(err)
			}
			return len(sql)
		}
		if half, whole := size(50), size(100); float64(whole) > 2.2*float64(half) {
			t.Errorf("%s: %d bytes for 50 levels, %d for 100", name, half, whole)
		}
	}
}

// A sum that can overflow is needed in more than one branch of each choice.
func TestAScoreBuiltInALoopIsLinear(t *testing.T) {
	one, score := lit.Int(1), col.Int64("score")
	add := func(x expr.Num) expr.Num { return expr.If(a.Gt(b), x.Add(one), x) }
	either := func(x expr.Num) expr.Num { return expr.If(a.Gt(b), x.Add(one), expr.If(a.Lt(b), x.Sub(one), x)) }
	reset := func(x expr.Num) expr.Num { return expr.If(a.Gt(b), x.Add(one), expr.If(a.Lt(b), x.Sub(one), one)) }
	value := func(next func(expr.Num) expr.Num) func(int) expr.Table {
		return func(depth int) expr.Table {
			x := n.Num
			for range depth {
				x = next(x)
			}
			return table.Select(score.Set(x))
		}
	}
	steps := func(depth int) expr.Table {
		scored := table.Mutate(score.Set(n))
		for range depth {
			scored = scored.Mutate(score.Set(reset(score.Num)))
		}
		return scored
	}
	for name, build := range map[string]func(int) expr.Table{"one choice": value(add), "nested choices": value(either), "steps": steps} {
		half, _ := write(t, build(30))
		whole, err := write(t, build(60))
		if err != nil || float64(len(whole)) > 2.3*float64(len(half)) {
			t.Errorf("%s: %d bytes for 30 levels, %d for 60: %v", name, len(half), len(whole), err)
		}
	}
}

func TestAHelperColumnKeepsItsBranch(t *testing.T) {
	number := s.Cast(types.Float64)
	got, _ := write(t, table.Select(expr.If(a.Gt(b), number.Mul(number), b).As("x")))
	if !strings.Contains(got, "CASE WHEN (a > b) THEN COALESCE(PARSE(s)") || !strings.Contains(got, "THEN _e1 * _e1") {
		t.Errorf("the cast is not guarded in:\n%s", got)
	}
}

func TestRefusalsNameTheOperationAndThePlace(t *testing.T) {
	_, err := write(t, table.Select(s.Reverse().As("x"), s.MD5().As("y")))
	for _, want := range []string{"sqlgen_test.go:", "plain cannot run reverse: it reverses bytes", "plain cannot run md5"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is not in: %v", want, err)
		}
	}
}
