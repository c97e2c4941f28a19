package spark_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
)

func files(t *testing.T, format connectors.Format, contents ...string) connectors.Files {
	return connectors.Files{Path: folder(t, contents...), Format: format, Bounded: true}
}

func TestJSONNumbersKeepEveryDigit(t *testing.T) {
	t.Parallel()
	price, sizes, note := col.Decimal("price", 30, 10), col.Array("sizes", id), col.String("note")
	source := files(t, connectors.JSON{Epoch: connectors.Milliseconds}, "a.json",
		"\uFEFF"+`{"id":9007199254740993.0,"price":12345678901234567890.0123456789,"sizes":[10000000.0,null],"note":"1.50 \"2.5\"","at":1709251200000.0}`+"\r\n\n")
	same(t, rowsOf(t, spark(t), expr.CreateSource("s", source, id, price, sizes, note, at)),
		`9007199254740993 12345678901234567890.0123456789 [10000000, NULL] "1.50 \"2.5\"" 2024-03-01T00:00:00.000000Z`)
}

func TestAJSONNumberInAStringKeepsItsText(t *testing.T) {
	t.Parallel()
	source := files(t, nil, "a.json", `{"key":1.50,"tags":[1e3,"1.0"],"more":{"x":1.5}}`+"\n"+`{"key":1e999}`)
	same(t, rowsOf(t, spark(t), expr.CreateSource("s", source, key, col.Array("tags", key), col.String("more"))),
		`"1.50" ["1e3", "1.0"] "{\"x\":1.5}"`, `"1e999" NULL NULL`)
}

func TestLongDecimalsKeepEveryDigit(t *testing.T) {
	t.Parallel()
	price, out := col.Decimal("price", 38, 18), enginetest.NewTopic(t, 1)
	source := expr.CreateSource("s", files(t, nil, "a.json", `{"id":1,"price":-12345678901234567890.123456789012345678}`+"\n"+`{"price":0}`), id, price)
	must(t, spark(t).Run(enginetest.Context(t), job(enginetest.Name(t), source.Select(id, price.Neg().As("neg"), price.Abs().As("abs")), out.Connector()), backends.RunOptions{}))
	same(t, out.Values(t),
		`{"id":1,"neg":12345678901234567890.123456789012345678,"abs":12345678901234567890.123456789012345678}`,
		`{"id":null,"neg":0.000000000000000000,"abs":0.000000000000000000}`)
}

func TestSkippedRecordsAreCounted(t *testing.T) {
	t.Parallel()
	bad := []string{
		`{"id":1} {"id":2}`, `{"id":1},{"id":2}`, `{"id":1} tail`, `{"id":1}]}`, `{"id":1,}`, `{"id":1,"x":NaN}`, `{"id":1e3}`, `{"id":"\t1"}`, `{'id':1}`, `[{"id":1}]`, `null`, `7`, `{"id":`, "{\"id\":1,\"x\":\"\xff\"}",
		`{"id":1.5}`, `{"id":true}`, `{"id":"0x1F"}`, `{"id":{"n":1}}`, `{"id":9223372036854775808}`, `{}`,
		`{"id":1,"tags":3}`, `{"id":1,"tags":{"a":"x"}}`,
	}
	source := files(t, nil, "a.json", strings.Join(bad, "\n")+"\n"+`{"id":" 12 ","tags":{"a":1}}`)
	source.BadRecords = connectors.Skip
	for _, mode := range []backends.Mode{backends.Batch, backends.Once} {
		source.Bounded = mode == backends.Batch
		var got collector
		ctx, table := enginetest.Context(t), expr.CreateSource("s", source, id.Required(), col.Map("tags", key, id))
		running, err := spark(t).Start(ctx, job(enginetest.Name(t), table, got.sink()), backends.RunOptions{Mode: mode})
		must(t, err)
		must(t, running.Wait(ctx))
		same(t, got.rows, `12 {"a": 1}`)
		if status, err := running.Status(ctx); err != nil || *status.BadRows != int64(len(bad)) {
			t.Errorf("%s: %d bad rows, want %d; %v", mode, *status.BadRows, len(bad), err)
		}
	}
}

