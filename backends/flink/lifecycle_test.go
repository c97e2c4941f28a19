package flink_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/internal/enginetest"
)

func event(clock string, n int) string {
	return fmt.Sprintf(`{"at":"2024-03-01T00:%sZ","id":1,"n":%d}`, clock, n)
}

func TestAJobResumesUntilItsStateNoLongerFits(t *testing.T) {
	t.Parallel()
	ctx, profile, jobName := enginetest.Context(t), enginetest.Profile(t, "flink"), enginetest.Name(t)
	in, out := enginetest.NewTopic(t, 1), enginetest.NewTopic(t, 1)
	sums := func(size time.Duration, least int64) expr.Job {
		source := in.Connector()
		source.BadRecords = connectors.Skip
		windows := expr.CreateSource("in", source, at, n).Watermark(at, 0).Tumble(at, size).Agg(n.Set(n.Sum()))
		return jobOf(jobName, windows.Filter(n.Ge(lit.Int(least))).Select(n), out.Connector())
	}
	in.Produce(t, 0, event("00:10", 1), `{"at":"2025-01-01T00:00:00Z","n":"many"}`, `{"at":`, event("00:20", 2), event("01:00", 4))
	first := start(t, open(t, profile), sums(time.Minute, 0))
	await(t, first, valuesOf(t, out), `{"n":3}`)

	in.Produce(t, 0, event("00:30", 100))
	await(t, first, func() []string {
		s := must(first.Status(ctx))(t)
		count := func(n *int64) string {
			if n == nil {
				return "none"
			}
			return fmt.Sprint(*n)
		}
		return []string{strings.Join([]string{string(s.State), count(s.RowsIn), count(s.RowsOut), count(s.BadRows), count(s.LateRows), s.Watermark.Format("04:05")}, " ")}
	}, "running 6 1 2 1 00:59")

	// A client on another machine has no records, and learns the job from the cluster.
	profile.Records = t.TempDir()
	other := open(t, profile)
	if _, err := other.Start(ctx, sums(time.Minute, 0), backends.RunOptions{}); !errors.Is(err, backends.ErrAlreadyRunning) {
		t.Fatalf("starting a second copy gave %v", err)
	}
	check(t, must(other.Find(ctx, jobName))(t).Stop(ctx))
	check(t, first.Wait(ctx))

	_, err := other.Start(ctx, sums(time.Hour, 0), backends.RunOptions{})
	if _, refused := errors.AsType[*backends.StateError](err); !refused {
		t.Fatalf("resuming with other windows gave %v", err)
	}
	in.Produce(t, 0, event("01:30", 8), event("02:00", 5), event("03:00", 16), event("04:00", 0))
	resumed := start(t, other, sums(time.Minute, 6))
	await(t, resumed, valuesOf(t, out), `{"n":3}`, `{"n":12}`, `{"n":16}`)

	check(t, resumed.Drop(ctx))
	if _, err := other.Find(ctx, jobName); !errors.Is(err, backends.ErrNotFound) {
		t.Errorf("finding a dropped job gave %v", err)
	}
	if left := must(filepath.Glob(filepath.Join(profile.State, jobName, "savepoints", "*")))(t); len(left) > 0 {
		t.Errorf("a dropped job left %v", left)
	}
}

func TestABadRecordFailsAStreamWhichThenResumes(t *testing.T) {
	t.Parallel()
	ctx, backend, out := enginetest.Context(t), cluster(t), enginetest.NewTopic(t, 1)
	dir := folder(t, map[string]string{"a.json": `{"id":1}`})
	arrive := func(name, content string) {
		check(t, os.WriteFile(filepath.Join(dir, "."+name), []byte(content), 0o600))
		check(t, os.Rename(filepath.Join(dir, "."+name), filepath.Join(dir, name)))
	}
	job := jobOf(enginetest.Name(t), expr.CreateSource("in", connectors.Files{Path: dir}, id), out.Connector())
	running := start(t, backend, job)
	await(t, running, valuesOf(t, out), `{"id":1}`)

	arrive("b.json", `{"id":1.5}`)
	bad, ok := errors.AsType[*backends.BadRecordError](running.Wait(ctx))
	if want := (backends.BadRecordError{Source: "in", Position: dir + "/b.json", Field: "id", Value: "1.5", Reason: "is not an int64"}); !ok || *bad != want {
		t.Fatalf("got %+v, want %+v", bad, want)
	}
	if status := must(must(backend.Find(ctx, job.Name()))(t).Status(ctx))(t); status.State != backends.Failed || !strings.Contains(status.Cause, "1.5") {
		t.Errorf("got the status %+v", status)
	}

	arrive("b.json", `{"id":2.0}`)
	await(t, start(t, backend, job), valuesOf(t, out), `{"id":1}`, `{"id":2}`)
}

