// Package console prints rows as an aligned table.
package console

import (
	"bytes"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// Print writes rows under a header, in one call of w. With changes, which has
// an entry a row, each line starts with + or -. No rows print nothing.
func Print(w io.Writer, schema types.Schema, rows []types.Row, changes []connectors.Change) error {
	if len(rows) == 0 {
		return nil
	}
	var columns []column
	if changes != nil {
		columns = append(columns, newColumn("", false, len(rows), func(n int) string {
			if changes[n] == connectors.Delete {
				return "-"
			}
			return "+"
		}))
	}
	for i, field := range schema {
		columns = append(columns, newColumn(field.Name, field.Type.IsNumeric(), len(rows), func(n int) string { return cell(rows[n][i]) }))
	}
	_, err := w.Write(table(columns))
	return err
}

func cell(value types.Value) string {
	switch t := value.Type(); {
	case value.IsNull():
		return value.Text()
	case t.Kind() == types.KindString && value.Text() == "NULL":
		return value.String()
	case t.Kind() == types.KindTime:
		return value.Time().Format(time.RFC3339Nano)
	case t.Kind() == types.KindFloat64:
		// Fifteen digits are all that a sum of floats can be trusted for.
		return strconv.FormatFloat(value.Float(), 'g', 15, 64)
	default:
		return value.Text()
	}
}

// A column is a header, its rule and the cells, each with its width on a terminal.
type column struct {
	texts  []string
	widths []int
	width  int
	right  bool
}

func newColumn(header string, right bool, rows int, cell func(row int) string) column {
	c := column{texts: make([]string, rows+2), widths: make([]int, rows+2), right: right}
	set := func(line int, text string) {
		c.texts[line], c.widths[line] = measure(text)
		c.width = max(c.width, c.widths[line])
	}
	set(0, header)
	for n := range rows {
		set(n+2, cell(n))
	}
	if header != "" {
		set(1, strings.Repeat("-", c.width))
	}
	return c
}

// measure spares plain ASCII the search for graphemes, which is most of the work of printing.
func measure(text string) (printable string, width int) {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			text = Printable(text)
			return text, runewidth.StringWidth(text)
		}
	}
	return text, len(text)
}

func table(columns []column) []byte {
	const gap = 2
	width := 0
	for _, c := range columns {
		width += c.width + gap
	}
	spaces, text := strings.Repeat(" ", width), make([]byte, 0, width*len(columns[0].texts))
	for line := range columns[0].texts {
		for _, c := range columns {
			before, after := 0, c.width-c.widths[line]
			if c.right {
				before, after = after, 0
			}
			text = append(append(append(text, spaces[:before]...), c.texts[line]...), spaces[:after+gap]...)
		}
		text = append(bytes.TrimRight(text, " "), '\n')
	}
	return text
}

// Printable quotes text that would break a line or command a terminal.
func Printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}
