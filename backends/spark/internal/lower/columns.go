package lower

import (
	"strings"

	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

func helperPrefix(p *plan.Plan) string {
	longest := 0
	for _, step := range p.Steps {
		for _, field := range step.Props().Schema {
			longest = max(longest, len(field.Name)-len(strings.TrimLeft(field.Name, "_")))
		}
	}
	return strings.Repeat("_", longest+1)
}

// helper is a column of the lowering's own.
type helper struct{ name, sql string }

func (l *lowering) helper(name string) helper {
	return helper{l.prefix + name, rel.Ident(l.prefix + name)}
}

// part is another helper, for something that is taken from h.
func (h helper) part(name string) helper {
	return helper{h.name + "_" + name, rel.Ident(h.name + "_" + name)}
}

func (h helper) is(sql string) rel.Column { return rel.As(sql, h.name) }
func (h helper) column() rel.Column       { return rel.Column{SQL: h.sql} }
func (h helper) field(name string) string { return h.sql + "." + rel.Ident(name) }

// unpack reads a schema's columns from the fields of a struct column.
func (h helper) unpack(schema types.Schema) []rel.Column {
	out := make([]rel.Column, len(schema))
	for i, field := range schema {
		out[i] = rel.As(h.field(field.Name), field.Name)
	}
	return out
}

func idents(names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = rel.Ident(name)
	}
	return quoted
}

func columns(names ...string) []rel.Column {
	out := make([]rel.Column, len(names))
	for i, name := range names {
		out[i].SQL = rel.Ident(name)
	}
	return out
}

// pick keeps a step's columns, and so drops the helpers.
func pick(r *pb.Relation, step plan.Node) *pb.Relation {
	return rel.Select(r, columns(step.Props().Schema.Names()...)...)
}

// packed is a struct of a schema's columns.
func packed(schema types.Schema) string {
	return "struct(" + strings.Join(idents(schema.Names()), ", ") + ")"
}