func TestOffsetsThatKafkaDeletedStopTheJob(t *testing.T) {
	t.Parallel()
	ctx, backend, in, out := enginetest.Context(t), cluster(t), enginetest.NewTopic(t, 1), enginetest.NewTopic(t, 1)
	early := time.Now().Add(-time.Hour)
	in.Send(t, enginetest.Record{Value: []byte(`{"id":1}`), Time: early}, enginetest.Record{Value: []byte(`{"id":2}`), Time: early.Add(time.Minute)})
	source := in.Connector()
	source.Start.At = early.Add(time.Second)
	job := jobOf(enginetest.Name(t), expr.CreateSource("in", source, id), out.Connector())
	running := start(t, backend, job)
	await(t, running, valuesOf(t, out), `{"id":2}`)
	check(t, running.Stop(ctx))

	in.Produce(t, 0, `{"id":3}`, `{"id":4}`)
	in.DeleteBefore(t, 3)
	expectError(t, backend.Run(ctx, job, backends.RunOptions{}), "deleted from Kafka")
}

func TestAddedPartitionsAreReadFromTheirStart(t *testing.T) {
	t.Parallel()
	ctx, backend, in, out := enginetest.Context(t), cluster(t), enginetest.NewTopic(t, 1), enginetest.NewTopic(t, 1)
	source := in.Connector()
	source.Start.Latest = true
	job := jobOf(enginetest.Name(t), expr.CreateSource("in", source, id), out.Connector())
	in.Produce(t, 0, `{"id":0}`)
	running := start(t, backend, job)
	in.Grow(t, 2)
	in.Produce(t, 1, `{"id":1}`)
	await(t, running, valuesOf(t, out), `{"id":1}`)
	check(t, running.Stop(ctx))

	in.Grow(t, 3)
	in.Produce(t, 2, `{"id":2}`)
	await(t, start(t, backend, job), valuesOf(t, out), `{"id":1}`, `{"id":2}`)
}

func TestAnotherTopicOrFolderDoesNotResume(t *testing.T) {
	t.Parallel()
	ctx, backend, jobName := enginetest.Context(t), cluster(t), enginetest.Name(t)
	read := func(topic *enginetest.Topic, dir string) expr.Job {
		both := expr.CreateSource("records", topic.Connector(), id).Union(expr.CreateSource("files", connectors.Files{Path: dir}, id))
		return jobOf(jobName, both, connectors.Discard{})
	}
	topic, dir := enginetest.NewTopic(t, 1), enginetest.Dir(t)
	check(t, start(t, backend, read(topic, dir)).Stop(ctx))
	for source, job := range map[string]expr.Job{`"records"`: read(enginetest.NewTopic(t, 1), dir), `"files"`: read(topic, enginetest.Dir(t))} {
		_, err := backend.Start(ctx, job, backends.RunOptions{})
		if changed, refused := errors.AsType[*backends.StateError](err); !refused || !strings.Contains(changed.Step, source) {
			t.Errorf("resuming with other %s gave %v", source, err)
		}
	}
}

func TestAStreamNeedsAStateFolder(t *testing.T) {
	profile := enginetest.Profile(t, "flink")
	profile.State = ""
	_, err := open(t, profile).Start(enginetest.Context(t), jobOf(enginetest.Name(t), events, topic), backends.RunOptions{})
	expectError(t, err, "set the profile's state")
}
