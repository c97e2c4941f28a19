package steps

import (
	"slices"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
)

// A lowering writes the SQL of one batch.
//
// Rows pass between steps through views, which become common table expressions
// of each statement that names them. Only rows that several statements read go
// to a work table.
type lowering struct {
	*Program
	progress Progress
	// symbolic is set for the general batch, which has no progress.
	symbolic bool
	writer   *sqlgen.Writer
	// loading computes, once, the bounded tables that streams read. Only the general batch has it.
	loading *lowering

	deltas map[plan.Node]*delta
	depths map[plan.Node]int
	views  map[string]view
	// tables is the relations that cost nothing to read again.
	tables map[string]bool
	// inlined is the views that cost less to compute again than to copy.
	inlined map[string]bool
	serial  map[string]int

	setup, state []string
	before       []string
	late         []string
	after        map[plan.Node][]string
}

type view struct {
	place int
	name  string
	sql   string
}

func newLowering(p *Program) *lowering {
	l := &lowering{
		Program: p, writer: sqlgen.NewWriter(p.dialect, p.plan),
		deltas: map[plan.Node]*delta{}, depths: map[plan.Node]int{}, views: map[string]view{},
		tables: map[string]bool{}, inlined: map[string]bool{}, serial: map[string]int{}, after: map[plan.Node][]string{},
	}
	l.writer.Override = l.override
	for _, input := range p.Inputs {
		l.tables[input.Table] = true
	}
	return l
}

func (l *lowering) batch() Batch {
	var b Batch
	for _, sink := range l.plan.Sinks {
		b.Outputs = append(b.Outputs, l.output(sink))
	}
	if l.late != nil {
		b.Late = l.statement("", "SELECT "+cast(strings.Join(l.late, "\n  + "), "BIGINT"))
	}
	// A step may read its input through views of the old state of those before it, so it saves first.
	for _, step := range slices.Backward(l.plan.Steps) {
		b.After = append(b.After, l.after[step]...)
	}
	b.Before = l.before
	return b
}

// name returns a new name for a relation of a step.
func (l *lowering) name(step plan.Node, role string) string {
	name := step.Props().Label + "_" + role
	if l.serial[name]++; l.serial[name] > 1 {
		name += "_" + number(l.serial[name])
	}
	return name
}

// view names a query that is computed by each statement that reads it.
func (l *lowering) view(step plan.Node, role string, q query) string {
	return l.define(l.name(step, role), q.format("  "))
}

func (l *lowering) define(name, sql string) string {
	l.adopt()
	l.views[name] = view{len(l.views), name, sql}
	return name
}

// adopt makes views of the writer's definitions.
func (l *lowering) adopt() {
	for _, d := range l.writer.Definitions() {
		l.views[d.Name] = view{len(l.views), Quote(d.Name), l.writer.Body(d, "  ")}
	}
}

// table computes a query now, into a work table.
func (l *lowering) table(step plan.Node, role string, q query) string {
	name := l.name(step, role)
	l.fill(name, q)
	return name
}

func (l *lowering) fill(table string, q query) {
	l.tables[table] = true
	l.before = append(l.before, l.statement("CREATE OR REPLACE TEMP TABLE "+table+" AS\n", q.format("")))
}

// statement puts the views that body needs between head and body.
func (l *lowering) statement(head, body string) string {
	l.adopt()
	var needed []view
	seen := map[string]bool{}
	for texts := []string{body}; len(texts) > 0; texts = texts[1:] {
		// A word that only looks like a view's name adds a definition that DuckDB ignores.
		for word := range strings.FieldsFuncSeq(texts[0], notInName) {
			if v, ok := l.views[word]; ok && !seen[word] {
				seen[word], needed, texts = true, append(needed, v), append(texts, v.sql)
			}
		}
	}
	if needed == nil {
		return head + body
	}
	slices.SortFunc(needed, func(a, b view) int { return a.place - b.place })
	return head + "WITH " + list(each(needed, l.definition)) + "\n" + body
}

func (l *lowering) definition(v view) string {
	if l.inlined[v.name] {
		return v.name + " AS NOT MATERIALIZED (\n" + v.sql + "\n)"
	}
	return v.name + " AS (\n" + v.sql + "\n)"
}

// inline has each reader of a relation compute it for itself. DuckDB would
// otherwise copy all of a view that a statement names twice.
func (l *lowering) inline(relation string) string {
	l.inlined[relation] = true
	return relation
}

func notInName(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' }

// countLate adds to the count of late rows, which is an aggregate over those of rows that pass test.
func (l *lowering) countLate(count, rows, test string) {
	mayBeLate := l.symbolic
	for i, arrival := range l.progress.Arrivals {
		mayBeLate = mayBeLate || (l.Inputs[i].Source.Watermark != nil && !arrival.Empty && !arrival.Punctual)
	}
	if mayBeLate {
		l.late = append(l.late, "(SELECT COALESCE("+count+", 0) FROM "+rows+" WHERE "+test+")")
	}
}
