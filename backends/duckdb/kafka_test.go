//go:build cgo

package duckdb_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/internal/enginetest"
)

func ids(from connectors.Source) expr.Table { return expr.CreateSource("in", from, id) }

func TestKafkaGivesCommittedRecordsOnce(t *testing.T) {
	p, topic := newPlace(t), enginetest.NewTopic(t, 1)
	topic.Produce(t, 0, event(0, 1))
	aborted, committed := topic.Begin(t, 0, event(0, -1), "not even JSON"), topic.Begin(t, 0, event(0, 2))
	topic.Produce(t, 0, event(0, 3))
	p.gives(ids(topic.Connector()), backends.Once, "1")

	var got collector
	job := p.start(jobOf(ids(topic.Connector()), got.sink()))
	committed(true)
	aborted(false)
	p.await(job, &got, "2", "3")
	p.must(job.Stop(t.Context()))

	topic.Begin(t, 0, event(0, -2))(false)
	p.gives(ids(topic.Connector()), backends.Once)
	p.gives(ids(topic.Connector()), backends.Batch, "1", "2", "3")
}

func TestKafkaReadsEveryCompression(t *testing.T) {
	p, topic := newPlace(t), enginetest.NewTopic(t, 1)
	for _, compression := range []kafka.Compression{kafka.Gzip, kafka.Snappy, kafka.Lz4, kafka.Zstd} {
		records := kafka.NewRecordReader(kafka.Record{Value: kafka.NewBytes([]byte(event(0, int(compression))))})
		response, err := topic.Client.Produce(t.Context(), &kafka.ProduceRequest{Topic: topic.Name, RequiredAcks: kafka.RequireAll, Compression: compression, Records: records})
		p.must(err)
		p.must(response.Error)
	}
	p.gives(ids(topic.Connector()), backends.Batch, "1", "2", "3", "4")
}

func TestKafkaStartAndMetadata(t *testing.T) {
	topic, soon := enginetest.NewTopic(t, 2), time.Now().Truncate(time.Second).UTC()
	topic.Send(t,
		enginetest.Record{Partition: 1, Time: soon.Add(-time.Minute), Value: []byte("old")},
		enginetest.Record{Partition: 1, Time: soon, Key: []byte("k"), Value: []byte("new")},
		enginetest.Record{Partition: 1, Time: soon})
	source := topic.Connector()
	source.Format, source.Start = connectors.Raw{}, connectors.Start{At: soon}
	source.Metadata = connectors.KafkaMetadata{Key: "key", Partition: "partition", Offset: "id", Timestamp: "at"}
	stamp := soon.Format("2006-01-02T15:04:05.000000Z")
	newPlace(t).gives(expr.CreateSource("in", source, col.String("key"), col.Int32("partition"), id, at, name), backends.Once,
		`"k" 1 1 `+stamp+` "new"`, `NULL 1 2 `+stamp+` NULL`)

	// Where "latest" was is saved, even if no record came.
	p, latest := newPlace(t), topic.Connector()
	latest.Start.Latest = true
	p.gives(ids(latest), backends.Once)
	topic.Produce(t, 0, event(0, 1), "", `{"id":"x"}`)
	_, err := p.collect(ids(latest), backends.Once)
	p.says(err, `at partition 0, offset 2: field "id" value "x"`)
	latest.BadRecords = connectors.Skip
	p.gives(ids(latest), backends.Once, "1")
}

func TestKafkaWatermarkFollowsTheSlowestPartition(t *testing.T) {
	p, topic := newPlace(t), enginetest.NewTopic(t, 2)
	table := perMinute(expr.CreateSource("in", topic.Connector(), at, id).Watermark(at, time.Second))
	topic.Produce(t, 0, event(0, 1), event(600, 0))
	p.gives(table, backends.Once)
	if notes := fmt.Sprint(p.status().Notes); !strings.Contains(notes, "Partition 1") {
		t.Errorf("the notes are %s", notes)
	}
	topic.Produce(t, 1, event(10, 2), event(70, 4))
	p.gives(table, backends.Once, "0 3")
	topic.Produce(t, 1, event(5, 100), event(80, 8), event(121, 0))
	p.gives(table, backends.Once, "1 12")
	if status := p.status(); *status.LateRows != 1 || !status.Watermark.Equal(midnight.Add(2*time.Minute)) {
		t.Errorf("%d rows were late, and the watermark is %s", *status.LateRows, status.Watermark)
	}
}

