//go:build cgo

package duckdb_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
)

func TestPostgresTakesEveryType(t *testing.T) {
	schema, rows := everyType()
	var columns []string
	for i, kind := range []string{"bool", "int", "bigint", "real", "float8", "numeric", "numeric(2,2)", "text", "bytea", "date", "timestamptz", "bigint", "text[]", "jsonb"} {
		schema[i].Name = fmt.Sprint("C", i)
		columns = append(columns, fmt.Sprintf("%q %s", schema[i].Name, kind))
	}
	p, table := newPlace(t), enginetest.NewTable(t, strings.Join(columns, ", "))
	p.must(p.run(jobOf(expr.CreateSource("in", connectors.Rows{Rows: rows, Stream: true}, expr.Columns(schema)...), table.Connector()), backends.Stream))
	var got []string
	p.must(table.Conn.QueryRow(t.Context(), "SELECT array_agg(t::text) FROM "+table.Name+" t").Scan(&got))
	p.same(got, "(,,,,,,,,,,,,,)",
		`(f,0,-1,-Infinity,NaN,0.000000000000000001,0.00,"","\\x",2024-03-01,"2024-03-01 00:00:00+00",3600000,{},{})`,
		`(t,-2147483648,9223372036854775807,0.1,1.7976931348623157e+308,-12345678901234567890.123456789012345678,-0.50," a,""b""`+"\r\n"+`\\😀 ${x}","\\x00ff",0001-01-01,`+
			`"1969-12-31 23:59:59.999999+00",-1,"{""null"",NULL}","{""2"": {""times"": [""1969-12-31T23:59:59.999999Z"", null], ""it's \\""a/b~\\"""": -12345678901234567890.123456789012345678}, ""-1"": null}")`)
}

func TestPostgresUpserts(t *testing.T) {
	p, table := newPlace(t), enginetest.NewTable(t, "name text primary key, n bigint")
	sink := table.Connector()
	sink.Upsert = true
	job := jobOf(expr.CreateSource("in", p.in(nil), name).GroupBy(name).Agg(n.Set(expr.Count())).Filter(n.Lt(lit.Int(3))), sink)
	p.append("a", lines(`{"name":"p"}`, `{"name":"q"}`, `{"name":"p"}`))
	p.must(p.run(job, backends.Once))
	p.append("a", lines(`{"name":"q"}`, `{"name":"p"}`))
	p.must(p.run(job, backends.Once))
	p.same(table.JSON(t), `{"name":"q","n":2}`)

	// Of rows that only append, the last of a key wins.
	other := newPlace(t)
	sink.Key = []string{"name"}
	other.write("a", lines(`{"name":"q","n":8}`, `{"name":"q","n":7}`))
	other.must(other.run(jobOf(expr.CreateSource("in", other.in(nil), name, n).PrimaryKey(name), sink), backends.Once))
	p.same(table.JSON(t), `{"name":"q","n":7}`)
}

func TestPostgresIsCheckedBeforeTheStart(t *testing.T) {
	p, table := newPlace(t), enginetest.NewTable(t, "id bigint, wait interval")
	starts := func(source expr.Table, change func(*connectors.Postgres)) error {
		sink := table.Connector()
		change(&sink)
		_, err := p.open().Start(t.Context(), jobOf(source, sink), backends.RunOptions{})
		return err
	}
	p.says(starts(ids(p.in(nil)), func(c *connectors.Postgres) { c.Table += "x" }), "does not exist")
	p.says(starts(ids(p.in(nil)).PrimaryKey(id), func(c *connectors.Postgres) { c.Upsert, c.Key = true, []string{"id"} }), "no unique")
	p.says(starts(expr.CreateSource("in", p.in(nil), name), func(*connectors.Postgres) {}), `column "name"`)
	p.says(starts(expr.CreateSource("in", p.in(nil), col.Interval("wait")), func(*connectors.Postgres) {}), "milliseconds")
	if err := starts(ids(p.in(nil)), func(c *connectors.Postgres) { c.Password = connectors.SecretText("hunter2") }); !errors.Is(err, backends.ErrUnauthorized) {
		t.Errorf("got %v for a wrong password", err)
	}
	p.same(p.files("state"))
}

