package record

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/egret/egret/connectors"
)

// CSV cuts RFC 4180 records into one cell for each wanted column.
//
// It stands in for encoding/csv, which copies each record, cannot tell "" from
// an empty field, and rewrites line breaks inside quotes.
type CSV struct {
	lines
	settings  connectors.CSV
	separator []byte
	declared  []string
	wanted    []string
	// Cells has an entry for each wanted column.
	Cells []CSVCell
	// Required says that some cell may not be NULL, so a row of none cannot be data.
	Required bool
}

// CSVCell is what a column's type asks of its text.
type CSVCell struct {
	// EmptyIsNull takes an empty field as NULL, quoted or not.
	EmptyIsNull bool
	// Exact marks JSON whose numbers must keep every digit.
	Exact bool
}

// NewCSV returns the format that picks the wanted columns out of the declared ones.
func NewCSV(settings connectors.CSV, declared, wanted []string) *CSV {
	return &CSV{settings: settings, separator: []byte(settings.Comma()), declared: declared, wanted: wanted, Cells: make([]CSVCell, len(wanted))}
}

// Next implements [Format]. A line break in quotes does not end a record.
func (c *CSV) Next(data []byte) (record, rest []byte, ended bool) {
	for from := 0; ; {
		end := bytes.IndexByte(data[from:], '\n')
		if end < 0 {
			return withoutReturn(data), nil, false
		}
		end += from
		if from = c.pastQuotes(data, from, end); from < 0 {
			return data, nil, false
		}
		if from <= end {
			return withoutReturn(data[:end]), data[end+1:], true
		}
	}
}

// pastQuotes skips the quoted fields that open between from and end. It
// returns the place after the last, or -1 if that is never closed.
func (c *CSV) pastQuotes(data []byte, from, end int) int {
	for from < end {
		quote := bytes.IndexByte(data[from:end], '"')
		if quote < 0 {
			break
		}
		if from += quote; from > 0 && !bytes.HasSuffix(data[:from], c.separator) {
			from++ // a quote inside a bare field is just a character
			continue
		}
		size := quotedSize(data[from:])
		if size < 0 {
			return -1
		}
		from += size
	}
	return from
}

// quotedSize returns the length of the quoted field that starts text, or -1.
func quotedSize(text []byte) int {
	for size := 1; ; size++ {
		quote := bytes.IndexByte(text[size:], '"')
		if quote < 0 {
			return -1
		}
		if size += quote + 1; size == len(text) || text[size] != '"' {
			return size
		}
	}
}

// Blank implements [Format]. A spreadsheet saves an empty row as its separators.
func (c *CSV) Blank(record []byte) bool {
	if c.Required && bytes.HasPrefix(record, c.separator) {
		record = bytes.TrimLeft(record, string(c.separator))
	}
	return c.lines.Blank(record) && (c.Required || !bytes.Contains(record, c.separator))
}

// Whole implements [Format].
func (c *CSV) Whole(data []byte) int {
	if bytes.IndexByte(data, '"') < 0 {
		return c.lines.Whole(data)
	}
	for rest := data; ; {
		_, next, ended := c.Next(rest)
		if !ended {
			return len(data) - len(rest)
		}
		rest = next
	}
}

// Tail implements [Format].
func (c *CSV) Tail(record []byte, splitter Splitter) Tail {
	if splitter.Split(record, make([][]byte, len(c.wanted))) != nil {
		return Incomplete
	}
	return Plausible
}

// cutField returns the first field of a record, and whether another follows.
func (c *CSV) cutField(record []byte) (field, rest []byte, more bool, err error) {
	if len(record) == 0 || record[0] != '"' {
		field, rest, more = bytes.Cut(record, c.separator)
		return field, rest, more, nil
	}
	size := quotedSize(record)
	if size < 0 {
		return nil, nil, false, errors.New("has a quote that is never closed")
	}
	if rest, more = bytes.CutPrefix(record[size:], c.separator); !more && len(rest) > 0 {
		return nil, nil, false, errors.New(`has text after a closing quote (inside quotes, write a quote as "")`)
	}
	if field = record[1 : size-1]; bytes.IndexByte(field, '"') >= 0 {
		field = bytes.ReplaceAll(field, []byte(`""`), []byte(`"`))
	}
	return field, rest, more, nil
}

// Positional returns the splitter of records that have the declared columns in order.
func (c *CSV) Positional() Splitter {
	cellOf := make([]int, len(c.declared))
	for i, name := range c.declared {
		cellOf[i] = slices.Index(c.wanted, name)
	}
	return &csvSplitter{c, cellOf}
}

