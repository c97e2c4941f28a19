package conformance

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

// watermarks has the ways in which engines, left to their defaults, lose rows.
func watermarks() []streamGroup {
	// With no delay, each phase starts with a row that is exactly on the watermark.
	edge := streamOf("edge", 0, eventColumns,
		"00:00:10 a 1; 00:00:59.999 a 2", "00:00:59.999 b 4; 00:01:00 a 8", "00:01:00 c 16; "+closing)
	twin := edge.rows.Select(since.Set(at), wal.Set(val), lit.Int(0).Add(val.Sign()).As("one"))
	minutes := func(t expr.Table) expr.Table { return t.Tumble(at, time.Minute).Agg(total.Set(val.Sum())) }

	early := streamOf("early", time.Second, eventColumns, "1969-12-31T23:58:30 a 1; 1969-12-31T23:59:59.999 a 2; 1970-01-01T00:00:00 a 4; "+closing)

	// The other partitions are far behind the first, and each is in order.
	spread := streamOf("spread", time.Second, eventColumns, "00:10:00 a 1; "+closing, "00:00:10 b 2; 00:05:00 b 4; "+closing, "00:00:20 c 8; "+closing)
	spread.phases, spread.others = spread.phases[:1], spread.phases[1:]

	// A row that is far too late still counts where nothing waits on time.
	late := streamOf("late", time.Second, eventColumns, "00:10:00 a 1; 00:20:00 a 2", "00:00:00 a 4")
	return []streamGroup{
		over("on_the_watermark", []stream{edge},
			gives("tumble", minutes(edge.rows), "00:00 00:01 7; 00:01 00:02 24"),
			gives("filter_on_other_column", minutes(edge.all.Filter(key.Ne(lit.String("end")))), "00:00 00:01 7; 00:01 00:02 24"),
			asBatch("session", edge.rows.Session(at, time.Millisecond).GroupBy(key).Agg(sumAndCount...)),
			asBatch("running_total", edge.rows.Select(val, total.Set(val.Sum().Over(byTime)))),
			asBatch("keep_first", edge.rows.GroupBy(key).KeepFirst(at)),
			asBatch("interval_join", edge.rows.Join(twin, val.Sign().Eq(col.Int64("one")), since.Between(at, at.Add(time.Millisecond))).Select(val, wal)),
		),
		{name: "before_1970", feeds: []feed{early.feed}, cases: []relation{asBatch("tumble", minutes(early.rows))}},
		{name: "partitions", feeds: []feed{spread.feed}, cases: []relation{
			gives("tumble", minutes(spread.rows), "00:00 00:01 10; 00:05 00:06 4; 00:10 00:11 1"),
		}},
		over("no_waiting", []stream{late}, gives("running", late.all.GroupBy(key).Agg(sumAndCount...), "a 7 3")),
	}
}

func records(values ...string) []Record {
	all := make([]Record, len(values))
	for i, value := range values {
		all[i].Value = value
	}
	return all
}

var (
	id          = col.Int32("id")
	brokenTimes = records(`{"id":1,"at":"2024-03-01T00:00:05Z"}`, `{"id":2}`, `{"id":3,"at":"soon"}`,
		`{"id":4,"at":"2024-03-01T00:00:20Z"}`, `{"id":5,"at":"2024-07-01T00:00:00Z"}`)
)

func countPerMinute(t expr.Table) expr.Table {
	return t.Tumble(at, time.Minute).Agg(expr.Count().As("n"))
}

func fieldStreams() []streamGroup {
	readings := streamOf("readings", time.Second, eventColumns, runningReadings+";"+closing)
	payments := streamOf("payments", time.Second, eventColumns, trailingPayments+";"+closing)
	likes := streamOf("likes", time.Second, []expr.Column{at, key}, "00:00:01 p; 00:00:02 q; 00:00:03 p")

	offsets := streamOf("offsets", time.Minute, []expr.Column{at, id})
	offsets.phases = [][]Record{records(`{"id":1,"at":"2024-03-01T09:15:00Z"}`, `{"id":2,"at":"2024-03-01T11:15:00+02:00"}`,
		`{"id":3,"at":"2024-03-01T04:15:00.250-05:00"}`, `{"id":4,"at":"2024-07-01T00:00:00Z"}`)}

	broken := streamOf("broken", time.Second, []expr.Column{at, id})
	broken.phases, broken.settings = [][]Record{brokenTimes}, func(k *connectors.Kafka) { k.BadRecords = connectors.Skip }

	clicks := streamOf("clicks", time.Second, []expr.Column{at}, "00:00:10; 00:00:40; 00:01:30")
	clicks.others = make([][]Record, 2)
	firstMinute := countPerMinute(clicks.all.IdleAfter(5 * time.Second)).Filter(expr.WindowStart.Lt(lit.Time(instant("00:01:00"))))

	late := streamOf("late", 10*time.Second, []expr.Column{at, val}, "00:00:10 1; 00:00:50 2; 00:02:00 4", "00:00:30 8; 00:04:00 16")
	return []streamGroup{
		{name: "field", feeds: []feed{readings.feed, payments.feed, likes.feed, offsets.feed, broken.feed}, cases: []relation{
			gives("filter_after_total", filterAfterTotal(readings.rows), "20 25; 30 56"),
			gives("trailing_range", trailingRange(payments.rows), "1; 3; 7; 14"),
			gives("zone_offsets", offsets.rows, "09:15:00 1; 09:15:00 2; 09:15:00.25 3"),
			gives("zone_offsets_in_window", countPerMinute(offsets.all), "09:15 09:16 3"),
			gives("skip_bad_time", countPerMinute(broken.all), "00:00 00:01 2"),
			gives("upsert_sink", likes.all.GroupBy(key).Agg(expr.Count().As("n")), "p 2; q 1"),
		}},
		{name: "idle", feeds: []feed{clicks.feed}, cases: []relation{gives("silent_partitions", firstMinute, "00:00 00:01 2")},
			trickle: func(i int) Record {
				return Record{Value: `{"at":"` + instant("00:01:31").Add(time.Duration(i)*time.Second).Format(time.RFC3339) + `"}`}
			}},
		{name: "late", feeds: []feed{late.feed}, awaits: []int{1}, cases: []relation{
			gives("row_and_open_window", late.all.Tumble(at, time.Minute).Agg(total.Set(val.Sum())), "00:00 00:01 3; 00:02 00:03 4"),
		}},
	}
}

