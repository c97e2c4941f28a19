package cli

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/internal/mockdriver"
)

var (
	mock   = &mockdriver.Driver{Called: backends.DefaultBackend}
	person = col.String("person")
	likes  = expr.CreateSource("likes", connectors.Kafka{Topic: "likes"}, person)
	counts = expr.NewJob("counts", expr.CreateSink("out", likes.GroupBy(person).Agg(expr.Count().As("n")), connectors.Console{}))
)

func TestMain(m *testing.M) {
	backends.Register(mock)
	backends.Register(&mockdriver.Driver{Called: "strict", AppendOnly: true})
	goleak.VerifyTestMain(m)
}

func setUp(t *testing.T) {
	mock.Reset()
	t.Chdir(t.TempDir())
	t.Setenv("EGRET_PROFILE", "")
}

// expect runs a command line, checks its code and that it prints each of want, and returns its standard output.
func expect(ctx context.Context, t *testing.T, line string, code int, want ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	got := Execute(ctx, counts, strings.Fields(line), &stdout, &stderr)
	printed := stdout.String() + stderr.String()
	if got != code {
		t.Errorf("%q exits with %d, not %d:\n%s", line, got, code, printed)
	}
	for _, text := range want {
		if !strings.Contains(printed, text) {
			t.Errorf("%q does not print %q:\n%s", line, text, printed)
		}
	}
	return stdout.String()
}

func TestCommandsThatNeedNoConnection(t *testing.T) {
	setUp(t)
	ctx := t.Context()
	expect(ctx, t, "--help", 0, "compile", "--profile NAME", "Exit codes")
	expect(ctx, t, "compile", 0, "stream []\nread likes")
	expect(ctx, t, "compile --batch --backend strict", 0, "batch []")
	expect(ctx, t, "compile --backend strict", ExitRefused, "cli_test.go:", "use a window", "but duckdb can")
	expect(ctx, t, "compile --backend flnk", ExitRefused, "duckdb, strict")
	expect(ctx, t, "check", 0, "duckdb  ok", "note: nothing is computed", "strict  refused", "grows without end")
	expect(ctx, t, "check --backend strict", ExitRefused, "duckdb  ok", "strict cannot run this job")
	expect(ctx, t, "explain", 0, "delivery: at least once", "updating stream by person")
	expect(ctx, t, "explain --mermaid", 0, "flowchart TD")
	expect(ctx, t, "compil", ExitRefused, "Did you mean this?", "--help")
	expect(ctx, t, "run --once --batch", ExitRefused, "either --once or --batch", "--help")
	expect(ctx, t, "--once --batch", ExitRefused, "either --once or --batch")
	expect(ctx, t, "explain --engine --mermaid", ExitRefused, "either --mermaid or --engine")
	expect(ctx, t, "-backend strict compile -batch", 0, "batch []")
	expect(ctx, t, "check -backend=strict", ExitRefused, "strict  refused (chosen)")
	expect(ctx, t, "-help", 0, "Examples:")
	expect(ctx, t, "run prod", ExitRefused, "--profile prod", "--help")
	expect(ctx, t, "status --fresh", ExitRefused, "unknown flag")
	if mock.Calls() != "" {
		t.Errorf("the engine got the calls %q", mock.Calls())
	}
}

func TestCheckAsJSON(t *testing.T) {
	setUp(t)
	var got struct {
		Backends []struct {
			Backend    string
			OK         bool
			Guarantees map[string]string
		}
	}
	if err := json.Unmarshal([]byte(expect(t.Context(), t, "check --json", 0)), &got); err != nil {
		t.Fatal(err)
	}
	if b := got.Backends; len(b) != 2 || !b[0].OK || b[0].Guarantees["out"] != "at least once" || b[1].OK {
		t.Errorf("got %+v", got)
	}
}

