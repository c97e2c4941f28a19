package sqlgen

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/egret/egret/internal/memo"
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
	// function is set if it is all one call of a function, which holds together in any SQL.
	function bool
}

// templates caches parsed templates, without and with backslash escapes. They
// hold no constants of users, so there are few.
var templates, backslashTemplates memo.Map[string, *template]

func (d *Dialect) template(text string) *template {
	if d.BackslashEscapes {
		return backslashTemplates.Get(text, d.parseTemplate)
	}
	return templates.Get(text, d.parseTemplate)
}

var callOfFunction = regexp.MustCompile(`^[\w.]+(\(\)|\[\])+$`)

func (d *Dialect) parseTemplate(text string) *template {
	t := &template{}
	var outer strings.Builder // the text outside all brackets, quotes and comments
	start, depth, end := 0, 0, ""
	for i := 0; i < len(text); i++ {
		if n := d.inert(text, i); n > 0 {
			if i+n == len(text) && strings.HasPrefix(text[i:], "--") {
				end = "\n" // or the comment would swallow what is written next
			}
			i += n - 1
			continue
		}
		c := text[i]
		if c == ')' || c == ']' {
			depth--
		}
		if depth == 0 {
			outer.WriteByte(c)
		}
		if c == '(' || c == '[' {
			depth++
		}
		if p, width := placeholder(text[i:]); width > 0 {
			p.text, p.needs = text[start:i], needs(text[:i], text[i+width:])
			t.pieces = append(t.pieces, p)
			start = i + width
		}
	}
	t.pieces = append(t.pieces, piece{text: text[start:] + end, slot: noSlot})
	t.binding = bindingOf(brackets.Replace(outer.String()))
	t.function = callOfFunction.MatchString(outer.String()) && !strings.HasPrefix(strings.ToUpper(outer.String()), "NOT(")
	return t
}

var brackets = strings.NewReplacer("()", "", "[]", "")

// Fill puts names in the place of {0}, {1} and so on in a user's query, outside
// its quotes and comments. All else stays as it is.
func (d *Dialect) Fill(query string, names []string) string {
	var b strings.Builder
	for i := 0; i < len(query); {
		if p, width := placeholder(query[i:]); width > 0 && !p.rest && p.slot >= 0 && p.slot < len(names) {
			b.WriteString(names[p.slot])
			i += width
			continue
		}
		n := max(d.inert(query, i), 1)
		b.WriteString(query[i : i+n])
		i += n
	}
	return b.String()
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
