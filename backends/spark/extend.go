package spark

import (
	"cmp"
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/lower"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// A Message builds what a plugin of the server is sent. It is called whenever
// a job is compiled, so it does no I/O, and its error refuses the job.
//
// The message goes under its own full name. An *anypb.Any goes as it is, for a
// plugin that knows the message by another name.
type Message func(*Builder) (proto.Message, error)

func (m Message) embedded(e *lower.Embedding) (proto.Message, error) { return m(&Builder{e}) }

// Relation implements an [expr.Extension] with a message for a RelationPlugin.
// The server may plan it any number of times; for one that changes something,
// use [Change].
func Relation(message Message) op.Implementation {
	return lower.RelationPlugin{Message: message.embedded}
}

// Expression implements an [op.Function] with a message for an ExpressionPlugin,
// which must give the function's result type. Each operand is a serialized
// spark.connect.Expression. For a row that does not reach the call, as in the
// other branch of an If, the plugin may be given NULL operands.
func Expression(message func(operands [][]byte) (proto.Message, error)) op.Implementation {
	return lower.ExpressionPlugin{Message: message}
}

// JavaFunction implements an [op.Function] with a class that implements one of
// Spark's interfaces UDF0 to UDF22. Jar is a file of this process, which is
// uploaded when a job starts, or is empty if the server has the class already.
func JavaFunction(class, jar string) op.Implementation {
	return lower.JavaFunction{Class: class, Jar: jar}
}

// An Operation is a message that changes something on the server. [Command] and
// [Change] send it once: they never have it analysed, and after a broken
// connection they reattach to it and do not send it again. So after an error
// the change may or may not have been made.
type Operation struct {
	// Name stands for it in errors.
	Name string
	// Inputs are the tables that the message holds. They are read as a batch.
	Inputs  []expr.Table
	Message Message
}

// table is never handed out, so it cannot be explained, shared or put in a stream.
func (o Operation) table(schema types.Schema, implementation op.Implementation) expr.Table {
	return expr.Extension{Name: o.Name, Columns: expr.Columns(schema), Inputs: o.Inputs, Implementations: []op.Implementation{implementation}}.Table()
}

// Command runs an operation whose message is for a CommandPlugin.
func Command(ctx context.Context, backend *backends.Backend, o Operation) error {
	noRows := types.Schema{{Name: "done", Type: types.Bool}}
	if _, err := backend.Rows(ctx, o.table(noRows, lower.CommandPlugin{Message: o.Message.embedded})); err != nil {
		return fmt.Errorf("%s: %w", o.Name, err)
	}
	return nil
}

// Change runs an operation whose message is for a RelationPlugin, and returns
// the columns of its rows that the fields of T name, as in [types.SchemaOf].
func Change[T any](ctx context.Context, backend *backends.Backend, o Operation) (rows []T, err error) {
	schema, err := types.SchemaOf[T]()
	if err == nil {
		rows, err = backends.Collect[T](ctx, backend, o.table(schema, Relation(o.Message)))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Name, err)
	}
	return rows, nil
}

// A DataSource is one of Spark's formats, at a path or as a table of the
// catalog. It serves a connector that needs more than [connectors.Native] says.
type DataSource struct {
	Format string
	Path   string
	// Table is used if it has a name. Only its names count.
	Table   connectors.Table
	Options connectors.Options
}

func (s DataSource) lowered() lower.DataSource {
	return lower.DataSource{Format: s.Format, Path: s.Path, Table: s.Table, Options: s.Options}
}

// Read implements an [expr.Extension] with the rows of s.
func (s DataSource) Read() op.Implementation { return s.lowered() }

// Append returns the sink that adds rows to s, and creates it if need be.
// Guarantee is that which the format gives a stream.
func (s DataSource) Append(guarantee backends.Guarantee, partitionBy ...string) connectors.Sink {
	sink := s.lowered()
	sink.Guarantee, sink.PartitionBy = cmp.Or(guarantee, backends.BestEffort), partitionBy
	return sink
}
