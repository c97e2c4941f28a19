package spark_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret/backends"
	_ "github.com/egret/egret/backends/spark"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
	"github.com/egret/egret/internal/enginetest"
)

var (
	at    = col.Time("at")
	id    = col.Int64("id")
	key   = col.String("key")
	total = col.Int64("total")
	once  = backends.RunOptions{Mode: backends.Once}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, profile backends.Profile) *backends.Backend {
	t.Helper()
	backend, err := backends.Open(profile)
	must(t, err)
	t.Cleanup(func() { must(t, backend.Close()) })
	return backend
}

func spark(t *testing.T) *backends.Backend { return open(t, enginetest.Profile(t, "spark")) }

func job(name string, table expr.Table, sink connectors.Sink) expr.Job {
	return expr.NewJob(name, expr.CreateSink("out", table, sink))
}

// dropLater ends the job and frees its session when the test ends.
func dropLater(t *testing.T, backend *backends.Backend, name string) {
	ctx := enginetest.Context(t)
	t.Cleanup(func() { _ = backend.Drop(ctx, name) })
}

// folder holds files, given as names and contents by turns.
func folder(t *testing.T, files ...string) string {
	t.Helper()
	dir := enginetest.Dir(t)
	for file := range slices.Chunk(files, 2) {
		add(t, dir, file[0], file[1])
	}
	return dir
}

func add(t *testing.T, dir, name, content string) {
	t.Helper()
	path, hidden := filepath.Join(dir, name), filepath.Join(dir, ".unfinished")
	must(t, os.MkdirAll(filepath.Dir(path), 0o750))
	must(t, os.WriteFile(hidden, []byte(content), 0o600))
	must(t, os.Rename(hidden, path))
}

func event(second int, key string, id int) string {
	return fmt.Sprintf(`{"at":"2024-03-01T00:%02d:%02dZ","key":%q,"id":%d}`+"\n", second/60, second%60, key, id)
}

func lines(rows []types.Row) []string {
	var out []string
	for _, row := range rows {
		out = append(out, strings.Trim(fmt.Sprint(row), "[]"))
	}
	return out
}

func rowsOf(t *testing.T, backend *backends.Backend, table expr.Table) []string {
	t.Helper()
	rows, err := backend.Rows(enginetest.Context(t), table)
	must(t, err)
	return lines(rows)
}

func same(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("rows (-want +got):\n%s", diff)
	}
}

func mentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

// collector is a sink that keeps its rows as text.
type collector struct {
	mu   sync.Mutex
	rows []string
	ids  []int64
	// fail, if set, is returned in place of keeping the rows.
	fail error
}

func (c *collector) sink() arrowio.Callback {
	return arrowio.Callback{Handle: func(_ context.Context, batch arrowio.Batch) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.ids = append(c.ids, batch.ID); c.fail != nil {
			return c.fail
		}
		schema, err := arrowconv.SchemaOf(batch.Record.Schema())
		if err != nil {
			return err
		}
		rows, err := arrowconv.Rows(schema, batch.Record)
		c.rows = append(c.rows, lines(rows)...)
		return err
	}}
}

func (c *collector) await(t *testing.T, n int) (rows []string) {
	t.Helper()
	enginetest.Eventually(t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if rows = slices.Clone(c.rows); len(rows) < n {
			return fmt.Errorf("%d of %d rows: %q", len(rows), n, rows)
		}
		return nil
	})
	return rows
}
