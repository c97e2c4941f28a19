package spark_test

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
)

var (
	topic   = connectors.Kafka{Topic: "events"}
	upserts = connectors.Kafka{Topic: "results", Upsert: true}
)

func TestPrograms(t *testing.T) {
	secure := connectors.Kafka{Brokers: []string{"kafka:9093"}, Topic: "events", Username: "app", Password: connectors.SecretEnv("KAFKA_PASSWORD"), BadRecords: connectors.Skip}
	all := events(connectors.Table{Name: "events"})
	later := all.View()
	names := expr.CreateSource("names", connectors.Files{Path: "/data/names", Format: connectors.CSV{}, Bounded: true}, id, col.String("name"))
	for _, j := range []expr.Job{
		job("sessions", events(secure).Session(at, time.Minute).GroupBy(key).Agg(id.CountDistinct().As("ids")), connectors.Files{Path: "/data/out", PartitionBy: []string{"key"}}),
		job("interval_join", all.LeftJoin(later, key.Of(all).Eq(key.Of(later)), at.Of(later).Between(at.Of(all), at.Of(all).Add(time.Minute))).
			GroupBy(key.Of(all)).Agg(total.Set(id.Of(later).Sum())).Filter(total.Gt(lit.Int(10))), upserts),
		job("window_top", all.Join(names, id.Of(all).Eq(id.Of(names))).Select(at, key, id.Of(all)).Hop(at, time.Hour, 30*time.Minute).Top(3, key.Desc()), connectors.Console{}),
	} {
		golden.Check(t, j, golden.Backends("spark"), golden.Profile(backends.Profile{Backend: "spark", State: "/state"}))
	}
}

func TestRefusals(t *testing.T) {
	all, discard := events(topic), connectors.Discard{}
	other := all.View()
	sums := all.GroupBy(key).Agg(total.Set(id.Sum()))
	table := expr.CreateSource("table", connectors.Table{Name: "t", Bounded: true}, at, key, id)
	now := col.Time("now")
	clocked := all.ProcessingTime(now)
	deep, wide := table, table
	for range 300 {
		deep = deep.GroupBy(id).Agg(key.Set(key.Max()))
	}
	for range 40 {
		wide = wide.Union(wide)
	}
	for _, test := range []struct {
		want    string
		job     expr.Job
		options backends.RunOptions
	}{
		{want: "revises earlier rows", job: job("j", sums.Agg(total.Max().As("most")), discard)},
		{want: "only with a bound on time", job: job("j", all.LeftJoin(other, id.Of(all).Eq(id.Of(other))).Select(key.Of(other)), discard)},
		{want: "no as-of join", job: job("j", all.AsOfJoin(other, at, at, key.Of(all).Eq(key.Of(other))).Select(id.Of(other)), discard)},
		{want: "no window functions", job: job("j", all.Select(id.Sum().Over(expr.OrderBy(at.Asc())).As("running")), discard)},
		{want: "first row to arrive", job: job("j", all.GroupBy(key).KeepFirst(at), discard)},
		{want: "after the watermark has passed", job: job("j", all.GroupBy(key).KeepFirstWithin(at, time.Minute).Tumble(at, time.Hour).Agg(expr.Count().As("n")), discard)},
		{want: "a stream and a bounded table", job: job("j", all.Union(table), discard)},
		{want: "no state expiry", job: job("j", sums, upserts).ExpireState(time.Hour)},
		{want: "only rows that never change", job: job("j", sums, new(collector).sink())},
		{want: "only append to a table", job: job("j", sums, connectors.Table{Name: "t", Upsert: true})},
		{want: "could not delete", job: job("j", events(topic).PrimaryKey(id).GroupBy(key).Top(3, at.Desc()), upserts)},
		{want: "both event time and processing time", job: expr.NewJob("j",
			expr.CreateSink("a", clocked.Tumble(at, time.Hour).Agg(expr.Count().As("n")), discard),
			expr.CreateSink("b", clocked.Tumble(now, time.Hour).Agg(expr.Count().As("n")), discard))},
		{want: "cannot skip lines", job: job("j", events(connectors.Files{Path: "/in", Format: connectors.CSV{Skip: 1}}), discard)},
		{want: "cannot skip the check", job: job("j", events(connectors.Kafka{Topic: "t", TLS: &connectors.TLS{SkipVerify: true}}), discard)},
		{want: "relations deep", job: job("j", deep, discard)},
		{want: "counting a shared step", job: job("j", wide, discard)},
		{want: "cannot detach a batch", job: job("j", table, discard), options: backends.RunOptions{Detach: true}},
		{want: "cannot be detached", job: job("j", all, new(collector).sink()), options: backends.RunOptions{Detach: true}},
	} {
		_, err := backends.Compile(test.job, backends.Profile{Backend: "spark"}, test.options)
		if !errors.Is(err, backends.ErrRefused) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %.300v, want a refusal with %q", err, test.want)
		}
	}
	zoned := backends.Profile{Backend: "spark", Settings: map[string]string{"spark.sql.session.timeZone": "Asia/Kolkata"}}
	_, err := backends.Compile(job("j", all, discard), zoned, backends.RunOptions{})
	mentions(t, err, "must stay UTC")
}
