package backends_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/internal/mockdriver"
)

var (
	mock = &mockdriver.Driver{Called: "mock"}

	person, page, device = col.String("person"), col.String("page"), col.String("device")
	topic                = connectors.Kafka{Topic: "visits"}
	stream               = backends.RunOptions{}
)

func TestMain(m *testing.M) {
	backends.Register(mock)
	backends.Register(&mockdriver.Driver{Called: "strict", AppendOnly: true})
	goleak.VerifyTestMain(m)
}

func jobOf(table expr.Table) expr.Job {
	return expr.NewJob("j", expr.CreateSink("out", table, connectors.Console{}))
}

func visits(source connectors.Source, more ...expr.Column) expr.Table {
	return expr.CreateSource("visits", source, append([]expr.Column{person, page}, more...)...).Distinct()
}

func open(t *testing.T, profile backends.Profile) *backends.Backend {
	t.Helper()
	mock.Reset()
	backend, err := backends.Open(profile.WithBackend("mock"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = backend.Close() })
	return backend
}

func TestRefusalsComeBeforeTheConnection(t *testing.T) {
	locked := topic
	locked.Username, locked.Password = "app", connectors.SecretEnv("EGRET_TEST_UNSET")
	misfit := arrowio.ForEach(func(context.Context, connectors.Change, struct{ Person int }) error { return nil })
	for want, job := range map[string]expr.Job{
		`"device"`:                    jobOf(visits(topic).Select(device)),
		"EGRET_TEST_UNSET is not set": jobOf(visits(locked)),
		`"../j"`:                      expr.NewJob("../j", expr.CreateSink("out", visits(topic), connectors.Console{})),
		"string does not fit int":     expr.NewJob("j", expr.CreateSink("out", visits(topic), misfit)),
		`no column "page"`:            jobOf(visits(arrowio.Structs([]struct{ Person string }{{"p"}}))),
	} {
		_, err := open(t, backends.Profile{}).Start(t.Context(), job, backends.RunOptions{Fresh: true})
		if !errors.Is(err, backends.ErrRefused) || !strings.Contains(err.Error(), want) || mock.Calls() != "" {
			t.Errorf("got %v after calls %q, want %s", err, mock.Calls(), want)
		}
	}
}

func TestARefusalNamesTheBackendsThatCan(t *testing.T) {
	counts := visits(topic).GroupBy(person).Agg(expr.Count().As("n"))
	_, err := backends.Compile(jobOf(counts), backends.Profile{Backend: "strict"}, stream)
	if unsupported, ok := errors.AsType[*backends.UnsupportedError](err); !ok || !slices.Equal(unsupported.Others, []string{"mock"}) {
		t.Errorf("got %v", err)
	}
}

func TestASecretReachesTheEngineAndNothingElse(t *testing.T) {
	const password, setting, token, inAddress = `hunter"2`, "swordfish", "opensesame", "letmein"
	t.Setenv("EGRET_TEST_PASSWORD", password)
	locked := topic
	locked.Username, locked.Password = "app", connectors.SecretEnv("EGRET_TEST_PASSWORD")
	var shown strings.Builder
	backend := open(t, backends.Profile{
		Address: "postgres://app:" + inAddress + "@localhost", Token: connectors.SecretText(token),
		SecretSettings: map[string]connectors.Secret{"key": connectors.SecretText(setting)},
		Log:            slog.New(slog.NewTextHandler(&shown, nil)),
	})
	var sent string
	mock.OnStart = func(target backends.Target, d backends.Deployment, run *mockdriver.Run) error {
		sent = fmt.Sprint(d.Program, target.Token, target.Address)
		target.Log.With("sent", sent).Warn(sent, "error", errors.New(sent))
		run.End(backends.Status{State: backends.Failed, Cause: sent, Notes: []string{sent}})
		shown.WriteString(d.Text)
		return json.NewEncoder(&shown).Encode(d.Record)
	}
	job, err := backend.Start(t.Context(), jobOf(visits(locked)), stream)
	if err != nil {
		t.Fatal(err)
	}
	status, _ := job.Status(t.Context())
	explained, _ := backend.Explain(t.Context(), jobOf(visits(locked)), stream)
	fmt.Fprint(&shown, job.Wait(t.Context()), status, explained)
	mock.OnStart = func(backends.Target, backends.Deployment, *mockdriver.Run) error { return errors.New(sent) }
	fmt.Fprint(&shown, backend.Run(t.Context(), jobOf(visits(locked)), stream))
	for _, secret := range []string{"hunter", setting, token, inAddress} {
		if !strings.Contains(sent, secret) || strings.Contains(shown.String(), secret) {
			t.Errorf("%s must be in %q and not in %q", secret, sent, &shown)
		}
	}
}

