package spark_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/internal/enginetest"
)

func events(source connectors.Source) expr.Table {
	return expr.CreateSource("events", source, at, key, id).Watermark(at, time.Second)
}

func perMinute(source connectors.Source) expr.Table {
	return events(source).Tumble(at, time.Minute).GroupBy(key).Agg(total.Set(id.Sum())).Select(key, total)
}

func TestADetachedJobIsFoundStoppedResumedAndDropped(t *testing.T) {
	t.Parallel()
	ctx, profile, name := enginetest.Context(t), enginetest.Profile(t, "spark"), enginetest.Name(t)
	in, out := enginetest.NewTopic(t, 3), enginetest.NewTopic(t, 1)
	totals := job(name, perMinute(in.Connector()), out.Connector())
	first := open(t, profile)
	profile.Records = t.TempDir() // the second client shares nothing but the server
	second := open(t, profile)
	dropLater(t, second, name)

	in.Produce(t, 0, event(1, "a", 1), event(2, "a", 2), event(70, "a", 4))
	must(t, first.Run(ctx, totals, backends.RunOptions{Detach: true}))
	must(t, first.Close())
	same(t, out.Await(t, 1), `{"key":"a","total":3}`)
	if _, err := second.Start(ctx, totals, backends.RunOptions{}); !errors.Is(err, backends.ErrAlreadyRunning) {
		t.Fatalf("a second start gave %v", err)
	}
	found, err := second.Find(ctx, name)
	must(t, err)
	enginetest.Eventually(t, func() error {
		status, err := found.Status(ctx)
		if err == nil && (status.State != backends.Running || *status.RowsIn != 3 || *status.RowsOut != 1 || status.Watermark.Second() != 9) {
			err = fmt.Errorf("%s, %d in, %d out, watermark %s", status.State, *status.RowsIn, *status.RowsOut, status.Watermark)
		}
		return err
	})
	must(t, found.Stop(ctx))
	found, err = second.Find(ctx, name)
	must(t, err)
	if status, err := found.Status(ctx); err != nil || status.State != backends.Stopped {
		t.Fatalf("after the stop: %+v, %v", status, err)
	}

	changed := job(name, events(in.Connector()).Tumble(at, time.Hour).GroupBy(key).Agg(total.Set(id.Sum())), out.Connector())
	if _, ok := errors.AsType[*backends.StateError](second.Run(ctx, changed, once)); !ok {
		t.Error("a job with another window was not refused for its state")
	}
	in.Produce(t, 1, event(80, "a", 8), event(200, "a", 16))
	must(t, second.Run(ctx, totals, once))
	same(t, out.Values(t), `{"key":"a","total":3}`, `{"key":"a","total":12}`)

	must(t, second.Drop(ctx, name))
	if left, err := os.ReadDir(filepath.Join(profile.State, name)); err != nil || len(left) > 0 {
		t.Errorf("the drop left %v, %v", left, err)
	}
	if _, err := second.Find(ctx, name); !errors.Is(err, backends.ErrNotFound) {
		t.Errorf("after the drop Find gave %v", err)
	}
}

func TestACallbackGetsAFailedBatchAgainAndStopsFromElsewhere(t *testing.T) {
	t.Parallel()
	ctx, profile, name := enginetest.Context(t), enginetest.Profile(t, "spark"), enginetest.Name(t)
	backend, other := open(t, profile), open(t, profile)
	dropLater(t, backend, name)
	in := folder(t, "a.json", event(1, "a", 1))
	got := collector{fail: errors.New("the callback is down")}
	copying := job(name, events(connectors.Files{Path: in}).Select(id), got.sink())
	if err := backend.Run(ctx, copying, backends.RunOptions{}); !errors.Is(err, got.fail) {
		t.Fatalf("got %v, want the callback's error", err)
	}
	found, err := other.Find(ctx, name)
	must(t, err)
	if status, err := found.Status(ctx); err != nil || status.State != backends.Failed || status.Cause != got.fail.Error() {
		t.Errorf("another client sees %+v, %v", status, err)
	}

	got.fail = nil
	running, err := backend.Start(ctx, copying, backends.RunOptions{})
	must(t, err)
	got.await(t, 1)
	add(t, in, "b.json", event(2, "a", 2))
	got.await(t, 2)
	must(t, found.Stop(ctx))
	must(t, running.Wait(ctx))
	same(t, got.rows, "1", "2")
	if ids := got.ids; len(ids) != 3 || ids[0] != ids[1] || ids[2] <= ids[1] {
		t.Errorf("the batch ids were %v", ids)
	}
}

