package sqlgen

import (
	"strings"
)

// lineWidth is the most that a list takes on one line.
const lineWidth = 72

// Select is a SELECT that later steps can still add to.
type Select struct {
	Items []Item
	// From is the FROM clause, joins included.
	From    string
	Where   []string
	GroupBy []string
	OrderBy []string
	// Sealed is set where a WHERE or a GROUP BY added now would change the
	// items' values, as with aggregates and window functions.
	Sealed bool
	// Label names the SELECT if it becomes a definition.
	Label string

	// whole is set if From is just a name, whose columns are all in Items.
	whole bool
	index map[string]int
}

// Item returns the named column.
func (s *Select) Item(name string) Item {
	if i, ok := s.index[name]; ok && i < len(s.Items) && s.Items[i].Name == name {
		return s.Items[i]
	}
	const fewItems = 16
	if len(s.Items) > fewItems {
		s.index = make(map[string]int, len(s.Items))
		for i, item := range s.Items {
			s.index[item.Name] = i
		}
	}
	for _, item := range s.Items {
		if item.Name == name {
			return item
		}
	}
	panic("sqlgen: no column " + name + " in " + s.Label)
}

// Column returns the SQL of the named column.
func (s *Select) Column(name string) string { return s.Item(name).SQL }

// Columns returns the SQL of the named columns.
func (s *Select) Columns(names []string) []string {
	sql := make([]string, len(names))
	for i, name := range names {
		sql[i] = s.Column(name)
	}
	return sql
}

// Set replaces the items, and keeps those that are carried.
func (s *Select) Set(items []Item) {
	for _, item := range s.Items {
		if item.Carried {
			items = append(items, item)
		}
	}
	s.Items, s.whole = items, false
}

// Format lays the SELECT out. Only line breaks of the layout are followed by
// indent, so those inside names and literals stay as they are.
func (d *Dialect) Format(s *Select, indent string) string {
	items := make([]string, len(s.Items))
	for i, item := range s.Items {
		items[i] = item.SQL
		if item.Name == "" {
			continue
		}
		if name := d.Quote(item.Name); item.SQL != name && (item.Computed || !strings.HasSuffix(item.SQL, "."+name)) {
			items[i] += " AS " + name
		}
	}
	var b strings.Builder
	clause := func(keyword string, parts []string, after, before string) {
		if len(parts) == 0 {
			return
		}
		if b.Len() > 0 {
			b.WriteString("\n")
		}
		b.WriteString(indent + keyword)
		width := 0
		for _, part := range parts {
			width += len(part) + 2
		}
		space := " "
		if width > lineWidth && len(parts) > 1 {
			space = "\n" + indent + "  "
		}
		for i, part := range parts {
			switch {
			case i > 0:
				b.WriteString(after + space + before)
			case before == "":
				b.WriteString(space)
			default:
				b.WriteString(" ")
			}
			b.WriteString(strings.ReplaceAll(part, Break, "\n"+indent))
		}
	}
	clause("SELECT", items, ",", "")
	if s.From != "" {
		clause("FROM", []string{s.From}, "", "")
	}
	clause("WHERE", s.Where, "", "AND ")
	clause("GROUP BY", s.GroupBy, ",", "")
	clause("ORDER BY", s.OrderBy, ",", "")
	return b.String()
}

// Break is a line break at the SELECT's own indentation, in any part of a
// [Select]. No name or constant can hold it.
const Break = "\x00"
