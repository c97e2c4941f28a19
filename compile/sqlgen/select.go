package sqlgen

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
