package flink_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
)

func TestCSVColumnsGoByEachFilesHeader(t *testing.T) {
	t.Parallel()
	backend := cluster(t)
	read := func(files map[string]string) expr.Table {
		return expr.CreateSource("in", connectors.Files{Path: folder(t, files), Format: connectors.CSV{}, Bounded: true}, id, name)
	}
	expectRows(t, backend, read(map[string]string{
		"a.csv": "id,name\n1,\"a,\"\"b\"\"\"\n\n2,\n",
		"b.csv": "\uFEFF\"NAME\",other,Id\r\n\"\",x,3\r\n5\" pipe,,\"\"\r\n",
	}), `1 "a,\"b\""`, `2 NULL`, `3 ""`, `NULL "5\" pipe"`)

	for content, want := range map[string]string{"id;name\n1;a\n": "separator", "id,name\n1,a,b\n": "2 CSV fields"} {
		_, err := backend.Rows(enginetest.Context(t), read(map[string]string{"c.csv": content}))
		expectError(t, err, "c.csv", want)
	}
}

func TestGlobsGzipAndPartitionFolders(t *testing.T) {
	t.Parallel()
	const rows = 20_000 // well past one buffer
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	for i := range rows {
		must(fmt.Fprintf(w, "{\"id\":%d,\"name\":\"a/b c+%d\"}\n", i, i%2))(t)
	}
	check(t, w.Close())
	in := folder(t, map[string]string{"day1/part.json.gz": packed.String(), "day1/notes.txt": "not JSON", "other/part.json.gz": "not gzip"})
	source := expr.CreateSource("in", connectors.Files{Path: in + "/day?/*.gz", Bounded: true}, id, name)

	backend, out := cluster(t), connectors.Files{Path: enginetest.Dir(t), PartitionBy: []string{"name"}, Bounded: true}
	check(t, backend.Run(enginetest.Context(t), jobOf(enginetest.Name(t), source, out), backends.RunOptions{}))
	expectRows(t, backend, expr.CreateSource("out", out, id, name).GroupBy(name).Agg(expr.Count().As("rows")), `"a/b c+0" 10000`, `"a/b c+1" 10000`)
}

func TestChangelogsLeaveTheirLatestRows(t *testing.T) {
	t.Parallel()
	upserts, changes := enginetest.NewTopic(t, 1), enginetest.NewTopic(t, 1)
	record := func(id int, name string) enginetest.Record {
		r := enginetest.Record{Key: fmt.Appendf(nil, `{"id":%d}`, id)}
		if name != "" {
			r.Value = fmt.Appendf(nil, `{"id":%d,"name":%q}`, id, name)
		}
		return r
	}
	upserts.Send(t, record(1, "old"), record(2, "gone"), record(1, "new"), record(2, ""))
	changes.Produce(t, 0, `{"op":"c","after":{"key":1,"label":"first"}}`, `{"op":"u","before":null,"after":{"key":1,"label":"second"}}`,
		`{"op":"r","after":{"key":3,"label":"gone"}}`, `{"op":"d","before":{"key":3}}`)
	joined := func(bounded bool) expr.Table {
		left, right := upserts.Connector(), changes.Connector()
		left.Upsert, left.Key, left.Bounded = true, []string{"id"}, bounded
		right.Format, right.Bounded = connectors.Debezium{Key: []string{"key"}}, bounded
		names, labels := expr.CreateSource("names", left, id, name), expr.CreateSource("labels", right, key, label)
		if bounded {
			return names.FullJoin(labels, id.Eq(key))
		}
		return names.Join(labels, id.Eq(key)).Select(id, name, label)
	}
	backend := cluster(t)
	expectRows(t, backend, joined(true), `1 "new" 1 "second"`)

	table := enginetest.NewTable(t, "id bigint primary key, name text, label text")
	sink := table.Connector()
	sink.Upsert, sink.Key = true, []string{"id"}
	job := start(t, backend, jobOf(enginetest.Name(t), joined(false), sink))
	rows := func() []string { return table.JSON(t) }
	await(t, job, rows, `{"id":1,"name":"new","label":"second"}`)
	upserts.Send(t, record(1, ""))
	await(t, job, rows)
}

func TestKafkaOverSASLAndTLSReadsCommittedRecords(t *testing.T) {
	t.Parallel()
	security, topic := enginetest.SecureKafka(t), enginetest.NewTopic(t, 1)
	topic.Send(t, enginetest.Record{Key: []byte("k"), Value: []byte(`{"id":2}`), Time: time.UnixMilli(1709294400123)})
	topic.Begin(t, 0, `{"id":1}`)(false)

	source := topic.Connector()
	source.Brokers, source.Bounded, source.TLS = []string{security.SASLTLS}, true, &connectors.TLS{CAFile: security.CAFile}
	source.Username, source.Password, source.Mechanism = security.Username, connectors.SecretText(security.Password), connectors.ScramSHA512
	source.Metadata = connectors.KafkaMetadata{Key: "name", Offset: "n", Timestamp: "at"}
	expectRows(t, cluster(t), expr.CreateSource("in", source, id, name, n, at), `2 "k" 0 2024-03-01T12:00:00.123000Z`)
}

