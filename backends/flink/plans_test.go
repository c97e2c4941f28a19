package flink_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/egrettest/golden"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/internal/enginetest"
)

var (
	since = col.Time("since")
	key   = col.Int64("key")
	label = col.String("label")
	now   = col.Time("now")

	events   = expr.CreateSource("events", connectors.Kafka{Topic: "events"}, at, id, n, name, x).Watermark(at, time.Second)
	versions = expr.CreateSource("versions", connectors.Kafka{Topic: "versions"}, since, key, label).Watermark(since, time.Second)
	labels   = expr.CreateSource("labels", connectors.Files{Path: "/labels", Bounded: true}, key, label)
	topic    = connectors.Kafka{Topic: "out"}
	soon     = since.Between(at, at.Add(time.Minute))
)

func perMinute(t expr.Table) expr.Table {
	return t.Tumble(at, time.Minute).Agg(expr.Count().As("rows"))
}

// Flink silently falls back to operators that revise their rows or keep them
// for ever, so each case names the operator that the plan calls for.
func TestFlinkPlansEachStepAsMeant(t *testing.T) {
	stamped := connectors.Kafka{Topic: "rates", Upsert: true, Key: []string{"key"}, Metadata: connectors.KafkaMetadata{Timestamp: "since"}}
	rates := expr.CreateSource("rates", stamped, since, key, label).Watermark(since, time.Second)
	changes := expr.CreateSource("changes", connectors.Kafka{Topic: "changes", Format: connectors.Debezium{Key: []string{"key"}}}, since, key, label).Watermark(since, 0)
	clocked := expr.CreateSource("clocked", connectors.Kafka{Topic: "clocked"}, id).ProcessingTime(now)
	byID := expr.PartitionBy(id).OrderBy(at.Asc())
	sessions := events.Session(at, time.Minute).GroupBy(id).Agg(n.Set(x.Count()))
	hops := events.Hop(at, 2*time.Minute, time.Minute).Offset(time.Second).GroupBy(x).Agg(n.Set(name.CountDistinct()))

	backend := cluster(t)
	for _, c := range []struct {
		name     string
		table    expr.Table
		operator string
	}{
		{"hop by a float", hops.Filter(n.Gt(lit.Int(1))), "WindowAggregate"},
		{"window of windows", hops.Tumble(expr.WindowTime, time.Hour).Top(2, x.Desc()), "WindowRank"},
		{"top of sessions", sessions.GroupBy(expr.WindowStart, expr.WindowEnd).Top(1, n.Desc()), "WindowRank"},
		{"session with no key", events.Session(at, time.Minute).Agg(n.Sum().Where(x.Gt(lit.Int(0))).As("sum")), "WindowAggregate"},
		{"hard aggregates", events.Tumble(at, time.Hour).Agg(x.Variance().As("v"), name.First(x).As("f"), expr.Collect(n).As("c"), x.Max().As("m")), "WindowAggregate"},
		{"processing time", clocked.Filter(now.Hour().Ge(lit.Int(0))).Tumble(now, time.Second).Agg(now.Max().As("last")), "WindowAggregate"},
		{"interval with more on time", events.Join(versions, id.Eq(key), soon, since.Ne(at)).Filter(since.Gt(at.Add(time.Second))).Select(label), "IntervalJoin"},
		{"interval then window", perMinute(events.LeftJoin(versions, id.Eq(key), soon)), "IntervalJoin"},
		{"interval anti", events.AntiJoin(versions, id.Eq(key), soon).Select(id), "IntervalJoin"},
		{"interval full with no key", events.FullJoin(versions, soon), "IntervalJoin"},
		{"as of", perMinute(events.AsOfLeftJoin(versions, at, since, id.Eq(key)).Filter(label.IsNull())), "TemporalJoin"},
		{"as of a changelog", events.AsOfJoin(rates, at, since, id.Eq(key)).Select(label), "TemporalJoin"},
		{"as of Debezium", events.AsOfLeftJoin(changes, at, since, id.Eq(key)).Select(label), "TemporalJoin"},
		{"lookup then window", perMinute(events.LeftJoin(labels.PrimaryKey(key), id.Eq(key)).Filter(label.IsNull())), "TemporalJoin"},
		{"first then window", perMinute(events.GroupBy(id).KeepFirst(at)), "WindowAggregate"},
		{"distinct then window", perMinute(events.Distinct()), "WindowAggregate"},
		{"union of times", events.Select(at, id).Union(versions.Select(since.Add(time.Hour).As("at"), key.As("id"))).Union(perMinute(events).Select(expr.WindowEnd.As("at"), lit.Int(1).As("id"))), "Union"},
		{"frames", events.Select(n.Sum().Over(byID.Range(500*time.Minute, 0)).As("sum"), n.Lag(1).Over(byID).As("lag"),
			expr.RowNumber().Over(byID).As("place"), expr.Rank().Over(byID).As("rank"), name.CountDistinct().Over(byID.Rows(2, 0)).As("names")), "OverAggregate"},
	} {
		t.Run(c.name, func(t *testing.T) {
			// Flink itself rejects revised rows on their way to this sink.
			plan := must(backend.Explain(enginetest.Context(t), jobOf("plans", c.table, topic), backends.RunOptions{}))(t)
			if !strings.Contains(plan, c.operator+"(") {
				t.Errorf("want %s in:\n%s", c.operator, plan)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	files := func(c connectors.Files) expr.Table {
		return expr.CreateSource("in", c, at, id).Watermark(at, time.Second)
	}
	ratio := col.Float64("ratio")
	upserts := expr.CreateSource("rates", connectors.Kafka{Topic: "rates", Upsert: true, Key: []string{"ratio"}}, since, ratio).Watermark(since, 0)
	totals := events.GroupBy(id).Agg(x.Set(x.Sum()))
	for _, c := range []struct {
		job  expr.Job
		want string
	}{
		{jobOf("j", perMinute(files(connectors.Files{Path: "/in"})), topic), "no fixed order"},
		{jobOf("j", files(connectors.Files{Path: "/in", Format: connectors.CSV{Skip: 1}}), topic), "does not number lines"},
		{jobOf("j", events, connectors.Files{Path: "/out", Format: connectors.CSV{}}), "header line"},
		{jobOf("j", events.LeftJoin(labels, id.Eq(key)), topic), "revises the rows"},
		{jobOf("j", perMinute(events.Join(labels, id.Eq(key))), topic), "needs a watermark"},
		{jobOf("j", events.Join(labels, id.Eq(key)).Join(versions.Select(since), at.Eq(since)), topic).ExpireState(time.Hour), "must keep its own"},
		{jobOf("j", events.AsOfJoin(upserts, at, since, x.Eq(ratio)), topic), "integers and strings"},
		{jobOf("j", totals.Agg(x.Variance().As("v")), connectors.Discard{}), "subtracts"},
		{jobOf("j", events.Select(n.Lead(1).Over(expr.OrderBy(at.Asc())).As("next")), connectors.Discard{}), "up to the current row"},
		{jobOf("j", events.Session(at, time.Minute).Agg(n.Set(n.Sum())).GroupBy(expr.WindowStart, expr.WindowEnd).Agg(n.Set(n.Max())), topic), "sessions again"},
		{jobOf("j", events.Tumble(at, 1000*24*time.Hour).Agg(n.Sum().As("n")), topic), "1,000 days"},
		{jobOf("j", events.Select(x.Mod(lit.Float(0.1)).As("x")), topic), "no exact remainder"},
		{jobOf("j", events.Select(id.As("Id")), connectors.Postgres{Table: "t"}), "does not quote names"},
		{jobOf("j", events, connectors.Kafka{Topic: "out", TLS: &connectors.TLS{SkipVerify: true}}), "certificate"},
	} {
		_, err := backends.Compile(c.job, backends.Profile{Backend: "flink"}, backends.RunOptions{})
		expectError(t, err, c.want, "_test.go:")
		if !errors.Is(err, backends.ErrRefused) {
			t.Errorf("%v is no refusal", err)
		}
	}
	_, err := backends.Compile(jobOf("j", events, topic), backends.Profile{Backend: "flink"}, backends.RunOptions{Mode: backends.Once})
	expectError(t, err, "--once")
	_, err = backends.Compile(jobOf("j", events, topic), backends.Profile{Backend: "flink", Settings: map[string]string{"table.local-time-zone": "CET"}}, backends.RunOptions{})
	expectError(t, err, "table.local-time-zone to be UTC")
}

func TestProgramGrowsLinearly(t *testing.T) {
	nested := func(depth int) expr.Job {
		value := expr.ValueOf(n)
		for range depth {
			value = value.Mul(id).Add(n)
		}
		return jobOf("deep", events.Select(value.As("n")), topic)
	}
	size := func(depth int) int {
		return len(must(backends.Compile(nested(depth), backends.Profile{Backend: "flink"}, backends.RunOptions{}))(t).Program.String())
	}
	if small, large := size(25), size(50); large > 5*small/2 {
		t.Errorf("twice the depth takes %d bytes in place of %d", large, small)
	}
	// Left to itself, Flink's planner would write this out 3^50 times.
	if plan := must(cluster(t).Explain(enginetest.Context(t), nested(25), backends.RunOptions{}))(t); len(plan) > 1<<20 {
		t.Errorf("Flink's plan has %d bytes", len(plan))
	}
}

func TestPrograms(t *testing.T) {
	secure := connectors.Kafka{
		Brokers: []string{"kafka:9093"}, Topic: "customers", Format: connectors.Debezium{Key: []string{"key"}},
		Username: "app", Password: connectors.SecretEnv("KAFKA_PASSWORD"), Mechanism: connectors.ScramSHA512,
	}
	counts := expr.CreateSource("customers", secure, key, label).GroupBy(label).Agg(n.Set(expr.Count()))
	golden.Check(t, expr.NewJob("two_sinks",
		expr.CreateSink("database", counts, connectors.Postgres{Database: "shop", Table: "counts", Upsert: true}),
		expr.CreateSink("topic", counts, connectors.Kafka{Topic: "counts", Upsert: true, Format: connectors.CSV{}}),
	), golden.Backends("flink"))
}
