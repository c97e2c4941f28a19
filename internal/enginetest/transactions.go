package enginetest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
)

// kafka-go neither writes transactions nor hides aborted ones, so both are done
// here. The reader follows the commit markers and shares no code with the
// embedded backend's, which it is used to check.

// Read returns the committed records that the topic holds now, by partition and offset.
func (topic *Topic) Read(t testing.TB) (records []Record) {
	t.Helper()
	for partition := range topic.Partitions {
		Eventually(t, func() error {
			committed, err := topic.readPartition(t.Context(), partition)
			records = append(records, committed...)
			return err
		})
	}
	return records
}

func (topic *Topic) readPartition(ctx context.Context, partition int) ([]Record, error) {
	const commitMarker = 1
	var committed []Record
	open := map[int64][]Record{} // By producer.
	for offset := kafka.FirstOffset; ; {
		response, err := topic.Client.Fetch(ctx, &kafka.FetchRequest{
			Topic: topic.Name, Partition: partition, Offset: offset, MaxBytes: 32 << 20, IsolationLevel: kafka.ReadCommitted,
		})
		if err != nil {
			return nil, err
		} else if response.Error != nil {
			return nil, response.Error
		}
		stream, ok := response.Records.(*protocol.RecordStream)
		if !ok {
			stream = &protocol.RecordStream{}
		}
		for _, batch := range stream.Records {
			switch batch := batch.(type) {
			case *protocol.ControlBatch:
				marker, err := batch.ReadControlRecord()
				if err != nil {
					return nil, err
				}
				if marker.Type == commitMarker {
					committed = append(committed, open[batch.ProducerID]...)
				}
				delete(open, batch.ProducerID)
				offset = marker.Offset + 1
			case *protocol.RecordBatch:
				records, err := readBatch(batch, partition)
				if err != nil {
					return nil, err
				}
				if batch.Attributes.Transactional() {
					open[batch.ProducerID] = append(open[batch.ProducerID], records...)
				} else {
					committed = append(committed, records...)
				}
				offset = batch.BaseOffset + int64(len(records))
			}
		}
		if len(stream.Records) == 0 || offset >= response.LastStableOffset {
			slices.SortFunc(committed, func(a, b Record) int { return cmp.Compare(a.Offset, b.Offset) })
			return committed, nil
		}
	}
}

func readBatch(batch *protocol.RecordBatch, partition int) ([]Record, error) {
	var records []Record
	for {
		record, err := batch.ReadRecord()
		if errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		key, keyErr := kafka.ReadAll(record.Key)
		value, valueErr := kafka.ReadAll(record.Value)
		if err := errors.Join(keyErr, valueErr); err != nil {
			return nil, err
		}
		records = append(records, Record{Partition: partition, Offset: record.Offset, Time: record.Time, Key: key, Value: value})
	}
}

// Begin appends values to a partition inside a new transaction, and returns the
// function that commits or aborts it.
func (topic *Topic) Begin(t testing.TB, partition int, values ...string) (end func(commit bool)) {
	t.Helper()
	ctx, id := t.Context(), Name(t)
	var producer kafka.ProducerSession
	Eventually(t, func() error { // The coordinator starts on first use.
		response, err := topic.Client.InitProducerID(ctx, &kafka.InitProducerIDRequest{
			TransactionalID: id, TransactionTimeoutMs: int(Patience.Milliseconds()), ProducerID: -1, ProducerEpoch: -1,
		})
		if err != nil {
			return err
		}
		producer = *response.Producer
		return response.Error
	})
	added, err := topic.Client.AddPartitionsToTxn(ctx, &kafka.AddPartitionsToTxnRequest{
		TransactionalID: id, ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch,
		Topics: map[string][]kafka.AddPartitionToTxn{topic.Name: {{Partition: partition}}},
	})
	must(t, err)
	must(t, added.Topics[topic.Name][0].Error)

	var encoded bytes.Buffer
	set := protocol.RecordSet{Version: 2, Attributes: protocol.Transactional, Records: recordReader(keyless(partition, values))}
	_, err = set.WriteTo(&encoded)
	must(t, err)
	batch := encoded.Bytes()[4:] // The positions below are those of Kafka's record batch header.
	binary.BigEndian.PutUint64(batch[43:], uint64(producer.ProducerID))
	binary.BigEndian.PutUint16(batch[51:], uint16(producer.ProducerEpoch))
	binary.BigEndian.PutUint32(batch[53:], 0) // The first sequence number.
	binary.BigEndian.PutUint32(batch[17:], crc32.Checksum(batch[21:], crc32.MakeTable(crc32.Castagnoli)))
	produced, err := topic.Client.RawProduce(ctx, &kafka.RawProduceRequest{
		Topic: topic.Name, Partition: partition, RequiredAcks: kafka.RequireAll, TransactionalID: id,
		RawRecords: protocol.RawRecordSet{Reader: &encoded},
	})
	must(t, err)
	must(t, produced.Error)

	return func(commit bool) {
		t.Helper()
		ended, err := topic.Client.EndTxn(ctx, &kafka.EndTxnRequest{
			TransactionalID: id, ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch, Committed: commit,
		})
		must(t, err)
		must(t, ended.Error)
	}
}
