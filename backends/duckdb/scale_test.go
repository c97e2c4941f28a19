//go:build cgo && unix

package duckdb_test

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/internal/enginetest"
)

// usage returns this process's peak memory in bytes, and the CPU time it has used.
func usage() (peak int64, cpu time.Duration) {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used)
	if peak = used.Maxrss; runtime.GOOS != "darwin" {
		peak <<= 10
	}
	return peak, time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

func TestStateLargerThanTheMemoryLimit(t *testing.T) {
	const files, rows = 4, 250_000 // some 130 MB of keys that do not compress
	p := newPlace(t)
	p.profile.MemoryLimit, p.profile.Settings = 100<<20, map[string]string{"threads": "1"}
	key := col.String("key")
	digest := id.Text().SHA256()
	job := jobOf(ids(p.in(nil)).Select(key.Set(digest.Concat(digest.SHA256()))).Distinct(), connectors.Discard{})
	for file := range files {
		var text []byte
		for i := range rows + 1000 { // a thousand are in the next file too
			text = fmt.Appendf(text, "{\"id\":%d}\n", file*rows+i)
		}
		p.write(fmt.Sprint(file), string(text))
		p.must(p.run(job, backends.Once))
	}
	if got := *p.status().RowsOut; got != files*rows+1000 {
		t.Errorf("got %d distinct rows", got)
	}
}

func TestWindowedJobStaysFlatOver100MillionRows(t *testing.T) {
	enginetest.Long(t)
	const rows, perWindow = 100_000_000, 60_000
	p := newPlace(t)
	source := expr.CreateSource("in", connectors.Generated{PerSecond: 1 << 40, Step: time.Millisecond}, at, id).Watermark(at, time.Second)
	var counted atomic.Int64
	job := p.start(jobOf(source.Tumble(at, time.Minute).Agg(n.Set(id.CountDistinct())),
		arrowio.ForEach(func(_ context.Context, _ connectors.Change, window struct{ N int64 }) error {
			if counted.Add(window.N); window.N != perWindow {
				return fmt.Errorf("a window has %d rows", window.N)
			}
			return nil
		})))
	// reach returns the peak memory, and the peak size of the state on the way to so many rows.
	reach := func(rows int64) (memory, disk int64) {
		for ; counted.Load() < rows; time.Sleep(100 * time.Millisecond) {
			if status, _ := job.Status(t.Context()); status.State == backends.Failed {
				t.Fatal(status.Cause)
			}
			if info, err := os.Stat(p.path("state", "job", "state.duckdb")); err == nil {
				disk = max(disk, info.Size())
			}
		}
		memory, _ = usage()
		t.Logf("at %d rows: %d MB of memory, %d MB of state", rows, memory>>20, disk>>20)
		return memory, disk
	}
	earlyMemory, earlyDisk := reach(rows / 4)
	memory, disk := reach(rows)
	const slack = 64 << 20
	if memory > earlyMemory*5/4+slack || disk > earlyDisk*5/4+slack {
		t.Error("the job grew")
	}
}
