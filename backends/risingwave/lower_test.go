package risingwave_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/egrettest/golden"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var offline = backends.Profile{Backend: risingwave.Name}

func raw(pairs ...string) (options connectors.Options) {
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		options = append(options, connectors.Option{Backend: risingwave.Name, Key: key, Value: value})
	}
	return options
}

func TestRewrittenPrograms(t *testing.T) {
	for name := range rewrites {
		golden.Check(t, expr.NewJob(name, expr.CreateSink("result", rewritten(name, 1, true), connectors.Discard{})), golden.Backends(risingwave.Name))
	}
}

func TestConnectorPrograms(t *testing.T) {
	secured := connectors.Kafka{
		Brokers: []string{"kafka:9093"}, Topic: "in", Username: "app", Password: connectors.SecretEnv("KAFKA_PASSWORD"), Mechanism: connectors.ScramSHA512,
		TLS: &connectors.TLS{CAFile: "/ca.pem"}, Start: connectors.Start{At: time.UnixMilli(1000)}, Options: raw("group.id.prefix=it's"),
		Metadata: connectors.KafkaMetadata{Key: "k", Offset: "v", Timestamp: "at"},
	}
	plain := func(source connectors.Source) expr.Table { return expr.CreateSource("readings", source, key, amount) }
	counts := plain(topic).GroupBy(key).Agg(expr.Count().As("n"))
	nested := expr.CreateSource("nested", topic, col.Struct("s", col.Array("days", col.Date("day")), col.Float32("f")), col.Decimal("d", 6, 2))
	twice := &op.Function{Name: "twice", Params: []types.Type{types.Int64}, Result: types.Int64, Implementations: []op.Implementation{risingwave.SQLFunction("$1 * 2")}}
	shout := &op.Function{
		Name: "shout", Params: []types.Type{types.String}, Result: types.String,
		Implementations: []op.Implementation{risingwave.JavaScript("return text === null ? null : text + '!'", "text")},
	}
	to := func(table expr.Table, sinks ...connectors.Sink) (all []expr.Sink) {
		for i, sink := range sinks {
			all = append(all, expr.CreateSink(fmt.Sprint(sink.Kind(), "_", i), table, sink))
		}
		return all
	}
	for name, sinks := range map[string][]expr.Sink{
		"secured": to(readings(secured).Tumble(at, time.Minute).GroupBy(key).Agg(amount.Max().As("last")), connectors.Console{}),
		"nested":  to(nested, connectors.Kafka{Topic: "out"}),
		"upserts": to(counts, connectors.Kafka{Topic: "out", Upsert: true}, connectors.Table{Name: "Counts", Upsert: true},
			connectors.Postgres{Host: "db", Database: "shop", Table: "counts", Upsert: true, Username: "app", Password: connectors.SecretEnv("PG_PASSWORD")}),
		"files": to(plain(connectors.Files{Path: "/data/in"}), connectors.Files{Path: "/data/out"},
			connectors.Files{Path: "s3://bucket/out", Format: connectors.Parquet{}, Options: raw("s3.region_name=eu-west-1")}),
		"generated": to(readings(connectors.Generated{}).Tumble(at, time.Second).Agg(amount.Sum().As("total")),
			connectors.Native{Backend: risingwave.Name, Name: "deltalake", Options: raw("location=s3://lake/totals")}),
		"native": to(plain(connectors.Native{Backend: risingwave.Name, Name: "pulsar", Options: raw("format=plain", "encode=avro", "encode.schema.registry=http://registry")}),
			connectors.Table{Database: "shop", Name: "readings"}),
		"functions": to(plain(connectors.Table{Name: "readings"}).Select(expr.Native[expr.Num](twice, amount).As("v"), expr.Native[expr.Str](shout, key).As("k")),
			connectors.Kafka{Topic: "out", Format: connectors.CSV{}}),
		"bounded": to(plain(connectors.Kafka{Topic: "in", Bounded: true, Upsert: true, Key: []string{"k"}}), connectors.Console{}),
	} {
		golden.Check(t, expr.NewJob(name, sinks...), golden.Backends(risingwave.Name))
	}
}

