package risingwave_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/internal/enginetest"
)

var (
	at     = col.Time("at")
	key    = col.String("k")
	amount = col.Int64("v")
	total  = col.Int64("total")
)

var detached = backends.RunOptions{Detach: true}

func readings(source connectors.Source) expr.Table {
	return expr.CreateSource("readings", source, at, key, amount).Watermark(at, time.Second)
}

func totals(source connectors.Kafka, window time.Duration) expr.Job {
	result := readings(source).Tumble(at, window).GroupBy(key).Agg(total.Set(amount.Sum()))
	return expr.NewJob("j", expr.CreateSink("totals", result, connectors.Kafka{Topic: "out"}))
}

var (
	topic       = connectors.Kafka{Topic: "in"}
	minuteTotal = totals(topic, time.Minute)
	running     = []string{
		"egret_j", "egret_j._egret_record", "egret_j._egret_running", "egret_j._egret_state",
		"egret_j.readings (reading)", "egret_j.readings_checked", "egret_j.readings_rejected", "egret_j.totals",
	}
)

func open(t *testing.T, profile backends.Profile) *backends.Backend {
	t.Helper()
	backend, err := backends.Open(profile)
	must(t, err)
	t.Cleanup(func() { must(t, backend.Close()) })
	return backend
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func fails(t *testing.T, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v; want one that is %v and says %q", err, kind, text)
	}
}

// start starts a job as a new process would.
func start(t *testing.T, s *server, job expr.Job, options backends.RunOptions) (*backends.Job, error) {
	return open(t, s.profile()).Start(t.Context(), job, options)
}

func deployed(t *testing.T) (*server, *backends.Job) {
	s := newServer(t)
	_, err := start(t, s, minuteTotal, detached)
	must(t, err)
	job, err := open(t, s.profile()).Find(t.Context(), "j")
	must(t, err)
	return s, job
}

func status(t *testing.T, job *backends.Job) backends.Status {
	t.Helper()
	status, err := job.Status(t.Context())
	must(t, err)
	return status
}

func (s *server) answers(prefix string, reply answer) {
	s.with(func() {
		earlier := s.script
		s.script = func(sql string) *answer {
			if strings.HasPrefix(sql, prefix) {
				return &reply
			}
			if earlier != nil {
				return earlier(sql)
			}
			return nil
		}
	})
}

const changing = `^(CREATE|DROP|ALTER|INSERT)`

func TestSourcesReadOnlyOnceEverythingExists(t *testing.T) {
	s, job := deployed(t)
	var order []string
	for _, sql := range s.statements(changing) {
		order = append(order, objectStatement.FindString(sql))
	}
	same(t, []string{
		"CREATE SCHEMA egret_j", "CREATE VIEW egret_j._egret_running", "CREATE VIEW egret_j._egret_record", "CREATE TABLE egret_j._egret_state",
		"CREATE SOURCE readings", "CREATE VIEW readings_checked", "CREATE MATERIALIZED VIEW readings_rejected", "CREATE SINK totals",
		"INSERT INTO egret_j._egret_state", "ALTER SOURCE egret_j.readings",
	}, order)
	same(t, running, s.catalog())
	same(t, backends.Running, status(t, job).State)
}

func TestAFailedDeploymentRemovesJustWhatItCreated(t *testing.T) {
	whole, _ := deployed(t)
	for i := range whole.statements(changing) {
		for _, reply := range []answer{{failure: "topic in not found"}, {hangUp: true}} {
			s, seen := newServer(t), 0
			s.schemas["public"] = map[string]*object{"totals": {kind: "SINK"}}
			s.script = func(sql string) *answer {
				if regexp.MustCompile(changing).MatchString(sql) {
					if seen++; seen == i+1 {
						return &reply
					}
				}
				return nil
			}
			_, err := start(t, s, minuteTotal, detached)
			if fails(t, err, nil, reply.failure); err != nil && strings.Contains(err.Error(), "\n") {
				t.Errorf("the error has several lines: %q", err)
			}
			same(t, []string{"public", "public.totals"}, s.catalog())
			same(t, 0, len(s.statements("CASCADE")))
		}
	}
}

