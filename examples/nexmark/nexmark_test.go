package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/egrettest/golden"
	"github.com/egret/egret/examples/nexmark/events"
	"github.com/egret/egret/examples/nexmark/queries"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
)

// refused lists the queries that each backend cannot run. All others must run.
var refused = map[string][]string{
	"flink": {"q6"},
	"spark": {"q4", "q6"},
}

// inCI is the queries that the remote engines run without EGRET_LONG: one for each kind of step.
var inCI = []string{"q3", "q5", "q11", "q14", "q17"}

func TestPrograms(t *testing.T) {
	site := queries.Site{
		People: connectors.Kafka{Topic: "person"}, Auctions: connectors.Kafka{Topic: "auction"}, Bids: connectors.Kafka{Topic: "bid"},
		SideInput: sampleSite().SideInput,
	}
	for _, query := range queries.All {
		t.Run(query.Name, func(t *testing.T) {
			golden.Check(t, query.Job(site, connectors.Kafka{Topic: "result", Upsert: query.Updating}))
		})
	}
}

// sample returns a minute of events, then a person, an auction and a bid an hour later that close its windows.
func sample() reference {
	r := reference{labels: queries.Labels(1020, 1100)}
	r.people, r.auctions, r.bids = events.Generator{Seed: 7, Count: 2400, PerSecond: 40, Hot: 0.1}.Split()
	later := events.Start.Add(time.Hour)
	person, auction, bid := r.people[0], r.auctions[0], r.bids[0]
	person.ID, person.DateTime, auction.ID, auction.DateTime, bid.DateTime = 1, later, 1, later, later
	r.people, r.auctions, r.bids = append(r.people, person), append(r.auctions, auction), append(r.bids, bid)
	r.watermark = later.Add(-queries.Delay)
	return r
}

// TestBatches needs no engine but the embedded one.
func TestBatches(t *testing.T) {
	r := sample()
	r.watermark = r.watermark.Add(time.Hour) // a batch closes every window
	bounded := func(rows connectors.Rows) connectors.Rows { return connectors.Rows{Rows: rows.Rows} }
	site := queries.Site{People: bounded(rows(r.people)), Auctions: bounded(rows(r.auctions)), Bids: bounded(rows(r.bids)), SideInput: bounded(rows(r.labels))}
	backend := open(t, backends.Profile{})
	for _, query := range queries.All {
		t.Run(query.Name, func(t *testing.T) {
			result, err := backend.Rows(t.Context(), query.Table(site))
			if err != nil {
				t.Fatal(err)
			}
			got := make([][]string, len(result))
			for i, row := range result {
				for _, value := range row {
					got[i] = append(got[i], cellOf(value.Type(), value.Text()))
				}
			}
			if err := r.compare(query, got); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestStreams(t *testing.T) {
	r := sample()
	labels := rows(r.labels)
	labels.Stream = false
	site := queries.Site{People: topicOf(t, r.people), Auctions: topicOf(t, r.auctions), Bids: topicOf(t, r.bids), SideInput: labels}
	for _, name := range []string{"duckdb", "flink", "spark", "risingwave"} {
		t.Run(name, func(t *testing.T) {
			profile := enginetest.Profile(t, name)
			for _, query := range queries.All {
				t.Run(query.Name, func(t *testing.T) {
					if name != "duckdb" && !slices.Contains(inCI, query.Name) {
						enginetest.Long(t)
					}
					r.stream(t, profile, query, site)
				})
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, name := range backends.Names() {
		for _, query := range queries.All {
			kafka := connectors.Kafka{Topic: "events"}
			site := queries.Site{People: kafka, Auctions: kafka, Bids: kafka, SideInput: sampleSite().SideInput}
			job := query.Job(site, connectors.Kafka{Topic: "result", Upsert: query.Updating})
			_, err := backends.Compile(job, backends.Profile{Backend: name, State: "/state"}, backends.RunOptions{})
			if want := slices.Contains(refused[name], query.Name); want != errors.Is(err, plan.ErrRefused) || want != (err != nil) {
				t.Errorf("%s on %s: listed as refused: %t, but compiling gave: %v", query.Name, name, want, err)
			}
		}
	}
}

func (r reference) stream(t *testing.T, profile backends.Profile, query queries.Query, site queries.Site) {
	if slices.Contains(refused[profile.Backend], query.Name) {
		t.Skip("refused at compile time")
	}
	topic := enginetest.NewTopic(t, 1)
	sink := topic.Connector()
	sink.Upsert = query.Updating
	job := expr.NewJob(enginetest.Name(t), expr.CreateSink("result", query.Table(site), sink))
	compiled, err := backends.Compile(job, profile, backends.RunOptions{})
	if err != nil {
		t.Fatal(err)
	}
	ctx := enginetest.Context(t)
	running, err := open(t, profile).Start(ctx, job, backends.RunOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := running.Drop(ctx); err != nil {
			t.Error(err)
		}
	})
	enginetest.Eventually(t, func() error {
		if status, err := running.Status(ctx); err != nil || status.State == backends.Failed {
			t.Fatalf("the job is not running: %+v, %v", status, err)
		}
		return r.compare(query, table(t, topic, compiled.Plan.Sinks[0].Schema, query.Updating))
	})
}

func open(t *testing.T, profile backends.Profile) *backends.Backend {
	backend, err := backends.Open(profile)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := backend.Close(); err != nil {
			t.Error(err)
		}
	})
	return backend
}

func topicOf[T any](t *testing.T, items []T) connectors.Kafka {
	values := make([]string, len(items))
	for i, item := range items {
		value, err := json.Marshal(item)
		if err != nil {
			t.Fatal(err)
		}
		values[i] = string(value)
	}
	topic := enginetest.NewTopic(t, 1)
	topic.Produce(t, 0, values...)
	return topic.Connector()
}

// table returns the rows that a topic holds, or with upserts the latest of each key.
func table(t *testing.T, topic *enginetest.Topic, schema types.Schema, upserts bool) [][]string {
	latest := map[string][]string{}
	for i, record := range topic.Read(t) {
		key := strconv.Itoa(i)
		if upserts {
			key = string(record.Key)
		}
		if delete(latest, key); len(record.Value) == 0 {
			continue
		}
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(record.Value, &fields); err != nil {
			t.Fatal(err)
		}
		for _, field := range schema {
			latest[key] = append(latest[key], cellOf(field.Type, strings.Trim(string(fields[field.Name]), `"`)))
		}
	}
	return slices.Collect(maps.Values(latest))
}

func cellOf(t types.Type, text string) string {
	if t.IsNumeric() {
		return cell(text)
	}
	return text
}

func (r reference) compare(query queries.Query, rows [][]string) error {
	if query.Name == "q12" {
		totals := map[string]int{}
		for _, row := range rows {
			count, _ := strconv.Atoi(row[1])
			totals[row[0]] += count
		}
		rows = nil
		for bidder, total := range totals {
			rows = append(rows, []string{bidder, strconv.Itoa(total)})
		}
	}
	got := make([]string, len(rows))
	for i, row := range rows {
		got[i] = strings.Join(row, "|")
	}
	slices.Sort(got)
	want := r.result(query.Name)
	if len(want) == 0 {
		return errors.New("the sample gives this query no rows to check")
	}
	if !slices.Equal(want, got) {
		diff := cmp.Diff(want, got)
		return fmt.Errorf("want %d rows, got %d (-want +got):\n%s", len(want), len(got), diff[:min(len(diff), 3000)])
	}
	return nil
}