func TestCatalogTables(t *testing.T) {
	t.Parallel()
	ctx, profile := enginetest.Context(t), enginetest.Profile(t, "flink")
	server := must(url.Parse(enginetest.Postgres(t)))(t)
	password, _ := server.User.Password()
	profile.Settings = map[string]string{
		"table.catalog-store.kind": "file",
		"table.catalog-store.file.path": "file://" + folder(t, map[string]string{"pg.yaml": fmt.Sprintf(
			"type: jdbc\nbase-url: jdbc:postgresql://%s\ndefault-database: postgres\nusername: %s\npassword: %s\n", server.Host, server.User.Username(), password)}),
	}
	backend := open(t, profile)
	table := connectors.Table{Catalog: "pg", Database: "postgres", Name: "public." + enginetest.NewTable(t, "name text, id bigint not null").Name}

	if tables := must(backend.Tables(ctx))(t); !slices.ContainsFunc(tables, func(c connectors.Table) bool { return c.Name == table.Name }) {
		t.Errorf("%s is not among %v", table.Name, tables)
	}
	want := types.Schema{{Name: "name", Type: types.String}, {Name: "id", Type: types.Int64, NotNull: true}}
	if got := must(backend.Schema(ctx, table))(t); got.String() != want.String() {
		t.Errorf("got the schema %v", got)
	}
	rows := expr.CreateSource("rows", connectors.Generated{Count: 2}, id, name)
	check(t, backend.Run(ctx, jobOf(enginetest.Name(t), rows, table), backends.RunOptions{}))
	table.Bounded = true
	expectRows(t, backend, expr.CreateSource("in", table, id, name), `0 "0"`, `1 "1"`)
}

func TestSinksInTheClient(t *testing.T) {
	t.Parallel()
	ctx, profile := enginetest.Context(t), enginetest.Profile(t, "flink")
	var printed strings.Builder
	profile.Output = &printed
	backend := open(t, profile)
	source := connectors.Files{Path: folder(t, map[string]string{"a.json": "{\"id\":7}\n{\"id\":true}\nnot JSON\n"}), Bounded: true, BadRecords: connectors.Skip}
	rows := expr.CreateSource("in", source, id)

	full := errors.New("the queue is full")
	refuse := arrowio.Callback{Handle: func(context.Context, arrowio.Batch) error { return full }}
	if err := backend.Run(ctx, jobOf(enginetest.Name(t), rows, refuse), backends.RunOptions{}); !errors.Is(err, full) {
		t.Errorf("a failing callback gave %v", err)
	}

	job := start(t, backend, jobOf(enginetest.Name(t), rows, connectors.Console{}))
	check(t, job.Wait(ctx))
	if status := must(job.Status(ctx))(t); status.State != backends.Finished || status.BadRows == nil || *status.BadRows != 2 {
		t.Errorf("got the status %+v", status)
	}
	if !strings.HasSuffix(printed.String(), "7\n") {
		t.Errorf("printed %q", printed.String())
	}
}

func TestAJavaFunctionRunsInAStream(t *testing.T) {
	t.Parallel()
	lib := filepath.Join(enginetest.FlinkHome(t), "lib", "*")
	dir := folder(t, map[string]string{"Shout.java": string(must(os.ReadFile("testdata/Shout.java"))(t))})
	for _, command := range [][]string{{"javac", "-proc:none", "-cp", lib, "Shout.java"}, {"jar", "cf", "shout.jar", "Shout.class"}} {
		build := exec.CommandContext(t.Context(), command[0], command[1:]...)
		build.Dir = dir
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	shout := &op.Function{
		Name: "shout", Params: []types.Type{types.String, types.Int64}, Result: types.String,
		Implementations: []op.Implementation{flink.JavaFunction("Shout", filepath.Join(dir, "shout.jar"))},
	}

	in, out := enginetest.NewTopic(t, 1), enginetest.NewTopic(t, 1)
	in.Produce(t, 0, `{"name":"hey","n":3}`, `{"n":1}`)
	shouted := expr.CreateSource("in", in.Connector(), name, n).Select(name.Set(expr.Native[expr.Str](shout, name, n)))
	job := start(t, cluster(t), jobOf(enginetest.Name(t), shouted, out.Connector()))
	await(t, job, valuesOf(t, out), `{"name":"hey!!!"}`, `{"name":null}`)
}
