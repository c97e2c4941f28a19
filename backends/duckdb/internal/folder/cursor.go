package folder

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/egret/egret/backends/duckdb/internal/record"
)

const (
	headSize = 16 << 10
	markSize = 1 << 10
)

var spareBuffers = sync.Pool{New: func() any { return new([pieceSize]byte) }}

var errRewritten = errors.New("has changed in the part that was already read")

func rewritten(file *File) error {
	return fmt.Errorf("%s %w; undo the change or remove the file, and put new rows in a new file", file.Path, errRewritten)
}

func mark(first, last []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(first), crc32.IEEETable, last)
}

// cursor reads a file, decompressed, up to the size that was listed.
type cursor struct {
	file     *File
	source   *os.File
	in       io.Reader
	format   record.Format
	splitter record.Splitter

	buffer []byte // read and not yet taken
	// lent is the spare memory that buffer lies in, or nil.
	lent *[pieceSize]byte
	// first and last are the ends of what has been taken, for the mark.
	first, last []byte
	atEOF       bool
	cutShort    bool // a gzip stream stops before its end
}

func openCursor(file *File, format record.Format) (*cursor, error) {
	source, err := os.Open(file.Path)
	if err != nil {
		return nil, err
	}
	c := &cursor{file: file, source: source, format: format}
	if err := c.rewind(); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *cursor) close() { _ = c.source.Close() }

func (c *cursor) compressed() bool { return strings.HasSuffix(strings.ToLower(c.file.Name), ".gz") }

func (c *cursor) rewind() error {
	c.first, c.last = nil, nil
	return c.seek(0)
}

func (c *cursor) seek(offset int64) error {
	c.buffer, c.atEOF, c.cutShort = nil, false, false
	if !c.compressed() {
		c.in = io.NewSectionReader(c.source, offset, max(0, c.file.listed.size-offset))
		return nil
	}
	plain, err := gzip.NewReader(io.NewSectionReader(c.source, 0, c.file.listed.size))
	if err == nil {
		c.in = plain
		_, err = io.CopyN(io.Discard, plain, offset)
	}
	return c.note(err)
}

// note records the end of the input, and passes on any other error.
func (c *cursor) note(err error) error {
	c.cutShort = errors.Is(err, io.ErrUnexpectedEOF)
	if c.atEOF = c.cutShort || errors.Is(err, io.EOF); c.atEOF || err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", c.file.Path, err)
}

// fill reads until the buffer has size bytes or the input ends. It never
// writes over bytes that were taken.
func (c *cursor) fill(size int) error {
	if !c.compressed() {
		size = int(min(int64(size), c.file.listed.size+1))
	}
	if c.atEOF || len(c.buffer) >= size {
		return nil
	}
	if size == pieceSize {
		c.lent = spareBuffers.Get().(*[pieceSize]byte)
		c.buffer = append(c.lent[:0], c.buffer...)
	} else {
		c.buffer, c.lent = append(make([]byte, 0, size), c.buffer...), nil
	}
	for len(c.buffer) < size {
		n, err := c.in.Read(c.buffer[len(c.buffer):size])
		if c.buffer = c.buffer[:len(c.buffer)+n]; err != nil {
			return c.note(err)
		}
	}
	return nil
}

// readPreamble sets the splitter, if it can be told yet, and returns where the
// first record starts.
func (c *cursor) readPreamble(finished bool) (int, error) {
	for want := headSize; want <= record.MaxSize; want *= 2 {
		if err := c.fill(want); err != nil {
			return 0, err
		}
		if bytes.HasPrefix(c.buffer, []byte{0xFF, 0xFE}) || bytes.HasPrefix(c.buffer, []byte{0xFE, 0xFF}) {
			return 0, errors.New("the file is UTF-16; save it as UTF-8")
		}
		text := record.TrimBOM(c.buffer)
		splitter, size, err := c.format.Begin(text, c.atEOF && finished)
		if c.splitter = splitter; splitter != nil || err != nil || c.atEOF {
			return len(c.buffer) - len(text) + size, err
		}
	}
	return 0, fmt.Errorf("the header %w", record.ErrTooLarge)
}

// resume moves from the start of the file to its saved position.
func (c *cursor) resume() error {
	file := c.file
	size := int(min(file.Offset, markSize))
	c.first = bytes.Clone(c.buffer[:min(size, len(c.buffer))])
	if err := c.seek(file.Offset - int64(size)); err != nil {
		return err
	}
	if err := c.fill(size + len("\r\n")); err != nil {
		return err
	}
	if len(c.buffer) < size || mark(c.first, c.buffer[:size]) != file.Mark {
		return rewritten(file)
	}
	c.last, c.buffer = bytes.Clone(c.buffer[:size]), c.buffer[size:]
	file.Size, file.Modified, file.Gone = 0, 0, false
	if !file.Unended {
		return nil
	}
	switch rest := bytes.TrimPrefix(c.buffer, []byte("\r")); {
	case len(rest) == 0:
		c.buffer = nil
	case rest[0] == '\n':
		c.take(len(c.buffer) - len(rest) + 1)
		file.Unended = false
	default:
		return fmt.Errorf("%s:%d was read as a whole record when the file had gone quiet, and has grown since; "+
			"check that row in the output, then remove the rest of the line to go on. Writers should end each line, or rename a finished file into place",
			file.Path, file.Lines+1)
	}
	return nil
}

// take hands out the first size bytes of the buffer, and moves the position past them.
func (c *cursor) take(size int) Piece {
	file, data := c.file, c.buffer[:size]
	piece := Piece{File: file, Line: file.Lines + 1, Data: data, Splitter: c.splitter}
	c.buffer = c.buffer[size:]
	c.first = append(c.first, data[:min(size, markSize-len(c.first))]...)
	c.last = append(c.last, data[max(0, size-markSize):]...)
	c.last = c.last[max(0, len(c.last)-markSize):]
	file.Offset += int64(size)
	file.Lines += int64(bytes.Count(data, []byte{'\n'}))
	file.Mark, file.Gone = mark(c.first, c.last), false
	return piece
}