func TestACancelledDeploymentIsRemoved(t *testing.T) {
	s := newServer(t)
	ctx, cancel := context.WithCancel(t.Context())
	s.script = func(sql string) *answer {
		if strings.HasPrefix(sql, "CREATE SINK") {
			cancel()
		}
		return nil
	}
	_, err := open(t, s.profile()).Start(ctx, minuteTotal, detached)
	fails(t, err, context.Canceled, "")
	same(t, nil, s.catalog())
}

func TestOfManyStartsOneDeploys(t *testing.T) {
	s := newServer(t)
	race := func() {
		errs := make([]error, 6)
		var starts sync.WaitGroup
		for i := range errs {
			backend := open(t, s.profile())
			starts.Go(func() { _, errs[i] = backend.Start(t.Context(), minuteTotal, detached) })
		}
		starts.Wait()
		same(t, len(errs)-1, len(slices.DeleteFunc(errs, func(err error) bool {
			return !errors.Is(err, backends.ErrAlreadyRunning) && !errors.Is(err, backends.ErrRefused)
		})))
		same(t, running, s.catalog())
	}
	race()
	job, err := open(t, s.profile()).Find(t.Context(), "j")
	must(t, err)
	must(t, job.Stop(t.Context()))
	race()
	same(t, 1, len(s.statements("^CREATE SINK")))
}

func TestASecondDeploymentChangesNothing(t *testing.T) {
	s, _ := deployed(t)
	before := s.statements(changing)
	_, err := start(t, s, minuteTotal, detached)
	fails(t, err, backends.ErrAlreadyRunning, "j")
	same(t, before, s.statements(changing))
}

func TestAStoppedJobResumesOnlyUnchanged(t *testing.T) {
	s, job := deployed(t)
	must(t, job.Stop(t.Context()))
	must(t, job.Wait(t.Context()))
	same(t, backends.Stopped, status(t, job).State)
	stopped := s.catalog()
	if !slices.Contains(stopped, "egret_j.readings") {
		t.Errorf("the source is not paused: %q", stopped)
	}

	_, err := start(t, s, totals(topic, time.Hour), detached)
	fails(t, err, backends.ErrRefused, "is new or has changed")
	_, err = start(t, s, totals(connectors.Kafka{Topic: "in", Brokers: []string{"127.0.0.1:1"}}, time.Minute), detached)
	fails(t, err, backends.ErrRefused, "--fresh")
	same(t, stopped, s.catalog())

	_, err = start(t, s, minuteTotal, detached)
	must(t, err)
	same(t, running, s.catalog())
	same(t, 1, len(s.statements("^CREATE SINK")))

	_, err = start(t, s, totals(topic, time.Hour), backends.RunOptions{Detach: true, Fresh: true})
	must(t, err)
	same(t, 1, len(s.statements("(?s)^CREATE SINK.*1 hour")))
}

func TestDropLeavesWhatEgretDidNotCreate(t *testing.T) {
	s, job := deployed(t)
	s.with(func() { s.schemas["egret_j"]["mine"] = &object{id: 99, kind: "TABLE"} })
	fails(t, job.Drop(t.Context()), backends.ErrRefused, "mine")
	s.with(func() { delete(s.schemas["egret_j"], "mine") })
	s.answers("SELECT DISTINCT u.name", answer{rows: [][]string{{"dashboard"}}})
	fails(t, job.Drop(t.Context()), backends.ErrRefused, "dashboard")
	same(t, running, s.catalog())

	s.with(func() { s.script = nil })
	must(t, job.Drop(t.Context()))
	same(t, nil, s.catalog())
	fails(t, job.Drop(t.Context()), backends.ErrNotFound, "j")

	s.with(func() { s.schemas["egret_j"] = map[string]*object{"totals": {id: 1, kind: "SINK"}} })
	_, err := start(t, s, minuteTotal, backends.RunOptions{Detach: true, Fresh: true})
	fails(t, err, backends.ErrRefused, "egret_j")
	same(t, []string{"egret_j", "egret_j.totals"}, s.catalog())
}

