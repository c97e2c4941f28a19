// Package gofn gives Go's meaning to the operations where Egret's differs. It is
// for the code that egret-gen writes, whose operands are never NULL.
package gofn

import (
	"math"
	"time"

	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
)

var (
	zero     = lit.Int(0)
	thousand = lit.Int(1000)
	nan      = lit.Float(math.NaN())
	inf      = lit.Float(math.Inf(1))
)

// Quo is a / b of integers. Where Go would panic, it stops the job.
func Quo(a, b expr.Num) expr.Num { return a.IntDiv(b).OrFail("integer divide by zero", b) }

// Rem is a % b of integers. Where Go would panic, it stops the job.
func Rem(a, b expr.Num) expr.Num { return a.Mod(b).OrFail("integer divide by zero", b) }

// Div is a / b of floats, which for a zero divisor is an infinity or NaN.
// Engines lose the sign of a zero, so -0 counts as 0.
func Div(a, b expr.Num) expr.Num { return a.Div(b).FillNull(a.Mul(inf)) }

// Ordered is a comparison of the floats a and b, made false if either is NaN.
func Ordered(comparison expr.Bool, a, b expr.Num) expr.Bool {
	return comparison.And(a.IsNaN().Or(b.IsNaN()).Not())
}

// Min is the lesser float, or NaN if either is.
func Min(a, b expr.Num) expr.Num { return expr.If(a.IsNaN().Or(b.IsNaN()), nan, expr.Least(a, b)) }

// OrNaN is a math function's value, with NaN outside its domain.
func OrNaN(value expr.Num) expr.Num { return value.FillNull(nan) }

// Log is value, a logarithm of x, with -Inf for zero and NaN below.
func Log(value, x expr.Num) expr.Num { return value.FillNull(expr.If(x.Eq(zero), inf.Neg(), nan)) }

// Pow is [math.Pow], but for the sign of the infinity that -0 gives.
func Pow(x, y expr.Num) expr.Num {
	one := lit.Float(1)
	isOne := x.Eq(one).Or(y.Eq(zero)).Or(x.Abs().Eq(one).And(y.IsInf()))
	undefined := expr.When(x.IsNaN().Or(y.IsNaN()), nan).
		When(x.Eq(zero), inf).
		When(x.IsInf().Or(y.IsInf()), x.Abs().Pow(y)).
		Else(nan)
	return expr.If(isOne, one, x.Pow(y).FillNull(undefined))
}

// Trunc is [math.Trunc].
func Trunc(x expr.Num) expr.Num { return expr.If(x.Lt(zero), x.Ceil(), x.Floor()) }

// Round is [math.Round].
func Round(x expr.Num) expr.Num {
	whole := Trunc(x)
	return expr.If(x.Sub(whole).Abs().Ge(lit.Float(0.5)), whole.Add(x.Sign()), whole)
}

// Len is len(s): the count of bytes.
func Len(s expr.Str) expr.Num { return s.Bytes().Length() }

// Index is [strings.Index], which counts bytes.
func Index(s, part expr.Str) expr.Num { return Len(s.Substr(zero, s.Find(part))).FillNull(lit.Int(-1)) }

// Count is [strings.Count].
func Count(s, part expr.Str) expr.Num {
	removed := s.Length().Sub(s.Replace(part, lit.String("")).Length())
	return removed.IntDiv(part.Length()).FillNull(s.Length().Add(lit.Int(1)))
}

// TrimPrefix is [strings.TrimPrefix].
func TrimPrefix(s, prefix expr.Str) expr.Str {
	return expr.If(s.StartsWith(prefix), s.From(prefix.Length()), s)
}

// TrimSuffix is [strings.TrimSuffix].
func TrimSuffix(s, suffix expr.Str) expr.Str {
	return expr.If(s.EndsWith(suffix), s.Substr(zero, s.Length().Sub(suffix.Length())), s)
}

// TrimSpace is [strings.TrimSpace].
func TrimSpace(s expr.Str) expr.Str {
	return s.Trim("\t\n\v\f\r \u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000")
}

// Cut is [strings.Cut].
func Cut(s, separator expr.Str) (before, after expr.Str, found expr.Bool) {
	at := s.Find(separator)
	found = at.Ge(zero)
	return expr.If(found, s.Substr(zero, at), s), expr.If(found, s.From(at.Add(separator.Length())), lit.String("")), found
}

// Sub is [time.Time.Sub], in nanoseconds.
func Sub(t, u expr.Time) expr.Num {
	return t.Epoch(time.Microsecond).Sub(u.Epoch(time.Microsecond)).Mul(thousand)
}

// Add is [time.Time.Add] of nanoseconds, cut to the microsecond.
func Add(t expr.Time, nanos expr.Num) expr.Time {
	micros := t.Epoch(time.Microsecond).Add(nanos.Sub(floorMod(nanos, thousand)).IntDiv(thousand))
	return micros.FromEpoch(time.Microsecond).OrFail("a time outside the years 1 to 9999, in microseconds", micros)
}

// Truncate is [time.Time.Truncate] to nanoseconds.
func Truncate(t expr.Time, nanos expr.Num) expr.Time {
	micros, step := t.Epoch(time.Microsecond), nanos.IntDiv(thousand)
	sinceYearOne := micros.Sub(lit.Int(time.Time{}.UnixMicro()))
	return expr.If(step.Gt(zero), micros.Sub(sinceYearOne.Mod(step)).FromEpoch(time.Microsecond), t)
}

func floorMod(a, b expr.Num) expr.Num { return a.Mod(b).Add(b).Mod(b) }

// Int32 is the result of int32 arithmetic. Where Go would wrap, it stops the job.
func Int32(n expr.Num) expr.Num { return n.Cast(types.Int32) }
