package spark_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/segmentio/kafka-go"

	"github.com/egret/egret/backends"
	sparkbackend "github.com/egret/egret/backends/spark"
	"github.com/egret/egret/backends/spark/internal/lower"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/internal/enginetest"
)

func refusedForState(t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*backends.StateError](err); !ok {
		t.Errorf("got %v, want a refusal for the saved state", err)
	}
	mentions(t, err, parts...)
}

func TestAddedPartitionsAreReadAndDeletedOffsetsStopTheJob(t *testing.T) {
	t.Parallel()
	ctx, backend, name := enginetest.Context(t), spark(t), enginetest.Name(t)
	in, out := enginetest.NewTopic(t, 1), enginetest.NewTopic(t, 1)
	dropLater(t, backend, name)
	source := in.Connector()
	source.Start.Latest = true // which must not apply to a partition that is added
	copying := job(name, events(source).Select(id), out.Connector())
	running, err := backend.Start(ctx, copying, backends.RunOptions{})
	must(t, err)
	in.Produce(t, 0, event(1, "a", 1))
	out.Await(t, 1)
	_, err = in.Client.CreatePartitions(ctx, &kafka.CreatePartitionsRequest{Topics: []kafka.TopicPartitionsConfig{{Name: in.Name, Count: 2}}})
	must(t, err)
	in.Partitions = 2
	in.Read(t)
	in.Produce(t, 1, event(2, "a", 2))
	same(t, out.Await(t, 2), `{"id":1}`, `{"id":2}`)
	must(t, running.Stop(ctx))

	other := enginetest.NewTopic(t, 1)
	refusedForState(t, backend.Run(ctx, job(name, events(other.Connector()).Select(id), out.Connector()), once), other.Name)

	in.Produce(t, 0, event(3, "a", 3), event(4, "a", 4))
	in.DeleteBefore(t, 2)
	mentions(t, backend.Run(ctx, copying, once), "Kafka no longer has", in.Name, "--fresh")
	same(t, out.Values(t), `{"id":1}`, `{"id":2}`)
}

// Each partition and each file is in order, but they lie minutes apart.
func TestABacklogLosesNoRowAsLate(t *testing.T) {
	t.Parallel()
	const rows = 3000
	topic, dir := enginetest.NewTopic(t, 3), folder(t)
	for i, minute := range []int{20, 10, 0} {
		part := slices.Repeat([]string{event(60*minute, "a", 1)}, rows)
		topic.Produce(t, i, part...)
		add(t, dir, fmt.Sprint(i, ".json"), strings.Join(part, ""))
	}
	for _, source := range []connectors.Source{topic.Connector(), connectors.Files{Path: dir}} {
		ctx, backend, name := enginetest.Context(t), spark(t), enginetest.Name(t)
		dropLater(t, backend, name)
		var got collector
		running, err := backend.Start(ctx, job(name, perMinute(source), got.sink()), backends.RunOptions{})
		must(t, err)
		same(t, got.await(t, 2), fmt.Sprint(`"a" `, rows), fmt.Sprint(`"a" `, rows))
		must(t, running.Stop(ctx))
	}
}

func TestAWatchedFileThatGrowsStopsTheJob(t *testing.T) {
	t.Parallel()
	ctx, backend, name := enginetest.Context(t), spark(t), enginetest.Name(t)
	dropLater(t, backend, name)
	in := folder(t, "half [1] é%20.json", event(1, "a", 1))
	half := filepath.Join(in, "half [1] é%20.json")
	var got collector
	copying := job(name, events(connectors.Files{Path: in}).Select(id), got.sink())
	running, err := backend.Start(ctx, copying, backends.RunOptions{})
	must(t, err)
	got.await(t, 1)
	must(t, os.WriteFile(half, []byte(event(1, "a", 1)+event(2, "a", 2)), 0o600))
	mentions(t, running.Wait(ctx), half, "rows may be missing")
	mentions(t, backend.Run(ctx, copying, once), half, "rows may be missing")

	add(t, in, "rest.json", event(2, "a", 2))
	must(t, os.Remove(half))
	must(t, backend.Run(ctx, copying, once))
	same(t, got.rows, "1", "2")

	moved := in + "-moved"
	must(t, os.Rename(in, moved))
	defer func() { must(t, os.Rename(moved, in)) }()
	refusedForState(t, backend.Run(ctx, job(name, events(connectors.Files{Path: moved}).Select(id), got.sink()), once), moved)
}