func TestABadRecordStopsAStreamUntilItIsMended(t *testing.T) {
	t.Parallel()
	ctx, backend, name := enginetest.Context(t), spark(t), enginetest.Name(t)
	dropLater(t, backend, name)
	in, out := folder(t, "a.json", event(1, "a", 1)+`{"at":"2024-03-01T00:00:02Z","id":"two"}`), connectors.Files{Path: enginetest.Dir(t)}
	copying := job(name, events(connectors.Files{Path: in}).Filter(id.Gt(lit.Int(0))).Select(id), out)
	bad, ok := errors.AsType[*backends.BadRecordError](backend.Run(ctx, copying, once))
	if !ok || bad.Source != "events" || bad.Field != "id" || bad.Value != "two" || filepath.Base(bad.Position) != "a.json" {
		t.Fatalf("got %+v", bad)
	}
	add(t, in, "a.json", event(1, "a", 1)+`{"at":"2024-03-01T00:00:02Z","id":"2"}  `)
	for range 2 { // the second run must not take the mended file for one that has grown
		must(t, backend.Run(ctx, copying, once))
	}
	out.Bounded = true
	same(t, rowsOf(t, backend, expr.CreateSource("written", out, id)), "1", "2")

	// Spark would skip every batch of a new stream that the folder's log already has.
	mentions(t, backend.Run(ctx, copying, backends.RunOptions{Mode: backends.Once, Fresh: true}), "holds the output of an earlier Spark stream")
}

func TestAFailedStartLeavesNothing(t *testing.T) {
	t.Parallel()
	ctx, profile, name := enginetest.Context(t), enginetest.Profile(t, "spark"), enginetest.Name(t)
	backend, in := open(t, profile), connectors.Files{Path: folder(t)}
	missing := connectors.Kafka{Brokers: []string{enginetest.Kafka(t)}, Topic: name}
	mentions(t, backend.Run(ctx, job(name, events(in), missing), once), name, "does not exist")
	mentions(t, backend.Run(ctx, job(name, events(in), connectors.Native{Backend: "spark", Name: "nonesuch"}), once), "nonesuch")
	if _, err := backend.Find(ctx, name); !errors.Is(err, backends.ErrNotFound) {
		t.Errorf("Find gave %v", err)
	}

	must(t, os.MkdirAll(filepath.Join(profile.State, name), 0o750))
	add(t, filepath.Join(profile.State, name), "notes.txt", "not Egret's")
	mentions(t, backend.Run(ctx, job(name, events(in), connectors.Discard{}), once), "holds files")
	if err := backend.Drop(ctx, name); !errors.Is(err, backends.ErrNotFound) {
		t.Errorf("dropping a folder that Egret did not make gave %v", err)
	}
}

func TestOfTwoClientsThatStartAtOnceOneWins(t *testing.T) {
	t.Parallel()
	ctx, profile := enginetest.Context(t), enginetest.Profile(t, "spark")
	idle := job(enginetest.Name(t), events(connectors.Files{Path: folder(t)}), connectors.Discard{})
	results := make(chan error)
	for range 2 {
		profile.Records = t.TempDir()
		backend := open(t, profile)
		go func() {
			_, err := backend.Start(ctx, idle, backends.RunOptions{})
			results <- err
		}()
	}
	if a, b := <-results, <-results; (a == nil) == (b == nil) || !errors.Is(errors.Join(a, b), backends.ErrAlreadyRunning) {
		t.Errorf("the starts gave %v and %v", a, b)
	}
}

func TestConnecting(t *testing.T) {
	ctx := enginetest.Context(t)
	closed := open(t, backends.Profile{Backend: "spark", Address: fmt.Sprint("sc://127.0.0.1:", enginetest.FreePort(t))})
	if _, err := closed.Find(ctx, "job"); !errors.Is(err, backends.ErrUnreachable) {
		t.Errorf("a closed port gave %v", err)
	}
	// The refusal comes before any connection, and the name cannot resolve.
	cleartext := open(t, backends.Profile{Backend: "spark", Address: "sc://spark.invalid/;token=hush"})
	_, err := cleartext.Find(ctx, "job")
	mentions(t, err, "clear text")
}

func TestAServerThatExpiresSessions(t *testing.T) {
	enginetest.Long(t)
	ctx, profile, name := enginetest.Context(t), enginetest.Profile(t, "spark"), enginetest.Name(t)
	const timeout = 5 * time.Second
	profile.Address = enginetest.StartSpark(t, map[string]string{
		"spark.connect.session.manager.defaultSessionTimeout": timeout.String(),
		"spark.connect.session.manager.maintenanceInterval":   "1s",
	})
	backend, in := open(t, profile), folder(t)
	source := events(connectors.Files{Path: in}).Select(id)
	mentions(t, backend.Run(ctx, job(name, source, connectors.Discard{}), backends.RunOptions{Detach: true}), "defaultSessionTimeout=-1")

	got := collector{fail: errors.New("leave the session to expire")}
	add(t, in, "a.json", event(1, "a", 1))
	mentions(t, backend.Run(ctx, job(name, source, got.sink()), once), "leave the session")
	time.Sleep(3 * timeout)
	got.fail = nil
	running, err := backend.Start(ctx, job(name, source, got.sink()), backends.RunOptions{})
	must(t, err)
	time.Sleep(3 * timeout)
	add(t, in, "b.json", event(2, "a", 2))
	same(t, got.await(t, 2), "1", "2")
	must(t, running.Stop(ctx))
}