// launch starts a job of one sink that is dropped when the test ends, unless the case is excused.
func (s *suite) launch(t *testing.T, name string, table expr.Table) (*running, Topic) {
	out := s.NewTopic(t, 1)
	job := streamGroup{}.job(expr.CreateSink("results", table, out.Connector()))
	_, err := backends.Compile(job, s.Profile, backends.RunOptions{})
	if settle := s.excuse(name, err); settle != nil {
		settle(t)
		t.SkipNow()
	}
	r, err := start(t, s.Profile, job)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.drop(t) })
	return r, out
}

func (s *suite) stopOnBadTime(t *testing.T, name string) {
	if s.CannotStop {
		t.Skip("the engine cannot stop a job")
	}
	in := s.NewTopic(t, 1)
	r, _ := s.launch(t, name, countPerMinute(expr.CreateSource("clicks", in.Connector(), col.Time("happened")).
		Watermark(col.Time("happened"), time.Second).Rename(col.Time("happened"), "at")))
	in.Append(t, 0, records(`{"happened":"2024-03-01T00:00:05Z"}`, `{"happened":"soon"}`)...)
	err := r.await(func() bool { return false })
	failure, failed := errors.AsType[*backends.Failure](err)
	if !failed || slices.ContainsFunc([]string{"clicks", "happened", "soon"}, func(part string) bool { return !strings.Contains(failure.Cause, part) }) {
		t.Errorf("got %v, want a failure that names the source clicks, the field happened and the value soon", err)
	}
}

func (s *suite) appendOnlySink(t *testing.T, _ string) {
	counts := expr.CreateSource("likes", connectors.Kafka{Topic: "likes"}, key).GroupBy(key).Agg(expr.Count().As("n"))
	_, err := backends.Compile(streamGroup{}.job(expr.CreateSink("counts", counts, connectors.Kafka{Topic: "counts"})), s.Profile, backends.RunOptions{})
	if !errors.Is(err, backends.ErrRefused) || !strings.Contains(err.Error(), "revises earlier rows") || !strings.Contains(err.Error(), "upsert") {
		t.Errorf("got %v, want a refusal that says why and suggests an upsert sink", err)
	}
}

// processingTime checks what does not vary from run to run: that each row is in one window of the right size.
func (s *suite) processingTime(t *testing.T, name string) {
	in := s.NewTopic(t, 1)
	in.Append(t, 0, records(`{"v":1}`, `{"v":2}`, `{"v":4}`)...)
	sums := expr.CreateSource("ticks", in.Connector(), val).ProcessingTime(at).Tumble(at, time.Second).
		Agg(total.Set(val.Sum())).Select(total, expr.WindowEnd.Sub(expr.WindowStart).Millis().As("size"))
	r, out := s.launch(t, name, sums)
	var sum int64
	err := r.await(func() bool {
		in.Append(t, 0, Record{Value: `{"v":0}`}) // Some engines read the clock only when a row arrives.
		rows, err := outlet{table: sums}.rows(out.Records(t))
		if err != nil {
			t.Fatal(err)
		}
		sum = 0
		for _, row := range rows {
			if sum += row[0].Int(); row[1].Int() != 1000 {
				t.Fatalf("a window is %s ms long, want 1000", row[1])
			}
		}
		return sum >= 7
	})
	if err != nil || sum != 7 {
		t.Errorf("the windows sum to %d, want 7; error: %v", sum, err)
	}
}

// filesInOrder gives a stream a folder of files that, read in any other order, would make rows late.
func (s *suite) filesInOrder(t *testing.T, name string) {
	const files = 8
	dir, written := t.TempDir(), time.Now().Add(-time.Hour)
	var want []line
	for i := range files + 1 {
		minute := fmt.Sprintf("00:%02d", 2*i)
		path := filepath.Join(dir, fmt.Sprintf("part-%d.json", i))
		must(os.WriteFile(path, []byte(`{"at":"2024-03-01T`+minute+`:30Z"}`+"\n"), 0o644))
		must(os.Chtimes(path, written, written.Add(time.Duration(i)*time.Minute)))
		want = append(want, line{minute, "1"})
	}
	counts := countPerMinute(expr.CreateSource("folder", connectors.Files{Path: dir}, at).Watermark(at, 5*time.Second)).Drop(expr.WindowEnd)
	r, out := s.launch(t, name, counts)
	w := watch{outlet{table: counts}, out, rowsOf(resultSchema(counts), want[:files])}
	var problem string
	err := r.await(func() (final bool) { problem, final = w.look(t); return final })
	if err != nil || problem != "" {
		t.Errorf("%s error: %v", problem, err)
	}
}
