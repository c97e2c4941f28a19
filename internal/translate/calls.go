package translate

import (
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// library spells the functions of Go's that can be translated. $0 is the
// receiver or first operand, and #1 the second where it must be a constant.
var library = map[string]string{
	"strings.Contains":   "$0.Contains($1)",
	"strings.HasPrefix":  "$0.StartsWith($1)",
	"strings.HasSuffix":  "$0.EndsWith($1)",
	"strings.ToUpper":    "$0.Upper()",
	"strings.ToLower":    "$0.Lower()",
	"strings.Trim":       "$0.Trim(#1)",
	"strings.TrimLeft":   "$0.TrimLeft(#1)",
	"strings.TrimRight":  "$0.TrimRight(#1)",
	"strings.TrimSpace":  "gofn.TrimSpace($0)",
	"strings.TrimPrefix": "gofn.TrimPrefix($0, $1)",
	"strings.TrimSuffix": "gofn.TrimSuffix($0, $1)",
	"strings.ReplaceAll": "$0.Replace(lit.String(#1), $2)",
	"strings.Repeat":     "$0.Repeat(#1)",
	"strings.Index":      "gofn.Index($0, $1)",
	"strings.Count":      "gofn.Count($0, $1)",
	"strings.Cut":        "gofn.Cut($0, $1)",

	"unicode/utf8.RuneCountInString": "$0.Length()",
	"strconv.Itoa":                   "$0.Text()",
	"strconv.FormatBool":             "$0.Text()",

	"math.Abs":   "$0.Abs()",
	"math.Floor": "$0.Floor()",
	"math.Ceil":  "$0.Ceil()",
	"math.Trunc": "gofn.Trunc($0)",
	"math.Round": "gofn.Round($0)",
	"math.Mod":   "gofn.OrNaN($0.Mod($1))",
	"math.Sqrt":  "gofn.OrNaN($0.Sqrt())",
	"math.Pow":   "gofn.Pow($0, $1)",
	"math.Exp":   "$0.Exp()",
	"math.Log":   "gofn.Log($0.Ln(), $0)",
	"math.Log2":  "gofn.Log($0.Log2(), $0)",
	"math.Log10": "gofn.Log($0.Log10(), $0)",
	"math.Sin":   "gofn.OrNaN($0.Sin())",
	"math.Cos":   "gofn.OrNaN($0.Cos())",
	"math.Tan":   "gofn.OrNaN($0.Tan())",
	"math.Asin":  "gofn.OrNaN($0.Asin())",
	"math.Acos":  "gofn.OrNaN($0.Acos())",
	"math.Atan":  "$0.Atan()",
	"math.Atan2": "$0.Atan2($1)",
	"math.Min":   "gofn.Min($0, $1)",
	"math.Max":   "expr.Greatest($0, $1)",
	"math.IsNaN": "$0.IsNaN()",
	"math.IsInf": "$0.IsInf().And($0.Sign().Mul($1).Ge(lit.Int(0)))",
	"math.Inf":   "lit.Float(math.Inf(#0))",
	"math.NaN":   "lit.Float(math.NaN())",

	"(time.Time).Year":      "$0.Year()",
	"(time.Time).Month":     "$0.Month()",
	"(time.Time).Day":       "$0.Day()",
	"(time.Time).YearDay":   "$0.DayOfYear()",
	"(time.Time).Weekday":   "$0.ISOWeekday().Mod(lit.Int(7))",
	"(time.Time).Hour":      "$0.Hour()",
	"(time.Time).Minute":    "$0.Minute()",
	"(time.Time).Second":    "$0.Second()",
	"(time.Time).Unix":      "$0.Epoch(time.Second)",
	"(time.Time).UnixMilli": "$0.Epoch(time.Millisecond)",
	"(time.Time).UnixMicro": "$0.Epoch(time.Microsecond)",
	"(time.Time).UTC":       "$0",
	"(time.Time).Before":    "$0.Lt($1)",
	"(time.Time).After":     "$0.Gt($1)",
	"(time.Time).Equal":     "$0.Eq($1)",
	"(time.Time).Add":       "gofn.Add($0, $1)",
	"(time.Time).Sub":       "gofn.Sub($0, $1)",
	"(time.Time).Truncate":  "gofn.Truncate($0, $1)",

	// A duration is its count of nanoseconds, as in Go.
	"(time.Duration).Abs":          "$0.Abs()",
	"(time.Duration).Hours":        "$0.Div(lit.Float(3600e9))",
	"(time.Duration).Minutes":      "$0.Div(lit.Float(60e9))",
	"(time.Duration).Seconds":      "$0.Div(lit.Float(1e9))",
	"(time.Duration).Milliseconds": "$0.IntDiv(lit.Int(1e6))",
	"(time.Duration).Microseconds": "$0.IntDiv(lit.Int(1e3))",
}

var placeholder = regexp.MustCompile(`[$#][0-9]`)

func (f *function) call(e *ast.CallExpr, vars variables) string {
	if f.pkg.TypesInfo.Types[e.Fun].IsType() {
		to, from := f.kind(e), f.kind(e.Args[0])
		if to.egret != from.egret {
			return f.refuse(e, "this conversion cannot be translated; for digits, use strconv.Itoa")
		}
		return fmt.Sprintf(to.convert, f.value(e.Args[0], vars))
	}
	switch callee := typeutil.Callee(f.pkg.TypesInfo, e).(type) {
	case *types.Builtin:
		return f.builtin(e, callee.Name(), vars)
	case *types.Func:
		if _, marked := f.calls[callee]; marked {
			f.calls[f.self] = append(f.calls[f.self], callee)
			return callee.Name() + "Expr(" + strings.Join(f.values(e.Args, vars), ", ") + ")"
		}
		if template, ok := library[callee.FullName()]; ok {
			return f.fill(template, e, callee, vars)
		}
	}
	return f.refuse(e, "%s is neither marked %s nor a library function that can be translated", types.ExprString(e.Fun), Marker)
}

func (f *function) values(exprs []ast.Expr, vars variables) []string {
	values := make([]string, len(exprs))
	for i, e := range exprs {
		values[i] = f.value(e, vars)
	}
	return values
}

func (f *function) fill(template string, e *ast.CallExpr, callee *types.Func, vars variables) string {
	operands := e.Args
	if selector, ok := ast.Unparen(e.Fun).(*ast.SelectorExpr); ok && callee.Signature().Recv() != nil {
		operands = append([]ast.Expr{selector.X}, operands...)
	}
	done := map[string]string{}
	return placeholder.ReplaceAllStringFunc(template, func(p string) string {
		operand := operands[p[1]-'0']
		switch {
		case p[0] == '#':
			return f.constant(operand)
		case strings.Count(template, p) == 1:
			return f.value(operand, vars)
		case done[p] == "":
			done[p] = f.name("operand", f.value(operand, vars))
		}
		return done[p]
	})
}

func (f *function) builtin(e *ast.CallExpr, name string, vars variables) string {
	if name != "len" && name != "min" && name != "max" {
		return f.refuse(e, "%s cannot be translated", name)
	}
	values, k := f.values(e.Args, vars), f.kind(e.Args[0])
	if name == "len" {
		return "gofn.Len(" + values[0] + ")"
	}
	pair := "expr.Greatest" // NaN is greatest, so it spreads as in Go
	if name == "min" && k == floatKind {
		pair = "gofn.Min"
	} else if name == "min" {
		pair = "expr.Least"
	}
	result := values[0]
	for _, next := range values[1:] {
		result = pair + "(" + result + ", " + next + ")"
	}
	return result
}
