package record

import (
	"math"
	"slices"
	"sync"
)

// Kind is how a cell's text is kept.
type Kind uint8

// Any other type is kept as text, for SQL to parse.
const (
	AsText Kind = iota
	AsInt32
	AsInt64
	AsFloat32
	AsFloat64
	// AsMicros is a time, as microseconds since 1970.
	AsMicros
)

// A Block is decoded records. It holds no more of them than a job uses, so a
// batch of narrow rows can take in far more input than fits in memory.
type Block struct {
	kinds []Kind
	// words has a number for each cell of each row: its value, or where its text is.
	words []uint64
	nulls []bool
	text  []byte
	clock clock
}

var spareBlocks = sync.Pool{New: func() any { return new(Block) }}

// NewBlock returns an empty block whose rows have cells of those kinds.
func NewBlock(kinds []Kind) *Block {
	b := spareBlocks.Get().(*Block)
	b.kinds, b.words, b.nulls, b.text = kinds, b.words[:0], b.nulls[:0], b.text[:0]
	return b
}

// Release gives up the block, whose memory the next one takes.
func (b *Block) Release() { spareBlocks.Put(b) }

// Add appends a row: first cells of text, which it parses, and then numbers. If
// a cell does not parse it adds nothing, and returns the cell's index. Else it returns -1.
func (b *Block) Add(cells [][]byte, numbers ...int64) (misfit int) {
	start, end := len(b.words), len(b.words)+len(b.kinds)
	if end > cap(b.words) || end > cap(b.nulls) {
		b.words, b.nulls = slices.Grow(b.words, end), slices.Grow(b.nulls, end)
	}
	words, nulls := b.words[start:end], b.nulls[start:end]
	for i, cell := range cells {
		if nulls[i] = cell == nil; cell != nil {
			var fits bool
			if words[i], fits = b.word(b.kinds[i], cell); !fits {
				return i
			}
		}
	}
	for i, n := range numbers {
		words[len(cells)+i], nulls[len(cells)+i] = uint64(n), false
	}
	b.words, b.nulls = b.words[:end], b.nulls[:end]
	return -1
}

func (b *Block) word(kind Kind, cell []byte) (word uint64, fits bool) {
	switch kind {
	case AsInt32, AsInt64:
		n, ok := parseInt(cell)
		return uint64(n), ok && (kind == AsInt64 || n == int64(int32(n)))
	case AsFloat32:
		f, ok := parseFloat(cell, 32)
		return math.Float64bits(f), ok
	case AsFloat64:
		f, ok := parseFloat(cell, 64)
		return math.Float64bits(f), ok
	case AsMicros:
		micros, ok := b.clock.parse(cell)
		return uint64(micros), ok
	default:
		start := len(b.text)
		b.text = append(b.text, cell...)
		return uint64(start)<<32 | uint64(len(b.text)), true
	}
}

// Rows returns how many rows the block has.
func (b *Block) Rows() int { return len(b.words) / len(b.kinds) }

// Size returns about how many bytes the rows take.
func (b *Block) Size() int { return 9*len(b.words) + len(b.text) }

// Kinds returns the kind of each cell of a row.
func (b *Block) Kinds() []Kind { return b.kinds }

// IsNull reports whether a cell is NULL.
func (b *Block) IsNull(row, cell int) bool { return b.nulls[row*len(b.kinds)+cell] }

// Int returns a cell that is an integer or a time.
func (b *Block) Int(row, cell int) int64 { return int64(b.words[row*len(b.kinds)+cell]) }

// Float returns a cell that is a float.
func (b *Block) Float(row, cell int) float64 {
	return math.Float64frombits(b.words[row*len(b.kinds)+cell])
}

// Text returns a cell that is text.
func (b *Block) Text(row, cell int) []byte {
	word := b.words[row*len(b.kinds)+cell]
	return b.text[word>>32 : uint32(word)]
}
