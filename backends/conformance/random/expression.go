package random

import (
	"math/rand/v2"
	"time"

	"github.com/egret/egret/backends/conformance/internal/reference"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
)

// An Expression is a value over [Columns]. For some rows it may stop the job.
type Expression struct {
	// As names the value as an output.
	As func(name string) expr.Output
	// Where is As for the rows where a condition holds, and NULL for the rest.
	Where func(name string, condition expr.Bool) expr.Output
}

// Expressions returns an expression last, and before it each of its parts,
// operands first, so that a test can look for the smallest that goes wrong.
func Expressions(seed uint64) []Expression {
	source := expr.CreateSource("input", connectors.Rows{}, Columns()...)
	for r := newRand(seed); ; {
		g, depth := &generator{Rand: r}, 2+r.IntN(3)
		pick(r,
			func() { g.integer(depth) }, func() { g.float(depth) }, func() { g.decimal(depth) }, func() { g.text(depth) },
			func() { g.truth(depth) }, func() { g.time(depth) }, func() { g.integers(depth) }, func() { g.texts(depth) },
			func() { g.integer(depth) }, func() { g.float(depth) }, func() { g.text(depth) }, func() { g.truth(depth) },
		)()
		// A decimal may come to need more digits than there are.
		if len(g.parts) > 1 {
			if _, err := reference.Compile(source.Select(g.parts[len(g.parts)-1].As("v"))); err == nil {
				return g.parts
			}
		}
	}
}

type generator struct {
	*rand.Rand
	parts []Expression
}

type kind[T any] interface {
	expr.Operand[T]
	As(string) expr.Output
}

// grow returns a leaf, a choice between values of its kind, or one of calls.
func grow[T kind[T]](g *generator, depth int, leaf func() T, self func(int) T, calls ...func(int) T) T {
	if depth == 0 || g.IntN(8) == 0 {
		return leaf()
	}
	var v T
	switch d := depth - 1; g.IntN(16) {
	case 0:
		v = expr.If[T](g.truth(d), self(d), self(d))
	case 1:
		v = expr.Coalesce[T](self(d), self(d))
	default:
		v = pick(g.Rand, calls...)(d)
	}
	g.parts = append(g.parts, Expression{v.As, func(name string, condition expr.Bool) expr.Output {
		return expr.When[T](condition, v).ElseNull().As(name)
	}})
	return v
}

// leaf is mostly one of columns, and else a constant of the first one's type.
func leaf[T kind[T]](g *generator, columns ...expr.ColumnOf[T]) func() T {
	return func() T {
		if g.IntN(5) == 0 {
			return expr.Constant[T](value(g.Rand, columns[0].Field().Type))
		}
		return expr.ValueOf[T](pick(g.Rand, columns...))
	}
}

type (
	num  = expr.Num
	str  = expr.Str
	with = expr.Operand[expr.Num]
)

func (g *generator) number(d int) num { return pick(g.Rand, g.integer, g.float, g.decimal)(d) }

func (g *generator) exact(d int) num { return pick(g.Rand, g.integer, g.decimal)(d) }

// index is mostly small enough to fall inside a string or an array.
func (g *generator) index(d int) num {
	if g.IntN(2) == 0 {
		return lit.Int(g.Int64N(5) - 1)
	}
	return g.integer(d)
}

// readable is text that often parses.
func (g *generator) readable(d int) str {
	switch g.IntN(4) {
	case 0:
		return g.exact(d).Text()
	case 1:
		return g.text(d)
	}
	return digits.Str
}

func extreme[T kind[T]](g *generator, a, b T) T {
	return pick(g.Rand, expr.Greatest[T], expr.Least[T])(a, b)
}

