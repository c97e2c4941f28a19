package op

import (
	"strings"
	"testing"
)

func FuzzAPatternIsItsParts(f *testing.F) {
	for _, pattern := range []string{"", "%Y-%m-%dT%H:%M:%S.%f", "100%% %L", "%", "%Q", "年%Y"} {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		parts, err := SplitPattern(pattern)
		if err != nil {
			if !strings.Contains(pattern, "%") {
				t.Fatal(err)
			}
			return
		}
		joined := ""
		for _, part := range parts {
			if joined += strings.ReplaceAll(part.Text, "%", "%%"); part.Field != 0 {
				joined += "%" + string(part.Field)
			}
		}
		if joined != pattern {
			t.Fatalf("%q became %q", pattern, joined)
		}
	})
}
