package steps_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/compile"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/op"
)

var (
	clickAt, page = col.Time("at"), col.String("page")
	clicks        = expr.CreateSource("clicks", connectors.Kafka{Topic: "clicks"}, clickAt, page).Watermark(clickAt, time.Second)
)

func lower(t *testing.T, sinks ...expr.Sink) (*steps.Program, error) {
	t.Helper()
	p, err := compile.Job(expr.NewJob("test", sinks...), compile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return steps.Lower(p)
}

func sink(name string, table expr.Table) expr.Sink {
	return expr.CreateSink(name, table, connectors.Console{})
}

func TestRefusals(t *testing.T) {
	query := expr.Extension{Name: "mine", Columns: []expr.Column{page}, Inputs: []expr.Table{clicks},
		Implementations: []op.Implementation{op.SQL{For: "duckdb", Text: "FROM {0}"}}}
	for want, table := range map[string]expr.Table{
		"keeps names that start with __egret_": clicks.Select(page.As("__Egret_weight")),
		"on a stream":                          query.Table(),
	} {
		if _, err := lower(t, sink("out", table)); !errors.Is(err, plan.ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
}

func TestBatchLeavesOutWhatCannotHappen(t *testing.T) {
	program, err := lower(t, sink("out", clicks.Tumble(clickAt, time.Minute).GroupBy(page).Agg(expr.Count().As("n"))))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name       string
		arrival    steps.Arrival
		statements int
	}{
		{"nothing", steps.Arrival{Empty: true, Watermark: steps.Advance{Old: 1, New: 59_999}}, 0},
		{"rows", steps.Arrival{Punctual: true, Watermark: steps.Advance{Old: 1, New: 59_999}}, 1},
		{"late rows", steps.Arrival{Watermark: steps.Advance{Old: 1, New: 1}}, 2},
		{"a closing window", steps.Arrival{Empty: true, Watermark: steps.Advance{Old: -1, New: 0}}, 2},
	} {
		batch := program.Batch(steps.Progress{Number: 2, Arrivals: []steps.Arrival{c.arrival}})
		got := len(batch.Before) + len(batch.After) + min(len(batch.Late), 1) + min(len(batch.Outputs[0].Query), 1)
		if got != c.statements {
			t.Errorf("%s: %d statements, want %d: %+v", c.name, got, c.statements, batch)
		}
	}
}

func TestStateKeepsItsNameWhenSinksChangeOrder(t *testing.T) {
	counts, latest := sink("counts", clicks.GroupBy(page).Agg(expr.Count().As("n"))), sink("latest", clicks.GroupBy(page).Agg(clickAt.Max().As("n")))
	before, err1 := lower(t, counts, latest)
	after, err2 := lower(t, latest, counts)
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	if before.State[0] != after.State[1] || before.State[1] != after.State[0] {
		t.Errorf("state %q became %q", before.State, after.State)
	}
}