func TestChoosingAProfile(t *testing.T) {
	setUp(t)
	ctx := t.Context()
	expect(ctx, t, "compile --profile a", ExitRefused, "no egret.yaml")
	expect(ctx, t, "compile --config absent.yaml", ExitRefused, "absent.yaml")
	config := []byte("profile: a\nprofiles:\n  a: {settings: {from: a}}\n  b: {backend: duckdb, settings: {from: b}}\n  c: {settings: {from: c}}\n")
	if err := os.WriteFile("egret.yml", config, 0o600); err != nil {
		t.Fatal(err)
	}
	expect(ctx, t, "compile", ExitRefused, "rename egret.yml")
	if err := os.Rename("egret.yml", "egret.yaml"); err != nil {
		t.Fatal(err)
	}
	expect(ctx, t, "compile", 0, "{from a}")
	t.Setenv("EGRET_PROFILE", "b")
	expect(ctx, t, "compile", 0, "{from b}")
	expect(ctx, t, "--profile c compile", 0, "{from c}")
	expect(ctx, t, "compile --batch --backend strict", 0, "batch []")
	expect(ctx, t, "compile --profile d", ExitRefused, "a, b, c")
}

func TestAJobsLife(t *testing.T) {
	setUp(t)
	ctx := t.Context()
	expect(ctx, t, "status", ExitNotFound, "--profile that it was started with")
	expect(ctx, t, "--detach", 0, "msg=started")
	expect(ctx, t, "run --detach", ExitRefused, "already running")
	expect(ctx, t, "status", 0, "state      running")
	expect(ctx, t, "run --detach --fresh", 0)
	expect(ctx, t, "stop", 0, "state      stopped")
	want := "{\n  \"job\": \"counts\",\n  \"backend\": \"duckdb\",\n  \"state\": \"stopped\"\n}\n"
	if diff := cmp.Diff(want, expect(ctx, t, "status --json", 0)); diff != "" {
		t.Error(diff)
	}
	expect(ctx, t, "explain --engine", 0, "read likes")
	expect(ctx, t, "drop", 0, "dropped job counts")
	expect(ctx, t, "drop", 0, "nothing to drop")
	expect(ctx, t, "stop", ExitNotFound)
}

func TestHowARunEnds(t *testing.T) {
	for _, c := range []struct {
		line string
		// end has no state for a run that is interrupted.
		end  backends.Status
		code int
		want string
	}{
		{"run --once", backends.Status{State: backends.Finished, RowsIn: new(int64(5))}, 0, "level=INFO msg=finished rows_in=5"},
		{"run --json", backends.Status{State: backends.Finished, LateRows: new(int64(1))}, 0, `"level":"WARN","msg":"finished","late_rows":1`},
		{"run", backends.Status{State: backends.Failed, Cause: "disk full"}, ExitFailed, "job counts failed: disk full"},
		{"run --batch", backends.Status{State: backends.Stopped}, ExitFailed, "incomplete"},
		{"run", backends.Status{}, 0, "msg=stopped"},
		{"run --batch", backends.Status{}, ExitInterrupted, "before the end of its input"},
	} {
		setUp(t)
		ctx, interrupt := context.WithCancel(t.Context())
		mock.OnStart = func(_ backends.Target, _ backends.Deployment, run *mockdriver.Run) error {
			if c.end.State == "" {
				interrupt()
			} else {
				run.End(c.end)
			}
			return nil
		}
		if stdout := expect(ctx, t, c.line, c.code, c.want); stdout != "" {
			t.Errorf("%q logs to standard output: %s", c.line, stdout)
		}
		interrupt()
	}
}

func TestTheLiveLineStaysBelowOtherOutput(t *testing.T) {
	var terminal strings.Builder
	line := &liveLine{terminal: &terminal, width: func() int { return 200 }}
	var meter rateMeter
	start := time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)
	status := backends.Status{State: backends.Running, RowsIn: new(int64(3_000_000)), LateRows: new(int64(2)), Done: new(0.5), Watermark: start}
	if rate := meter.rate(new(int64(2_000_000)), start); rate != nil {
		t.Errorf("one reading gave the rate %d", *rate)
	}
	line.show(status, meter.rate(status.RowsIn, start.Add(2*time.Second)))
	terminalLogger(line.above(&terminal)).Info("hello")
	line.end()
	const text = "running  [██████░░░░░░] 50%  2 late  3.0M in  500.0k rows/s  watermark 2024-03-01T12:00:00Z"
	if diff := cmp.Diff(eraseLine+text+eraseLine+"msg=hello\n"+text+eraseLine, terminal.String()); diff != "" {
		t.Error(diff)
	}
}
