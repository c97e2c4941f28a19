// Package record finds the records in text input and cuts them into the cells
// that DuckDB parses. DuckDB's own file readers cannot resume inside a file,
// and do not give the true line of a bad record.
package record

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"
)

// MaxSize is the most bytes that one record may have.
const MaxSize = 16 << 20

// ErrTooLarge is the flaw of a record over [MaxSize].
var ErrTooLarge = fmt.Errorf("is larger than the limit of %d MiB", MaxSize>>20)

var errNotUTF8 = errors.New("is not UTF-8 text")

// A Splitter cuts records into cells. It is safe for concurrent use.
type Splitter interface {
	// Split sets every cell, to nil for NULL, or says what is wrong with the
	// record in words that follow its position.
	Split(record []byte, cells [][]byte) error
}

// A Format is how a file holds records.
type Format interface {
	// Begin reads what comes before the first record, and returns its length.
	// The splitter is nil when head ends too soon to tell.
	Begin(head []byte, atEOF bool) (Splitter, int, error)
	// Next returns the first record without its line break, and what follows.
	// With no line break, the record is all of data and ended is false.
	Next(data []byte) (record, rest []byte, ended bool)
	// Whole returns the length of the records in data that have ended.
	Whole(data []byte) int
	// Blank reports whether a line is no record at all.
	Blank(record []byte) bool
	// Tail judges a last record that has no line break.
	Tail(record []byte, splitter Splitter) Tail
}

// Tail says whether a record with no line break is all there.
type Tail int

// A JSON object shows where it ends; a last CSV field or line of text does not.
const (
	Incomplete Tail = iota
	Plausible
	Complete
)

// lines is the framing of one record a line.
type lines struct{}

func (lines) Next(data []byte) (record, rest []byte, ended bool) {
	record = data
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		record, rest, ended = data[:end], data[end+1:], true
	}
	return withoutReturn(record), rest, ended
}

func (lines) Whole(data []byte) int { return bytes.LastIndexByte(data, '\n') + 1 }

func (lines) Blank(record []byte) bool { return len(bytes.TrimSpace(record)) == 0 }

func withoutReturn(line []byte) []byte {
	if n := len(line) - 1; n >= 0 && line[n] == '\r' {
		return line[:n]
	}
	return line
}

// TrimBOM removes a UTF-8 byte-order mark from the start of text.
func TrimBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\uFEFF")) }

// Text takes a whole record as one string cell.
type Text struct{ lines }

// Begin implements [Format].
func (t Text) Begin([]byte, bool) (Splitter, int, error) { return t, 0, nil }

// Blank implements [Format]: an empty line is an empty string.
func (Text) Blank([]byte) bool { return false }

// Tail implements [Format].
func (Text) Tail([]byte, Splitter) Tail { return Plausible }

// Split implements [Splitter].
func (Text) Split(record []byte, cells [][]byte) error {
	if !utf8.Valid(record) {
		return errNotUTF8
	}
	return Bytes{}.Split(record, cells)
}

// Bytes takes a whole record as one cell.
type Bytes struct{}

// Split implements [Splitter].
func (Bytes) Split(record []byte, cells [][]byte) error {
	if len(cells) > 0 {
		cells[0] = record
	}
	return nil
}
