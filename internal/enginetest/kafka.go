package enginetest

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/internal/engines"
)

// Kafka returns the host:port of the broker's plaintext listener.
func Kafka(t testing.TB) string {
	t.Helper()
	return require(t, "Kafka", engines.EnvKafka)
}

// Security describes the broker's protected listeners. They serve the same
// topics as the plaintext one.
type Security struct {
	SASL, TLS, SASLTLS string // Each is host:port.
	CAFile             string // The PEM authority, made when the broker started.
	Username, Password string // For PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512.
}

// SecureKafka returns the broker's protected listeners.
func SecureKafka(t testing.TB) Security {
	t.Helper()
	return Security{
		SASL:     require(t, "Kafka", engines.EnvKafkaSASL),
		TLS:      require(t, "Kafka", engines.EnvKafkaTLS),
		SASLTLS:  require(t, "Kafka", engines.EnvKafkaSASLTLS),
		CAFile:   require(t, "Kafka", engines.EnvKafkaCA),
		Username: require(t, "Kafka", engines.EnvKafkaUser),
		Password: require(t, "Kafka", engines.EnvKafkaPassword),
	}
}

// A Topic is a Kafka topic that is deleted when its test ends.
type Topic struct {
	Name       string
	Partitions int
	// Client reaches the broker, for requests that have no method here.
	Client *kafka.Client
}

// A Record is one message. A nil Key or Value is absent, not empty.
type Record struct {
	Partition  int
	Offset     int64 // Set by the broker.
	Time       time.Time
	Key, Value []byte
}

// NewTopic creates a topic. Create it before starting the job that uses it, so
// that the job is stopped before the topic goes.
func NewTopic(t testing.TB, partitions int) *Topic {
	t.Helper()
	transport := &kafka.Transport{MetadataTTL: time.Second}
	topic := &Topic{
		Name: Name(t), Partitions: partitions,
		Client: &kafka.Client{Addr: kafka.TCP(Kafka(t)), Transport: transport, Timeout: time.Minute},
	}
	created, err := topic.Client.CreateTopics(t.Context(), &kafka.CreateTopicsRequest{
		Topics: []kafka.TopicConfig{{Topic: topic.Name, NumPartitions: partitions, ReplicationFactor: 1}},
	})
	must(t, err)
	must(t, created.Errors[topic.Name])
	t.Cleanup(func() {
		defer transport.CloseIdleConnections()
		ctx := Context(t)
		Eventually(t, func() error {
			_, err := topic.Client.DeleteTopics(ctx, &kafka.DeleteTopicsRequest{Topics: []string{topic.Name}})
			return err
		})
	})
	topic.Read(t) // Returns once every partition has a leader.
	return topic
}

// Connector returns the topic as a JSON source or sink.
func (topic *Topic) Connector() connectors.Kafka {
	return connectors.Kafka{Brokers: []string{topic.Client.Addr.String()}, Topic: topic.Name}
}

// Reconnect drops the topic's connections, which a restart of the broker leaves dead.
func (topic *Topic) Reconnect() {
	if transport, ok := topic.Client.Transport.(*kafka.Transport); ok {
		transport.CloseIdleConnections()
	}
}

// Produce appends values with no key to one partition, in one batch.
func (topic *Topic) Produce(t testing.TB, partition int, values ...string) {
	t.Helper()
	topic.Send(t, keyless(partition, values)...)
}

// Send appends records, in one batch for each partition.
func (topic *Topic) Send(t testing.TB, records ...Record) {
	t.Helper()
	batches := map[int][]Record{}
	for _, record := range records {
		batches[record.Partition] = append(batches[record.Partition], record)
	}
	for partition, batch := range batches {
		Eventually(t, func() error {
			response, err := topic.Client.Produce(t.Context(), &kafka.ProduceRequest{
				Topic: topic.Name, Partition: partition, RequiredAcks: kafka.RequireAll, Records: recordReader(batch),
			})
			must(t, err)
			// Only an outright refusal is safe to repeat.
			if errors.Is(response.Error, kafka.NotLeaderForPartition) {
				return response.Error
			}
			must(t, response.Error)
			return nil
		})
	}
}

// Values returns the values of [Topic.Read]. A tombstone is the empty string.
func (topic *Topic) Values(t testing.TB) []string {
	t.Helper()
	var values []string
	for _, record := range topic.Read(t) {
		values = append(values, string(record.Value))
	}
	return values
}

// Await waits for at least n committed records, and returns the values of all.
func (topic *Topic) Await(t testing.TB, n int) (values []string) {
	t.Helper()
	Eventually(t, func() error {
		if values = topic.Values(t); len(values) < n {
			return fmt.Errorf("topic %s has %d of %d records: %.2000s", topic.Name, len(values), n, fmt.Sprint(values))
		}
		return nil
	})
	return values
}

func keyless(partition int, values []string) []Record {
	records := make([]Record, len(values))
	for i, value := range values {
		records[i] = Record{Partition: partition, Value: []byte(value)}
	}
	return records
}

func recordReader(records []Record) kafka.RecordReader {
	converted := make([]kafka.Record, len(records))
	for i, record := range records {
		converted[i] = kafka.Record{Time: record.Time, Key: kafka.NewBytes(record.Key), Value: kafka.NewBytes(record.Value)}
	}
	return kafka.NewRecordReader(converted...)
}
