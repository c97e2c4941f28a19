// Package console prints rows as an aligned table.
package console

import (
	"io"
	"strconv"
	"strings"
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
	var columns []Column
	if changes != nil {
		signs := Column{Cells: make([]string, len(rows))}
		for n, change := range changes {
			signs.Cells[n] = map[connectors.Change]string{connectors.Insert: "+", connectors.Delete: "-"}[change]
		}
		columns = append(columns, signs)
	}
	for i, field := range schema {
		column := Column{Header: field.Name, Right: field.Type.IsNumeric(), Cells: make([]string, len(rows))}
		for n, row := range rows {
			column.Cells[n] = cell(row[i])
		}
		columns = append(columns, column)
	}
	_, err := io.WriteString(w, Table(columns...))
	return err
}

func cell(value types.Value) string {
	switch t := value.Type(); {
	case value.IsNull():
		return value.Text()
	case t.Kind() == types.KindString && value.Text() == "NULL":
		return value.String()
	case t.Kind() == types.KindTime:
		return value.Time().Format("2006-01-02T15:04:05.999999Z")
	case t.Kind() == types.KindFloat64:
		// Fifteen digits are all that a sum of floats can be trusted for.
		return strconv.FormatFloat(value.Float(), 'g', 15, 64)
	default:
		return value.Text()
	}
}

// A Column is one column of a table.
type Column struct {
	Header string
	// Right aligns the cells to the right.
	Right bool
	Cells []string
}

// Table lays out columns of equal length.
func Table(columns ...Column) string {
	lines := make([]strings.Builder, len(columns[0].Cells)+2)
	for _, column := range columns {
		cells := append([]string{column.Header, ""}, column.Cells...)
		width := 0
		for n := range cells {
			cells[n] = Printable(cells[n])
			width = max(width, runewidth.StringWidth(cells[n]))
		}
		if column.Header != "" {
			cells[1] = strings.Repeat("-", width)
		}
		fill := runewidth.FillRight
		if column.Right {
			fill = runewidth.FillLeft
		}
		for n, text := range cells {
			lines[n].WriteString(fill(text, width) + "  ")
		}
	}
	var table strings.Builder
	for n := range lines {
		table.WriteString(strings.TrimRight(lines[n].String(), " ") + "\n")
	}
	return table.String()
}

// Printable quotes text that would break a line or command a terminal.
func Printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}