func TestRedeployment(t *testing.T) {
	backend := open(t, backends.Profile{})
	startAndStop := func(table expr.Table, options backends.RunOptions) error {
		job, err := backend.Start(t.Context(), jobOf(table), options)
		if err != nil {
			return err
		}
		return job.Stop(t.Context())
	}
	moved := connectors.Kafka{Topic: "visits", Brokers: []string{"other:9092"}, Username: "app", Password: connectors.SecretText("new password")}
	for _, c := range []struct {
		name    string
		table   expr.Table
		fresh   bool
		refusal string
	}{
		{name: "the first run", table: visits(topic)},
		{name: "a new broker and password", table: visits(moved)},
		{name: "a filter after the state", table: visits(topic).Filter(page.Ne(lit.String("home")))},
		{name: "a wider key", table: visits(topic, device), refusal: "distinct"},
		{name: "another topic", table: visits(connectors.Kafka{Topic: "other"}), refusal: `topic "other"`},
		{name: "the first job again", table: visits(topic)},
		{name: "a wider key, afresh", table: visits(topic, device), fresh: true},
	} {
		err := startAndStop(c.table, backends.RunOptions{Fresh: c.fresh})
		misfit, _ := errors.AsType[*backends.StateError](err)
		if (err == nil) != (c.refusal == "") || err != nil && (misfit == nil || !strings.Contains(misfit.Step, c.refusal)) {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}

func TestCloseStopsAttachedJobsOnly(t *testing.T) {
	for detach, want := range map[bool]backends.State{false: backends.Stopped, true: backends.Running} {
		backend := open(t, backends.Profile{})
		job, err := backend.Start(t.Context(), jobOf(visits(topic)), backends.RunOptions{Detach: detach})
		if err != nil {
			t.Fatal(err)
		}
		if err := backend.Close(); err != nil {
			t.Fatal(err)
		}
		if status, _ := job.Status(t.Context()); status.State != want {
			t.Errorf("with detach %v the job is %s", detach, status.State)
		}
		if _, err := backend.Find(t.Context(), "j"); err == nil {
			t.Error("a closed backend connected again")
		}
	}
}

func TestRunStopsTheJobWhenItsContextEnds(t *testing.T) {
	backend := open(t, backends.Profile{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var started *mockdriver.Run
	mock.OnStart = func(_ backends.Target, _ backends.Deployment, run *mockdriver.Run) error {
		started = run
		cancel()
		return nil
	}
	err := backend.Run(ctx, jobOf(visits(topic)), stream)
	if status, _ := started.Status(t.Context()); !errors.Is(err, context.Canceled) || status.State != backends.Stopped {
		t.Errorf("got %v, and the job is %s", err, status.State)
	}
}

func TestAStrayBindingIsRefusedOnlyIfItCouldBeATypo(t *testing.T) {
	profile := backends.Profile{Backend: "mock", Sources: map[string]connectors.Source{"vists": connectors.Files{Path: "typo"}}}
	if _, err := backends.Compile(jobOf(visits(topic)), profile, stream); !errors.Is(err, backends.ErrRefused) {
		t.Errorf("got %v", err)
	}
	profile.Sources["visits"] = connectors.Files{Path: "in", Bounded: true}
	compiled, err := backends.Compile(jobOf(visits(topic)), profile, stream)
	if err != nil || compiled.Mode != backends.Batch || !strings.Contains(compiled.Program.String(), "read in\n") {
		t.Errorf("got %+v, %v", compiled, err)
	}
}

func TestRawOptionsGoToTheirBackendOnly(t *testing.T) {
	options := connectors.Options{
		{Backend: "mock", Key: "b", Value: "old"}, {Backend: "strict", Key: "c", Value: "other"},
		{Backend: "mock", Key: "b", Value: "new"}, {Backend: "mock", Key: "a", Secret: connectors.SecretEnv("KEY")},
	}
	if got := fmt.Sprint(backends.Options{Backend: "mock"}.Raw(options)); got != "[{a <secret:KEY>} {b new}]" {
		t.Errorf("got %s", got)
	}
}

func TestQueries(t *testing.T) {
	type visit struct{ Person, Page string }
	want := []visit{{"p", "home"}, {"q", "cart"}}
	table := expr.FromStructs("visits", want)
	backend := open(t, backends.Profile{Sinks: map[string]connectors.Sink{"results": connectors.Discard{}}})
	if _, err := backends.Collect[struct{ Device string }](t.Context(), backend, table); !errors.Is(err, backends.ErrRefused) || strings.Contains(mock.Calls(), "query") {
		t.Errorf("a struct that does not fit gave %v after calls %q", err, mock.Calls())
	}
	if got, err := backends.Collect[visit](t.Context(), backend, table); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := backend.Rows(t.Context(), table); err != nil || fmt.Sprint(got) != `[["p" "home"] ["q" "cart"]]` {
		t.Errorf("got %v, %v", got, err)
	}
}
