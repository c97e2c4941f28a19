package op

import (
	"fmt"
	"strings"
)

// PatternPart is a piece of a time pattern: a field, or else literal text.
type PatternPart struct {
	// Field is one of Y (four digits), m, d, H, M, S (two each), L (three, the
	// millisecond) and f (six, the microsecond). It is 0 for literal text.
	Field byte
	Text  string
}

// SplitPattern splits a time pattern such as "%Y-%m-%d %H:%M:%S.%L". In it
// "%%" is a percent sign.
func SplitPattern(pattern string) ([]PatternPart, error) {
	var parts []PatternPart
	var literal strings.Builder
	flush := func() {
		if literal.Len() > 0 {
			parts = append(parts, PatternPart{Text: literal.String()})
			literal.Reset()
		}
	}
	for rest := pattern; rest != ""; {
		before, after, found := strings.Cut(rest, "%")
		literal.WriteString(before)
		switch {
		case !found:
			rest = ""
			continue
		case strings.HasPrefix(after, "%"):
			literal.WriteByte('%')
		case after != "" && strings.Contains("YmdHMSLf", after[:1]):
			flush()
			parts = append(parts, PatternPart{Field: after[0]})
		default:
			return nil, fmt.Errorf("in the time pattern %q, a %% is not followed by one of Y m d H M S L f %%", pattern)
		}
		rest = after[1:]
	}
	flush()
	return parts, nil
}
