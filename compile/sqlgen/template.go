package sqlgen

import (
	"strconv"
	"strings"
	"sync"
)

// binding says how tightly a piece of SQL holds together, loosest first.
type binding uint8

const (
	loose binding = iota // anything
	or
	and
	negation
	comparison
	arithmetic
	atom
)

// The placeholders that are not operands.
const (
	noSlot = -1 - iota
	typeSlot
	overSlot
)

// piece is a template's text up to a placeholder.
type piece struct {
	text string
	slot int
	// rest is set for {n*}.
	rest bool
	// needs is the loosest operand that may stand here with no parentheses.
	needs binding
}

type template struct {
	pieces  []piece
	binding binding
}

// templates caches parsed templates. They hold no constants of users, so there are few.
var templates sync.Map

func parseTemplate(text string) *template {
	if cached, ok := templates.Load(text); ok {
		if t, ok := cached.(*template); ok {
			return t
		}
	}
	t := &template{}
	var outer strings.Builder // the text outside all brackets and quotes
	start, depth, quoted := 0, 0, false
	for i := range len(text) {
		switch c := text[i]; {
		case c == '\'':
			quoted = !quoted
		case quoted:
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
		default:
			if p, width := placeholder(text[i:]); width > 0 {
				p.text, p.needs = text[start:i], needs(text[:i], text[i+width:])
				t.pieces = append(t.pieces, p)
				start = i + width
			}
			if depth == 0 {
				outer.WriteByte(c)
			}
		}
	}
	t.pieces = append(t.pieces, piece{text: text[start:], slot: noSlot})
	t.binding = bindingOf(outer.String())
	templates.Store(text, t)
	return t
}

func placeholder(text string) (p piece, width int) {
	end := 0
	if text[0] == '{' {
		end = strings.IndexByte(text, '}')
	}
	if end <= 0 {
		return p, 0
	}
	switch name := text[1:end]; name {
	case "type":
		p.slot = typeSlot
	case "over":
		p.slot = overSlot
	default:
		name, p.rest = strings.CutSuffix(name, "*")
		slot, err := strconv.ParseUint(name, 10, 31)
		if err != nil {
			return p, 0
		}
		p.slot = int(slot)
	}
	return p, end + 1
}

// bindingOf classifies SQL by the words outside its brackets.
func bindingOf(outer string) binding {
	result, cases := atom, 0
	words := strings.Fields(outer)
	for i, word := range words {
		switch {
		case word == "CASE":
			cases++
		case word == "END":
			cases--
		case cases == 0 && (len(words) > 1 || strings.ContainsAny(word, "+-*/%~|&^<>=")):
			result = min(result, operatorBinding(word, i == 0))
		}
	}
	return result
}

func operatorBinding(word string, first bool) binding {
	switch word {
	case "OR":
		return or
	case "AND":
		return and
	case "NOT":
		if first {
			return negation
		}
		return comparison
	case "=", "<>", "!=", "<", "<=", ">", ">=", "<=>", "IS", "IN", "BETWEEN", "LIKE", "RLIKE", "~":
		return comparison
	default:
		return arithmetic
	}
}

// needs looks at the words on each side of a placeholder.
func needs(before, after string) binding {
	left, right := loose, loose
	if before = strings.TrimRight(before, " "); before != "" && !strings.ContainsAny(before[len(before)-1:], "([,") {
		left = neighbour(before[strings.LastIndexAny(before, " (")+1:])
	}
	if after = strings.TrimLeft(after, " "); after != "" && !strings.ContainsAny(after[:1], ")],") {
		right = neighbour(after[:strings.IndexAny(after+" ", " ),")])
	}
	return max(left, right)
}

func neighbour(word string) binding {
	switch word {
	case "WHEN", "THEN", "ELSE", "END", "AS":
		return loose
	case "OR":
		return or
	case "AND":
		return and
	case "=", "<>", "<", "<=", ">", ">=":
		return arithmetic
	default:
		return atom
	}
}
