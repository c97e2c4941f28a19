// Package folder follows a file, a folder or a glob, and hands out what has
// not been read yet in pieces of bounded size.
package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/egret/egret/backends/duckdb/internal/record"
)

// Position is how far a file has been read. Its JSON form is saved state.
type Position struct {
	// Offset and Lines count what has been read, after decompression.
	Offset int64 `json:"offset"`
	Lines  int64 `json:"lines"`
	// Mark is a checksum of the first and last bytes read, to notice a rewrite.
	Mark uint32 `json:"mark"`
	// Size and Modified are set once the file has been read to its end.
	Size     int64 `json:"size,omitempty"`
	Modified int64 `json:"modified,omitempty"`
	// Unended says that the last record read had no line break.
	Unended bool `json:"unended,omitempty"`
	// Gone says that the file was seen to be missing, so its name is free again.
	Gone bool `json:"gone,omitempty"`
	// Latest is the latest event time read, in Unix milliseconds. The caller sets it.
	Latest *int64 `json:"latest,omitempty"`
}

// File is a file that has been seen.
type File struct {
	// Name is below the source's root, so that the root can move.
	Name string
	Path string
	Position

	listed     entry
	quietSince time.Time
	// heldUntil is when to look again at a last record that may be unfinished.
	heldUntil time.Time
}

// Piece is a run of whole records. With no format it stands for a whole file.
type Piece struct {
	File *File
	// Line is the number of the line that Data starts on.
	Line     int64
	Data     []byte
	Splitter record.Splitter

	lent *[pieceSize]byte
}

// Release lets a later piece have the memory of Data.
func (p Piece) Release() {
	if p.lent != nil {
		spareBuffers.Put(p.lent)
	}
}

// Mode says whether writers may still be at work.
type Mode int

const (
	// Watch keeps looking for new files and appended records.
	Watch Mode = iota
	// Once takes what is there at the start, and leaves unfinished records for a later run.
	Once
	// Complete takes what is there at the start as all that there is.
	Complete
)

// Folder is the reader of one source. It is for one goroutine.
type Folder struct {
	root, pattern, single string
	formatOf              func(*File) record.Format
	mode                  Mode

	files    map[string]*File
	queue    []*File // with something to read, in order
	held     []*File
	moved    map[*File]bool
	cursor   *cursor // on queue[0], when a budget ran out inside it
	nextList time.Time
}

// Open lists the path and resumes from the saved positions. A nil formatOf
// stands for Parquet, whose files are handed out whole.
func Open(path string, formatOf func(*File) record.Format, mode Mode, saved map[string]Position) (*Folder, error) {
	root, pattern, err := splitPattern(path)
	if err != nil {
		return nil, err
	}
	f := &Folder{root: root, pattern: pattern, formatOf: formatOf, mode: mode, files: map[string]*File{}, moved: map[*File]bool{}}
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		if !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file or a folder", path)
		}
		f.root, f.single = filepath.Dir(root), filepath.Base(root)
	}
	for name, position := range saved {
		f.file(name).Position = position
	}
	if err := f.refresh(); err != nil {
		return nil, err
	}
	if mode == Complete && pattern != "" && len(f.files) == 0 {
		return nil, fmt.Errorf("no file matches %s", path)
	}
	return f, nil
}

func (f *Folder) file(name string) *File {
	if f.files[name] == nil {
		f.files[name] = &File{Name: name, Path: filepath.Join(f.root, name)}
	}
	return f.files[name]
}

func (f *Folder) refresh() error {
	began := time.Now()
	entries, err := f.list()
	if err != nil {
		return err
	}
	gone := f.markGone(entries)
	f.held = nil
	for _, listed := range entries {
		known := f.files[listed.name] != nil
		file := f.file(listed.name)
		if old := gone[entry{size: listed.size, modified: listed.modified}]; old != nil && !known {
			file.Position = old.Position // renamed, as its mark will confirm or deny
		}
		if file.listed != listed {
			// A clock that is ahead must not make a file look busy for ever.
			file.listed, file.heldUntil, file.quietSince = listed, time.Time{}, time.Unix(0, min(listed.modified, began.UnixNano()))
		}
		switch {
		case file.Size == listed.size && file.Modified == listed.modified && !file.Gone:
		case began.Before(file.heldUntil):
			f.held = append(f.held, file)
		default:
			f.queue = append(f.queue, file)
		}
	}
	// Polling works on every file system. This pace keeps it to a hundredth of a core.
	f.nextList = time.Now().Add(min(max(100*time.Millisecond, 100*time.Since(began)), 10*time.Second))
	return nil
}

// markGone notes the files that have just gone, and returns them by size and time.
func (f *Folder) markGone(entries []entry) map[entry]*File {
	present := make(map[string]bool, len(entries))
	for _, listed := range entries {
		present[listed.name] = true
	}
	gone := map[entry]*File{}
	for name, file := range f.files {
		if !present[name] && !file.Gone {
			file.Gone, f.moved[file] = true, true
			gone[entry{size: file.Size, modified: file.Modified}] = file
		}
	}
	return gone
}

// Read passes unread records to take until about budget bytes have gone, take
// returns false, or there are none. It ends early at a file that is not alike
// the first, by the caller's test.
func (f *Folder) Read(ctx context.Context, budget int64, alike func(a, b *File) bool, take func(Piece) (more bool)) error {
	if f.mode == Watch && len(f.queue) == 0 && !time.Now().Before(f.nextList) {
		if err := f.refresh(); err != nil {
			return err
		}
	}
	const fileCost = 16 << 10
	var first *File
	for more := true; more && len(f.queue) > 0 && (first == nil || alike(first, f.queue[0])); {
		file := f.queue[0]
		before := file.Position
		piece, done, err := f.step(ctx, file)
		if errors.Is(err, fs.ErrNotExist) && f.mode == Watch {
			done, err = true, nil // renamed since the listing, so the next one has it
		}
		if err != nil {
			return err
		}
		if file.Position != before {
			f.moved[file] = true
		}
		if piece.File != nil {
			budget -= fileCost + max(int64(len(piece.Data)), file.Offset-before.Offset)
			first, more = cmp.Or(first, file), take(piece) && budget > 0 && ctx.Err() == nil
		}
		if done {
			f.Close()
			if f.queue = f.queue[1:]; file.Modified != file.listed.modified || file.Size != file.listed.size {
				f.held = append(f.held, file)
			}
		}
	}
	return nil
}

// Moved returns the files whose position has changed since the last call.
func (f *Folder) Moved() []*File {
	files := make([]*File, 0, len(f.moved))
	for file := range f.moved {
		files = append(files, file)
	}
	clear(f.moved)
	return files
}

// Waiting returns the files that have records to read now.
func (f *Folder) Waiting() []*File { return f.queue }

// Held returns the files whose last record is left until its writer finishes.
func (f *Folder) Held() []*File { return f.held }

// NextLook returns when a watched folder is worth reading again.
func (f *Folder) NextLook() time.Time { return f.nextList }

// Unread returns about how many bytes are waiting.
func (f *Folder) Unread() (size int64) {
	for _, file := range f.queue {
		size += max(0, file.listed.size-file.Offset)
	}
	return size
}

// Close frees the file being read.
func (f *Folder) Close() {
	if f.cursor != nil {
		f.cursor.close()
		f.cursor = nil
	}
}
