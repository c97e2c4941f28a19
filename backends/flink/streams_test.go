package flink_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
)

// A replay ends, so its last windows must close, on each of several tasks.
func TestReplaysInParallel(t *testing.T) {
	t.Parallel()
	profile := enginetest.Profile(t, "flink")
	profile.Settings = map[string]string{"parallelism.default": "2"}
	replay := connectors.Rows{Stream: true}
	for i, id := range []types.Value{types.Int64Value(1), types.Int64Value(1), types.Int64Value(2), types.Null(types.Int64)} {
		replay.Rows = append(replay.Rows, types.Row{types.TimeValue(time.Unix(1709251200+int64(i), 0)), id})
	}
	table := connectors.Files{Path: folder(t, map[string]string{"a.json": `{"key":1,"label":"one"}`, "b.json": `{"key":3,"label":"three"}`}), Bounded: true}
	looked := expr.CreateSource("timed", replay, at, id).Watermark(at, 0).
		LeftJoin(expr.CreateSource("labels", table, key, label).PrimaryKey(key), id.Eq(key)).
		Tumble(at, time.Hour).Agg(label.Count().As("labelled"), expr.Count().As("all"))
	clocked := expr.CreateSource("clocked", replay, at, id).ProcessingTime(now).
		Tumble(now, 999*24*time.Hour).Agg(id.Count().As("labelled"), expr.Count().As("all"))

	var got []string
	record := arrowio.ForEach(func(_ context.Context, _ connectors.Change, row struct{ Labelled, All int64 }) error {
		got = append(got, fmt.Sprint(row.Labelled, " of ", row.All))
		return nil
	})
	counts := func(t expr.Table) expr.Table { return t.Drop(expr.WindowStart, expr.WindowEnd) }
	job := expr.NewJob(enginetest.Name(t), expr.CreateSink("looked", counts(looked), record), expr.CreateSink("clocked", counts(clocked), record))
	check(t, open(t, profile).Run(enginetest.Context(t), job, backends.RunOptions{}))
	check(t, differ([]string{"2 of 4", "3 of 4"}, got))
}

func TestSemiAndAntiJoinsWithUnnestedRows(t *testing.T) {
	t.Parallel()
	ids := expr.CreateSource("ids", connectors.Generated{Count: 3}, id)
	keys := expr.Unnest(expr.CreateSource("numbers", connectors.Generated{Count: 2}, n), expr.ArrayOf(n, n), key)
	expectRows(t, cluster(t), ids.SemiJoin(keys, id.Eq(key)).Union(ids.AntiJoin(keys, id.Eq(key)).Select(id.Set(id.Neg()))), "0", "1", "-2")
	expectRows(t, cluster(t), keys.SemiJoin(ids, id.Eq(key)).Select(key), "0", "0", "1", "1")
}

func TestATopOneWithdrawsTheRowThatItReplaces(t *testing.T) {
	t.Parallel()
	replay := connectors.Rows{Stream: true}
	for _, value := range []int64{30, 20, 10} {
		replay.Rows = append(replay.Rows, types.Row{types.Int64Value(1), types.Int64Value(value)})
	}
	least := expr.CreateSource("in", replay, id, n).GroupBy(id).Top(1, n.Asc()).Agg(n.Set(n.Sum()))
	var sum int64
	add := arrowio.ForEach(func(_ context.Context, change connectors.Change, row struct{ N int64 }) error {
		sum += int64(change) * row.N
		return nil
	})
	check(t, cluster(t).Run(enginetest.Context(t), jobOf(enginetest.Name(t), least, add), backends.RunOptions{}))
	if sum != 10 {
		t.Errorf("the changes add up to %d, not 10", sum)
	}
}

func TestMiniBatchesWithdrawRevisedRows(t *testing.T) {
	t.Parallel()
	profile := enginetest.Profile(t, "flink")
	profile.Settings = map[string]string{"table.exec.mini-batch.size": "2"}
	replay := connectors.Rows{Stream: true}
	for i := range int64(20) { // The totals end as 63, 70 and 57.
		replay.Rows = append(replay.Rows, types.Row{types.Int64Value(i % 3), types.Int64Value(i)})
	}
	totals := expr.CreateSource("in", replay, id, n).GroupBy(id).Agg(n.Set(n.Sum()))
	summary := totals.Agg(n.Min().As("least"), n.Mean().As("mean"), n.CountDistinct().Where(n.Gt(lit.Int(60))).As("large"), expr.Collect(n).As("all"))
	type row struct {
		Least, Large *int64
		Mean         *float64
		All          []*int64
	}
	standing := map[string]int{}
	apply := arrowio.ForEach(func(_ context.Context, change connectors.Change, r row) error {
		text, err := json.Marshal(r)
		if standing[string(text)] += int(change); standing[string(text)] == 0 {
			delete(standing, string(text))
		}
		return err
	})
	job := jobOf(enginetest.Name(t), summary, apply)
	if program := must(backends.Compile(job, profile, backends.RunOptions{}))(t).Program.String(); !strings.Contains(program, "mini-batch.enabled") {
		t.Fatalf("the job has no mini-batches:\n%s", program)
	}
	check(t, open(t, profile).Run(enginetest.Context(t), job, backends.RunOptions{}))
	check(t, differ([]string{`{"Least":57,"Large":2,"Mean":63.333333333333336,"All":[57,63,70]}`}, slices.Collect(maps.Keys(standing))))
}

type screen struct {
	sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.Lock()
	defer s.Unlock()
	return s.text.Write(p)
}

func (s *screen) changes() (lines []string) {
	s.Lock()
	defer s.Unlock()
	for line := range strings.Lines(s.text.String()) {
		if fields := strings.Fields(line); len(fields) > 1 && (fields[0] == "+" || fields[0] == "-") {
			lines = append(lines, strings.Join(fields, " "))
		}
	}
	return lines
}

func TestAStreamPrintsItsChangesUntilAnotherClientStopsIt(t *testing.T) {
	t.Parallel()
	ctx, profile, in := enginetest.Context(t), enginetest.Profile(t, "flink"), enginetest.NewTopic(t, 1)
	output := &screen{}
	profile.Output = output
	in.Produce(t, 0, `{"id":7}`)
	counts := expr.CreateSource("in", in.Connector(), id).GroupBy(id).Agg(n.Set(expr.Count()))
	job := start(t, open(t, profile), jobOf(enginetest.Name(t), counts, connectors.Console{}))
	await(t, job, output.changes, "+ 7 1")
	in.Produce(t, 0, `{"id":7}`)
	await(t, job, output.changes, "+ 7 1", "- 7 1", "+ 7 2")

	check(t, must(cluster(t).Find(ctx, job.Name()))(t).Stop(ctx))
	check(t, job.Wait(ctx))
}