func TestIdlePartitionsAndSourcesDoNotStall(t *testing.T) {
	p, busy, silent := newPlace(t), enginetest.NewTopic(t, 3), enginetest.NewTopic(t, 1)
	source := func(name string, topic *enginetest.Topic) expr.Table {
		return expr.CreateSource(name, topic.Connector(), at, id).Watermark(at, time.Second).IdleAfter(200 * time.Millisecond)
	}
	busy.Produce(t, 0, event(10, 1), event(40, 1), event(90, 1))
	var got collector
	p.await(p.start(jobOf(perMinute(source("busy", busy).Union(source("silent", silent))), got.sink())), &got, "0 2")
}

func TestAddedPartitionsAreRead(t *testing.T) {
	p, topic := newPlace(t), enginetest.NewTopic(t, 1)
	var got collector
	job := p.start(jobOf(ids(topic.Connector()), got.sink()))
	response, err := topic.Client.CreatePartitions(t.Context(), &kafka.CreatePartitionsRequest{Topics: []kafka.TopicPartitionsConfig{{Name: topic.Name, Count: 2}}})
	p.must(err)
	p.must(response.Errors[topic.Name])
	enginetest.Eventually(t, func() error {
		records := kafka.NewRecordReader(kafka.Record{Value: kafka.NewBytes([]byte(event(0, 1)))})
		response, err := topic.Client.Produce(t.Context(), &kafka.ProduceRequest{Topic: topic.Name, Partition: 1, RequiredAcks: kafka.RequireAll, Records: records})
		if err != nil {
			return err
		}
		return response.Error
	})
	p.await(job, &got, "1")
}

func TestDeletedOffsetsStopTheJob(t *testing.T) {
	p, topic := newPlace(t), enginetest.NewTopic(t, 1)
	topic.Produce(t, 0, event(0, 1))
	p.gives(ids(topic.Connector()), backends.Once, "1")
	topic.Produce(t, 0, event(0, 2), event(0, 3))
	topic.DeleteBefore(t, 2)
	_, err := p.collect(ids(topic.Connector()), backends.Once)
	p.says(err, "no longer has offset 1", "drop the job")
	newPlace(t).gives(ids(topic.Connector()), backends.Once, "3")
}

func TestMissingTopicLeavesNothing(t *testing.T) {
	p, topic := newPlace(t), enginetest.NewTopic(t, 1).Connector()
	missing := topic
	missing.Topic += "-missing"
	p.says(p.run(jobOf(ids(missing), topic), backends.Stream), `source "in"`, "does not exist")
	p.says(p.run(jobOf(ids(topic), missing), backends.Stream), `sink "out"`, "does not exist")
	p.same(p.files("state"))
}

func TestKafkaSecurity(t *testing.T) {
	secure := enginetest.SecureKafka(t)
	authority := &connectors.TLS{CAFile: secure.CAFile}
	login := func(broker string, mechanism connectors.Mechanism, tls *connectors.TLS, password string) connectors.Kafka {
		return connectors.Kafka{Brokers: []string{broker}, Mechanism: mechanism, TLS: tls, Username: secure.Username, Password: connectors.SecretText(password)}
	}
	for title, c := range map[string]struct {
		connector connectors.Kafka
		want      error
	}{
		"plain":          {login(secure.SASL, connectors.Plain, nil, secure.Password), nil},
		"scram 256":      {login(secure.SASL, connectors.ScramSHA256, nil, secure.Password), nil},
		"scram 512, tls": {login(secure.SASLTLS, connectors.ScramSHA512, authority, secure.Password), nil},
		"tls":            {connectors.Kafka{Brokers: []string{secure.TLS}, TLS: authority}, nil},
		"wrong password": {login(secure.SASL, connectors.Plain, nil, "hunter2"), backends.ErrUnauthorized},
		"untrusted":      {connectors.Kafka{Brokers: []string{secure.TLS}, TLS: &connectors.TLS{}}, backends.ErrUnreachable},
	} {
		t.Run(title, func(t *testing.T) {
			p, in, out := newPlace(t), enginetest.NewTopic(t, 1), enginetest.NewTopic(t, 1)
			in.Produce(t, 0, event(0, 1))
			source, sink := c.connector, c.connector
			source.Topic, sink.Topic = in.Name, out.Name
			if err := p.run(jobOf(ids(source), sink), backends.Once); !errors.Is(err, c.want) || strings.Contains(fmt.Sprint(err), "hunter2") {
				t.Fatalf("got %v, want %v", err, c.want)
			}
			if c.want == nil {
				p.same(out.Values(t), `{"id":1}`)
			}
		})
	}
}

