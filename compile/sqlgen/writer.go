package sqlgen

import (
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

// Writer turns steps into SELECTs. It folds a step into its input's SELECT
// where that is plainly safe, and otherwise defines the input under a name. A
// step that is used twice is defined once.
type Writer struct {
	*Dialect
	// Override, if set, is asked for each step first. It returns nil to have
	// the step written by [Writer.Standard].
	Override func(plan.Node) *Select
	// Errors collects refusals.
	Errors plan.Errors

	uses        map[plan.Node]int
	bound       map[plan.Node]relation
	defined     map[plan.Node]relation
	definitions []Definition
	names       map[string]int
	total       int
}

// relation is a name that can be read from, and its columns.
type relation struct {
	name  string
	items []Item
}

func (r relation) read() *Select {
	return &Select{Items: slices.Clone(r.items), From: r.name, whole: true}
}

// Definition is a named query, to be a common table expression or a view.
type Definition struct {
	// Name is not quoted.
	Name string
	// Branches are joined with UNION ALL. Mostly there is one.
	Branches []*Select
	// SQL is the query, where a user wrote it and there are no Branches.
	SQL string
}

// NewWriter returns a writer for the steps of p.
func NewWriter(d *Dialect, p *plan.Plan) *Writer {
	return &Writer{
		Dialect: d, uses: p.Uses(),
		bound: map[plan.Node]relation{}, defined: map[plan.Node]relation{}, names: map[string]int{},
	}
}

// Bind says that a step is read from a table that exists, as every source must
// be. Table is SQL, and has the step's columns and the carried ones.
func (w *Writer) Bind(step plan.Node, table string, carried ...string) {
	items := w.Items(step.Props().Schema, "")
	for _, name := range carried {
		items = append(items, Item{Name: name, SQL: w.Quote(name), Carried: true})
	}
	w.bound[step] = relation{table, items}
	w.names[strings.ToLower(table)]++
}

// Items returns a schema's columns, each after qualifier, which may be "".
func (w *Writer) Items(schema types.Schema, qualifier string) []Item {
	items := make([]Item, len(schema))
	for i, field := range schema {
		items[i] = Item{Name: field.Name, SQL: qualifier + w.Quote(field.Name)}
	}
	return items
}

// Step returns a SELECT of a step's rows, which the caller may change.
func (w *Writer) Step(step plan.Node) *Select {
	if r, ok := w.bound[step]; ok {
		return r.read()
	}
	if r, ok := w.defined[step]; ok {
		return r.read()
	}
	var s *Select
	if w.Override != nil {
		s = w.Override(step)
	}
	if s == nil {
		s = w.Standard(step)
	}
	if label := step.Props().Label; label != "" && !s.Sealed || s.Label == "" {
		s.Label = label
	}
	if w.uses[step] > 1 {
		s = w.Close(s)
		w.defined[step] = relation{s.From, slices.Clone(s.Items)}
	}
	return s
}

// Table returns the SQL name under which a step's rows can be read.
func (w *Writer) Table(step plan.Node) string { return w.Close(w.Step(step)).From }

// Close defines s under a name, unless it is no more than a name already, and
// returns a SELECT of all its columns.
func (w *Writer) Close(s *Select) *Select {
	plain := func(item Item) bool { return item.SQL == w.Quote(item.Name) }
	if s.whole && !s.Sealed && len(s.Where) == 0 && !slices.ContainsFunc(s.Items, func(item Item) bool { return !plain(item) }) {
		return s
	}
	return w.Define(Definition{Name: s.Label, Branches: []*Select{s}}, s.Items)
}

// Define adds a definition, under its name or one like it, and returns a SELECT
// of the columns that are named in items.
func (w *Writer) Define(d Definition, items []Item) *Select {
	if d.Name == "" {
		d.Name = "step"
	}
	key := strings.ToLower(w.Quote(d.Name))
	for name, base := d.Name, key; w.names[key] > 0; key = strings.ToLower(w.Quote(d.Name)) {
		w.names[base]++
		d.Name = name + "_" + strconv.Itoa(w.names[base])
	}
	w.names[key] = 1
	w.definitions = append(w.definitions, d)

	s := &Select{From: w.Quote(d.Name), Items: make([]Item, len(items)), whole: true}
	for i, item := range items {
		s.Items[i] = Item{Name: item.Name, SQL: w.Quote(item.Name), Carried: item.Carried}
	}
	return s
}

// Open returns a SELECT of a step's rows in which the given columns are plain,
// and to which a WHERE, a GROUP BY or a window function can be added.
func (w *Writer) Open(step plan.Node, columns ...string) *Select {
	s := w.Step(step)
	if s.Sealed || slices.ContainsFunc(columns, func(name string) bool { return s.Item(name).Computed }) {
		return w.Close(s)
	}
	return s
}

// Sink returns the SELECT of what a sink writes, in its order if it has one.
func (w *Writer) Sink(sink *plan.Sink) *Select {
	s := w.Step(sink.Input)
	if len(sink.Order) > 0 {
		s = w.Close(s)
		s.OrderBy = w.SortKeys(s, sink.Input, sink.Order)
	}
	items := make([]Item, len(sink.Schema))
	for i, field := range sink.Schema {
		items[i] = s.Item(field.Name)
	}
	s.Set(items)
	return s
}

// Definitions takes the definitions made so far, for the backend to create as
// views. Later SELECTs go on referring to them.
func (w *Writer) Definitions() []Definition {
	definitions := w.definitions
	w.definitions = nil
	return definitions
}

// Query lays out s as one statement, after a WITH of the definitions made so
// far, and then forgets those.
func (w *Writer) Query(s *Select) string { return w.QueryWith(w.Definitions(), s) }

// QueryWith is [Writer.Query] for definitions that the backend has taken, and may have changed.
func (w *Writer) QueryWith(definitions []Definition, s *Select) string {
	clear(w.defined)
	return w.Statement(definitions, s)
}

// Scope is [Dialect.Scope], within the one limit on all that w writes.
func (w *Writer) Scope(input plan.Node, site plan.Site, errs *plan.Errors) *Scope {
	s := w.Dialect.Scope(input, site, errs)
	s.Total = &w.total
	return s
}

// inline returns the SQL of an expression over the columns of s, with no helper columns.
func (w *Writer) inline(s *Select, site plan.Site, e *plan.Expr) string {
	scope := w.Scope(nil, site, &w.Errors)
	scope.Column = s.Column
	return scope.One(e)
}

// SortKeys writes an order over s, which holds the rows of step.
func (w *Writer) SortKeys(s *Select, step plan.Node, order []plan.SortKey) []string {
	keys, columns := make([]string, len(order)), plan.Pick(step.Props().Schema, sortColumns(order))
	for i, key := range order {
		keys[i] = s.Column(key.Column)
		if key.Descending {
			keys[i] += " DESC"
		}
		if !columns[i].NotNull {
			keys[i] += " NULLS LAST"
		}
	}
	return keys
}
