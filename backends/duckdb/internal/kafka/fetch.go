package kafka

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"github.com/egret/egret/backends/duckdb/internal/codec"
)

// kafka-go routes, authenticates and sends a fetch, but the response is read
// here. Its own readers return aborted records, lose the end of a batch that
// compaction has thinned, and ignore broker-assigned timestamps.

const (
	fetchVersion = 11 // Kafka 2.3 and later
	// maxFetched bounds one response, and one batch once decompressed.
	maxFetched = 256 << 20

	logAppendTime protocol.Attributes = 1 << 3
)

var (
	errUnreadable = errors.New("the broker's response cannot be read")
	castagnoli    = crc32.MakeTable(crc32.Castagnoli)
)

// rawFetch is a fetch of one partition whose response stays undecoded.
type rawFetch struct{ *fetch.Request }

type rawResponse []byte

func (rawResponse) ApiKey() protocol.ApiKey { return protocol.Fetch } //nolint:revive,staticcheck // kafka-go's spelling

func (rawFetch) Required(map[protocol.ApiKey]int16) bool { return true }

func (f rawFetch) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	if err := protocol.WriteRequest(conn, fetchVersion, 0, clientID, f.Request); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxFetched {
		return nil, fmt.Errorf("%w: it has %d bytes, and the limit is %d", errUnreadable, size, maxFetched)
	}
	response := make(rawResponse, size)
	_, err := io.ReadFull(conn, response)
	return response, err
}

type abortedTransaction struct{ producer, firstOffset int64 }

// parseFetch returns the committed records from the given offset on.
func parseFetch(response []byte, offset int64) (Fetched, error) {
	in := wire{rest: response}
	in.take(4 + 4) // correlation id, throttle time
	code := in.int16()
	if code != 0 {
		return Fetched{}, kafkago.Error(code)
	}
	in.take(4 + 4)           // session id, count of topics
	in.take(int(in.int16())) // topic
	in.take(4 + 4)           // count of partitions, partition
	if code = in.int16(); code != 0 {
		return Fetched{}, kafkago.Error(code)
	}
	in.take(8) // high watermark
	stable := in.int64()
	in.take(8) // log start
	var aborted []abortedTransaction
	for n := in.int32(); n > 0 && !in.short; n-- {
		aborted = append(aborted, abortedTransaction{in.int64(), in.int64()})
	}
	in.take(4) // preferred replica
	batches := in.take(max(0, int(in.int32())))
	if in.short {
		return Fetched{}, errUnreadable
	}
	fetched := Fetched{Next: offset}
	err := fetched.addBatches(batches, aborted)
	fetched.Lag = max(0, stable-fetched.Next)
	return fetched, err
}

func (f *Fetched) addBatches(batches []byte, aborted []abortedTransaction) error {
	slices.SortFunc(aborted, func(a, b abortedTransaction) int { return cmp.Compare(a.firstOffset, b.firstOffset) })
	aborting := map[int64]bool{}
	for in := (wire{rest: batches}); len(in.rest) > 0 && f.size < maxFetched; {
		base := in.int64()
		body := in.take(int(in.int32()))
		if in.short {
			return nil // the broker cuts the last batch at the size asked for
		}
		batch, err := parseBatch(base, body)
		if err != nil {
			return fmt.Errorf("%w at offset %d: %w", errUnreadable, base, err)
		}
		for ; len(aborted) > 0 && aborted[0].firstOffset <= batch.last; aborted = aborted[1:] {
			aborting[aborted[0].producer] = true
		}
		switch {
		case batch.attributes.Control():
			delete(aborting, batch.producer)
		case batch.attributes.Transactional() && aborting[batch.producer]:
		default:
			if err := f.addRecords(batch); err != nil {
				return fmt.Errorf("%w at offset %d: %w", errUnreadable, base, err)
			}
		}
		f.Next = max(f.Next, batch.last+1)
	}
	return nil
}

type recordBatch struct {
	attributes            protocol.Attributes
	base, last            int64
	baseMillis, maxMillis int64
	producer              int64
	count                 int32
	records               []byte
}

func parseBatch(base int64, body []byte) (recordBatch, error) {
	in := wire{rest: body}
	in.take(4) // leader epoch
	if magic := in.take(1); in.short || magic[0] != 2 {
		return recordBatch{}, errors.New("the records are in a format from before Kafka 0.11")
	}
	if checksum := uint32(in.int32()); checksum != crc32.Checksum(in.rest, castagnoli) {
		return recordBatch{}, errors.New("the checksum is wrong")
	}
	batch := recordBatch{
		base:       base,
		attributes: protocol.Attributes(in.int16()),
		last:       base + int64(in.int32()),
		baseMillis: in.int64(),
		maxMillis:  in.int64(),
		producer:   in.int64(),
	}
	in.take(2 + 4) // producer epoch, base sequence
	batch.count = in.int32()
	batch.records = in.rest
	return batch, nil
}

func (f *Fetched) addRecords(batch recordBatch) error {
	plain, err := batch.decompress()
	if err != nil {
		return err
	}
	f.size += len(plain)
	in := wire{rest: plain}
	f.Records = slices.Grow(f.Records, max(0, min(int(batch.count), fetchBytes/64)))
	for range batch.count {
		fields := wire{rest: in.take(int(in.varint()))}
		fields.take(1) // attributes
		record := codec.Message{
			Millis: batch.baseMillis + fields.varint(),
			Offset: batch.base + fields.varint(),
			Key:    fields.bytes(),
			Value:  fields.bytes(),
		}
		if fields.short {
			return errors.New("a record is cut short")
		}
		if batch.attributes&logAppendTime != 0 {
			record.Millis = batch.maxMillis
		}
		if record.Offset >= f.Next {
			f.Records = append(f.Records, record)
		}
	}
	return nil
}

func (b recordBatch) decompress() ([]byte, error) {
	compression := b.attributes.Compression()
	if compression == 0 || b.count == 0 {
		return b.records, nil
	}
	method := compression.Codec()
	if method == nil {
		return nil, fmt.Errorf("compression %d is unknown", compression)
	}
	reader := method.NewReader(bytes.NewReader(b.records))
	plain, err := io.ReadAll(io.LimitReader(reader, maxFetched+1))
	if len(plain) > maxFetched {
		err = fmt.Errorf("a batch has more than %d bytes", maxFetched)
	}
	return plain, errors.Join(err, reader.Close())
}

// wire reads Kafka's primitives. Past the end it gives zeros and sets short.
type wire struct {
	rest  []byte
	short bool
}

func (w *wire) take(n int) []byte {
	if n < 0 || n > len(w.rest) {
		w.rest, w.short = nil, true
		return nil
	}
	taken := w.rest[:n:n]
	w.rest = w.rest[n:]
	return taken
}

func (w *wire) fixed(size int) (n uint64) {
	for _, b := range w.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (w *wire) int16() int16 { return int16(w.fixed(2)) }
func (w *wire) int32() int32 { return int32(w.fixed(4)) }
func (w *wire) int64() int64 { return int64(w.fixed(8)) }

func (w *wire) varint() int64 {
	n, size := binary.Varint(w.rest)
	w.take(cmp.Or(size, -1))
	return n
}

func (w *wire) bytes() []byte {
	if size := w.varint(); size >= 0 {
		return w.take(int(size))
	}
	return nil
}
