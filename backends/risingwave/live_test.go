package risingwave_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
)

// The tests here need EGRET_RISINGWAVE, and check what the scripted server only assumes.

func TestLiveJobStopsResumesAndDrops(t *testing.T) {
	profile, ctx := enginetest.Profile(t, risingwave.Name), enginetest.Context(t)
	in, out, table := enginetest.NewTopic(t, 1), enginetest.NewTopic(t, 1), enginetest.NewTable(t, "k text, total bigint")
	called := make(chan keyTotal, 10)
	sums := readings(in.Connector()).Tumble(at, time.Minute).GroupBy(key).Agg(total.Set(amount.Sum())).Select(key, total)
	job := expr.NewJob(enginetest.Name(t), expr.CreateSink("topic", sums, out.Connector()), expr.CreateSink("postgres", sums, table.Connector()),
		expr.CreateSink("callback", sums, arrowio.ForEach(func(_ context.Context, _ connectors.Change, row keyTotal) error {
			called <- row
			return nil
		})))
	reading := func(minute, value int) string {
		return fmt.Sprintf(`{"at":"2024-03-01T00:%02d:30Z","k":"a","v":%d}`, minute, value)
	}

	in.Produce(t, 0, reading(0, 1), `{oops`, `{"at":"soon"}`, reading(1, 2))
	running, err := open(t, profile).Start(ctx, job, backends.RunOptions{})
	must(t, err)
	t.Cleanup(func() { must(t, open(t, profile).Drop(ctx, job.Name())) })
	same(t, keyTotal{"a", 1}, <-called)
	_, err = open(t, profile).Start(ctx, job, backends.RunOptions{})
	fails(t, err, backends.ErrAlreadyRunning, job.Name())
	must(t, running.Stop(ctx))

	in.Produce(t, 0, reading(1, 4), reading(5, 8))
	running, err = open(t, profile).Start(ctx, job, backends.RunOptions{})
	must(t, err)
	same(t, keyTotal{"a", 6}, <-called)
	same(t, 2, len(out.Await(t, 2)))
	enginetest.Eventually(t, func() error {
		rows, status := standIn{t, table.Conn}.texts("SELECT * FROM "+table.Name), status(t, running)
		if !slices.Equal(rows, []string{"(a,1)", "(a,6)"}) || *status.BadRows != 2 {
			return fmt.Errorf("the table holds %q, and %d records are rejected", rows, *status.BadRows)
		}
		return nil
	})
}

func TestLiveMissingTopicLeavesNothing(t *testing.T) {
	backend, name := open(t, enginetest.Profile(t, risingwave.Name)), enginetest.Name(t)
	missing := connectors.Kafka{Brokers: []string{enginetest.Kafka(t)}, Topic: name}
	_, err := backend.Start(t.Context(), expr.NewJob(name, expr.CreateSink("none", readings(missing), connectors.Discard{})), detached)
	fails(t, err, nil, name)
	_, err = backend.Find(t.Context(), name)
	fails(t, err, backends.ErrNotFound, name)
}

func TestLiveFunctions(t *testing.T) {
	backend := open(t, enginetest.Profile(t, risingwave.Name))
	words := expr.CreateSource("words", connectors.Rows{Rows: []types.Row{{types.StringValue("it's")}}}, key)
	for _, implementation := range []op.Implementation{risingwave.SQLFunction("$1 || '!'"), risingwave.JavaScript("return text + '!'", "text")} {
		shout := &op.Function{Name: "shout", Params: []types.Type{types.String}, Result: types.String, Implementations: []op.Implementation{implementation}}
		shouted := words.Select(key.Set(expr.Native[expr.Str](shout, key)))
		rows, err := backend.Rows(t.Context(), shouted)
		must(t, err)
		same(t, `[["it's!"]]`, fmt.Sprint(rows))
		explained, err := backend.Explain(t.Context(), discarding(shouted), backends.RunOptions{})
		must(t, err)
		same(t, true, strings.Contains(explained, "Batch"))
	}
}
