package conformance

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/compile"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
)

// A Topic is a Kafka topic that the engine can reach.
type Topic interface {
	// Connector returns the topic as a source or a sink of JSON.
	Connector() connectors.Kafka
	// Append adds records to a partition, all at once.
	Append(t testing.TB, partition int, records ...Record)
	// Records returns all the committed records, in order within each partition.
	Records(t testing.TB) []Record
}

// A Record is a message of a [Topic]. An empty key or value is absent.
type Record struct{ Key, Value string }

// A feed is what a source of a stream receives.
type feed struct {
	name string
	// phases go to partition 0. The first is there before the job starts, and
	// each of the others is sent once the job has taken the one before.
	phases [][]Record
	// others go to the other partitions, before the job starts.
	others [][]Record
	// settings changes the connector.
	settings func(*connectors.Kafka)
}

// A streamGroup is cases over the same feeds, which run as the sinks of one job.
type streamGroup struct {
	name  string
	feeds []feed
	cases []relation
	// echo has a row for each record of the first feed, and so shows how far the job has got.
	echo *expr.Table
	// awaits is, if there is no echo, how many rows the first case must give before each later phase.
	awaits []int
	// trickle returns the ith of the records that the first feed gets while the test waits.
	trickle func(i int) Record
	// restart stops and starts the job between phases.
	restart bool
	expire  time.Duration
}

func (s *suite) streams(t *testing.T) {
	if s.NewTopic == nil {
		t.Skip("the backend has no NewTopic")
	}
	for _, g := range streamGroups() {
		t.Run(g.name, func(t *testing.T) { s.streamGroup(t, "stream/"+g.name, g) })
	}
	for name, run := range map[string]func(*testing.T, string){
		"stop_on_bad_time": s.stopOnBadTime, "append_only_sink": s.appendOnlySink,
		"processing_time": s.processingTime, "files_in_order": s.filesInOrder,
	} {
		t.Run("other/"+name, func(t *testing.T) { run(t, "stream/other/"+name) })
	}
}

func (s *suite) streamGroup(t *testing.T, prefix string, g streamGroup) {
	var runnable []relation
	for _, c := range g.cases {
		_, err := g.compile(s.Profile, c)
		if settle := s.excuse(prefix+"/"+c.name, err); settle != nil {
			t.Run(c.name, settle)
		} else {
			runnable = append(runnable, c)
		}
	}
	shared := &attempts[[]string]{count: len(runnable), try: func(t *testing.T, from, to int) ([]string, error) {
		return s.play(t, g, runnable[from:to])
	}}
	for i, c := range runnable {
		t.Run(c.name, func(t *testing.T) {
			problems, from, _, err := shared.outcome(t, i)
			if err == nil && problems[i-from] != "" {
				err = errors.New(problems[i-from])
			}
			if compiled, _ := g.compile(s.Profile, c); err != nil {
				t.Errorf("%s\nOn its own the case compiles to:\n%s", shorten(err.Error()), show(compiled))
			}
		})
	}
	shared.finish(t)
}

// An outlet is how a case's rows reach a topic.
type outlet struct {
	table  expr.Table
	upsert bool
	// counted is set where rows that have no key are grouped, with their count last.
	counted bool
}

func outletOf(table expr.Table) outlet {
	fits := func(o outlet) bool {
		_, err := compile.Job(expr.NewJob("probe", o.sink("probe", connectors.Kafka{Topic: "probe"})), compile.Options{})
		return err == nil
	}
	for _, o := range []outlet{{table: table}, {table: table, upsert: true}} {
		if fits(o) {
			return o
		}
	}
	var keys []expr.Output
	for _, c := range expr.Columns(resultSchema(table)) {
		keys = append(keys, c)
	}
	return outlet{table: table.GroupBy(keys...).Agg(expr.Count().As("copies")), upsert: true, counted: true}
}

func (o outlet) sink(name string, topic connectors.Kafka) expr.Sink {
	topic.Upsert = o.upsert
	return expr.CreateSink(name, o.table, topic)
}

// rows returns the table that records leave.
func (o outlet) rows(records []Record) ([]types.Row, error) {
	if o.upsert {
		latest := map[string]Record{}
		for _, r := range records {
			if latest[r.Key] = r; r.Value == "" {
				delete(latest, r.Key)
			}
		}
		records = slices.Collect(maps.Values(latest))
	}
	var rows []types.Row
	record := types.Struct(resultSchema(o.table)...)
	for _, r := range records {
		v, err := parse(record, r.Value)
		if err != nil {
			return nil, fmt.Errorf("the sink wrote %q: %w", r.Value, err)
		}
		row, copies := v.Elems(), 1
		if last := len(row) - 1; o.counted {
			row, copies = row[:last], int(row[last].Int())
		}
		rows = append(rows, slices.Repeat([]types.Row{row}, copies)...)
	}
	return rows, nil
}

