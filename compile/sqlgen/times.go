package sqlgen

import (
	"strings"

	"github.com/egret/egret/expr/op"
)

// TimePattern rewrites a valid time pattern (see [op.SplitPattern]) with an
// engine's own fields, and its own way to write literal text.
func TimePattern(pattern string, fields map[byte]string, literal func(string) string) string {
	parts, _ := op.SplitPattern(pattern) // checked when the job was built
	var b strings.Builder
	for _, part := range parts {
		if part.Field != 0 {
			b.WriteString(fields[part.Field])
		} else {
			b.WriteString(literal(part.Text))
		}
	}
	return b.String()
}
