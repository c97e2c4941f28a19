// Package golden compares the programs that a job compiles to with files, so
// that a change to the job, or a new release of Egret, shows up in review.
//
// The files are testdata/<test>/<job>.<backend>.golden. To write them, run
//
//	EGRET_UPDATE=1 go test
//
// A golden file proves that a program is stable, not that it is right.
package golden

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	_ "github.com/egret/egret" // registers every backend
	"github.com/egret/egret/backends"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr"
)

// An Option changes what [Check] compiles.
type Option func(*check)

type check struct {
	backends []string
	profile  backends.Profile
	run      backends.RunOptions
}

// Backends checks only the named backends.
func Backends(name string, more ...string) Option {
	return func(c *check) { c.backends = append([]string{name}, more...) }
}

// Profile compiles with a profile's connectors, and its settings for its own backend.
func Profile(profile backends.Profile) Option { return func(c *check) { c.profile = profile } }

// Mode compiles for a mode other than streaming.
func Mode(mode backends.Mode) Option { return func(c *check) { c.run.Mode = mode } }

// Check compiles a job for every registered backend, and fails the test where
// the program differs from its file. A backend's refusal is recorded as a
// program is; a job that is invalid on all backends fails the test.
//
// It writes the files instead when EGRET_UPDATE is true, or when the test
// binary has a flag -update of its own that is set.
func Check(t testing.TB, job expr.Job, options ...Option) {
	t.Helper()
	c := check{backends: backends.Names()}
	for _, option := range options {
		option(&c)
	}
	for _, backend := range c.backends {
		text, err := c.render(job, backend)
		if err != nil {
			t.Fatalf("golden: %v", err)
		}
		if err := compare(pathOf(t.Name(), job.Name(), backend), text); err != nil {
			t.Error(err)
		}
	}
}

func (c check) render(job expr.Job, backend string) (string, error) {
	compiled, err := backends.Compile(job, c.profile.WithBackend(backend), c.run)
	if unsupported, ok := errors.AsType[*backends.UnsupportedError](err); ok {
		return "refused: " + strings.Join(reasons(unsupported.Err), "\nrefused: "), nil
	}
	if err != nil {
		return "", err
	}
	// Paths from a config file are absolute, and differ from one checkout to the next.
	dir, err := os.Getwd()
	return strings.ReplaceAll(compiled.Program.String(), dir+"/", "./"), err
}

// reasons leaves out places in the source, which move with every edit.
func reasons(err error) []string {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var all []string
		for _, each := range joined.Unwrap() {
			all = append(all, reasons(each)...)
		}
		return all
	}
	if refusal, ok := errors.AsType[*plan.Error](err); ok {
		return []string{refusal.Message()}
	}
	return []string{err.Error()}
}

var unsafeInPath = regexp.MustCompile(`[^A-Za-z0-9_/-]`)

func pathOf(test, job, backend string) string {
	return filepath.Join("testdata", unsafeInPath.ReplaceAllString(test, "_"), job+"."+backend+".golden")
}

func compare(path, got string) error {
	if updating() {
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		return os.WriteFile(path, []byte(strings.TrimRight(got, "\n")+"\n"), 0o600)
	}
	want, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist; run the test with EGRET_UPDATE=1 to write it", path)
	}
	if err != nil {
		return err
	}
	if diff := cmp.Diff(lines(string(want)), lines(got)); diff != "" {
		return fmt.Errorf("%s differs (-file +compiled):\n%s\nif the change is intended, run the test with EGRET_UPDATE=1", path, diff)
	}
	return nil
}

// lines ignores what editors and git change: a byte-order mark, line endings
// and the last line break.
func lines(text string) []string {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	return strings.Split(strings.TrimRight(text, "\n"), "\n")
}

// updating declares no flag itself, since that would clash with a test's own.
func updating() bool {
	if on, _ := strconv.ParseBool(os.Getenv("EGRET_UPDATE")); on {
		return true
	}
	own := flag.Lookup("update")
	return own != nil && own.Value.String() == "true"
}