func (g *generator) integer(depth int) num {
	width := func() types.Type { return pick(g.Rand, types.Int32, types.Int64) }
	return grow(g, depth, leaf[num](g, large, small), g.integer,
		func(d int) num { return pick(g.Rand, num.Add, num.Sub, num.Mul)(g.integer(d), g.integer(d)) },
		func(d int) num { return pick(g.Rand, num.IntDiv, num.Mod)(g.integer(d), g.integer(d)) },
		func(d int) num { return pick(g.Rand, num.BitAnd, num.BitOr, num.BitXor)(g.integer(d), g.integer(d)) },
		func(d int) num { return pick(g.Rand, num.Neg, num.Abs, num.Sign, num.BitNot)(g.integer(d)) },
		func(d int) num { return pick(g.Rand, num.ShiftLeft, num.ShiftRight)(g.integer(d), g.IntN(40)) },
		func(d int) num { return extreme(g, g.integer(d), g.integer(d)) },
		func(d int) num { return g.integer(d).NullIf(g.integer(d)) },
		func(d int) num { return pick(g.Rand, num.TryCast, num.Cast)(g.number(d), width()) },
		func(d int) num { return pick(g.Rand, str.TryCast, str.Cast)(g.readable(d), width()) },
		func(d int) num { return g.truth(d).Cast(width()) },
		func(d int) num { return g.text(d).Length() },
		func(d int) num { return g.text(d).Bytes().Length() },
		func(d int) num { return g.text(d).Find(g.text(d)) },
		func(d int) num { return g.readable(d).JSONInt("$.a") },
		func(d int) num {
			t := g.time(d)
			return pick(g.Rand, t.Year, t.Quarter, t.Month, t.Day, t.DayOfYear, t.ISOWeek, t.ISOWeekday, t.Hour, t.Minute, t.Second, t.Microsecond)()
		},
		func(d int) num { return g.time(d).Epoch(g.epochUnit()) },
		func(d int) num { return g.time(d).Sub(g.time(d)).Whole(pick(g.Rand, time.Millisecond, time.Hour, day)) },
		func(d int) num { return g.time(d).Date().DaysSince(g.time(d).Date()) },
		func(d int) num { return g.integers(d).Index(g.index(d)) },
		func(d int) num { return g.integers(d).Position(g.integer(d)) },
		func(d int) num { return g.texts(d).Length() },
		func(d int) num {
			return expr.MapOf(map[string]with{"a": g.integer(d), "b": g.integer(d)}).Get(g.text(d))
		},
		func(d int) num { return large.Within(expr.StructOf(large.Set(g.integer(d)), g.text(d).As("other"))) },
	)
}

func (g *generator) float(depth int) num {
	return grow(g, depth, leaf[num](g, double, short), g.float,
		func(d int) num { return pick(g.Rand, num.Add, num.Sub, num.Mul, num.Mod)(g.float(d), g.number(d)) },
		func(d int) num { return g.number(d).Div(g.number(d)) },
		func(d int) num { return pick(g.Rand, num.Pow, num.Atan2, num.Log)(g.number(d), g.number(d)) },
		func(d int) num { return pick(g.Rand, num.Neg, num.Abs, num.Sign, num.Floor, num.Ceil)(g.float(d)) },
		func(d int) num { return g.float(d).Round(g.IntN(4)) },
		func(d int) num { return pick(g.Rand, num.Sqrt, num.Exp, num.Ln, num.Log10)(g.number(d)) },
		func(d int) num {
			return pick(g.Rand, num.Sin, num.Cos, num.Tan, num.Asin, num.Acos, num.Atan)(g.number(d))
		},
		func(d int) num { return extreme(g, g.float(d), g.number(d)) },
		func(d int) num { return g.float(d).Clip(g.number(d), g.number(d)) },
		func(d int) num { return g.number(d).TryCast(pick(g.Rand, types.Float32, types.Float64)) },
		func(d int) num { return g.readable(d).TryCast(types.Float64) },
	)
}