func TestFailedCallbackGetsTheSameBatchAgain(t *testing.T) {
	p, errBusy := newPlace(t), errors.New("busy")
	var calls []string
	var outcome func() error
	callback := arrowio.ForEachBatch(func(_ context.Context, batch int64, rows []arrowio.Changed[struct{ ID int64 }]) error {
		calls = append(calls, fmt.Sprint(batch, rows))
		return outcome()
	})
	source := expr.CreateSource("in", p.in(nil), id, n)
	job := func(table expr.Table) expr.Job {
		return expr.NewJob("job", expr.CreateSink("files", source.Select(id), connectors.Files{Path: p.path("out")}), expr.CreateSink("go", table, callback))
	}
	p.write("a", lines(`{"id":1,"n":1}`))
	outcome = func() error { return errBusy }
	if err := p.run(job(source.Select(id)), backends.Once); !errors.Is(err, errBusy) {
		t.Fatalf("got %v, want the callback's error", err)
	}
	p.write("b", lines(`{"id":2,"n":2}`))
	outcome = func() error { panic("oh") }
	p.says(p.run(job(source.Select(id)), backends.Once), `sink "go"`, "panicked: oh")
	p.says(p.run(job(source), backends.Once), `sink "go" has changed while a batch still waits`)
	outcome = func() error { return nil }
	p.must(p.run(job(source.Select(id)), backends.Once))
	p.must(p.run(job(source.Select(id)), backends.Once))
	if len(calls) != 4 || calls[0] != calls[1] || calls[0] != calls[2] || !strings.HasPrefix(calls[3], "2 ") {
		t.Errorf("the calls were %q, want one batch three times and then the next", calls)
	}
	p.same(p.written("out"), `{"id":1}`, `{"id":2}`)
}

func TestUnwritableSinkStopsTheJob(t *testing.T) {
	p := newPlace(t)
	job := jobOf(ids(p.in(nil)), connectors.Files{Path: p.path("out")})
	running := p.start(job)
	// Permissions would not stop root, but a file in place of the folder does.
	enginetest.Eventually(t, func() error { return map[bool]error{true: errors.New("no batch yet")}[len(p.files("state")) < 6] })
	p.must(os.Remove(p.path("out")))
	p.must(os.WriteFile(p.path("out"), nil, 0o600))
	p.write("a", lines(event(0, 1)))
	p.says(running.Wait(enginetest.Context(t)), `sink "out"`, p.path("out"))
	p.must(os.Remove(p.path("out")))
	p.must(p.run(job, backends.Once))
	p.same(p.written("out"), `{"id":1}`)
}

func TestTables(t *testing.T) {
	writer, reader := newPlace(t), newPlace(t)
	writer.profile.Address = writer.path("shop.duckdb")
	reader.profile.Address = writer.profile.Address
	log, counts := connectors.Table{Name: "log"}, connectors.Table{Name: "counts", Upsert: true}
	source := expr.CreateSource("in", writer.in(nil), name)
	job := expr.NewJob("job", expr.CreateSink("log", source, log), expr.CreateSink("counts", source.GroupBy(name).Agg(n.Set(expr.Count())), counts))
	writer.write("a", lines(`{"name":"p"}`, `{"name":"q"}`))
	writer.must(writer.run(job, backends.Once))

	var got collector
	following := reader.start(jobOf(expr.CreateSource("in", log, name), got.sink()))
	reader.await(following, &got, `"p"`, `"q"`)
	writer.write("b", lines(`{"name":"p"}`))
	writer.must(writer.run(job, backends.Once))
	reader.await(following, &got, `"p"`, `"q"`, `"p"`)
	writer.gives(expr.CreateSource("in", connectors.Table{Name: "counts"}, name, n), backends.Batch, `"p" 2`, `"q" 1`)

	tables, err := writer.open().Tables(t.Context())
	writer.must(err)
	schema, err := writer.open().Schema(t.Context(), tables[0])
	if writer.must(err); len(tables) != 2 || tables[1].Name != "log" || schema.String() != "name string, n int64" {
		t.Errorf("got the tables %v, the first with %s", tables, schema)
	}
	writer.says(writer.run(jobOf(ids(writer.in(nil)), log), backends.Batch), `no column "id"`)

	writer.must(writer.run(jobOf(source.PrimaryKey(name), connectors.Table{Name: "log", Upsert: true, Key: []string{"name"}}), backends.Batch))
	reader.says(following.Wait(enginetest.Context(t)), "rows have been deleted")
}

