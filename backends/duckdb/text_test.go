//go:build cgo

package duckdb_test

import (
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/quotetest"
)

var subject = col.String("subject")

// evaluator returns a function that checks what the real engine makes of an
// output over one text, unless the job is refused.
func evaluator(f *testing.F) func(t *testing.T, text string, output expr.Output, want types.Value) {
	engine, err := backends.Open(backends.Profile{})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = engine.Close() })
	return func(t *testing.T, text string, output expr.Output, want types.Value) {
		t.Helper()
		source := expr.CreateSource("in", connectors.Rows{Rows: []types.Row{{types.StringValue(text)}}}, subject)
		rows, err := engine.Rows(t.Context(), source.Select(output))
		if !errors.Is(err, backends.ErrRefused) && (err != nil || len(rows) != 1 || rows[0][0].String() != want.String()) {
			t.Errorf("over %q: got %v, %v, want %s", text, rows, err, want)
		}
	}
}

func FuzzTheEngineReadsANameAndAConstant(f *testing.F) {
	for _, seed := range quotetest.Seeds {
		f.Add(seed)
	}
	gives := evaluator(f)
	f.Fuzz(func(t *testing.T, text string) {
		named := col.String(text)
		gives(t, "", named.Within(expr.StructOf(subject.Concat(lit.String(text)).As(text))).As(text), types.StringValue(text))
	})
}

func FuzzAPatternMeansWhatItDoesInGo(f *testing.F) {
	for _, seed := range [][2]string{
		{`a.b`, "a\nb"}, {`(?i)ſk`, "SK"}, {`(?P<a>x)|(?<b>y)`, "y"}, {`\pL+\PN`, "éa!"}, {`\p{Letter}`, "1a"}, {`\p{greek}`, "aβ"}, {`\p{Assigned}`, "a"},
		{`[[:^alpha:]]\b`, "a1 "}, {`\Qa.\E$`, "a.\n"}, {`(?U)a+`, "aa"}, {`(?m)^b$`, "a\nb\n"}, {`\x{10FFFF}|\101`, "A"}, {`(?P<n>a)(?P<n>b)`, "ab"}, {`\B`, "aéa"},
	} {
		f.Add(seed[0], seed[1])
	}
	gives := evaluator(f)
	f.Fuzz(func(t *testing.T, pattern, text string) {
		re, err := regexp.Compile(pattern)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		want := types.Null(types.String)
		if re.MatchString(text) {
			want = types.StringValue(re.FindString(text))
		}
		gives(t, text, subject.Extract(pattern, 0).As("x"), want)
	})
}

func FuzzLike(f *testing.F) {
	for _, seed := range [][2]string{{"", ""}, {"a%", "ab"}, {"%b", "a\nb"}, {"%.%", "ab"}, {`\%_`, "%é"}, {`a\\%%c`, `a\bc`}, {"_%_", "a"}, {`\`, `\`}} {
		f.Add(seed[0], seed[1])
	}
	gives := evaluator(f)
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if utf8.ValidString(pattern) && utf8.ValidString(text) {
			gives(t, text, subject.Like(pattern).As("x"), types.BoolValue(like([]rune(pattern), []rune(text))))
		}
	})
}

// like keeps, for each length, whether the pattern so far matches that much of text.
func like(pattern, text []rune) bool {
	matched := make([]bool, len(text)+1)
	matched[0] = true
	for i := 0; i < len(pattern); i++ {
		escaped := pattern[i] == '\\' && i+1 < len(pattern)
		if escaped {
			i++
		}
		next := make([]bool, len(matched))
		for n := range next {
			if pattern[i] == '%' && !escaped {
				next[n] = matched[n] || (n > 0 && next[n-1])
			} else {
				next[n] = n > 0 && matched[n-1] && (text[n-1] == pattern[i] || (pattern[i] == '_' && !escaped))
			}
		}
		matched = next
	}
	return matched[len(text)]
}

func FuzzATimePatternWritesAndReads(f *testing.F) {
	for _, seed := range quotetest.Seeds {
		f.Add(seed, int64(1709284500_250999))
	}
	f.Add("%%%Y", int64(-1))
	gives := evaluator(f)
	f.Fuzz(func(t *testing.T, between string, micros int64) {
		at := time.UnixMicro(micros).UTC()
		pattern := strings.Join([]string{"%Y%m", "%d%H", "%M%S%f"}, strings.ReplaceAll(between, "%", "%%"))
		text := at.Format("200601") + between + at.Format("0215") + between + at.Format("0405") + at.Format(".000000")[1:]
		gives(t, "", lit.Time(at).Format(pattern).As("x"), types.StringValue(text))
		if at.Year() >= 1 && at.Year() <= 9999 {
			gives(t, text, subject.ParseTime(pattern).As("x"), types.TimeValue(at))
		}
	})
}

func FuzzAJSONPathFindsItsValue(f *testing.F) {
	for _, seed := range []string{"$.a", "$[0]", "$.a_1[2].B", "$", "$.", "$.a.", "$[01]", "$[-1]", "$.*", `$."a"`, "$.a\n", "$..a", "$[#-1]"} {
		f.Add(seed, "v'\"\\é")
	}
	gives := evaluator(f)
	f.Fuzz(func(t *testing.T, path, value string) {
		quoted, _ := json.Marshal(value)
		document, steps := string(quoted), strings.Split(strings.ReplaceAll(path, "[", ".["), ".")[1:]
		for i := range steps {
			step := steps[len(steps)-1-i]
			if index, err := strconv.Atoi(strings.Trim(step, "[]")); err != nil {
				document = `{"other one":0,"` + step + `":` + document + "}"
			} else if index >= 0 && index < 100 {
				document = "[" + strings.Repeat("0,", index) + document + "]"
			} else {
				return
			}
		}
		if utf8.ValidString(value) {
			gives(t, document, subject.JSONString(path).As("x"), types.StringValue(value))
		}
	})
}