func (g *generator) decimal(depth int) num {
	size := func() types.Type {
		return pick(g.Rand, types.Decimal(4, 1), types.Decimal(12, 3), types.Decimal(20, 0), types.Decimal(38, 4))
	}
	return grow(g, depth, leaf[num](g, price, rate), g.decimal,
		func(d int) num { return pick(g.Rand, num.Add, num.Sub, num.Mul, num.Mod)(g.decimal(d), g.exact(d)) },
		func(d int) num { return pick(g.Rand, num.Neg, num.Abs, num.Sign, num.Floor, num.Ceil)(g.decimal(d)) },
		func(d int) num { return g.decimal(d).Round(g.IntN(4)) },
		func(d int) num { return extreme(g, g.decimal(d), g.exact(d)) },
		func(d int) num { return pick(g.Rand, num.TryCast, num.Cast)(g.number(d), size()) },
		func(d int) num { return g.readable(d).TryCast(size()) },
	)
}

var patterns = []string{`[a-c]+`, `^.`, `\s`, `(\w)\w`, `[^a]$`, `(?i)x|,`, `\d+`, `😀|é`}

func (g *generator) text(depth int) str {
	zones := []string{"America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe"}
	return grow(g, depth, leaf[str](g, word, word, digits), g.text,
		func(d int) str { return pick(g.Rand, str.Upper, str.Lower, str.Reverse)(g.text(d)) },
		func(d int) str { return pick(g.Rand, str.MD5, str.SHA256)(g.text(d)) },
		func(d int) str {
			return pick(g.Rand, str.Trim, str.TrimLeft, str.TrimRight)(g.text(d), pick(g.Rand, " ", "ab", "a😀", `\-`))
		},
		func(d int) str {
			return pick(g.Rand, str.PadLeft, str.PadRight)(g.text(d), g.IntN(7), pick(g.Rand, '0', '😀'))
		},
		func(d int) str { return g.text(d).Substr(g.index(d), g.index(d)) },
		func(d int) str { return g.text(d).From(g.index(d)) },
		func(d int) str { return g.text(d).Replace(g.text(d), g.text(d)) },
		func(d int) str { return g.text(d).Repeat(g.IntN(3)) },
		func(d int) str { return g.text(d).Concat(g.text(d)) },
		func(d int) str { return extreme(g, g.text(d), g.text(d)) },
		func(d int) str { return g.text(d).Extract(pick(g.Rand, patterns...), 0) },
		func(d int) str {
			return g.text(d).ReplaceMatches(pick(g.Rand, patterns...), pick(g.Rand, "", "-", "a😀", "it's"))
		},
		func(d int) str { return g.text(d).Bytes().Base64() },
		func(d int) str { return g.text(d).Bytes().Base64().FromBase64().TryText() },
		func(d int) str { return g.readable(d).JSONString(pick(g.Rand, "$.a", "$.b[1]")) },
		func(d int) str { return g.exact(d).Text() },
		func(d int) str { return g.truth(d).Text() },
		func(d int) str { return g.time(d).Text() },
		func(d int) str { return g.time(d).Date().Text() },
		func(d int) str { return g.time(d).InZone(pick(g.Rand, zones...)).Format("%d %H:%M") },
		func(d int) str { return g.time(d).Format(pick(g.Rand, "%Y%m%d", "%H:%M:%S.%L")) },
		func(d int) str { return g.texts(d).Index(g.index(d)) },
		func(d int) str { return expr.JoinStrings(g.texts(d), pick(g.Rand, texts...)) },
	)
}

type ordered[T any] interface {
	kind[T]
	Eq(expr.Operand[T]) expr.Bool
	Ne(expr.Operand[T]) expr.Bool
	Lt(expr.Operand[T]) expr.Bool
	Le(expr.Operand[T]) expr.Bool
	Gt(expr.Operand[T]) expr.Bool
	Ge(expr.Operand[T]) expr.Bool
	IdenticalTo(expr.Operand[T]) expr.Bool
}

func compare[T ordered[T]](g *generator, operand func(int) T) func(int) expr.Bool {
	return func(d int) expr.Bool {
		a := operand(d)
		return pick(g.Rand, a.Eq, a.Ne, a.Lt, a.Le, a.Gt, a.Ge, a.IdenticalTo)(operand(d))
	}
}

