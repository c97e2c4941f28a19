package lower

import (
	"cmp"
	"slices"
	"strings"

	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
)

// decoding is SQL over the records of a source.
type decoding struct {
	from  string
	where []string
	// position says where a record is, and record is its text.
	position, record string
	// malformed, if set, is true for a record that has no fields to read.
	malformed string
	// cells has one for each used field.
	cells []cell
	// In a changelog, sequence orders the records of a key and deleted marks those that remove it.
	sequence, deleted string
}

// cell is how one field of a record is read.
type cell struct {
	value string
	// shown is the field's text.
	shown string
	// parsed is set where text with no value makes the record bad.
	parsed bool
	// fault, if set, is any other reason for which the field is bad.
	fault string
	// absent tests the value for having none, if not by being NULL.
	absent string
}

// checked creates a view of each record with what is wrong with it, and a view
// of the bad ones. It returns the function that selects the good ones.
func (l *lowering) checked(n *plan.Source, d decoding, policy connectors.BadRecords) func() *sqlgen.Select {
	own := plan.FreshNames(n.Schema)
	position, record, problem, sequence, deleted := own("source_position"), own("source_record"), own("problem"), own("change_order"), own("deleted")

	decoded := &sqlgen.Select{From: d.from, Where: d.where, Label: "decoded"}
	for i, field := range n.Fields {
		decoded.Items = append(decoded.Items, computed(field.Name, d.cells[i].value))
	}
	if !n.Bounded && n.ProcessingTime != "" {
		decoded.Items = append(decoded.Items, sqlgen.Item{Name: n.ProcessingTime, SQL: dialect.Quote(n.ProcessingTime)})
	}
	columns := len(decoded.Items)
	decoded.Items = append(decoded.Items, computed(position, d.position), computed(record, d.record))
	if d.sequence != "" {
		decoded.Items = append(decoded.Items, computed(sequence, d.sequence), computed(deleted, d.deleted))
	}
	kept := len(decoded.Items)
	problems := d.problems(n, dialect.Quote(deleted), func(base, sql string) string {
		name := own(base)
		decoded.Items = append(decoded.Items, computed(name, sql))
		return dialect.Quote(name)
	})
	if problems == nil {
		read := l.from(n, d.from, d.where...)
		return func() *sqlgen.Select {
			s := read()
			copy(s.Items, decoded.Items[:columns])
			return s
		}
	}

	s := l.Close(decoded)
	const line = sqlgen.Break + "    "
	s.Set(append(s.Items[:kept], computed(problem, "CASE"+line+strings.Join(problems, line)+sqlgen.Break+"  END")))
	view := dialect.Quote(l.create(View, n.Name+"_checked", " AS\n"+l.query(n, s)))
	problem = dialect.Quote(problem)
	l.rejects(n, policy, &sqlgen.Select{From: view, Where: []string{problem + " IS NOT NULL"}, Items: []sqlgen.Item{
		computed("position", dialect.Quote(position)), computed("field", problem+"[1]"),
		computed("value", problem+"[2]"), computed("record", dialect.Quote(record)),
	}})

	good := l.from(n, view, problem+" IS NULL")
	if d.sequence == "" {
		return good
	}
	return func() *sqlgen.Select {
		s := good()
		s.Items = append(s.Items, sqlgen.Item{Name: deleted, SQL: dialect.Quote(deleted)})
		s = l.ranked(s, s.Columns(n.Key), []string{dialect.Quote(sequence) + " DESC"}, own("row_num"), 0, 1)
		s.Where = append(s.Where, "NOT "+dialect.Quote(deleted))
		s.Set(l.Items(n.Schema, ""))
		return s
	}
}

// problems returns a WHEN clause for each way in which a record can be bad,
// giving the field and its text. Keep turns SQL over the record into a column.
func (d *decoding) problems(n *plan.Source, deleted string, keep func(base, sql string) string) []string {
	var problems []string
	if d.malformed != "" {
		problems = append(problems, "WHEN "+keep("malformed", d.malformed)+" THEN ARRAY['', NULL]")
	}
	for i, field := range n.Fields {
		c, required := d.cells[i], field.NotNull || field.Name == n.EventTime || slices.Contains(n.Key, field.Name)
		if !required && !c.parsed && c.fault == "" {
			continue
		}
		shown := "NULL"
		if c.shown != "" {
			shown = keep(field.Name+"_text", c.shown)
		}
		var tests []string
		switch absent := dialect.Quote(field.Name) + cmp.Or(c.absent, " IS NULL"); {
		case required:
			tests = append(tests, absent)
		case c.parsed:
			tests = append(tests, absent+" AND "+shown+" IS NOT NULL")
		}
		if c.fault != "" {
			tests = append(tests, keep(field.Name+"_fault", c.fault))
		}
		test := strings.Join(tests, " OR ")
		if d.deleted != "" && !slices.Contains(n.Key, field.Name) {
			test = "NOT " + deleted + " AND (" + test + ")" // a delete needs only its key
		}
		problems = append(problems, "WHEN "+test+" THEN ARRAY["+dialect.Text(field.Name)+", "+shown+"]")
	}
	return problems
}

func (l *lowering) rejects(n *plan.Source, policy connectors.BadRecords, s *sqlgen.Select) {
	kind := MaterializedView
	if n.Bounded {
		kind = View
	}
	view := l.create(kind, n.Name+"_rejected", " AS\n"+l.query(n, s))
	l.program.Rejects = append(l.program.Rejects, Rejects{Source: n.Name, View: view, Bounded: n.Bounded, Skip: policy == connectors.Skip})
	if !n.Bounded && policy == connectors.Stop {
		l.note("RisingWave cannot stop at a bad record: those of source %q are kept in %s.%s, and status reports them.",
			n.Name, dialect.Quote(l.program.Schema), dialect.Quote(view))
	}
}