// Begin implements [Format]: it passes the title and matches the header.
func (c *CSV) Begin(head []byte, atEOF bool) (Splitter, int, error) {
	var ended bool
	rest := head
	for range c.settings.Skip {
		if _, rest, ended = c.lines.Next(rest); !ended {
			return nil, 0, nil
		}
	}
	if c.settings.NoHeader {
		return c.Positional(), len(head) - len(rest), nil
	}
	for len(rest) > 0 {
		var header []byte
		if header, rest, ended = c.Next(rest); !ended && !atEOF {
			break
		}
		if c.Blank(header) {
			continue
		}
		splitter, missing, err := c.match(header)
		if err == nil && missing != "" {
			err = fmt.Errorf("the header %.200q has no column %q; %s", header, missing, c.remedy(head, header))
		}
		return splitter, len(head) - len(rest), err
	}
	return nil, 0, nil
}

// match returns the splitter for a header, or a wanted column that it lacks.
func (c *CSV) match(header []byte) (splitter Splitter, missing string, err error) {
	unmatched := make(map[string]int, len(c.wanted))
	for cell, name := range c.wanted {
		unmatched[strings.ToLower(strings.TrimSpace(name))] = cell
	}
	var cellOf []int
	for more := true; more; {
		var field []byte
		if field, header, more, err = c.cutField(header); err != nil {
			break // a title, or another separator: the columns are then missing
		}
		name := strings.ToLower(string(bytes.TrimSpace(field)))
		cell, wanted := unmatched[name]
		switch {
		case !wanted:
			cell = -1
		case cell < 0:
			return nil, "", fmt.Errorf("the header has two columns named %q; rename one", name)
		default:
			unmatched[name] = -1
		}
		cellOf = append(cellOf, cell)
	}
	for cell, name := range c.wanted {
		if !slices.Contains(cellOf, cell) {
			return nil, name, nil
		}
	}
	return &csvSplitter{c, cellOf}, "", nil
}

// remedy names the setting with which the top of the file would be read.
func (c *CSV) remedy(head, header []byte) string {
	const linesTried = 20
	rest := head
	for skip := 0; skip < linesTried && len(rest) > 0; skip++ {
		var line []byte
		line, rest, _ = c.lines.Next(rest)
		for _, separator := range []string{c.settings.Comma(), ",", ";", "\t", "|"} {
			other := *c
			other.separator = []byte(separator)
			if splitter, _, _ := other.match(line); splitter == nil {
				continue
			}
			var changes []string
			if separator != c.settings.Comma() {
				changes = append(changes, fmt.Sprintf("the fields are separated by %[1]q, so set the CSV separator to %[1]q", separator))
			}
			if !bytes.Equal(line, header) {
				changes = append(changes, fmt.Sprintf("the header is on line %d, so set the CSV skip to %d", skip+1, skip))
			}
			return strings.Join(changes, ", and ")
		}
	}
	if bytes.IndexByte(header, '\r') >= 0 {
		return "its lines end in a bare carriage return, so save it with LF or CRLF"
	}
	return "check the column's name and the CSV settings separator, skip and no_header"
}

type csvSplitter struct {
	*CSV
	// cellOf gives the cell of each field, or -1 for a field that is not wanted.
	cellOf []int
}

func (s *csvSplitter) Split(record []byte, cells [][]byte) error {
	count, valid := 0, utf8.Valid(record)
	for more := true; more; count++ {
		quoted := len(record) > 0 && record[0] == '"'
		field, rest, next, err := s.cutField(record)
		if err != nil {
			return err
		}
		record, more = rest, next
		switch {
		case count >= len(s.cellOf) && len(field) > 0:
			return fmt.Errorf("has more than the %d fields expected (put a value that holds %q in quotes)", len(s.cellOf), s.separator)
		case count >= len(s.cellOf) || s.cellOf[count] < 0:
		case !valid && !utf8.Valid(field):
			return errNotUTF8
		case string(field) == s.settings.Null && !quoted, len(field) == 0 && s.Cells[s.cellOf[count]].EmptyIsNull:
			cells[s.cellOf[count]] = nil
		case s.Cells[s.cellOf[count]].Exact:
			cells[s.cellOf[count]] = quoteNumbers(field)
		default:
			cells[s.cellOf[count]] = field
		}
	}
	if count < len(s.cellOf) {
		return fmt.Errorf("has %d of the %d fields expected", count, len(s.cellOf))
	}
	return nil
}
