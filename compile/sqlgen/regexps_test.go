package sqlgen_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/egret/egret/compile/sqlgen"
)

// Go's own engine reads both flavors, but for lookaround and the spelling of a code point.
func FuzzATranslatedPatternMatchesAlike(f *testing.F) {
	for _, pattern := range []string{
		`a.b`, `(?s)a.b`, `(?i)sk|a\.`, `^a*?b$`, `\d+-\w`, `[^a-c]+`, `(ab)+(c)?`, `a{2,}|a{1}`, `[\[\]^&~-]+`, `\pL\x{1F600}`, `\s\S?`, `(?:ab|a)b?`,
		`(?P<x>a|)b`, `(?U)a+`, `(?:a*)+?`, `(?:a{2}){3}`, `\Q\U\E`, `[^\x00-\x{10FFFE}]`, `(?:^)*a`, `(a){0}(b)`,
	} {
		for _, text := range []string{"", "ab", "A.b\n", "a\nb", "ſK", "12-x", "é😀", "[^]&&~", "aaab", "ababc", " \t"} {
			f.Add(pattern, text)
		}
	}
	escape := regexp.MustCompile(`\\\\|\\U[0-9A-F]{8}`)
	f.Fuzz(func(t *testing.T, pattern, text string) {
		original, err := regexp.Compile(pattern)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		for _, flavor := range []*sqlgen.RegexpFlavor{sqlgen.JavaRegexp, sqlgen.PostgresRegexp} {
			translated := flavor.Translate(pattern)
			if strings.Contains(translated, "(?<") || strings.Contains(translated, "(?!") || strings.Contains(translated, "(?=") {
				continue
			}
			again, err := regexp.Compile(escape.ReplaceAllStringFunc(translated, func(found string) string {
				if digits, ok := strings.CutPrefix(found, `\U`); ok {
					return `\x{` + digits + `}`
				}
				return found
			}))
			if err != nil {
				t.Fatalf("%q became %q: %v", pattern, translated, err)
			}
			if want, got := original.FindStringSubmatchIndex(text), again.FindStringSubmatchIndex(text); !slices.Equal(got, want) {
				t.Errorf("%q as %q finds %v in %q, not %v", pattern, translated, got, text, want)
			}
		}
	})
}
