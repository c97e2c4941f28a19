//go:build linux

package limits

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/egret/egret/backends"
)

// file writes text, and then pads the file with zeros to size, which takes no room on disk.
func file(t *testing.T, name, text string, size int64) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), os.Truncate(path, max(size, int64(len(text))))); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAConfigPastALimitIsRefused(t *testing.T) {
	const most = backends.MaxConfigSize
	merges := "profiles:\n  p0: &p0 {backend: duckdb}\n"
	for i := 1; i < 30; i++ {
		merges += fmt.Sprintf("  p%d: &p%[1]d {<<: [%s]}\n", i, strings.Repeat(fmt.Sprintf("*p%d,", i-1), 10))
	}
	lines := func(format string, n int) string {
		return strings.Join(numbered(n, func(_ int, name string) string { return fmt.Sprintf(format, name) }), "")
	}
	for name, c := range map[string]struct {
		text string
		size int64
		why  string
	}{
		"within":        {text: "profiles:\n" + lines("  %-9s: {state: ./s}\n", most/26-1)},
		"two_gigabytes": {size: 2 << 30, why: "larger than the limit of 1048576 bytes"},
		"merge_bomb":    {text: merges, why: "expand to more than 1000000 values"},
		"alias_bomb": {
			text: "profiles:\n  a: &a\n    settings:\n" + lines("      %s: v\n", 30_000) + lines("  %s: *a\n", 30_000),
			why:  "expand to more than 1000000 values",
		},
		"long_aliases": {
			text: "profiles:\n  a: {state: &s " + strings.Repeat("s", most/2) + "}\n" + lines("  %s: {state: *s}\n", 20_000),
			why:  "expand to more than 1000000 values",
		},
		"deep":     {text: "profiles: " + strings.Repeat("[", most-10), why: "depth"},
		"mistakes": {text: lines("%s: 1\n", 90_000), why: "unknown key"},
	} {
		t.Run(name, func(t *testing.T) {
			capped(t, func() {
				_, err := backends.LoadConfig(file(t, "egret.yaml", c.text, c.size))
				if (err == nil) != (c.why == "") || (err != nil && (!errors.Is(err, backends.ErrRefused) || !strings.Contains(err.Error(), c.why))) {
					t.Errorf("want %q, got: %.500v", c.why, err)
				}
			})
		})
	}
}