func TestALargeMicroBatchComesInPagesThatKeepTheirIDs(t *testing.T) {
	t.Parallel()
	const rows = 2*lower.PageRows + 1000
	ctx, backend, name := enginetest.Context(t), spark(t), enginetest.Name(t)
	dropLater(t, backend, name)
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, `{"id":%d}`+"\n", i+1)
	}
	down, calls, sums := errors.New("the callback is down"), 0, map[int64]int64{}
	sink := arrowio.Callback{Handle: func(_ context.Context, batch arrowio.Batch) error {
		var sum int64
		for _, n := range batch.Record.Column(0).(*array.Int64).Int64Values() {
			sum += n
		}
		if before, again := sums[batch.ID]; batch.Record.NumRows() > lower.PageRows || (again && before != sum) {
			t.Errorf("batch %d has %d rows that add up to %d, and had %d", batch.ID, batch.Record.NumRows(), sum, before)
		}
		if sums[batch.ID], calls = sum, calls+1; calls == 2 {
			return down
		}
		return nil
	}}
	copying := job(name, expr.CreateSource("s", connectors.Files{Path: folder(t, "a.json", text.String())}, id), sink)
	if err := backend.Run(ctx, copying, once); !errors.Is(err, down) {
		t.Fatalf("got %v, want the callback's error", err)
	}
	must(t, backend.Run(ctx, copying, once))
	var sum int64
	for _, part := range sums {
		sum += part
	}
	if len(sums) != 3 || sum != rows*(rows+1)/2 {
		t.Errorf("the batches add up to %v", sums)
	}
}

func TestAnInterruptLeavesNoSessionAndNoTemporaryFile(t *testing.T) {
	t.Parallel()
	profile := enginetest.Profile(t, "spark")
	in, out := folder(t, "a.json", event(1, "a", 1)+event(70, "a", 2)), enginetest.Dir(t)
	patient, name := enginetest.Context(t), enginetest.Name(t)
	totals := job(name, perMinute(connectors.Files{Path: in}), connectors.Files{Path: out})
	written := func() bool {
		parts, _ := filepath.Glob(filepath.Join(out, "_spark_metadata", "1"))
		return parts != nil
	}
	// The interrupt comes ever later: in the start, in a micro-batch, and at last between two.
	for wait := 20 * time.Millisecond; !written(); wait *= 2 {
		backend := open(t, profile)
		ctx, cancel := context.WithTimeout(patient, wait)
		if err := backend.Run(ctx, totals, backends.RunOptions{}); err != nil && !errors.Is(err, ctx.Err()) {
			t.Fatalf("after %s: %v", wait, err)
		}
		cancel()
		must(t, backend.Close())
		if left, err := sparkbackend.HasSession(patient, profile.Address, name); left || err != nil {
			t.Fatalf("an interrupt after %s left the session open: %v", wait, err)
		}
		for _, dir := range []string{profile.State, out} {
			_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
				if filepath.Base(path) == "checkpoint" {
					return fs.SkipDir // Spark may be cut off in writing its own log, which only a drop can tidy
				}
				if strings.HasSuffix(path, ".tmp") || strings.HasSuffix(path, "_temporary") {
					t.Errorf("an interrupt after %s left %s", wait, path)
				}
				return nil
			})
		}
	}
	same(t, rowsOf(t, spark(t), expr.CreateSource("written", connectors.Files{Path: out, Bounded: true}, key, total)), `"a" 1`)
}

func TestASourceThatIsUsedTwiceCountsOnce(t *testing.T) {
	t.Parallel()
	ctx := enginetest.Context(t)
	all := events(connectors.Files{Path: folder(t, "a.json", event(1, "a", 1)+event(2, "a", 2))}).Select(id)
	running, err := spark(t).Start(ctx, job(enginetest.Name(t), all.Union(all), connectors.Discard{}), once)
	must(t, err)
	must(t, running.Wait(ctx))
	if status, err := running.Status(ctx); err != nil || *status.RowsIn != 2 || *status.RowsOut != 4 {
		t.Errorf("%d rows in and %d out, want 2 and 4; %v", *status.RowsIn, *status.RowsOut, err)
	}
}