// bind returns the profile with each feed that a job reads taken from a topic.
func (g streamGroup) bind(profile backends.Profile, job expr.Job, topic func(feed) connectors.Kafka) backends.Profile {
	profile.Sources = map[string]connectors.Source{}
	for _, f := range g.feeds {
		if _, read := job.Sources()[f.name]; read {
			connector := topic(f)
			if f.settings != nil {
				f.settings(&connector)
			}
			profile.Sources[f.name] = connector
		}
	}
	return profile
}

func (g streamGroup) job(sinks ...expr.Sink) expr.Job {
	return expr.NewJob("conformance_"+strings.ToLower(rand.Text()[:10]), sinks...).ExpireState(g.expire)
}

// compile compiles a case alone, with topics that need not exist.
func (g streamGroup) compile(profile backends.Profile, c relation) (*backends.Compiled, error) {
	job := g.job(outletOf(c.table).sink("results", connectors.Kafka{Topic: "results"}))
	return backends.Compile(job, g.bind(profile, job, func(f feed) connectors.Kafka { return connectors.Kafka{Topic: f.name} }), backends.RunOptions{})
}

// A watch is a case's sink in a running job.
type watch struct {
	outlet
	topic Topic
	want  []types.Row
}

// look returns what is wrong with the sink's rows, and whether waiting cannot change that.
func (w watch) look(t *testing.T) (problem string, final bool) {
	got, err := w.rows(w.topic.Records(t))
	if err != nil {
		return err.Error(), true
	}
	problem = Diff(w.want, got)
	return problem, problem == "" || !w.upsert && len(got) >= len(w.want)
}

// play runs cases as one job, and returns what is wrong with each.
func (s *suite) play(t *testing.T, g streamGroup, cases []relation) ([]string, error) {
	var sinks []expr.Sink
	var watches []watch
	for i, c := range cases {
		want, err := c.want()
		if err != nil {
			return nil, err
		}
		w := watch{outletOf(c.table), s.NewTopic(t, 1), want}
		watches, sinks = append(watches, w), append(sinks, w.sink(slot(i), w.topic.Connector()))
	}
	pace, awaits := watches[0].topic, g.awaits
	if g.echo != nil {
		pace = s.NewTopic(t, 1)
		sinks = append(sinks, expr.CreateSink("echo", *g.echo, pace.Connector()))
		for phase := range g.feeds[0].phases[1:] {
			awaits = append(awaits, len(slices.Concat(g.feeds[0].phases[:phase+1]...)))
		}
	}
	job, topics := g.job(sinks...), map[string]Topic{}
	profile := g.bind(s.Profile, job, func(f feed) connectors.Kafka {
		topics[f.name] = s.NewTopic(t, 1+len(f.others))
		for i, records := range f.others {
			topics[f.name].Append(t, 1+i, records...)
		}
		return topics[f.name].Connector()
	})
	send := func(phase int) {
		for _, f := range g.feeds {
			if topic := topics[f.name]; topic != nil && phase < len(f.phases) {
				topic.Append(t, 0, f.phases[phase]...)
			}
		}
	}
	send(0)
	r, err := start(t, profile, job)
	if err != nil {
		return nil, err
	}
	defer r.drop(t)
	for phase, rows := range awaits {
		if err := r.await(func() bool { return len(pace.Records(t)) >= rows }); err != nil {
			return nil, fmt.Errorf("after phase %d: %w", phase, err)
		}
		if g.restart {
			if err := r.restart(); err != nil {
				return nil, err
			}
		}
		send(phase + 1)
	}
	return g.settle(t, r, watches, topics[g.feeds[0].name])
}

// settle waits for each sink's rows, stops the job, and checks that nothing more came.
func (g streamGroup) settle(t *testing.T, r *running, watches []watch, first Topic) ([]string, error) {
	polls := 0
	waiting := r.await(func() bool {
		if g.trickle != nil {
			first.Append(t, 0, g.trickle(polls))
			polls++
		}
		return !slices.ContainsFunc(watches, func(w watch) bool { _, final := w.look(t); return !final })
	})
	if waiting != nil && !errors.Is(waiting, context.DeadlineExceeded) {
		return nil, waiting
	}
	if err := r.stop(); err != nil {
		return nil, err
	}
	problems := make([]string, len(watches))
	for i, w := range watches {
		if problems[i], _ = w.look(t); problems[i] != "" && waiting != nil {
			problems[i] += waiting.Error()
		}
	}
	return problems, nil
}
