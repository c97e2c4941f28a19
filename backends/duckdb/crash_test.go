//go:build cgo && unix

package duckdb_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/internal/enginetest"
)

// child is a job for this test binary to run as a process of its own.
type child struct {
	Root string
	Mode backends.Mode
	// FileLimit makes a file fail to grow past so many bytes, as on a full disk.
	FileLimit uint64
	// The topics and tables are set for the job that uses every sink.
	Broker, Replies, Copies string
	Database, Log, Leaders  string
}

const childVariable = "EGRET_TEST_CHILD"

func TestMain(m *testing.M) {
	description := os.Getenv(childVariable)
	if description == "" {
		os.Exit(m.Run())
	}
	if err := runChild(description); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (c child) command(t *testing.T) *exec.Cmd {
	t.Helper()
	description, err := json.Marshal(c)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(enginetest.Context(t), os.Args[0])
	command.Env = append(os.Environ(), childVariable+"="+string(description))
	return command
}

func runChild(description string) error {
	var c child
	if err := json.Unmarshal([]byte(description), &c); err != nil {
		return err
	}
	if c.FileLimit > 0 {
		signal.Ignore(syscall.SIGXFSZ)
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: c.FileLimit, Max: c.FileLimit}); err != nil {
			return err
		}
	}
	backend, err := backends.Open(backends.Profile{
		State: filepath.Join(c.Root, "state"), Trigger: time.Millisecond, Log: slog.New(slog.DiscardHandler),
		// Frequent checkpoints of DuckDB's own, so that kills land in those too.
		Settings: map[string]string{"checkpoint_threshold": "64KB"},
	})
	if err != nil {
		return err
	}
	job, err := backend.Start(context.Background(), c.job(), backends.RunOptions{Mode: c.Mode})
	if err != nil {
		return err
	}
	return job.Wait(context.Background())
}

func (c child) job() expr.Job {
	files := func(name string) connectors.Files { return connectors.Files{Path: filepath.Join(c.Root, name)} }
	events := expr.CreateSource("events", files("in"), at, id).Watermark(at, 5*time.Second)
	if c.Broker == "" {
		noise := col.String("noise")
		return jobOf(events.Select(id, noise.Set(id.Text().SHA256())).Distinct().Filter(noise.NotNull()).Select(id), files("out"))
	}
	topic := func(name string) connectors.Kafka { return connectors.Kafka{Brokers: []string{c.Broker}, Topic: name} }
	server, _ := pgx.ParseConfig(c.Database)
	table := func(name string, upsert bool) connectors.Postgres {
		return connectors.Postgres{
			Host: server.Host, Port: int(server.Port), Database: server.Database, Table: name, Upsert: upsert,
			Username: server.User, Password: connectors.SecretText(server.Password),
		}
	}
	replies := expr.CreateSource("replies", topic(c.Replies), at, id).Watermark(at, 5*time.Second)
	key := col.Int64("key")
	keyed := events.Mutate(key.Set(id.Mod(lit.Int(3))))
	joined := events.Join(replies, id.Of(events).Eq(id.Of(replies)), at.Of(replies).Between(at.Of(events), at.Of(events).Add(time.Minute))).Select(id.Of(events))
	byKey := files("partitioned")
	byKey.PartitionBy = []string{"key"}
	return expr.NewJob("job",
		expr.CreateSink("windows", events.Tumble(at, time.Minute).Agg(n.Set(id.Sum())).Select(n), files("windows")),
		expr.CreateSink("joined", joined, files("joined")),
		expr.CreateSink("top", events.Tumble(at, time.Minute).Top(2, id.Desc()).Select(id), files("top")),
		expr.CreateSink("partitioned", keyed.Select(key, id), byKey),
		expr.CreateSink("log", joined, table(c.Log, false)),
		expr.CreateSink("leaders", keyed.GroupBy(key).Agg(n.Set(id.Sum())).OrderBy(n.Desc()).Limit(2), table(c.Leaders, true)),
		expr.CreateSink("copies", joined, topic(c.Copies)),
		expr.CreateSink("calls", joined, arrowio.ForEachBatch(c.logCall)),
	)
}

// logCall keeps each batch under its id, so a repeat that differed would lose rows.
func (c child) logCall(_ context.Context, batch int64, rows []arrowio.Changed[struct{ ID int }]) error {
	var text strings.Builder
	for _, changed := range rows {
		fmt.Fprintf(&text, "{\"id\":%d}\n", changed.Row.ID)
	}
	return os.WriteFile(filepath.Join(c.Root, "calls", fmt.Sprint(batch)), []byte(text.String()), 0o600)
}

func TestKilledJobLosesAndRepeatsNothing(t *testing.T) { killRepeatedly(t, 8) }

func TestJobKilled200Times(t *testing.T) {
	enginetest.Long(t)
	killRepeatedly(t, 200)
}

