package rel

import (
	"fmt"
	"strings"
	"unicode"
)

// Ident quotes a name.
func Ident(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// String quotes text. Spark reads backslash escapes in it, and by default
// replaces ${name} with a setting of the server.
func String(text string) string {
	var out strings.Builder
	out.WriteByte('\'')
	var previous rune
	for _, r := range text {
		switch {
		case r == '\'' || r == '\\':
			out.WriteByte('\\')
			out.WriteRune(r)
		case r == '{' && previous == '$', unicode.IsControl(r):
			fmt.Fprintf(&out, `\u%04X`, r)
		default:
			out.WriteRune(r)
		}
		previous = r
	}
	out.WriteByte('\'')
	return out.String()
}
