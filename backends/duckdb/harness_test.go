//go:build cgo

package duckdb_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
	"github.com/egret/egret/internal/enginetest"
)

var (
	at   = col.Time("at")
	id   = col.Int64("id")
	name = col.String("name")
	n    = col.Int64("n")

	midnight = time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
)

// event is a JSON record so many seconds after midnight.
func event(seconds, id int) string {
	return fmt.Sprintf(`{"at":%q,"id":%d}`, midnight.Add(time.Duration(seconds)*time.Second).Format(time.RFC3339), id)
}

func lines(records ...string) string { return strings.Join(records, "\n") + "\n" }

// perMinute gives the minute and the sum of its ids.
func perMinute(events expr.Table) expr.Table {
	return events.Tumble(at, time.Minute).Agg(n.Set(id.Sum())).Select(expr.WindowStart.Minute().As("minute"), n)
}

func jobOf(table expr.Table, sink connectors.Sink) expr.Job {
	return expr.NewJob("job", expr.CreateSink("out", table, sink))
}

// place is a folder with a job's input, output and state.
type place struct {
	*testing.T
	root    string
	profile backends.Profile
	logged  *syncBuffer
}

func newPlace(t *testing.T) *place {
	t.Helper()
	p := &place{T: t, root: t.TempDir(), logged: &syncBuffer{}}
	p.profile = backends.Profile{State: p.path("state"), Trigger: time.Millisecond, Log: slog.New(slog.NewTextHandler(p.logged, nil))}
	p.must(os.Mkdir(p.path("in"), 0o750))
	return p
}

func (p *place) path(parts ...string) string {
	return filepath.Join(append([]string{p.root}, parts...)...)
}

func (p *place) must(err error) {
	if p.Helper(); err != nil {
		p.Fatal(err)
	}
}

func (p *place) in(format connectors.Format) connectors.Files {
	return connectors.Files{Path: p.path("in"), Format: format}
}

// write replaces an input file.
func (p *place) write(name, content string) {
	p.Helper()
	p.must(os.MkdirAll(filepath.Dir(p.path("in", name)), 0o750))
	p.must(os.WriteFile(p.path("in", name), []byte(content), 0o600))
}

func (p *place) append(name, content string) {
	p.Helper()
	file, err := os.OpenFile(p.path("in", name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	p.must(err)
	_, err = file.WriteString(content)
	p.must(err)
	p.must(file.Close())
}

// age makes an input file look as if it was last written that long ago.
func (p *place) age(name string, by time.Duration) {
	p.Helper()
	p.must(os.Chtimes(p.path("in", name), time.Time{}, time.Now().Add(-by)))
}

// open returns a new backend, which shares nothing with others but the disk.
func (p *place) open() *backends.Backend {
	p.Helper()
	backend, err := backends.Open(p.profile)
	p.must(err)
	p.Cleanup(func() { p.must(backend.Close()) })
	return backend
}

func (p *place) run(job expr.Job, mode backends.Mode) error {
	return p.open().Run(enginetest.Context(p), job, backends.RunOptions{Mode: mode})
}

func (p *place) start(job expr.Job) *backends.Job {
	p.Helper()
	started, err := p.open().Start(enginetest.Context(p), job, backends.RunOptions{})
	p.must(err)
	return started
}

// collect runs a table, and returns the rows that it gave.
func (p *place) collect(table expr.Table, mode backends.Mode) ([]string, error) {
	var got collector
	err := p.run(jobOf(table, got.sink()), mode)
	return got.all(), err
}

// gives checks the rows of one run, in any order.
func (p *place) gives(table expr.Table, mode backends.Mode, want ...string) {
	p.Helper()
	got, err := p.collect(table, mode)
	p.must(err)
	p.same(got, want...)
}

func (p *place) same(got []string, want ...string) {
	p.Helper()
	if diff := differ(got, want); diff != "" {
		p.Fatalf("rows (-want +got):\n%.3000s", diff)
	}
}

func differ(got, want []string) string {
	return cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)), cmpopts.EquateEmpty())
}

func (p *place) says(err error, parts ...string) {
	p.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			p.Fatalf("got the error %v, want one that says %q", err, part)
		}
	}
}

func (p *place) status() backends.Status {
	p.Helper()
	job, err := p.open().Find(p.Context(), "job")
	p.must(err)
	status, err := job.Status(p.Context())
	p.must(err)
	return status
}

// files returns the names of all that lies below a folder.
func (p *place) files(folder string) (names []string) {
	p.Helper()
	p.must(fs.WalkDir(os.DirFS(p.path(folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// written returns the lines of a file sink, which must have no unfinished file.
func (p *place) written(folder string) (all []string) {
	p.Helper()
	for _, name := range p.files(folder) {
		if strings.HasPrefix(name, ".") {
			p.Fatalf("%s was left in %s", name, folder)
		}
		data, err := os.ReadFile(p.path(folder, name))
		p.must(err)
		all = append(all, strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")...)
	}
	return all
}

// collector keeps a sink's rows as text, with "-" before a retraction.
type collector struct {
	mutex sync.Mutex
	rows  []string
}

func (c *collector) sink() arrowio.Callback {
	return arrowio.Callback{Handle: func(_ context.Context, batch arrowio.Batch) error {
		schema, err := arrowconv.SchemaOf(batch.Record.Schema())
		if err != nil {
			return err
		}
		rows, err := arrowconv.Rows(schema, batch.Record)
		c.mutex.Lock()
		defer c.mutex.Unlock()
		for i, row := range rows {
			c.rows = append(c.rows, map[connectors.Change]string{connectors.Delete: "-"}[batch.Change(i)]+text(row))
		}
		return err
	}}
}

func text(row types.Row) string {
	printed := fmt.Sprint(row)
	return printed[1 : len(printed)-1]
}

func (c *collector) all() []string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Clone(c.rows)
}

// await waits until the job has given as many rows as are wanted, and compares them.
func (p *place) await(job *backends.Job, got *collector, want ...string) {
	p.Helper()
	enginetest.Eventually(p, func() error {
		if status, _ := job.Status(p.Context()); status.State == backends.Failed {
			p.Fatal(status.Cause)
		}
		if rows := got.all(); len(rows) < len(want) {
			return fmt.Errorf("got %q, want %q", rows, want)
		}
		return nil
	})
	p.same(got.all(), want...)
}

type syncBuffer struct {
	mutex  sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.Write(data)
}

func (b *syncBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.String()
}
