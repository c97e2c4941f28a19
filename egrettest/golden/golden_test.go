package golden_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/egrettest/golden"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/internal/mockdriver"
)

func init() { backends.Register(&mockdriver.Driver{Called: "strict", AppendOnly: true}) }

// A recorder keeps the failures of a test that is meant to fail.
type recorder struct {
	testing.TB
	failures string
}

func (r *recorder) Error(args ...any) { r.failures += fmt.Sprintln(args...) }

func (r *recorder) Fatalf(format string, args ...any) {
	r.failures += fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func failures(t *testing.T, table expr.Table, options ...golden.Option) string {
	r, done := &recorder{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		golden.Check(r, expr.NewJob("likes", expr.CreateSink("out", table, connectors.Console{})), options...)
	}()
	<-done
	return r.failures
}

func TestCheck(t *testing.T) {
	t.Chdir(t.TempDir())
	person := col.String("person")
	likes := expr.CreateSource("likes", connectors.Kafka{Topic: "likes"}, person)
	counts := likes.GroupBy(person).Agg(expr.Count().As("n"))
	expect := func(got, want string) {
		t.Helper()
		if !strings.Contains(got, want) || (want == "") != (got == "") {
			t.Errorf("got the failures %q, want %q", got, want)
		}
	}

	t.Setenv("EGRET_UPDATE", "")
	expect(failures(t, counts), "does not exist; run the test with EGRET_UPDATE=1")

	t.Setenv("EGRET_UPDATE", "1")
	expect(failures(t, likes.Select(col.String("persno"))), "persno")
	expect(failures(t, counts), "")
	if files, _ := os.ReadDir("testdata/TestCheck"); len(files) != len(backends.Names()) {
		t.Errorf("there are %d files for the backends %s", len(files), backends.Names())
	}
	const file, refusal = "testdata/TestCheck/likes.strict.golden", "refused: rows cannot be revised; use a window"
	if text, err := os.ReadFile(file); string(text) != refusal+"\n" {
		t.Errorf("the refusal is recorded as %q, %v", text, err)
	}

	t.Setenv("EGRET_UPDATE", "")
	if err := os.WriteFile(file, []byte("\uFEFF"+refusal+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(failures(t, counts), "")
	expect(failures(t, likes), "likes.strict.golden differs")
	expect(failures(t, counts, golden.Backends("strict"), golden.Mode(backends.Batch)), "batch")
}
