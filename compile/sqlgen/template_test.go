package sqlgen_test

import (
	"strings"
	"testing"

	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

func TestFillPassesOverQuotesAndComments(t *testing.T) {
	standard, backslashed := &sqlgen.Dialect{}, &sqlgen.Dialect{BackslashEscapes: true}
	for d, texts := range map[*sqlgen.Dialect][]string{
		standard: {
			"-- the user's {0}\n", "/* it's /* {0} */ isn't {0} */", `"it's {0}"`, "`it's {0}`", "'it''s {0}'", `'{0}\'`,
			`E'it\'s {0}'`, "$$it's {0}$$", "$a$ $$ it's {0} $a$", "{type} {over} {0*} {1} {'a': 1}", "a$b$",
		},
		backslashed: {`'it\'s {0}'`, `"say \" {0}"`, `'{0}\\'`, "`{0}\\`"},
	} {
		for _, text := range texts {
			if got, want := d.Fill("{0} "+text+" {0}, 'x' {0}", []string{"t"}), "t "+text+" t, 'x' t"; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

// Whatever a user's query holds in its quotes and comments, it stays there, and hides nothing after it.
func FuzzFill(f *testing.F) {
	for _, seed := range []string{"", "it's", `"`, "`", `\`, `\'`, "{0}", "--", "/*", "*/", "$$", "$q", "a\nb", "e'"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, backslashes bool) {
		quoted := func(quote string) string {
			if backslashes && quote != "`" {
				return quote + strings.NewReplacer(`\`, `\\`, quote, `\`+quote).Replace(text) + quote
			}
			return quote + strings.ReplaceAll(text, quote, quote+quote) + quote
		}
		d := &sqlgen.Dialect{BackslashEscapes: backslashes}
		for _, inert := range []string{
			quoted("'"), quoted(`"`), quoted("`"), "--" + strings.ReplaceAll(text, "\n", " ") + "\n",
			"/* " + strings.ReplaceAll(text, "*", "") + " */", "$q$" + strings.ReplaceAll(text, "q", "") + "$q$",
		} {
			if got, want := d.Fill(inert+" {0} "+inert+" {0}", []string{"t"}), inert+" t "+inert+" t"; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		if got := d.Fill(text, nil); got != text {
			t.Errorf("with no names, %q became %q", text, got)
		}
	})
}

func TestAUsersSQLHoldsTogether(t *testing.T) {
	for text, want := range map[string]string{
		"f({0}, {1})":                "f(a, b)",
		"{0} > 0 or {1} > 0":         "(a > 0 or b > 0)",
		"({0} > 0)OR({1} > 0)":       "((a > 0)OR(b > 0))",
		"not({0} > {1})":             "(not(a > b))",
		"f({0})or g({1})":            "(f(a)or g(b))",
		"f({0}, /* b's */ {1})":      "f(a, /* b's */ b)",
		"f({0}, {1}) -- it's no {0}": "(f(a, b) -- it's no {0}\n)",
	} {
		f := &op.Function{Name: "f", Params: []types.Type{types.Float64, types.Float64}, Result: types.Bool,
			Implementations: []op.Implementation{op.SQL{For: "plain", Text: text}}}
		got, err := write(t, table.Select(expr.Native[expr.Bool](f, a, b).IsNull().As("x")))
		if want = "SELECT " + want + " IS NULL AS x\nFROM t"; err != nil || got != want {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
}
