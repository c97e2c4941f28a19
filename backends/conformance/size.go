package conformance

import (
	"testing"

	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
)

// sizes checks that a program grows no faster than its job.
func (s *suite) sizes(t *testing.T) {
	x, n, text := col.Float64("x"), col.Int64("n"), col.String("s")
	input := tableOf("input", nil, x, n, text)
	nested := func(step func(expr.Num) expr.Num) func(int) expr.Table {
		return func(depth int) expr.Table {
			v := n.Num
			for range depth {
				v = step(v)
			}
			return input.Select(v.As("v"))
		}
	}
	for name, job := range map[string]func(size int) expr.Table{
		"domains":   nested(func(v expr.Num) expr.Num { return x.Div(v.Ln()) }),
		"overflows": nested(func(v expr.Num) expr.Num { return v.Mul(n) }),
		"casts":     nested(func(v expr.Num) expr.Num { return v.Text().Cast(types.Int64) }),
		"branches":  nested(func(v expr.Num) expr.Num { return expr.If(x.Gt(lit.Int(0)), v.Add(n).Abs(), n) }),
		"shared":    nested(func(v expr.Num) expr.Num { return v.Mod(v.Sign()) }),
		"union":     func(size int) expr.Table { return taggedUnion(input, 2*size) },
	} {
		t.Run(name, func(t *testing.T) {
			half, _ := s.compile(job(100))
			whole, err := s.compile(job(200))
			if settle := s.excuse("size/"+name, err); settle != nil {
				settle(t)
				return
			}
			// Indentation and longer names leave a little over twice.
			if a, b := len(half.Program.String()), len(whole.Program.String()); float64(b) > 2.5*float64(a) {
				t.Errorf("a job of twice the size took its program from %d to %d bytes:\n%s", a, b, shorten(whole.Program.String()))
			}
		})
	}
}
