package kafka

import (
	"context"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"
)

const (
	// produceBytes keeps a batch well under a broker's default limit of 1 MiB.
	produceBytes = 512 << 10
	// recordOverhead is more than the framing of one record.
	recordOverhead = 32
)

// Message is a record to write. A nil Key is no key, and a nil Value a tombstone.
type Message struct{ Key, Value []byte }

// Writer writes to a topic. Keys go to the partitions that Java clients pick,
// and keep their order.
type Writer struct {
	topic *Topic
	turn  int // of the partitions, for messages with no key
}

// Writer returns a writer, which is for one goroutine.
func (t *Topic) Writer() *Writer { return &Writer{topic: t} }

// Write returns once every in-sync replica has all the messages. After an
// error, or a retry that it makes itself, some may have been written twice.
func (w *Writer) Write(ctx context.Context, messages []Message) error {
	var count int
	err := w.topic.retry(ctx, func(ctx context.Context) (err error) {
		count, err = w.topic.partitions(ctx)
		return err
	})
	if err == nil {
		group, ctx := errgroup.WithContext(ctx)
		for partition, share := range w.spread(messages, count) {
			group.Go(func() error { return w.topic.produce(ctx, partition, share) })
		}
		err = group.Wait()
	}
	if err != nil {
		return fmt.Errorf("writing to the Kafka topic %q: %w", w.topic.name, err)
	}
	return nil
}

func (w *Writer) spread(messages []Message, count int) [][]Message {
	partitions, shares := make([]int, count), make([][]Message, count)
	for i := range partitions {
		partitions[i], shares[i] = i, make([]Message, 0, len(messages)/count+1)
	}
	for _, message := range messages {
		var partition int
		if message.Key != nil {
			partition = kafkago.Murmur2Balancer{Consistent: true}.Balance(kafkago.Message{Key: message.Key}, partitions...)
		} else {
			// Taking turns record by record keeps a reader's watermarks in step.
			partition = w.turn % count
			w.turn++
		}
		shares[partition] = append(shares[partition], message)
	}
	return shares
}

func (t *Topic) produce(ctx context.Context, partition int, messages []Message) error {
	for len(messages) > 0 {
		batch := messages[:fitting(messages)]
		messages = messages[len(batch):]
		err := t.retry(ctx, func(ctx context.Context) error {
			records := make([]kafkago.Record, len(batch))
			for i, message := range batch {
				records[i] = kafkago.Record{Key: kafkago.NewBytes(message.Key), Value: kafkago.NewBytes(message.Value)}
			}
			response, err := t.shared.Client.Produce(ctx, &kafkago.ProduceRequest{
				Topic: t.name, Partition: partition, RequiredAcks: kafkago.RequireAll, Records: kafkago.NewRecordReader(records...),
			})
			if err != nil {
				return err
			}
			return response.Error
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// fitting returns how many of the messages go in one batch: at least one.
func fitting(messages []Message) int {
	size := 0
	for i, message := range messages {
		if size += len(message.Key) + len(message.Value) + recordOverhead; size > produceBytes && i > 0 {
			return i
		}
	}
	return len(messages)
}
