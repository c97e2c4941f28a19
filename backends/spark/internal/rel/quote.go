package rel

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/egret/egret/compile/sqlgen"
)

// Ident quotes a name.
func Ident(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// String quotes text. Spark reads backslash escapes in it, and by default
// replaces ${name} with a setting of the server.
func String(text string) string {
	return sqlgen.Build(func(out *bytes.Buffer) {
		out.WriteByte('\'')
		plain := 0
		for i, r := range text {
			switch {
			case r == '\'' || r == '\\':
				out.WriteString(text[plain:i])
				out.WriteByte('\\')
				plain = i
			case r == '{' && i > 0 && text[i-1] == '$', unicode.IsControl(r):
				fmt.Fprintf(out, `%s\u%04X`, text[plain:i], r)
				plain = i + utf8.RuneLen(r)
			}
		}
		out.WriteString(text[plain:])
		out.WriteByte('\'')
	})
}