func TestUpsertTopics(t *testing.T) {
	for _, c := range []struct {
		key  connectors.Format
		want string
	}{{connectors.JSON{}, `{"name":"p"}`}, {connectors.CSV{}, "p"}, {connectors.Raw{}, "p"}} {
		t.Run(c.key.Name(), func(t *testing.T) {
			p, reader, topic := newPlace(t), newPlace(t), enginetest.NewTopic(t, 3)
			upserts := topic.Connector()
			upserts.Upsert, upserts.Key, upserts.KeyFormat = true, []string{"name"}, c.key
			counts := expr.CreateSource("in", p.in(nil), name).GroupBy(name).Agg(n.Set(expr.Count())).Filter(n.Lt(lit.Int(3)))
			read := expr.CreateSource("in", upserts, name, n)
			for _, want := range [][]string{{`"p" 1`}, {`-"p" 1`, `"p" 2`}, {`-"p" 2`}} {
				p.append("a", lines(`{"name":"p"}`))
				p.must(p.run(jobOf(counts, upserts), backends.Once))
				reader.gives(read, backends.Once, want...)
			}
			records := topic.Read(t)
			if last := records[len(records)-1]; len(records) != 3 || string(last.Key) != c.want || last.Value != nil || last.Offset != 2 {
				t.Errorf("the topic holds %v", records)
			}
			reader.gives(read, backends.Batch)
		})
	}
}

func TestDebezium(t *testing.T) {
	for _, wrapped := range []bool{false, true} {
		t.Run(fmt.Sprint("wrapped ", wrapped), func(t *testing.T) {
			p, topic := newPlace(t), enginetest.NewTopic(t, 1)
			send := func(op, before, after string) {
				value := fmt.Sprintf(`{"before":%s,"after":%s,"op":%q}`, before, after, op)
				if wrapped {
					value = `{"schema":{},"payload":` + value + "}"
				}
				topic.Produce(t, 0, value)
			}
			source := topic.Connector()
			source.Format = connectors.Debezium{Key: []string{"id"}, Wrapped: wrapped}
			table := expr.CreateSource("in", source, id, name)
			send("r", "null", `{"id":1,"name":"a"}`)
			send("c", "null", `{"id":2,"name":"b"}`)
			send("c", "null", `{"id":3,"name":"c"}`)
			p.gives(table, backends.Once, `1 "a"`, `2 "b"`, `3 "c"`)

			send("u", "null", `{"id":1,"name":"A"}`)
			send("u", "null", `{"id":1,"name":"A"}`) // Debezium repeats events after a crash
			send("d", `{"id":2,"name":null}`, "null")
			topic.Send(t, enginetest.Record{Key: []byte(`{"id":2}`)})
			send("u", `{"id":3,"name":"c"}`, `{"id":4,"name":"c"}`)
			p.gives(table, backends.Once, `-1 "a"`, `1 "A"`, `-2 "b"`, `-3 "c"`, `4 "c"`)
			p.gives(table, backends.Batch, `1 "A"`, `4 "c"`)

			send("t", "null", "null")
			_, err := p.collect(table, backends.Once)
			p.says(err, "offset 8", "is not a Debezium event")
		})
	}
}
