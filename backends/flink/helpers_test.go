package flink_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret/backends"
	_ "github.com/egret/egret/backends/flink"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/internal/enginetest"
)

var (
	at   = col.Time("at")
	id   = col.Int64("id")
	n    = col.Int64("n")
	name = col.String("name")
	x    = col.Float64("x")
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, profile backends.Profile) *backends.Backend {
	backend := must(backends.Open(profile))(t)
	t.Cleanup(func() { check(t, backend.Close()) })
	return backend
}

func cluster(t *testing.T) *backends.Backend { return open(t, enginetest.Profile(t, "flink")) }

func jobOf(name string, table expr.Table, sink connectors.Sink) expr.Job {
	return expr.NewJob(name, expr.CreateSink("out", table, sink))
}

// start runs a job until the test ends.
func start(t *testing.T, backend *backends.Backend, job expr.Job) *backends.Job {
	t.Helper()
	ctx := enginetest.Context(t)
	running := must(backend.Start(ctx, job, backends.RunOptions{}))(t)
	t.Cleanup(func() { check(t, running.Stop(ctx)) })
	return running
}

// expectRows compares a table's rows, each as its values with spaces between, in any order.
func expectRows(t *testing.T, backend *backends.Backend, table expr.Table, want ...string) {
	t.Helper()
	var got []string
	for _, row := range must(backend.Rows(enginetest.Context(t), table))(t) {
		texts := make([]string, len(row))
		for i, value := range row {
			texts[i] = value.String()
		}
		got = append(got, strings.Join(texts, " "))
	}
	check(t, differ(want, got))
}

func differ(want, got []string) error {
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		return fmt.Errorf("-want +got:\n%s", diff)
	}
	return nil
}

// await waits until a running job has made got return what is wanted.
func await(t *testing.T, job *backends.Job, got func() []string, want ...string) {
	t.Helper()
	enginetest.Eventually(t, func() error {
		if status := must(job.Status(t.Context()))(t); !status.State.Active() {
			t.Fatalf("the job has ended: %+v", status)
		}
		return differ(want, got())
	})
}

func valuesOf(t *testing.T, topic *enginetest.Topic) func() []string {
	return func() []string { return topic.Values(t) }
}

func folder(t *testing.T, files map[string]string) string {
	dir := enginetest.Dir(t)
	for name, content := range files {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o750))
		check(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("want an error with %q, got %v", part, err)
		}
	}
}
