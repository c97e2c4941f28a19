package e2e

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret"
	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/internal/enginetest"
)

// doublingOverKafka returns the doubling binary between two new topics.
func doublingOverKafka(t *testing.T, profile backends.Profile) (p *program, in, out *enginetest.Topic) {
	t.Helper()
	p, in, out = doubling(t), enginetest.NewTopic(t, 1), enginetest.NewTopic(t, 1)
	p.configure(profile.Backend,
		append(profileKeys(profile), bind("sources", "numbers", kafkaOf(in)), bind("sinks", "doubled", kafkaOf(out)))...)
	p.dropAtEnd()
	return p, in, out
}

func wantLines(t testing.TB, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

var doubled = []string{`{"id":2,"n":8,"twice":16}`, `{"id":3,"n":9,"twice":18}`, `{"id":4,"n":6,"twice":12}`}

func TestDeployingTwiceKeepsOneJobAndRereadsNothing(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend string) {
		p, in, out := doublingOverKafka(t, enginetest.Profile(t, backend))
		in.Produce(t, 0, `{"id":1,"n":3}`, `{"id":2,"n":8}`)
		first := p.deploy(backend)
		in.Produce(t, 0, `{"id":3,"n":9}`)
		wantLines(t, out.Await(t, 2), doubled[:2]...)

		before := p.status()
		wantMentions(t, p.fail(egret.ExitRefused, "run"), "already running")
		in.Produce(t, 0, `{"id":4,"n":6}`)
		out.Await(t, 3)
		if after := p.status(); after.ID != before.ID || after.State != backends.Running {
			t.Errorf("the job was %+v and is %+v", before, after)
		}
		p.run("stop")
		first.expect(t, 0)
		wantLines(t, out.Values(t), doubled...)
	})
}

func TestRacingStartsMakeOneJob(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend string) {
		p, in, out := doublingOverKafka(t, enginetest.Profile(t, backend))
		in.Produce(t, 0, `{"id":2,"n":8}`)
		ended := make(chan *process, 3)
		for range cap(ended) {
			racer := p.spawn("run")
			go func() {
				<-racer.done
				ended <- racer
			}()
		}
		for range cap(ended) - 1 {
			wantMentions(t, (<-ended).expect(t, egret.ExitRefused).stderr.String(), "already running")
		}
		out.Await(t, 1)
		p.run("stop")
		(<-ended).expect(t, 0)
		wantLines(t, out.Values(t), doubled[0])
	})
}

func TestAnInterruptStopsAtACheckpoint(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend string) {
		p, in, out := doublingOverKafka(t, enginetest.Profile(t, backend))
		temporary := t.TempDir()
		p.env = append(p.env, "TMPDIR="+temporary)
		for i, record := range []string{`{"id":2,"n":8}`, `{"id":3,"n":9}`} {
			in.Produce(t, 0, record)
			running := p.attach(backend)
			out.Await(t, i+1)
			must(t, running.cmd.Process.Signal(os.Interrupt))
			running.expect(t, 0)
			if status := p.status(); status.State != backends.Stopped {
				t.Errorf("after an interrupt: %+v", status)
			}
			wantLines(t, out.Values(t), doubled[:i+1]...)
		}
		if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
			t.Errorf("temporary files are left: %v, %v", left, err)
		}
	})
}

func TestALateRowChangesOnlyABatch(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend string) {
		in, streamed, batched := enginetest.NewTopic(t, 1), enginetest.NewTopic(t, 1), enginetest.NewTopic(t, 1)
		sums := func(sink connectors.Sink) expr.Job {
			ts, v := col.Time("ts"), col.Int64("v")
			table := expr.CreateSource("events", in.Connector(), ts, v).Watermark(ts, 10*time.Second).
				Tumble(ts, time.Minute).Agg(v.Set(v.Sum())).Select(expr.WindowStart, v)
			return expr.NewJob(enginetest.Name(t), expr.CreateSink("sums", table, sink))
		}
		event := func(clock, v string) string { return `{"ts":"2024-03-01T` + clock + `Z","v":` + v + `}` }
		sum := func(clock, v string) string {
			return `{"window_start":"2024-03-01T` + clock + `.000000Z","v":` + v + `}`
		}

		engine, ctx := open(t, backend), enginetest.Context(t)
		in.Produce(t, 0, event("00:00:10", "1"), event("00:00:50", "2"), event("00:02:00", "4"))
		job, err := engine.Start(ctx, sums(streamed.Connector()), backends.RunOptions{})
		must(t, err)
		t.Cleanup(func() { must(t, job.Drop(ctx)) })
		streamed.Await(t, 1)
		in.Produce(t, 0, event("00:00:30", "8"))
		in.Produce(t, 0, event("00:04:00", "16"))
		streamed.Await(t, 2)
		enginetest.Eventually(t, func() error { return wantLate(ctx, job, 1) })
		must(t, job.Stop(ctx))
		wantLines(t, streamed.Values(t), sum("00:00:00", "3"), sum("00:02:00", "4"))

		runBatch(t, engine, sums(batched.Connector()))
		wantLines(t, batched.Await(t, 3), sum("00:00:00", "11"), sum("00:02:00", "4"), sum("00:04:00", "16"))
	})
}
