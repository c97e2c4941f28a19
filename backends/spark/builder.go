package spark

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/lower"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
)

// A Builder makes the Spark relations and expressions that a [Message] holds.
// They come serialized: on the wire a bytes field is the same as a field of type
// spark.connect.Relation or spark.connect.Expression, so a plugin's Go code
// needs none of Spark's messages.
//
// Its methods return no errors. A mistake refuses the job, with the others.
type Builder struct{ embedding *lower.Embedding }

// Inputs returns the relation of each input table, in order.
func (b *Builder) Inputs() [][]byte { return slices.Clone(b.embedding.Inputs) }

// Relation returns the relation that a RelationPlugin makes of another message.
func (b *Builder) Relation(message proto.Message) []byte { return b.embedding.Relation(message) }

// Alias names a relation, so that expressions can tell its columns from another's.
func (b *Builder) Alias(relation []byte, alias string) []byte { return lower.Alias(relation, alias) }

// Expression returns Spark SQL as an expression.
func (b *Builder) Expression(sql string) []byte { return b.embedding.Expression(sql) }

// Options returns those of a connector's options that are for Spark, sorted by
// key. Secrets have their values only in the message that is sent.
func (b *Builder) Options(options connectors.Options) []backends.Setting {
	return b.embedding.Options(options)
}

// A Row stands for one row of a table, over which the plugin evaluates values.
type Row struct {
	Table expr.Table
	// Alias is the name that the table's relation has for the plugin. A single
	// row needs none.
	Alias string
}

// A Value is an Egret expression in Spark SQL that keeps its meaning.
type Value struct{ Name, SQL string }

// Values checks and writes outputs. They see the columns of the rows as they
// would after a join, so Of ties a column to one.
func (b *Builder) Values(rows []Row, outputs ...expr.Output) []Value {
	tables, aliases := make([]expr.Table, len(rows)), make([]string, len(rows))
	for i, row := range rows {
		tables[i], aliases[i] = row.Table, row.Alias
	}
	var values []Value
	for _, column := range b.embedding.Values(tables, aliases, outputs) {
		values = append(values, Value{column.Name, column.SQL})
	}
	return values
}

// Condition is [Builder.Values] for one predicate.
func (b *Builder) Condition(rows []Row, predicate expr.Operand[expr.Bool]) (sql string) {
	for _, value := range b.Values(rows, expr.ValueOf(predicate).As("condition")) {
		sql = value.SQL
	}
	return sql
}

// Quote writes a name, or a path of names, for Spark SQL.
func Quote(names ...string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = rel.Ident(name)
	}
	return strings.Join(quoted, ".")
}
