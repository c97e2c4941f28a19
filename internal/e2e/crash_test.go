package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/egret/egret"
	"github.com/egret/egret/backends"
	"github.com/egret/egret/internal/enginetest"
)

// guarantee returns what the program promises of the sink totals.
func (p *program) guarantee(backend string) backends.Guarantee {
	p.t.Helper()
	var report struct {
		Backends []struct {
			Backend    string
			Guarantees map[string]backends.Guarantee
		}
	}
	must(p.t, json.Unmarshal([]byte(p.run("check", "--json")), &report))
	for _, verdict := range report.Backends {
		if verdict.Backend == backend {
			return verdict.Guarantees["totals"]
		}
	}
	return ""
}

// survive runs the payments job, attached, through a disaster that strikes while
// rows are in flight and a window is open. The job must carry on, or end with
// its reason and resume when it is run again; either way its guarantee must hold.
func survive(t *testing.T, profile backends.Profile, disaster func()) {
	t.Helper()
	p, in, out := paymentsOverKafka(t, profile)
	promised := p.guarantee(profile.Backend)
	if promised != backends.ExactlyOnce && promised != backends.AtLeastOnce {
		t.Fatalf("the guarantee is %q", promised)
	}
	books := newLedger(10 * time.Millisecond)
	books.produce(t, in, 100*time.Second)
	running := p.attach(profile.Backend)
	awaitClosed(t, books, out)
	for range 5 {
		books.produce(t, in, time.Minute)
	}
	disaster()
	in.Reconnect()
	out.Reconnect()
	books.produce(t, in, time.Minute)

	want, reruns := books.closed(), 0
	distinct := func() []total { return slices.Compact(parseTotals(t, out.Values(t))) }
	enginetest.Eventually(t, func() error {
		select {
		case <-running.done:
			said := running.expect(t, egret.ExitFailed).stderr.String()
			if reruns++; reruns > 1 {
				t.Fatalf("the rerun failed too:\n%s", said)
			}
			t.Logf("the job ended, and is run again:\n%s", said)
			running = p.attach(profile.Backend)
		default:
		}
		if got := distinct(); len(got) < len(want) {
			return fmt.Errorf("%d of %d totals", len(got), len(want))
		}
		return nil
	})
	must(t, running.cmd.Process.Signal(os.Interrupt))
	running.expect(t, 0)

	written := parseTotals(t, out.Values(t))
	t.Logf("promised %s: %d totals written for %d, after %d reruns", promised, len(written), len(want), reruns)
	if promised == backends.AtLeastOnce {
		written = distinct()
	}
	wantTotals(t, want, written)
}

func TestPaymentsSurvivesARestart(t *testing.T) {
	enginetest.Disruptive(t)
	for _, c := range []struct{ backend, process string }{
		{"duckdb", "kafka"},
		{"spark", "kafka"},
		{"flink", "kafka"},
		{"spark", "spark"},
		{"flink", "flink-taskmanager"},
		{"flink", "flink-gateway"},
		{"flink", "flink-jobmanager"},
	} {
		t.Run(c.backend+"/"+c.process, func(t *testing.T) {
			survive(t, enginetest.Profile(t, c.backend), func() {
				enginetest.Restart(t, c.process)
				if c.process == "flink-jobmanager" {
					// With no high availability, the TaskManager does not find the new one.
					enginetest.Restart(t, "flink-taskmanager")
				}
			})
		})
	}
}

// overLink returns a remote backend's profile whose connections go through a new link.
func overLink(t *testing.T, backend string) (backends.Profile, *link) {
	profile, network := enginetest.Profile(t, backend), newLink(t)
	profile.Address, profile.JobManager = network.to(t, profile.Address), network.to(t, profile.JobManager)
	return profile, network
}

func TestPaymentsSurvivesACutConnection(t *testing.T) {
	enginetest.Long(t)
	for _, backend := range []string{"spark", "flink"} {
		t.Run(backend, func(t *testing.T) {
			profile, network := overLink(t, backend)
			survive(t, profile, func() {
				network.cut()
				time.Sleep(10 * time.Second) // The outage.
				network.mend()
			})
		})
	}
}

func TestASecondInterruptExitsAtOnce(t *testing.T) {
	// With the link frozen, a stop can never finish, so only the second signal ends the process.
	profile, network := overLink(t, "spark")
	p, in, out := doublingOverKafka(t, profile)
	in.Produce(t, 0, `{"id":2,"n":8}`)
	running := p.attach("spark")
	out.Await(t, 1)
	network.freeze()
	t.Cleanup(func() {
		network.cut()
		network.mend()
	})
	// Two different signals cannot be merged into one.
	must(t, running.cmd.Process.Signal(os.Interrupt))
	<-network.stalled
	must(t, running.cmd.Process.Signal(syscall.SIGTERM))
	running.expect(t, egret.ExitInterrupted)
}
