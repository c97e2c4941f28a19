package rel

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// Spark's escapes for a quote, a backslash and a code point are also Go's.
func FuzzString(f *testing.F) {
	for _, seed := range []string{"", "it's", `a\`, "${spark.master}", "$${x}", "a\nb\x7f\u0085", "😀"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip("the compiler refuses such a constant")
		}
		quoted := String(text)
		var got strings.Builder
		for rest := quoted[1 : len(quoted)-1]; rest != ""; {
			r, _, tail, err := strconv.UnquoteChar(rest, '\'')
			if err != nil {
				t.Fatalf("%s ends early: %v", quoted, err)
			}
			got.WriteRune(r)
			rest = tail
		}
		if got.String() != text || strings.Contains(quoted, "${") {
			t.Errorf("%q is written %s", text, quoted)
		}
	})
}
