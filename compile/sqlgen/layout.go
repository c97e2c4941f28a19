package sqlgen

import (
	"bytes"
	"strings"
	"sync"
)

// lineWidth is the most that a list takes on one line.
const lineWidth = 72

// Break is a line break at the SELECT's own indentation, in any part of a
// [Select]. No name or constant can hold it.
const Break = "\x00"

// Format lays the SELECT out. Only line breaks of the layout are followed by
// indent, so those inside names and literals stay as they are.
func (d *Dialect) Format(s *Select, indent string) string {
	return Build(func(out *bytes.Buffer) { layout{d, out, indent}.query(s) })
}

// Body lays out a definition's query.
func (d *Dialect) Body(definition Definition, indent string) string {
	return Build(func(out *bytes.Buffer) { layout{d, out, indent}.body(definition) })
}

// Statement lays out s after a WITH of definitions, if there are any.
func (d *Dialect) Statement(definitions []Definition, s *Select) string {
	return Build(func(out *bytes.Buffer) {
		l, before := layout{d, out, "  "}, "WITH "
		for _, definition := range definitions {
			l.write(before, d.Quote(definition.Name), " AS ")
			if before = ", "; d.Fence != nil {
				l.write(d.Fence("(\n" + d.Body(definition, l.indent) + "\n)"))
				continue
			}
			l.write("(\n")
			l.body(definition)
			l.write("\n)")
		}
		if len(definitions) > 0 {
			l.write("\n")
		}
		layout{d, out, ""}.query(s)
	})
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Build returns what write writes. Text that grows in a buffer of its own is
// copied at each doubling, so the buffer is one that is used again.
func Build(write func(*bytes.Buffer)) string {
	out, _ := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(out)
	out.Reset()
	write(out)
	return out.String()
}

type layout struct {
	*Dialect
	out    *bytes.Buffer
	indent string
}

func (l layout) write(texts ...string) {
	for _, text := range texts {
		l.out.WriteString(text)
	}
}

func (l layout) body(definition Definition) {
	if definition.Branches == nil {
		l.write(l.indent, definition.SQL)
	}
	for i, branch := range definition.Branches {
		if i > 0 {
			l.write("\n", l.indent, "UNION ALL\n")
		}
		l.query(branch)
	}
}

func (l layout) query(s *Select) {
	l.items(s.Items)
	if s.From != "" {
		l.clause("FROM", []string{s.From}, "", "")
	}
	l.clause("WHERE", s.Where, "", "AND ")
	l.clause("GROUP BY", s.GroupBy, ",", "")
	l.clause("ORDER BY", s.OrderBy, ",", "")
}

func (l layout) items(items []Item) {
	const as, few = " AS ", 32
	aliases, width := make([]string, 0, few), 0
	for _, item := range items {
		alias := l.alias(item)
		if aliases, width = append(aliases, alias), width+len(item.SQL)+len(", "); alias != "" {
			width += len(as) + len(alias)
		}
	}
	l.write(l.indent, "SELECT")
	for i, item := range items {
		if i > 0 {
			l.write(",")
		}
		l.space(width > lineWidth && len(items) > 1)
		if l.part(item.SQL); aliases[i] != "" {
			l.write(as, aliases[i])
		}
	}
}

// alias returns an item's quoted name, or "" if its SQL gives it that name already.
func (l layout) alias(item Item) string {
	if item.Name == "" {
		return ""
	}
	name := l.Quote(item.Name)
	if table, named := strings.CutSuffix(item.SQL, name); named && (table == "" || (!item.Computed && strings.HasSuffix(table, "."))) {
		return ""
	}
	return name
}

// clause writes parts on a new line, with after and before on each side of the space between two.
func (l layout) clause(keyword string, parts []string, after, before string) {
	if len(parts) == 0 {
		return
	}
	width := 0
	for _, part := range parts {
		width += len(part) + len(", ")
	}
	broken := width > lineWidth && len(parts) > 1
	l.write("\n", l.indent, keyword)
	l.space(broken && before == "")
	for i, part := range parts {
		if i > 0 {
			l.write(after)
			l.space(broken)
			l.write(before)
		}
		l.part(part)
	}
}

func (l layout) space(broken bool) {
	if broken {
		l.write("\n", l.indent, "  ")
	} else {
		l.write(" ")
	}
}

func (l layout) part(sql string) {
	for {
		line, rest, more := strings.Cut(sql, Break)
		if l.write(line); !more {
			return
		}
		l.write("\n", l.indent)
		sql = rest
	}
}