func TestGeneratedRowsAndTheConsole(t *testing.T) {
	p := newPlace(t)
	var printed syncBuffer
	p.profile.Output = &printed
	table := expr.CreateSource("in", connectors.Generated{Count: 2, Start: midnight}, id, name, col.Bool("even"), at)
	p.must(p.run(jobOf(table.OrderBy(id.Desc()), connectors.Console{}), backends.Stream))
	want := lines(
		"id  name  even   at",
		"--  ----  -----  --------------------",
		" 1  1     false  2024-03-01T00:00:01Z",
		" 0  0     true   2024-03-01T00:00:00Z")
	if printed.String() != want {
		t.Errorf("printed\n%s\nwant\n%s", &printed, want)
	}

	var got collector
	endless := expr.CreateSource("in", connectors.Generated{Start: midnight, PerSecond: 10_000}, id, at).Watermark(at, 0)
	p.await(p.start(jobOf(perMinute(endless).Filter(n.Lt(lit.Int(6000))), got.sink())), &got, "0 1770", "1 5370")
}

func TestQueryStreamsALargeResultInOrder(t *testing.T) {
	const count = 600_000 // more than a batch
	p := newPlace(t)
	rowid := col.Int64("rowid")
	rows, err := p.open().Rows(t.Context(), expr.CreateSource("in", connectors.Generated{Count: count}, rowid).OrderBy(rowid.Desc()))
	if p.must(err); len(rows) != count {
		t.Fatalf("got %d rows", len(rows))
	}
	for i, row := range rows {
		if row[0].Int() != int64(count-1-i) {
			t.Fatalf("row %d is %v", i, row)
		}
	}
}

func TestReplayDropsWhatALiveStreamWould(t *testing.T) {
	var rows []types.Row
	for i, seconds := range []int{10, 50, 120, 30, 240} {
		rows = append(rows, types.Row{types.TimeValue(midnight.Add(time.Duration(seconds) * time.Second)), types.Int64Value(1 << i)})
	}
	table := perMinute(expr.CreateSource("in", connectors.Rows{Rows: rows, Stream: true}, at, id).Watermark(at, 10*time.Second))
	newPlace(t).gives(table, backends.Once, "0 3", "2 4")
	newPlace(t).gives(table, backends.Stream, "0 3", "2 4", "4 16")
	newPlace(t).gives(table, backends.Batch, "0 11", "2 4", "4 16")
}

func TestClosures(t *testing.T) {
	p, labels := newPlace(t), []string{"zero", "one"}
	label := &op.Function{Name: "label", Params: []types.Type{types.Int64}, Result: types.String, Implementations: []op.Implementation{
		duckdb.Closure(func(args []types.Value) (types.Value, error) {
			if args[0].IsNull() {
				return types.StringValue("none"), nil
			}
			return types.StringValue(labels[args[0].Int()]), nil
		}),
	}}
	table := ids(p.in(nil)).Select(expr.Native[expr.Str](label, id).As("label"))
	p.write("a", lines(`{"id":1}`, `{"id":null}`, `{"id":2}`))
	_, err := p.collect(table, backends.Once)
	p.says(err, "the Go function label: panic", "index out of range")
	labels = append(labels, "two")
	p.gives(table, backends.Once, `"one"`, `"none"`, `"two"`)
}

func TestLostRowsComeBeforeGainedOnes(t *testing.T) {
	const keys = 150_000 // more than one thread's share
	p := newPlace(t)
	events := expr.CreateSource("in", p.in(nil), at, id).Watermark(at, time.Hour)
	for round := range 2 {
		records := make([]string, keys)
		for i := range records {
			records[i] = event(round, i)
		}
		p.append("a", lines(records...))
		var last, top collector
		p.must(p.run(expr.NewJob("job",
			expr.CreateSink("last", events.GroupBy(id).KeepLast(at), last.sink()),
			expr.CreateSink("top", events.GroupBy(id).Top(1, at.Desc()), top.sink())), backends.Once))
		for _, rows := range [][]string{last.all(), top.all()} {
			firstGained := slices.IndexFunc(rows, func(row string) bool { return row[0] != '-' })
			if lost := round * keys; len(rows) != lost+keys || firstGained != lost {
				t.Errorf("round %d gave %d changes, of which %d come before the first gained row", round, len(rows), firstGained)
			}
		}
	}
}