func (g *generator) truth(depth int) expr.Bool {
	type truth = expr.Bool
	return grow(g, depth, leaf[truth](g, flag), g.truth,
		compare(g, g.number), compare(g, g.integer), compare(g, g.float), compare(g, g.text), compare(g, g.time), compare(g, g.truth),
		func(d int) truth { return pick(g.Rand, truth.And, truth.Or)(g.truth(d), g.truth(d)) },
		func(d int) truth { return pick(g.Rand, truth.And, truth.Or)(g.truth(d), g.truth(d)).Not() },
		func(d int) truth { return pick(g.Rand, num.IsNull, num.NotNull, num.IsNaN, num.IsInf)(g.number(d)) },
		func(d int) truth { return pick(g.Rand, str.IsNull, str.NotNull)(g.text(d)) },
		func(d int) truth { return g.number(d).Between(g.number(d), g.number(d)) },
		func(d int) truth { return g.number(d).In(0, 1, g.Int64N(9)) },
		func(d int) truth { return g.text(d).In(pick(g.Rand, texts...), pick(g.Rand, texts...)) },
		func(d int) truth {
			return pick(g.Rand, str.Contains, str.StartsWith, str.EndsWith)(g.text(d), g.text(d))
		},
		func(d int) truth { return g.text(d).Like(pick(g.Rand, "a%", "%b", "_", "%a_b%", `\%_`, "")) },
		func(d int) truth { return g.text(d).Matches(pick(g.Rand, patterns...)) },
		func(d int) truth { return g.readable(d).TryBool() },
		func(d int) truth { return g.texts(d).Contains(g.text(d)) },
	)
}

func (g *generator) epochUnit() time.Duration {
	return pick(g.Rand, time.Second, time.Millisecond, time.Microsecond)
}

func (g *generator) time(depth int) expr.Time {
	type instant = expr.Time
	units := []expr.Unit{expr.Year, expr.Quarter, expr.Month, expr.Week, expr.Day, expr.Hour, expr.Minute, expr.Second, expr.Millisecond}
	return grow(g, depth, leaf[instant](g, moment), g.time,
		func(d int) instant {
			return g.time(d).Add(pick(g.Rand, -time.Millisecond, 90*time.Minute, day, -400*day))
		},
		func(d int) instant {
			return g.time(d).AddInterval(g.integer(d).Times(pick(g.Rand, time.Millisecond, time.Hour)))
		},
		func(d int) instant { return g.time(d).AddMonths(g.IntN(27) - 13) },
		func(d int) instant { return g.time(d).Truncate(pick(g.Rand, units...)) },
		func(d int) instant { return g.time(d).Date().AddDays(g.index(d)).Midnight() },
		func(d int) instant { return g.integer(d).FromEpoch(g.epochUnit()) },
		func(d int) instant { return g.readable(d).TryTime() },
		func(d int) instant {
			return g.time(d).Format("%d/%m/%Y %H").ParseTime(pick(g.Rand, "%d/%m/%Y %H", "%m/%d/%Y %M"))
		},
		func(d int) instant { return extreme(g, g.time(d), g.time(d)) },
	)
}

func array[E kind[E]](g *generator, depth int, column expr.ArrayCol[E], element func(int) E, more ...func(int) expr.Array[E]) expr.Array[E] {
	type list = expr.Array[E]
	self := func(d int) list { return array(g, d, column, element, more...) }
	return grow(g, depth, leaf[list](g, column), self, append(more,
		func(d int) list { return expr.ArrayOf[E](element(d), element(d)) },
		func(d int) list { return self(d).Slice(g.index(d), g.index(d)) },
		func(d int) list { return self(d).Remove(element(d)) },
		func(d int) list { return pick(g.Rand, list.Concat, list.Union)(self(d), self(d)) },
		func(d int) list { return pick(g.Rand, list.Sort, list.Distinct)(self(d)) },
	)...)
}

func (g *generator) integers(depth int) expr.Array[num] { return array(g, depth, numbers, g.integer) }

func (g *generator) texts(depth int) expr.Array[str] {
	return array(g, depth, words, g.text, func(d int) expr.Array[str] { return g.text(d).Split(pick(g.Rand, ",", "X", "b", "😀")) })
}
