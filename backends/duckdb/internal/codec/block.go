package codec

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/egret/egret/backends/duckdb/internal/record"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// State is what Go found out about a record before it handed it over.
type State = int32

// The states of a record.
const (
	Readable State = iota
	Unreadable
	Tombstone
)

// A Block is a run of records, decoded as far as Go takes them. Its cells are
// the decoder's Columns from the third on, and then a record's place and [State].
type Block struct {
	*record.Block
	// Fault is why the first [Unreadable] record is so.
	Fault *Fault
	// Sample has the first records, if some field is in none of them.
	Sample [][]byte

	decoder *Decoder
	cells   [][]byte
	// lacking marks the value's cells that no record of the sample has filled.
	lacking []bool
}

// A Fault is a field that does not parse, or else a record that is malformed.
type Fault struct {
	Field types.Field
	// Text is the field's, or the start of the record's.
	Text string
	// Malformed is nil for a field.
	Malformed error
}

const sampleSize = 100

func (d *Decoder) newBlock() *Block {
	numbers := slices.Repeat([]record.Kind{record.AsInt64}, len(d.Columns)-len(d.kinds))
	return &Block{
		Block: record.NewBlock(slices.Concat(d.kinds, numbers)), decoder: d,
		cells: make([][]byte, len(d.kinds)), lacking: slices.Repeat([]bool{true}, d.value.to),
	}
}

// DecodeFile decodes whole records of a file. Each one's place is how many lines
// come before it. Folders has the values of the file's column=value folders.
func (d *Decoder) DecodeFile(data []byte, splitter record.Splitter, folders [][]byte) *Block {
	b := d.newBlock()
	var line int64
	for len(data) > 0 {
		text, rest, _ := d.Format.Next(data)
		if !d.Format.Blank(text) {
			copy(b.cells[d.extraAt:], folders)
			b.add(text, splitter.Split(text, b.cells[:d.extraAt]), line, int64(Readable))
		}
		line, data = line+1+int64(bytes.Count(text, []byte{'\n'})), rest
	}
	return b.finish()
}

// A Message is a Kafka record.
type Message struct {
	Offset int64
	// Millis is the timestamp, or -1.
	Millis int64
	// A nil Key or Value is absent, not empty.
	Key, Value []byte
}

// DecodeMessages decodes records of a partition. Each one's place is its index.
func (d *Decoder) DecodeMessages(partition int, messages []Message) *Block {
	b := d.newBlock()
	_, raw := d.value.format.(connectors.Raw)
	for i, m := range messages {
		if !d.upsert && !raw && len(bytes.TrimSpace(m.Value)) == 0 {
			continue // blank, or a tombstone on a topic where those mean nothing
		}
		text, state := m.Value, Readable
		if m.Value == nil && d.upsert {
			text, state = m.Key, Tombstone
		}
		flaw := d.splitMessage(m, state == Tombstone, raw, b.cells)
		if d.numbered {
			b.add(text, flaw, int64(partition), m.Offset, m.Millis, int64(i), int64(state))
		} else {
			b.add(text, flaw, int64(i), int64(state))
		}
	}
	return b.finish()
}

func (d *Decoder) splitMessage(m Message, tombstone, raw bool, cells [][]byte) error {
	if clear(cells); d.extraAt < len(cells) {
		cells[d.extraAt] = m.Key
	}
	if !tombstone {
		if err := d.value.split(m.Value, cells); err != nil {
			return err
		}
	}
	if d.key.splitter == nil || !tombstone && !raw {
		return nil
	}
	if m.Key == nil {
		return errors.New("has no key")
	}
	if err := d.key.split(m.Key, cells); err != nil {
		return fmt.Errorf("has a key that %w", err)
	}
	return nil
}

func (p *part) split(data []byte, cells [][]byte) error {
	if len(data) > record.MaxSize {
		return record.ErrTooLarge
	}
	if _, csv := p.format.(connectors.CSV); csv {
		data = bytes.TrimRight(record.TrimBOM(data), "\r\n")
	}
	return p.splitter.Split(data, cells[p.from:p.to])
}

// add appends the record that has just been split. The last of numbers is its state.
func (b *Block) add(text []byte, malformed error, numbers ...int64) {
	if len(b.Sample) < sampleSize {
		b.Sample = append(b.Sample, text)
		for i := range b.lacking {
			b.lacking[i] = b.lacking[i] && b.cells[i] == nil
		}
	}
	var field types.Field
	if malformed == nil {
		misfit := b.Add(b.cells, numbers...)
		if misfit < 0 {
			return
		}
		field, text = b.decoder.fields[misfit], b.cells[misfit]
	}
	if b.Fault == nil {
		const shown = 1000
		b.Fault = &Fault{field, string(text[:min(len(text), shown)]), malformed}
	}
	clear(b.cells)
	numbers[len(numbers)-1] = int64(Unreadable)
	b.Add(b.cells, numbers...)
}

// finish lets go of the input's memory.
func (b *Block) finish() *Block {
	if b.cells = nil; !slices.Contains(b.lacking, true) {
		b.Sample = nil
	}
	for i, text := range b.Sample {
		b.Sample[i] = bytes.Clone(text)
	}
	return b
}

// Size returns about how many bytes the block holds.
func (b *Block) Size() int {
	size := b.Block.Size()
	for _, text := range b.Sample {
		size += len(text)
	}
	return size
}
