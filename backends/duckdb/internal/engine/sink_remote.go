//go:build cgo

package engine

import (
	"context"
	"database/sql/driver"

	"github.com/egret/egret/backends/duckdb/internal/kafka"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/pgsink"
)

type kafkaWriter struct {
	outbox
	topic    *kafka.Topic
	producer *kafka.Writer
}

func openKafkaWriter(ctx context.Context, box outbox, connector connectors.Kafka, j *job) (writer, error) {
	topic, err := kafka.Dial(ctx, connector, box.Password, j.outage)
	if err != nil {
		return nil, err
	}
	return kafkaWriter{box, topic, topic.Writer()}, nil
}

func (w kafkaWriter) close() { w.topic.Close() }

func (w kafkaWriter) deliver(ctx context.Context, d delivery) error {
	fetch := func(from, to int64) ([]kafka.Message, error) {
		messages := make([]kafka.Message, 0, to-from)
		err := w.db.Scan(ctx, w.page("key, value", from, to), func(row []driver.Value) error {
			messages = append(messages, kafka.Message{Key: blob(row[0]), Value: blob(row[1])})
			return nil
		})
		return messages, err
	}
	for messages, err := range ahead(d.Rows, pageRows, fetch) {
		if err == nil {
			err = w.producer.Write(ctx, messages)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// blob is nil only for NULL.
func blob(value driver.Value) []byte {
	data, present := value.([]byte)
	if present && data == nil {
		return []byte{}
	}
	return data
}

type postgresWriter struct {
	outbox
	table *pgsink.Writer
}

func openPostgresWriter(ctx context.Context, box outbox, connector connectors.Postgres, j *job) (writer, error) {
	config := pgsink.Config{Connector: connector, Password: box.Password, Settings: j.Options.Raw(connector.Options), Schema: box.Schema, Key: box.Key}
	if j.state != nil {
		config.ID = j.writerID(box.Sink)
	}
	table, err := pgsink.Open(ctx, config)
	return postgresWriter{box, table}, err
}

func (w postgresWriter) close() { w.table.Close() }

func (w postgresWriter) deliver(ctx context.Context, d delivery) error {
	return w.table.Write(ctx, d.Batch, func(send func([]types.Row, []connectors.Change) error) error { return w.pages(ctx, d, send) })
}