func killRepeatedly(t *testing.T, kills int) {
	p, replies, copies := newPlace(t), enginetest.NewTopic(t, 1), enginetest.NewTopic(t, 2)
	log, leaders := enginetest.NewTable(t, "id bigint"), enginetest.NewTable(t, "key bigint primary key, n bigint")
	c := child{Root: p.root, Broker: enginetest.Kafka(t), Replies: replies.Name, Copies: copies.Name, Database: enginetest.Postgres(t), Log: log.Name, Leaders: leaders.Name}
	p.must(os.Mkdir(p.path("calls"), 0o750))

	// Event i is at second i, and each even one has a reply ten seconds later.
	random, count := rand.New(rand.NewPCG(1, uint64(kills))), 0
	feed := func() {
		var events, answers []string
		for range 4 {
			events, answers = append(events, event(count+1, count+1), event(count, count)), append(answers, event(count+10, count))
			count += 2
		}
		p.append(fmt.Sprint("file", count/100), lines(events...))
		replies.Produce(t, 0, answers...)
	}
	// The moment of a kill is a random share of how long a start and a batch
	// took, so that kills land in every phase however busy the machine is.
	var startAndBatch time.Duration
	for kill := range kills {
		command, began, delivered := c.command(t), time.Now(), len(p.files("calls"))
		var complaints syncBuffer
		command.Stderr = &complaints
		p.must(command.Start())
		feedWhile := func(goOn func() bool) {
			for ; goOn() && complaints.String() == "" && time.Since(began) < enginetest.Patience; time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond) {
				feed()
			}
		}
		if kill%3 != 2 { // the others are killed as they start or recover
			feedWhile(func() bool { return len(p.files("calls")) == delivered })
			startAndBatch = time.Since(began)
		}
		end := time.Now().Add(time.Duration(random.Float64() * float64(startAndBatch)))
		feedWhile(func() bool { return time.Now().Before(end) })
		p.must(command.Process.Kill())
		if _ = command.Wait(); command.ProcessState.ExitCode() != -1 {
			t.Fatalf("the job ended by itself: %s", &complaints)
		}
	}
	if status := p.status(); status.State != backends.Failed {
		t.Errorf("a killed job is shown as %s", status.State)
	}
	c.Mode = backends.Once
	if out, err := c.command(t).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	want := expectedAfter(count)
	p.same(p.written("windows"), want.windows...)
	p.same(p.written("top"), want.top...)
	p.same(p.written("partitioned"), want.all...)
	p.same(p.written("joined"), want.joined...)
	p.same(p.written("calls"), want.joined...)
	p.same(log.JSON(t), want.joined...)
	p.same(leaders.JSON(t), want.leaders...)
	copied := slices.Sorted(slices.Values(copies.Values(t)))
	t.Logf("%d kills, %d events, %d batches with joined rows, %d repeats in Kafka", kills, count, len(p.files("joined")), len(copied)-len(want.joined))
	p.same(slices.Compact(copied), want.joined...)
}

type expected struct{ all, joined, windows, top, leaders []string }

func expectedAfter(count int) (want expected) {
	record := func(id int) string { return fmt.Sprintf(`{"id":%d}`, id) }
	sums := [][2]int{{0, 0}, {1, 0}, {2, 0}}
	for i := range count {
		if want.all = append(want.all, record(i)); i%2 == 0 {
			want.joined = append(want.joined, record(i))
		}
		sums[i%3][1] += i
	}
	for start := 0; start+60 <= count-1-5; start += 60 {
		want.windows = append(want.windows, fmt.Sprintf(`{"n":%d}`, 60*start+59*60/2))
		want.top = append(want.top, record(start+59), record(start+58))
	}
	slices.SortFunc(sums, func(a, b [2]int) int { return cmp.Compare(b[1], a[1]) })
	for _, sum := range sums[:2] {
		want.leaders = append(want.leaders, fmt.Sprintf(`{"key":%d,"n":%d}`, sum[0], sum[1]))
	}
	return want
}

func TestFullDiskStopsTheJobAndARerunCompletesIt(t *testing.T) {
	const count = 300_000
	var events, want []string
	for i := range count {
		events, want = append(events, event(i, i)), append(want, fmt.Sprintf(`{"id":%d}`, i))
	}
	// The first limit is met by the state as it is made, the second by the sink, and the third by a commit.
	for _, limit := range []uint64{4 << 10, 1 << 20, 5 << 20} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			p := newPlace(t)
			p.write("a", lines(events...))
			out, err := child{Root: p.root, Mode: backends.Once, FileLimit: limit}.command(t).CombinedOutput()
			if t.Logf("%s", out); err == nil || !strings.Contains(strings.ToLower(string(out)), "file too large") {
				t.Fatalf("got %v, want the cause", err)
			}
			if out, err := (child{Root: p.root, Mode: backends.Once}).command(t).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			p.same(p.written("out"), want...)
		})
	}
}
