package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/segmentio/asm/ascii"
)

// JSON cuts an object into one cell for each wanted member. A string gives what
// it holds, and any other value its own text. Of a repeated key the last counts.
type JSON struct {
	lines
	root *object
}

// NewJSON returns the format that wants no member yet.
func NewJSON() JSON { return JSON{root: newObject()} }

// Want puts the value at a path of keys in a cell. With exact, the numbers
// inside an array or object are put in quotes, since DuckDB would read a
// fraction there as a double.
func (j JSON) Want(path []string, cell int, exact bool) {
	outer, last := j.root, len(path)-1
	for _, key := range path[:last] {
		if outer.wanted[key] == nil {
			outer.wanted[key] = &member{inner: newObject()}
		}
		outer = outer.wanted[key].inner
		outer.cells = append(outer.cells, cell)
	}
	outer.wanted[path[last]] = &member{cell: cell, exact: exact}
}

// Begin implements [Format].
func (j JSON) Begin([]byte, bool) (Splitter, int, error) { return j, 0, nil }

// Tail implements [Format].
func (JSON) Tail(record []byte, _ Splitter) Tail {
	if json.Valid(record) {
		return Complete
	}
	return Incomplete
}

// Split implements [Splitter].
func (j JSON) Split(record []byte, cells [][]byte) error {
	printable := ascii.ValidPrint(record)
	if !printable {
		if !utf8.Valid(record) {
			return errNotUTF8
		}
		record = TrimBOM(record)
		printable = !slices.ContainsFunc(record, func(c byte) bool { return c < ' ' })
	}
	escapes := bytes.IndexByte(record, '\\') >= 0
	if clear(cells); !j.root.split(record, printable && !escapes, cells) {
		return jsonFlaw(record)
	}
	if escapes && slices.ContainsFunc(cells, hasReplacement) && hasHalfPair(record) {
		return errors.New(`has half of a surrogate pair in a \u escape`)
	}
	return nil
}

// jsonFlaw says why a record that was turned down is not a JSON object.
func jsonFlaw(record []byte) error {
	var value json.RawMessage
	switch err := json.Unmarshal(record, &value); {
	case err != nil:
		return fmt.Errorf("is not valid JSON (%w), and each record must be one whole object", err)
	case value[0] != '{':
		return errors.New("is not a JSON object, and each record must be one")
	}
	return errors.New("is not valid JSON")
}

// Half of a surrogate pair is decoded as U+FFFD, which would change the text in silence.
func hasReplacement(cell []byte) bool { return bytes.ContainsRune(cell, utf8.RuneError) }

var escape = regexp.MustCompile(`\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]|(u[dD][89a-fA-F])|.)`)

func hasHalfPair(record []byte) bool {
	return slices.ContainsFunc(escape.FindAllSubmatch(record, -1), func(groups [][]byte) bool { return groups[1] != nil })
}

// quoteNumbers puts each number of a JSON text in quotes.
func quoteNumbers(text []byte) []byte {
	quoted := make([]byte, 0, len(text)+8)
	for len(text) > 0 {
		size := 1
		switch c := text[0]; {
		case c == '"':
			size = stringSize(text)
		case c == '-' || isDigit(c):
			size = len(text) - len(bytes.TrimLeft(text, numberBytes))
			if number := text[:size]; json.Valid(number) {
				quoted, text = append(append(append(quoted, '"'), number...), '"'), text[size:]
				continue
			}
		}
		quoted, text = append(quoted, text[:size]...), text[size:]
	}
	return quoted
}

// stringSize returns the length of the string literal that starts text.
func stringSize(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}
