package backends

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"
)

// An engine may echo a secret in the quotes of its SQL, and that in those of JSON or of Go.
func FuzzAQuotedSecretIsStruck(f *testing.F) {
	for _, seed := range []string{"", "'", `"`, `\`, "`", "a b&c", "\n\t", "\x01\a\b\f\v", "\x7f", "é😀", "\U000E0001", "\xff", "${x}", "<>", strings.Repeat("é'", 100)} {
		f.Add(seed)
	}
	doubled := func(text string) string { return strings.ReplaceAll(text, "'", "''") }
	backslashed := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `'`, `\'`, "\n", `\n`, "\r", `\r`).Replace
	unicodeForm := func(text string) (form string) {
		for _, unit := range utf16.Encode([]rune(text)) {
			if r := rune(unit); r < ' ' || r > '~' || r == '\\' || r == '\'' {
				form += fmt.Sprintf(`\%04X`, unit)
			} else {
				form += string(r)
			}
		}
		return form
	}
	inJSON := func(text string) string { quoted, _ := json.Marshal(text); return string(quoted) }
	plain := func(text string) string { return text }
	f.Fuzz(func(t *testing.T, middle string) {
		var r redactor
		secret := "Opening" + middle + "Closing"
		r.remember(secret)
		for i, sql := range []func(string) string{plain, doubled, backslashed, unicodeForm, url.QueryEscape} {
			for j, echo := range []func(string) string{plain, inJSON, strconv.Quote} {
				if shown := r.text(echo("near " + sql(secret) + " at 1:2")); strings.Contains(shown, "Opening") || strings.Contains(shown, "Closing") {
					t.Errorf("%q, in the forms %d and %d, is shown as %s", secret, i, j, shown)
				}
			}
		}
	})
}
