package folder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/egret/egret/backends/duckdb/internal/record"
)

const (
	pieceSize = 1 << 20

	// A last record that may be whole is taken once its file has been quiet for
	// this long. A single run has to wait that out, so it waits less.
	quietWatching = 10 * time.Second
	quietOnce     = time.Second
	// abandoned is how long a file is quiet before a cut-off record in it is bad.
	abandoned = time.Minute
)

// RecordError is a record that cannot even be told from its neighbours.
type RecordError struct {
	Path string
	Line int64
	Err  error
}

func (e *RecordError) Error() string {
	return fmt.Sprintf("the record at %s:%d %v", e.Path, e.Line, e.Err)
}

// step returns the next piece of a file, if any, and whether that is all for now.
func (f *Folder) step(ctx context.Context, file *File) (piece Piece, done bool, err error) {
	if f.formatOf == nil {
		piece, err = f.wholeFile(ctx, file)
		return piece, true, err
	}
	if f.cursor == nil {
		if f.cursor, err = f.open(ctx, file); f.cursor == nil {
			return Piece{}, true, err
		}
	}
	c := f.cursor
	for want := pieceSize; ; want *= 2 {
		if err := c.fill(min(want, record.MaxSize+2)); err != nil {
			return Piece{}, true, err
		}
		if whole := c.format.Whole(c.buffer); whole > 0 {
			piece = c.take(whole)
			piece.lent, c.lent, c.buffer = c.lent, nil, bytes.Clone(c.buffer)
			return piece, false, nil
		}
		if len(c.buffer) > record.MaxSize {
			return Piece{}, true, &RecordError{file.Path, file.Lines + 1, record.ErrTooLarge}
		}
		if c.atEOF {
			piece, err = f.tail(ctx, c)
			return piece, true, err
		}
	}
}

// tail deals with what follows the last line break.
func (f *Folder) tail(ctx context.Context, c *cursor) (piece Piece, err error) {
	file := c.file
	switch {
	case c.cutShort:
		if f.quiet(ctx, file, record.Incomplete) {
			err = fmt.Errorf("%s is cut short: its gzip stream does not end", file.Path)
		}
		return Piece{}, err
	case len(c.buffer) > 0 && !c.format.Blank(c.buffer):
		last, _, _ := c.format.Next(c.buffer)
		tail := c.format.Tail(last, c.splitter)
		if !f.quiet(ctx, file, tail) {
			return Piece{}, nil
		}
		piece, file.Unended = c.take(len(c.buffer)), tail != record.Complete
	}
	file.finish()
	return piece, nil
}

func (f *File) finish() { f.Size, f.Modified, f.Gone = f.listed.size, f.listed.modified, false }

// quiet reports whether to take the end of a file as it is. If not, the file
// is held until it changes or has been quiet for long enough.
func (f *Folder) quiet(ctx context.Context, file *File, tail record.Tail) bool {
	switch {
	case f.mode == Complete || tail == record.Complete:
		return true
	case tail == record.Incomplete:
		file.heldUntil = file.quietSince.Add(abandoned)
	case f.mode == Watch:
		file.heldUntil = file.quietSince.Add(quietWatching)
	default:
		file.heldUntil = file.quietSince.Add(quietOnce)
		select {
		case <-time.After(time.Until(file.heldUntil)):
		case <-ctx.Done():
		}
	}
	info, err := os.Stat(file.Path)
	return err == nil && info.Size() == file.listed.size && !time.Now().Before(file.heldUntil)
}

// open returns a cursor at the file's position, or nil if no record can be read yet.
func (f *Folder) open(ctx context.Context, file *File) (*cursor, error) {
	c, err := openCursor(file, f.formatOf(file))
	if err != nil {
		return nil, err
	}
	if err = f.begin(ctx, c); err != nil || c.splitter == nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (f *Folder) begin(ctx context.Context, c *cursor) error {
	file := c.file
	start, err := c.readPreamble(false)
	if err == nil && c.splitter == nil {
		if file.listed.size == 0 && (file.Offset == 0 || file.Gone) {
			file.Position = Position{}
			file.finish()
			return nil
		}
		if !f.quiet(ctx, file, record.Incomplete) {
			return nil
		}
		start, err = c.readPreamble(true)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	if file.Offset > 0 {
		if err := c.resume(); !errors.Is(err, errRewritten) || !file.Gone {
			return err
		}
		file.Position = Position{} // another file under a name that was free
		if err := c.rewind(); err != nil {
			return err
		}
		return f.begin(ctx, c)
	}
	if c.splitter == nil {
		_, err = f.tail(ctx, &cursor{file: file, cutShort: c.cutShort})
		return err
	}
	c.take(start)
	return nil
}

// Peek returns the first record of a file that is waiting, without reading it.
// The piece is empty when there is no whole record near the start.
func (f *Folder) Peek(file *File) Piece {
	scratch := &File{Name: file.Name, Path: file.Path, listed: file.listed}
	c, err := openCursor(scratch, f.formatOf(file))
	if err != nil {
		return Piece{File: file} // reading the file will report it
	}
	defer c.close()
	start, err := c.readPreamble(false)
	if err != nil || c.splitter == nil || c.fill(start+headSize) != nil {
		return Piece{File: file}
	}
	for rest := c.buffer[start:]; len(rest) > 0; {
		first, next, ended := c.format.Next(rest)
		if !ended && (!c.atEOF || c.format.Tail(first, c.splitter) != record.Complete) {
			break
		}
		if rest = next; !c.format.Blank(first) {
			return Piece{File: file, Data: bytes.Clone(first), Splitter: c.splitter}
		}
	}
	return Piece{File: file}
}

// wholeFile hands out a Parquet file once it has its footer.
func (f *Folder) wholeFile(ctx context.Context, file *File) (Piece, error) {
	source, err := os.Open(file.Path)
	if err != nil {
		return Piece{}, err
	}
	defer source.Close() //nolint:errcheck // only read
	size := file.listed.size
	first, last := make([]byte, min(size, markSize)), make([]byte, min(size, markSize))
	_, errFirst := source.ReadAt(first, 0)
	_, errLast := source.ReadAt(last, size-int64(len(last)))
	if err := errors.Join(errFirst, errLast); err != nil {
		return Piece{}, fmt.Errorf("%s: %w", file.Path, err)
	}
	const magic = "PAR1"
	switch sum := mark(first, last); {
	case file.Offset == size && file.Mark == sum:
		file.finish() // touched, or empty
		return Piece{}, nil
	case file.Offset > 0 && !file.Gone:
		return Piece{}, rewritten(file)
	case size >= int64(len(magic)) && !bytes.HasPrefix(first, []byte(magic)):
		return Piece{}, fmt.Errorf("%s is not a Parquet file", file.Path)
	case size > int64(len(magic)) && bytes.HasSuffix(last, []byte(magic)):
		file.Position = Position{Offset: size, Mark: sum}
		file.finish()
		return Piece{File: file}, nil
	case f.quiet(ctx, file, record.Incomplete):
		return Piece{}, fmt.Errorf("%s is cut short: it has no Parquet footer", file.Path)
	}
	return Piece{}, nil
}
