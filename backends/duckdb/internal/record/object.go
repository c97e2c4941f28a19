package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/go-faster/jx"
)

// An object is what is wanted of the JSON objects at one place in the records.
type object struct {
	wanted map[string]*member
	// cells are all that its members fill, at any depth.
	cells   []int
	layouts sync.Pool
}

type member struct {
	// inner is nil for a member that fills a cell.
	inner *object
	cell  int
	// exact says that the numbers inside its value must keep every digit.
	exact bool
}

func newObject() *object {
	return &object{wanted: map[string]*member{}, layouts: sync.Pool{New: func() any { return new(layout) }}}
}

// split sets the cells of the wanted members, and reports whether text is a JSON
// object. Plain says that it has no backslash or control character.
func (o *object) split(text []byte, plain bool, cells [][]byte) bool {
	l := o.layouts.Get().(*layout)
	valid := l.match(text, plain, cells) || l.learn(text, o.wanted) && l.match(text, plain, cells)
	o.layouts.Put(l)
	return valid
}

func (o *object) clear(cells [][]byte) {
	for _, cell := range o.cells {
		cells[cell] = nil
	}
}

// A layout is the text around the values of the last object that was parsed. A
// source's records mostly have the same keys in the same order, and comparing
// that text takes a third of the time of parsing it again.
type layout struct {
	in    jx.Decoder
	text  []byte
	slots []slot
	// closing follows the last value. It is empty until an object has been learnt.
	closing []byte
}

// A slot is a value's place: the text before it, and what it is wanted for, or nil.
type slot struct {
	before []byte
	member *member
}

func (l *layout) learn(text []byte, wanted map[string]*member) bool {
	l.text, l.slots, l.closing = append(l.text[:0], text...), l.slots[:0], nil
	l.in.ResetBytes(l.text)
	end := 0
	err := l.in.ObjBytes(func(in *jx.Decoder, key []byte) error {
		value, err := in.Raw()
		if err == nil {
			start := cap(l.text) - cap(value)
			l.slots, end = append(l.slots, slot{l.text[end:start], wanted[string(key)]}), start+len(value)
		}
		return err
	})
	if err != nil || !errors.Is(l.in.Skip(), io.EOF) {
		l.slots = l.slots[:0]
		return false
	}
	l.closing = l.text[end:]
	return true
}

func (l *layout) match(text []byte, plain bool, cells [][]byte) bool {
	for i := range l.slots {
		s := &l.slots[i]
		if len(text) <= len(s.before) || !bytes.HasPrefix(text, s.before) {
			return false
		}
		text = text[len(s.before):]
		size := l.valueSize(text, plain)
		if size == 0 || s.member != nil && !l.set(s.member, text[:size], plain, cells) {
			return false
		}
		text = text[size:]
	}
	return len(text) > 0 && bytes.Equal(text, l.closing)
}

// valueSize returns the length of the value that starts text, or 0 if none does.
func (l *layout) valueSize(text []byte, plain bool) int {
	switch c := text[0]; {
	case c == '"' && plain:
		if end := bytes.IndexByte(text[1:], '"'); end >= 0 {
			return end + 2
		}
		return 0
	case '1' <= c && c <= '9':
		for i, c := range text {
			if c == ',' || c == '}' {
				return i
			} else if !isDigit(c) {
				break
			}
		}
	case c <= ' ':
		return 0
	}
	l.in.ResetBytes(text)
	value, _ := l.in.Raw()
	return len(value)
}

func (l *layout) set(m *member, value []byte, plain bool, cells [][]byte) bool {
	var err error
	switch c := value[0]; {
	case m.inner != nil:
		m.inner.clear(cells) // its key may have come before
		return c != '{' || m.inner.split(value, plain, cells)
	case c == '"' && plain:
		value = value[1 : len(value)-1]
	case c == '"':
		l.in.ResetBytes(value)
		value, err = l.in.StrBytes()
	case c == 'n':
		value = nil
	case c != '{' && c != '[':
	case m.exact:
		value = quoteNumbers(value)
	default:
		var compact bytes.Buffer
		err = json.Compact(&compact, value)
		value = compact.Bytes()
	}
	cells[m.cell] = value
	return err == nil
}
