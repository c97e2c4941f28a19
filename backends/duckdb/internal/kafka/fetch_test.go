package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/segmentio/kafka-go/protocol"

	"github.com/egret/egret/backends/duckdb/internal/codec"
)

// Transactions and compression are tested against a real broker, in the
// backend's tests. These are the batches that a broker makes only over time.

// batchOf has kafka-go encode a batch, and then sets the fields that a broker does.
func batchOf(t testing.TB, base int64, lastDelta uint32, attributes protocol.Attributes, values ...string) []byte {
	t.Helper()
	var records []protocol.Record
	for i, value := range values {
		records = append(records, protocol.Record{Time: time.UnixMilli(int64(1000 + i)), Value: protocol.NewBytes([]byte(value))})
	}
	var encoded bytes.Buffer
	if _, err := (&protocol.RecordSet{Version: 2, Attributes: attributes, Records: protocol.NewRecordReader(records...)}).WriteTo(&encoded); err != nil {
		t.Fatal(err)
	}
	batch := encoded.Bytes()[4:]
	binary.BigEndian.PutUint64(batch, uint64(base))
	binary.BigEndian.PutUint32(batch[23:], lastDelta)
	binary.BigEndian.PutUint32(batch[17:], crc32.Checksum(batch[21:], castagnoli))
	return batch
}

func TestBatches(t *testing.T) {
	compacted, stamped := batchOf(t, 10, 9, 0, "passed", "a"), batchOf(t, 20, 1, logAppendTime, "", "c")
	got := Fetched{Next: 11}
	if err := got.addBatches(compacted, nil); err != nil || got.Next != 20 {
		t.Fatalf("a compacted batch ends at %d, %v, want 20", got.Next, err)
	}
	if err := got.addBatches(append(stamped, compacted[:30]...), nil); err != nil || got.Next != 22 {
		t.Fatalf("a response that is cut short ends at %d, %v, want 22", got.Next, err)
	}
	want := []codec.Message{
		{Offset: 11, Millis: 1001, Value: []byte("a")}, {Offset: 20, Millis: 1001, Value: []byte{}}, {Offset: 21, Millis: 1001, Value: []byte("c")},
	}
	if diff := cmp.Diff(want, got.Records); diff != "" {
		t.Error(diff)
	}

	compacted[len(compacted)-2]++
	if err := new(Fetched).addBatches(compacted, nil); !errors.Is(err, errUnreadable) || passing(err) {
		t.Errorf("a damaged batch gave %v, want an error that is not retried", err)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(batchOf(f, 0, 1, 0, "a", "b")[61:], int32(2))
	f.Fuzz(func(t *testing.T, data []byte, count int32) {
		_, _ = parseFetch(data, 0)
		var fetched Fetched
		if err := fetched.addRecords(recordBatch{count: count, records: data}); err == nil && len(fetched.Records) > len(data) {
			t.Errorf("%d bytes gave %d records", len(data), len(fetched.Records))
		}
	})
}