func TestStatusShowsWhatIsWrong(t *testing.T) {
	s, job := deployed(t)
	s.answers("SELECT COUNT(*) FROM egret_j.readings_rejected", answer{rows: [][]string{{"2"}}})
	s.answers(`SELECT "position"`, answer{rows: [][]string{{"partition 0, offset 4", "at", "f", "soon", `{"at":"soon"}`}}})
	got := status(t, job)
	if note := strings.Join(got.Notes, " "); *got.BadRows != 2 || !regexp.MustCompile(`egret_j.readings_rejected.*offset 4.*"at".*"soon"`).MatchString(note) {
		t.Errorf("got %d bad rows and the notes %q", *got.BadRows, note)
	}

	event := func(sink int) []string {
		return []string{fmt.Sprintf(`{"sinkFail": {"sinkId": %d, "error": "no broker"}}`, sink)}
	}
	s.answers("SELECT info", answer{rows: [][]string{event(1000)}})
	same(t, backends.Running, status(t, job).State)
	var id int
	s.with(func() { id = s.schemas["egret_j"]["totals"].id })
	s.answers("SELECT info", answer{rows: [][]string{event(1000), event(id)}})
	got = status(t, job)
	same(t, `restarting: sink "totals" fails: no broker`, string(got.State)+": "+got.Cause)

	s.with(func() { delete(s.schemas["egret_j"], "totals") })
	fails(t, job.Wait(t.Context()), nil, "its sink totals was dropped")
}

func TestPartitionsThatShareAWatermarkAreRefused(t *testing.T) {
	s := newServer(t)
	s.answers("SELECT COUNT(DISTINCT a.split_id)", answer{rows: [][]string{{"3", "2"}}})
	_, err := start(t, s, minuteTotal, detached)
	fails(t, err, backends.ErrRefused, "streaming_parallelism to at least 3")
	same(t, nil, s.catalog())
}

func TestExplainLeavesNothing(t *testing.T) {
	s := newServer(t)
	text, err := open(t, s.profile()).Explain(t.Context(), minuteTotal, backends.RunOptions{})
	must(t, err)
	if !strings.Contains(text, "StreamPlan of CREATE SINK totals") {
		t.Errorf("got %q", text)
	}
	same(t, 0, len(s.statements("^(CREATE SINK|ALTER)")))
	same(t, nil, s.catalog())
}

func TestABatchStopsAtABadRecord(t *testing.T) {
	s := newServer(t)
	s.answers("SELECT COUNT(*)", answer{rows: [][]string{{"1"}}})
	s.answers(`SELECT "position"`, answer{rows: [][]string{{"partition 0, offset 1", "", "t", null, "{oops"}}})
	table := expr.CreateSource("readings", connectors.Kafka{Topic: "in", Bounded: true}, amount).Filter(amount.Gt(lit.Int(0)))
	_, err := open(t, s.profile()).Rows(t.Context(), table)
	bad, _ := errors.AsType[*backends.BadRecordError](err)
	same(t, &backends.BadRecordError{Source: "readings", Position: "partition 0, offset 1", Value: "{oops", Reason: "is malformed"}, bad)
	same(t, nil, s.catalog())
}

func TestConnectionErrors(t *testing.T) {
	s := newServer(t)
	s.password = "right"
	profile := s.profile()
	profile.Password = connectors.SecretText("wrong")
	_, err := open(t, profile).Find(t.Context(), "j")
	fails(t, err, backends.ErrUnauthorized, `"root"`)

	profile.Password = connectors.SecretText("right")
	_, err = open(t, profile).Find(t.Context(), "j")
	fails(t, err, backends.ErrNotFound, "j")

	profile.Address = fmt.Sprint("127.0.0.1:", enginetest.FreePort(t))
	_, err = open(t, profile).Find(t.Context(), "j")
	fails(t, err, backends.ErrUnreachable, profile.Address)
}