func TestRefusals(t *testing.T) {
	left := readings(topic)
	right := expr.CreateSource("others", topic, when, owner, size).Watermark(when, time.Second)
	byKey := expr.PartitionBy(key).OrderBy(at.Asc())
	into := func(table expr.Table, sink connectors.Sink) expr.Job {
		return expr.NewJob("j", expr.CreateSink("out", table, sink))
	}
	windowed := func(table expr.Table) expr.Job {
		return discarding(table.Tumble(at, time.Minute).Agg(amount.Max().As("most")))
	}
	for want, job := range map[string]expr.Job{
		"files in no order":          windowed(readings(connectors.Files{Path: "/in"})),
		"table holds in no order":    windowed(readings(connectors.Table{Name: "t"})),
		`no watermark on "at"`:       windowed(left.Mutate(amount.Set(amount.Sum().Over(byKey)))),
		"as-of join":                 discarding(left.AsOfJoin(right, at, when, key.Eq(owner))),
		"only on an equality":        discarding(left.Join(right, amount.Gt(size))),
		"sum of squares":             discarding(left.Select(amount.Variance().Over(byKey).As("spread"))),
		"sessions to have keys":      discarding(left.Session(at, time.Minute).GroupBy().Agg(amount.Max().As("most"))),
		"double quote":               discarding(left.Select(amount.As(`say "hi"`))),
		"reserves the name":          discarding(left.Select(amount.As("_rw_timestamp"))),
		"decimals hold 28 digits":    discarding(left.Select(amount.Mul(lit.Decimal("1.23456789012")).As("v"))),
		"entries of a map":           discarding(expr.CreateSource("maps", topic, col.Map("m", key, amount))),
		"cannot read csv files":      discarding(readings(connectors.Files{Path: "/in", Format: connectors.CSV{}})),
		"local folder":               discarding(readings(connectors.Files{Path: "/in", Bounded: true})),
		"source_rate_limit":          discarding(readings(connectors.Kafka{Topic: "in", Options: raw("source_rate_limit=5")})),
		"cannot partition files":     into(left, connectors.Files{Path: "/out", PartitionBy: []string{"k"}}),
		"has written a batch":        into(readings(connectors.Rows{}), topic),
		"cannot name the key":        into(left.Select(key.As("a,b")), connectors.Kafka{Topic: "out", Key: []string{"a,b"}}),
		"column that cannot be NULL": into(left, connectors.Kafka{Topic: "out", Key: []string{"k"}, KeyFormat: connectors.Raw{}}),
	} {
		_, err := backends.Compile(job, offline, backends.RunOptions{})
		if _, ours := errors.AsType[*backends.UnsupportedError](err); !ours || !regexp.MustCompile(`_test\.go:\d+: .*`+want).MatchString(err.Error()) {
			t.Errorf("want a refusal with a place that says %q, got: %v", want, err)
		}
	}

	_, err := backends.Compile(minuteTotal, offline, backends.RunOptions{Mode: backends.Once})
	fails(t, err, backends.ErrRefused, "--once")
	_, err = backends.Compile(into(left, connectors.Console{}), offline, detached)
	fails(t, err, backends.ErrRefused, "detach")
	_, err = backends.Compile(minuteTotal, backends.Profile{Backend: risingwave.Name, Settings: map[string]string{"TimeZone": "CET"}}, detached)
	fails(t, err, backends.ErrRefused, "timezone")
}

func TestNotesSayWhereRowsMayDiffer(t *testing.T) {
	notes := func(value expr.Output) string {
		compiled, err := backends.Compile(discarding(readings(topic).Select(value)), offline, backends.RunOptions{})
		must(t, err)
		return strings.Join(compiled.Program.Notes(), " ")
	}
	const null = "yields NULL"
	same(t, true, strings.Contains(notes(amount.Add(amount).As("sum")), null))
	same(t, true, strings.Contains(notes(key.Cast(types.Int32).As("number")), null))
	same(t, false, strings.Contains(notes(key), null))
	same(t, true, strings.Contains(notes(key), "egret_j.readings_rejected"))
}

func TestAFilterThatWouldExplodeIsRefused(t *testing.T) {
	value := amount.Div(amount)
	for range 50 {
		value = value.Ln().Sqrt()
	}
	_, err := backends.Compile(discarding(readings(topic).Select(value.As("deep"))), offline, backends.RunOptions{})
	must(t, err)
	_, err = backends.Compile(discarding(readings(topic).Filter(value.Gt(amount))), offline, backends.RunOptions{})
	fails(t, err, backends.ErrRefused, "deeply nested")
}
