package compile

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

func TestAnAggOfConstantsIsOneRow(t *testing.T) {
	p := compiled(t, bounded("t").Agg(lit.Int(1).As("one")), kafka)
	if out := p.Sinks[0].Input.Props(); !slices.Equal(out.Schema.Names(), []string{"one"}) || !out.UniqueOn(nil) {
		t.Errorf("got %v, unique on %v", out.Schema, out.Unique)
	}
}

func TestAJobThatStreamsAlsoRunsAsABatch(t *testing.T) {
	s, other, table := stream("s"), stream("other"), bounded("table")
	sum, peak := total.Set(amount.Sum()), total.Max().As("peak")
	totals, counts := s.Tumble(when, time.Minute).GroupBy(id).Agg(sum), other.Tumble(when, time.Minute).Agg(expr.Count().As("n"))
	paired := totals.Join(counts, expr.WindowStart.Of(totals).Eq(expr.WindowStart.Of(counts)))
	known, keyed := id.Of(totals).Eq(id.Of(table)), stream("keyed").PrimaryKey(small)

	for name, result := range map[string]expr.Table{
		"window join":        paired.Tumble(expr.WindowTime, time.Hour).Agg(peak),
		"hidden window time": paired.Select(total).Tumble(expr.WindowTime, time.Hour).Agg(peak),
		"lookup":             totals.LeftJoin(table, known).Tumble(expr.WindowTime, time.Hour).Agg(peak),
		"lookup on the left": table.Join(totals, known).Tumble(expr.WindowTime, time.Hour).Agg(peak),
		"subquery":           totals.Filter(id.InTable(table, id)).Tumble(expr.WindowTime, time.Hour).Agg(peak),
		"key of an as-of":    keyed.AsOfJoin(other, when, when, id.Of(keyed).Eq(id.Of(other))).Select(small.Of(keyed), amount.Of(other)),
	} {
		job := jobOf(result, connectors.Kafka{Topic: "t", Upsert: true})
		streamed, err := Job(job, Options{})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if batch, err := Job(job, Options{Batch: true}); err != nil {
			t.Errorf("%s, as a batch: %v", name, err)
		} else if got, want := batch.Sinks[0].Key, streamed.Sinks[0].Key; !slices.Equal(got, want) {
			t.Errorf("%s: the key is %v as a batch and %v as a stream", name, got, want)
		}
	}
}

func TestSessionsAreGroupedByTheirOwnKeys(t *testing.T) {
	wider := col.Int64("small")
	p := compiled(t, stream("s").Session(when, time.Minute).GroupBy(wider).Agg(small.Sum().As("n")), connectors.Kafka{Topic: "t", Upsert: true})
	want := append([]string{plan.WindowStart, plan.WindowEnd}, last[*plan.Window](t, p).Keys...)
	if got := last[*plan.Aggregate](t, p).Keys; !slices.Equal(got, want) {
		t.Errorf("grouped by %v, want %v", got, want)
	}
	if got := p.Sinks[0].Schema[2]; got.Name != "small" || got.Type != wider.Field().Type {
		t.Errorf("the key comes out as %v", got)
	}
}

func TestASubqueryReadsOnlyItsCondition(t *testing.T) {
	s, seen, table := stream("s"), bounded("seen"), bounded("table")
	joined := s.Filter(id.InTable(seen, id)).Join(table, id.Of(s).Eq(id.Of(table)))
	if got := compiled(t, joined.Select(amount.Of(table)), kafka).Sources[1]; got.Name != "seen" || !slices.Equal(got.Fields.Names(), []string{"id"}) {
		t.Errorf("%s reads %v", got.Name, got.Fields.Names())
	}
}

func TestAUnionDoesNotMatchAHiddenColumn(t *testing.T) {
	totals := stream("s").Tumble(when, time.Minute).GroupBy(id).Agg(total.Set(amount.Sum()))
	_, err := Job(jobOf(totals.Select(id, expr.WindowTime).Union(totals.Select(id, total)), kafka), Options{})
	if err == nil || !strings.Contains(err.Error(), "different columns") {
		t.Errorf("got %v", err)
	}
}