func TestCSVGoesByItsHeader(t *testing.T) {
	t.Parallel()
	backend := spark(t)
	read := func(format connectors.CSV, contents ...string) expr.Table {
		return expr.CreateSource("s", files(t, format, contents...), id, key)
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := zipper.Write([]byte("\uFEFF, KEY ,Id\r\n0,\"a \"\"b\"\"\nc\",1\r\n\r\n0,,2\r\n0,\"\",\"\"\r\n"))
	must(t, errors.Join(err, zipper.Close()))
	same(t, rowsOf(t, backend, read(connectors.CSV{}, "deep/er/a.csv.gz", zipped.String())), `1 "a \"b\"\nc"`, "2 NULL", `NULL ""`)
	same(t, rowsOf(t, backend, read(connectors.CSV{NoHeader: true, Separator: ";", Null: `\N`}, "a.csv", "1;\\N\n\\N;\n")), "1 NULL", `NULL ""`)

	ctx := enginetest.Context(t)
	_, err = backend.Rows(ctx, read(connectors.CSV{}, "a.csv", "id;key\n1;a\n"))
	mentions(t, err, "separator", "id;key")
	_, err = backend.Rows(ctx, read(connectors.CSV{}, "a.csv", "id,key\n1,a,extra\n"))
	mentions(t, err, "a.csv", "1,a,extra")
	_, err = backend.Rows(ctx, read(connectors.CSV{}, "a.csv", "id,key\n1,a\r\n"))
	mentions(t, err, "line ends")
	_, err = backend.Rows(ctx, expr.CreateSource("s", files(t, connectors.CSV{}, "a.csv", "key\r\na\nb\r\n"), key))
	mentions(t, err, "line ends")
	same(t, rowsOf(t, backend, read(connectors.CSV{}, "a [1].csv", "id,key\n1,2\n", "b%20.csv", "\uFEFF\"key\",\"mo\nre\",id\n3,,4\n")), `1 "2"`, `4 "3"`)
}

func TestPartitionedFilesReadBack(t *testing.T) {
	t.Parallel()
	ctx, backend := enginetest.Context(t), spark(t)
	rows := expr.CreateSource("s", files(t, nil, "a.json", event(1, "../a b/%", 1)+`{"id":2}`), id, key, at)
	for _, format := range []connectors.Format{connectors.JSON{}, connectors.Parquet{}} {
		out := connectors.Files{Path: enginetest.Dir(t), Format: format, PartitionBy: []string{"key", "at"}, Bounded: true}
		must(t, backend.Run(ctx, job(enginetest.Name(t), rows, out), backends.RunOptions{}))
		same(t, rowsOf(t, backend, expr.CreateSource("back", out, id, key, at)), `1 "../a b/%" 2024-03-01T00:00:01.000000Z`, "2 NULL NULL")
	}
}

func TestORCRefusesATimeThatItWouldChange(t *testing.T) {
	t.Parallel()
	source := expr.CreateSource("s", files(t, nil, "a.json", `{"at":"1969-12-31T23:59:59.5Z"}`), at)
	out := connectors.Files{Path: enginetest.Dir(t), Format: connectors.ORC{}}
	mentions(t, spark(t).Run(enginetest.Context(t), job(enginetest.Name(t), source, out), backends.RunOptions{}), "last second before 1970")
}

func TestOneFileAsAStreamToTheConsole(t *testing.T) {
	t.Parallel()
	var printed strings.Builder
	profile := enginetest.Profile(t, "spark")
	profile.Output = &printed
	source := connectors.Files{Path: folder(t, "a.txt", "first line\n") + "/a.txt", Format: connectors.Text{}}
	must(t, open(t, profile).Run(enginetest.Context(t), job(enginetest.Name(t), expr.CreateSource("s", source, key), connectors.Console{}), once))
	if !strings.Contains(printed.String(), "first line") {
		t.Errorf("printed %q", printed.String())
	}
}

func TestKafkaMetadataAndCommittedRecords(t *testing.T) {
	t.Parallel()
	topic, start := enginetest.NewTopic(t, 2), time.Now().Truncate(time.Second)
	topic.Send(t,
		enginetest.Record{Time: start.Add(-time.Minute), Value: []byte("too early")},
		enginetest.Record{Time: start, Key: []byte("k"), Value: []byte("7")})
	topic.Begin(t, 1, "8")(false)
	topic.Begin(t, 1, "9")(true)
	security := enginetest.SecureKafka(t)
	source := connectors.Kafka{
		Brokers: []string{security.SASLTLS}, Topic: topic.Name, Format: connectors.CSV{}, Bounded: true, Start: connectors.Start{At: start},
		Username: security.Username, Password: connectors.SecretText(security.Password), Mechanism: connectors.ScramSHA512,
		TLS:      &connectors.TLS{CAFile: security.CAFile},
		Metadata: connectors.KafkaMetadata{Key: "key", Partition: "part", Offset: "offset"},
	}
	table := expr.CreateSource("s", source, key, id, col.Int32("part"), col.Int64("offset"))
	same(t, rowsOf(t, spark(t), table), `"k" 7 0 1`, "NULL 9 1 2")
}

func TestChangesPassThroughAFilterAsTombstones(t *testing.T) {
	t.Parallel()
	ctx, backend, name := enginetest.Context(t), spark(t), enginetest.Name(t)
	in, out := enginetest.NewTopic(t, 1), enginetest.NewTopic(t, 1)
	source, sink := in.Connector(), out.Connector()
	source.Format, sink.Upsert = connectors.Debezium{Key: []string{"id"}}, true
	large := job(name, expr.CreateSource("s", source, id, total).Filter(total.Gt(lit.Int(10))), sink)
	change := func(op string, id, total int) string {
		return fmt.Sprintf(`{"op":%q,"before":{"id":%d},"after":{"id":%[2]d,"total":%d}}`, op, id, total)
	}
	in.Produce(t, 0, change("c", 1, 20), change("c", 2, 20), change("c", 3, 20))
	must(t, backend.Run(ctx, large, once))
	in.Produce(t, 0, change("u", 1, 5), `{"op":"d","before":{"id":2},"after":null}`, change("u", 3, 1), change("u", 3, 30))
	must(t, backend.Run(ctx, large, once))
	if n := len(out.Read(t)); n != 6 {
		t.Errorf("%d records, want three for each run", n)
	}
	sink.Key, sink.Bounded = []string{"id"}, true
	same(t, rowsOf(t, backend, expr.CreateSource("left", sink, id, total)), "3 30")
}

func TestTablesAndRawSQL(t *testing.T) {
	t.Parallel()
	ctx, backend := enginetest.Context(t), spark(t)
	first, second := connectors.Table{Database: "default", Name: enginetest.Name(t)}, connectors.Table{Name: enginetest.Name(t)}
	sql := func(text string, schema types.Schema, inputs ...expr.Table) expr.Table {
		return expr.Extension{Name: "sql", Columns: expr.Columns(schema), Inputs: inputs, Implementations: []op.Implementation{op.SQL{For: "spark", Text: text}}}.Table()
	}
	t.Cleanup(func() {
		for _, table := range []connectors.Table{first, second} {
			_, _ = backend.Rows(ctx, sql("EXECUTE IMMEDIATE 'DROP TABLE "+table.Name+"'", types.Schema{id.Field()}))
		}
	})
	must(t, backend.Run(ctx, job(enginetest.Name(t), expr.CreateSource("s", connectors.Generated{Count: 3}, id, key), first), backends.RunOptions{}))
	must(t, backend.Run(ctx, job(enginetest.Name(t), expr.CreateSource("s", first, id, key).Select(id), second), once))
	second.Bounded = true
	doubled := sql("SELECT 2 * SUM(id) AS total FROM {0}", types.Schema{total.Field()}, expr.CreateSource("s", second, id))
	same(t, rowsOf(t, backend, doubled), "6")

	tables, err := backend.Tables(ctx)
	if err != nil || !slices.ContainsFunc(tables, func(table connectors.Table) bool { return table.Name == first.Name }) {
		t.Errorf("the tables are %v, %v", tables, err)
	}
	if schema, err := backend.Schema(ctx, first); err != nil || schema.String() != "id int64, key string" {
		t.Errorf("the schema is %s, %v", schema, err)
	}
	if text, err := backend.Explain(ctx, job("explained", doubled, connectors.Discard{}), backends.RunOptions{}); err != nil || !strings.Contains(text, "HashAggregate") {
		t.Errorf("explained as %s, %v", text, err)
	}
}

func TestPostgresGetsEachRowOnce(t *testing.T) {
	t.Parallel()
	ctx, profile, table := enginetest.Context(t), enginetest.Profile(t, "spark"), enginetest.NewTable(t, "id bigint")
	in := folder(t, "a.json", event(1, "a", 1))
	copying := job(enginetest.Name(t), events(connectors.Files{Path: in}).Select(id), table.Connector())
	must(t, open(t, profile).Run(ctx, copying, once))
	add(t, in, "b.json", event(2, "a", 2))
	profile.Records = t.TempDir() // a client with no cursor
	must(t, open(t, profile).Run(ctx, copying, once))
	same(t, table.JSON(t), `{"id":1}`, `{"id":2}`)
}

func TestAWideResultArrivesInChunks(t *testing.T) {
	t.Parallel()
	const width = 1 << 20
	wide := expr.CreateSource("s", connectors.Generated{Count: 8}, key).Select(key.Repeat(width).As("wide"))
	rows, err := spark(t).Rows(enginetest.Context(t), wide)
	must(t, err)
	var digits []string
	for _, row := range rows {
		text := row[0].Text()
		digits = append(digits, fmt.Sprint(text[:1], strings.Count(text, text[:1]) == width))
	}
	same(t, digits, "0true", "1true", "2true", "3true", "4true", "5true", "6true", "7true")
}
