package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret"
	"github.com/egret/egret/backends"
	"github.com/egret/egret/internal/enginetest"
)

// The payments job has one name, so these tests take turns on each engine.

var overFiles = []string{
	bind("sources", "payments", "{files: {path: ./in, format: json}}"),
	bind("sinks", "totals", "{files: {path: ./out, format: json}}"),
}

// eachBackend runs a test on the streaming backends side by side.
func eachBackend(t *testing.T, test func(t *testing.T, backend string)) {
	for _, backend := range streaming {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			test(t, backend)
		})
	}
}

// paymentsOverKafka returns the payments binary between two new topics.
func paymentsOverKafka(t *testing.T, profile backends.Profile) (p *program, in, out *enginetest.Topic) {
	t.Helper()
	p, in, out = payments(t), enginetest.NewTopic(t, 3), enginetest.NewTopic(t, 1)
	p.configure(profile.Backend,
		append(profileKeys(profile), bind("sources", "payments", kafkaOf(in)), bind("sinks", "totals", kafkaOf(out)))...)
	p.dropAtEnd()
	return p, in, out
}

func awaitClosed(t *testing.T, books *ledger, out *enginetest.Topic) {
	t.Helper()
	want := books.closed()
	wantTotals(t, want, parseTotals(t, out.Await(t, len(want))))
}

func TestPaymentsSamplePrintsATable(t *testing.T) {
	wantMentions(t, payments(t).run(), "window_start", "window_end", "provinceId", "total", "orders", "200.5", "49.75")
}

func TestPaymentsCompilesWithNoConnection(t *testing.T) {
	p := payments(t)
	config := absolute(t, checkout+"/examples/payments/egret.yaml")
	for _, backend := range []string{"duckdb", "flink", "risingwave", "spark"} {
		wantMentions(t, p.run("compile", "--backend", backend), "payAmount", "window_start")
		wantMentions(t, p.run("compile", "--config", config, "--profile", backend), "payAmount", "window_start", "payment_msg")
	}
}

func TestPaymentsOverKafkaStopsAndResumes(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend string) {
		p, in, out := paymentsOverKafka(t, enginetest.Profile(t, backend))
		// Each stretch ends in mid-minute, far from where a window would close.
		books := newLedger(100 * time.Millisecond)
		books.produce(t, in, 3*time.Minute+40*time.Second)
		first := p.deploy(backend)
		awaitClosed(t, books, out)
		books.produce(t, in, 2*time.Minute)
		awaitClosed(t, books, out)

		if status := p.status(); status.State != backends.Running {
			t.Errorf("a second process sees %+v", status)
		}
		wantMentions(t, p.fail(egret.ExitRefused, "run"), "already running")
		p.run("stop")
		first.expect(t, 0)
		if status := p.status(); status.State != backends.Stopped {
			t.Errorf("after stop: %+v", status)
		}

		// The open window is completed by rows that arrive while the job is stopped.
		books.produce(t, in, 2*time.Minute)
		second := p.deploy(backend)
		awaitClosed(t, books, out)
		p.run("drop")
		second.exitCode()
		wantTotals(t, books.closed(), parseTotals(t, out.Values(t)))
		p.fail(egret.ExitNotFound, "status")
	})
}

func TestPaymentsOverFilesAsABatch(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend string) {
		p, books := payments(t), newLedger(100*time.Millisecond)
		p.configure(backend, append(engineKeys(t, backend), overFiles...)...)
		p.dropAtEnd()
		for i := range 5 {
			p.write(fmt.Sprintf("in/%d.json", 9-i), books.file(50*time.Second))
		}
		p.run("run", "--profile", backend, "--batch")
		wantTotals(t, books.all(), p.written())
	})
}

func TestAMendedLineLosesAndRepeatsNothing(t *testing.T) {
	for name, c := range map[string]struct{ line, cause string }{
		"cut short": {`{"createTime":"2024-03-01T12:0`, "JSON"},
		"bad field": {`{"createTime":"2024-03-01T12:03:00Z","payAmount":"lots","provinceId":1}`, "lots"},
	} {
		t.Run(name, func(t *testing.T) {
			p, books := payments(t), newLedger(time.Second)
			p.configure("local", append([]string{"state: ./state"}, overFiles...)...)
			p.write("in/a.json", books.file(150*time.Second))
			p.run("run", "--once")
			wantTotals(t, books.closed(), p.written())

			lines := books.pay(2 * time.Minute)
			whole := strings.Join(lines, "\n") + "\n"
			lines[41] = c.line
			p.write("in/b.json", strings.Join(lines, "\n")+"\n")
			p.write("in/c.json", books.file(2*time.Minute))
			for range 2 {
				wantMentions(t, p.fail(egret.ExitFailed, "run", "--once"), "payments", "b.json:42", c.cause)
			}

			p.write("in/b.json", whole)
			for range 2 {
				p.run("run", "--once")
				wantTotals(t, books.closed(), p.written())
			}
		})
	}
}
