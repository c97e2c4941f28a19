package dialect

import (
	"strings"
	"testing"

	"github.com/egret/egret/expr/op"
)

func TestEveryOperationIsSpelled(t *testing.T) {
	for _, o := range op.All() {
		if Dialect.Ops[o] == nil {
			t.Errorf("%s has no spelling", o)
		}
	}
}

// unquote reads one token as RisingWave's tokenizer does: in a string only a doubled quote is special.
func unquote(sql string) (text, rest string) {
	for rest = sql[1:]; ; rest = rest[1:] {
		var piece string
		piece, rest, _ = strings.Cut(rest, sql[:1])
		if text += piece; sql[0] == '"' || !strings.HasPrefix(rest, "'") {
			return text, rest
		}
		text += "'"
	}
}

func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"", "a", "it's", "''", `back\`, `"`, "select", "A", "a b", "😀\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, rest := unquote(Text(text)); got != text || rest != "" {
			t.Errorf("the constant %q is read as %q, then %q", text, got, rest)
		}
		if quoted := Quote(text); CheckName(text) == nil && quoted != text {
			if got, rest := unquote(quoted); got != text || rest != "" {
				t.Errorf("the name %q is read as %q, then %q", text, got, rest)
			}
		}
	})
}
