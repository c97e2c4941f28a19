package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// JSON takes an object as one cell.
type JSON struct {
	lines
	// Exact lists the keys under which numbers must keep every digit. DuckDB
	// reads a fraction as a double, so such numbers are handed over in quotes.
	Exact []string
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

// Split implements [Splitter]. The syntax inside the object is left to DuckDB.
func (j JSON) Split(record []byte, cells [][]byte) error {
	if len(record) == 0 || record[0] != '{' {
		if record = bytes.TrimSpace(TrimBOM(record)); len(record) == 0 || record[0] != '{' {
			return JSONFlaw(record)
		}
	}
	if len(j.Exact) > 0 {
		record = j.quoteNumbers(record, false)
	}
	cells[0] = record
	return nil
}

// JSONFlaw says why a record that was turned down is not a JSON object.
func JSONFlaw(record []byte) error {
	var value json.RawMessage
	err := json.Unmarshal(record, &value)
	switch {
	case !utf8.Valid(record):
		return errNotUTF8
	case err != nil:
		return fmt.Errorf("is not valid JSON (%w), and each record must be one whole object", err)
	case value[0] != '{':
		return errors.New("is not a JSON object, and each record must be one")
	}
	return errors.New("is not valid JSON")
}

// quoteNumbers puts in quotes each number in the value of an exact key, or all.
func (j JSON) quoteNumbers(record []byte, all bool) []byte {
	quoted := make([]byte, 0, len(record)+8)
	var lastString []byte
	depth, exactAt := 0, 0 // exactAt is the depth of the exact key in force, or 0
	for len(record) > 0 {
		size := 1
		switch c := record[0]; {
		case c == '"':
			size = stringSize(record)
			lastString = record[:size]
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth < exactAt {
				exactAt = 0
			}
		case c == ',' && depth == exactAt:
			exactAt = 0
		case c == ':' && exactAt == 0 && j.isExact(lastString):
			exactAt = depth
		case (all || exactAt > 0) && (c == '-' || '0' <= c && c <= '9'):
			for size < len(record) && strings.IndexByte("0123456789.eE+-", record[size]) >= 0 {
				size++
			}
			if number := record[:size]; json.Valid(number) {
				quoted = append(append(append(quoted, '"'), number...), '"')
				record = record[size:]
				continue
			}
		}
		quoted, record = append(quoted, record[:size]...), record[size:]
	}
	return quoted
}

func (j JSON) isExact(literal []byte) bool {
	if bytes.IndexByte(literal, '\\') < 0 {
		return slices.Contains(j.Exact, string(bytes.Trim(literal, `"`)))
	}
	var key string
	return json.Unmarshal(literal, &key) == nil && slices.Contains(j.Exact, key)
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
