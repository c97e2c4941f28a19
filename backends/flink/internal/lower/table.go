package lower

import (
	"bytes"
	"slices"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// table is a CREATE TABLE statement in the making.
type table struct {
	lines     []string
	taken     types.Schema
	partition []string
	with      []backends.Setting
	// like is a catalog's table to take columns and options from.
	like string
}

// reserve keeps names from being chosen for the table's own columns.
func (t *table) reserve(fields types.Schema) { t.taken = append(t.taken, fields...) }

// column adds a column and returns its quoted name.
func (t *table) column(name, definition string) string {
	t.taken = append(t.taken, types.Field{Name: name})
	quoted := dialect.Quote(name)
	t.lines = append(t.lines, quoted+" "+definition)
	return quoted
}

// extra adds a column that is Egret's own, under a free name like base.
func (t *table) extra(base, definition string) string {
	return t.column(plan.FreshName(t.taken, base), definition)
}

func (t *table) primaryKey(columns []string) {
	t.lines = append(t.lines, "PRIMARY KEY ("+quoteAll(columns)+") NOT ENFORCED")
}

// set adds an option, or replaces it.
func (t *table) set(key, value string) {
	if i := slices.IndexFunc(t.with, func(o backends.Setting) bool { return o.Key == key }); i >= 0 {
		t.with[i].Value = value
		return
	}
	t.with = append(t.with, backends.Setting{Key: key, Value: value})
}

func (t *table) statement(name string) string {
	return sqlgen.Build(func(out *bytes.Buffer) {
		out.WriteString("CREATE TEMPORARY TABLE " + name)
		writeList(out, " (", t.lines)
		if len(t.partition) > 0 {
			out.WriteString(" PARTITIONED BY (" + quoteAll(t.partition) + ")")
		}
		writeList(out, " WITH (", assignments(t.with))
		if t.like != "" {
			out.WriteString(" LIKE " + t.like + " (EXCLUDING WATERMARKS)")
		}
	})
}

// writeList writes any lines in brackets, of which open has the first.
func writeList(out *bytes.Buffer, open string, lines []string) {
	for _, line := range lines {
		out.WriteString(open + "\n  ")
		out.WriteString(line)
		open = ","
	}
	if len(lines) > 0 {
		out.WriteString("\n)")
	}
}

// declare adds a table to the program, with the user's raw options over its
// own, and returns its quoted name.
func (l *lowering) declare(base string, t *table, raw connectors.Options) string {
	for _, option := range l.options.Raw(raw) {
		t.set(option.Key, option.Value)
	}
	name := dialect.Quote(l.fresh(base))
	l.program.Setup = append(l.program.Setup, t.statement(name))
	return name
}

func assignments(options []backends.Setting) []string {
	lines := make([]string, len(options))
	for i, option := range options {
		lines[i] = dialect.String(option.Key) + " = " + dialect.String(option.Value)
	}
	return lines
}

func quoteAll(names []string) string { return joinQuoted(names, ", ") }

// TableName writes the name of a catalog's table.
func TableName(t connectors.Table) string { return joinQuoted(t.Path(), ".") }

func joinQuoted(names []string, between string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = dialect.Quote(name)
	}
	return strings.Join(quoted, between)
}

func without(schema types.Schema, names []string) types.Schema {
	return slices.DeleteFunc(slices.Clone(schema), func(f types.Field) bool { return slices.Contains(names, f.Name) })
}
