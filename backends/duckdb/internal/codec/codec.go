// Package codec writes the SQL at the two edges of an embedded job: from what
// a source hands over to checked rows, and from a sink's rows to what it writes.
package codec

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

// Name writes an SQL name.
func Name(name string) string { return steps.Dialect.Quote(name) }

// Names writes a list of SQL names.
func Names(names []string) string { return list(names, Name) }

// Text writes a string constant.
func Text(text string) string { return steps.Dialect.Literal(types.StringValue(text)) }

// Tag is a short, safe stand-in for a user's name, for tables and files.
func Tag(name string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(name))) }

// Columns writes the column definitions of a table.
func Columns(schema types.Schema) string {
	return list(schema, func(f types.Field) string { return Name(f.Name) + " " + steps.TypeName(f.Type) })
}

func list[T any](items []T, write func(T) string) string {
	return strings.Join(each(items, write), ", ")
}

func each[T any](items []T, write func(T) string) []string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = write(item)
	}
	return written
}

// apply writes, in the dialect, an expression of one operand that is already SQL.
func apply(operand string, t types.Type, build func(*plan.Expr) *plan.Expr) string {
	var errs plan.Errors // the dialect spells every conversion
	scope := steps.Dialect.Scope(nil, plan.Site{}, &errs)
	scope.Column = func(string) string { return operand }
	return scope.One(build(plan.Column(types.Field{Name: "operand", Type: t})))
}

func cast(sql string, t types.Type) string { return "CAST(" + sql + " AS " + steps.TypeName(t) + ")" }

// selectFrom lays out a SELECT with one item a line.
func selectFrom(indent string, items []string, from string) string {
	return indent + "SELECT\n" + indent + "  " + strings.Join(items, ",\n"+indent+"  ") + "\n" + indent + "FROM " + from
}
