package connect

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// decode yields the records of one Arrow stream, and reports whether to go on.
func decode(stream []byte, yield func(arrow.Record, error) bool) bool {
	reader, err := ipc.NewReaderFromMessageReader(&messages{stream})
	if err == nil {
		defer reader.Release()
		for reader.Next() {
			if !yield(reader.Record(), nil) {
				return false
			}
		}
		err = reader.Err()
	}
	if err != nil {
		yield(nil, fmt.Errorf("decode Spark's result: %w", err))
	}
	return err == nil
}

// messages reads an Arrow stream in place. Arrow's own reader would copy each body once more.
type messages struct{ unread []byte }

func (*messages) Retain()  {}
func (*messages) Release() {}

func (m *messages) Message() (*ipc.Message, error) {
	const prefix = 8 // a marker, and the size of the metadata
	if len(m.unread) == 0 {
		return nil, io.EOF
	}
	sizes, err := m.take(prefix)
	if err != nil {
		return nil, err
	}
	meta, err := m.take(int64(binary.LittleEndian.Uint32(sizes.Bytes()[4:])))
	if err != nil {
		return nil, err
	} else if meta.Len() == 0 {
		return nil, io.EOF
	}
	body, err := m.take(ipc.NewMessage(meta, meta).BodyLen())
	if err != nil {
		return nil, err
	}
	return ipc.NewMessage(meta, body), nil
}

func (m *messages) take(n int64) (*memory.Buffer, error) {
	if n < 0 || n > int64(len(m.unread)) {
		return nil, fmt.Errorf("it lacks %d bytes", n-int64(len(m.unread)))
	}
	taken := m.unread[:n]
	m.unread = m.unread[n:]
	return memory.NewBufferBytes(taken), nil
}
