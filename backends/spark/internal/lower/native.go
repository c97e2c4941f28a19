package lower

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// forSpark makes a type an [op.Implementation].
type forSpark struct{}

// Backend implements [op.Implementation].
func (forSpark) Backend() string { return dialect.Backend }

// JavaFunction implements a function with a class in a jar of the client's.
type JavaFunction struct {
	forSpark
	Class, Jar string
}

// DataSource is a format of Spark's at a path or in a table. It implements an
// extension, and is a sink.
type DataSource struct {
	forSpark
	Format, Path string
	Table        connectors.Table
	Options      connectors.Options
	PartitionBy  []string
	Guarantee    backends.Guarantee
}

// Kind implements [connectors.Sink].
func (s DataSource) Kind() string { return s.Format }

// Writes implements [connectors.Sink].
func (s DataSource) Writes() connectors.Writes { return connectors.Writes{Columns: s.PartitionBy} }

func (l *lowering) readDataSource(s DataSource, stream bool) *pb.Relation {
	options := merged(nil, l.options.Raw(s.Options))
	if s.Table.Name != "" {
		return rel.Table(TableName(s.Table), options, stream)
	}
	if s.Path != "" {
		options["path"] = s.Path
	}
	return rel.Read(&pb.DataSource{Format: s.Format, Options: options}, stream)
}

func (l *lowering) writeDataSource(t table, s DataSource) writer {
	w := writer{
		rows: t.Relation, format: s.Format, path: s.Path, partitions: s.PartitionBy,
		options: merged(nil, l.options.Raw(s.Options)), guarantee: s.Guarantee,
	}
	if s.Table.Name != "" {
		w.table = TableName(s.Table)
	}
	return w
}

func (l *lowering) extension(n *plan.Extension) table {
	t, inputs := l.together(n.Tables...)
	// As views, the inputs are printed and measured like the rest of the program.
	views := make([]string, len(inputs))
	for i, input := range inputs {
		views[i] = l.view(n.Label+"_input_"+strconv.Itoa(i), input)
	}
	switch implementation := op.ImplementationFor(dialect.Backend, n.Implementations).(type) {
	case op.SQL:
		t.Relation = rel.SQL(l.dialect.Fill(implementation.Text, views))
	case DataSource:
		t.Relation = l.readDataSource(implementation, n.Stream)
	case RelationPlugin:
		t.Relation = &pb.Relation{Kind: &pb.Relation_Extension{Extension: l.embed(n, views, implementation.Message)}}
	case CommandPlugin:
		command := &pb.Command_Extension{Extension: l.embed(n, views, implementation.Message)}
		l.program.Setup = append(l.program.Setup, &pb.Command{Kind: command})
		return t.over(rel.Select(rel.Range(0), nulls(n.Declared)...))
	default:
		l.refuse(n, "it has no implementation for this backend")
		return t.over(rel.Range(0))
	}
	return t.over(rel.Select(t.Relation, declared(n.Declared)...))
}

// declared casts the engine's own columns to the types that the user declared.
func declared(schema types.Schema) []rel.Column {
	out := make([]rel.Column, len(schema))
	for i, field := range schema {
		out[i] = rel.As(castTo(field.Type, rel.Ident(field.Name)), field.Name)
	}
	return out
}

func castTo(t types.Type, sql string) string {
	return "CAST(" + sql + " AS " + dialect.TypeName(t) + ")"
}

func (l *lowering) nativeCall(c *sqlgen.Call) string {
	switch implementation := op.ImplementationFor(dialect.Backend, c.Function.Implementations).(type) {
	case JavaFunction:
		return l.javaCall(c, implementation)
	case ExpressionPlugin: // elsewhere it has become a column by now
		return c.Refuse("a plugin's expression cannot stand in a join's condition or in another plugin's message; compute it in an earlier Mutate")
	default:
		return c.Refuse("its implementation is of a kind that this backend does not know")
	}
}

// mostJavaOperands is that of Spark's last interface for a function, UDF22.
const mostJavaOperands = 22

func (l *lowering) javaCall(c *sqlgen.Call, java JavaFunction) string {
	if template, ok := l.functions[c.Function]; ok {
		return template
	}
	if java.Class == "" || len(c.Args) > mostJavaOperands {
		return c.Refuse("a Java function needs a class, and takes at most " + strconv.Itoa(mostJavaOperands) + " operands")
	}
	// Jars in different folders may share a file name.
	jar := safeName(strings.TrimSuffix(filepath.Base(java.Jar), ".jar")) + "-" + digest(java.Jar) + ".jar"
	if java.Jar != "" && !slices.ContainsFunc(l.program.Jars, func(known Jar) bool { return known.Name == jar }) {
		l.program.Jars = append(l.program.Jars, Jar{Name: jar, Read: func() ([]byte, error) { return os.ReadFile(java.Jar) }})
	}
	name := "egret_function_" + strconv.Itoa(len(l.functions)+1)
	result := &pb.DataType{Unparsed: &pb.UnparsedType{DataTypeString: dialect.TypeName(c.Function.Result)}}
	register := &pb.RegisterFunction{FunctionName: name, Deterministic: true, JavaUdf: &pb.JavaUDF{ClassName: java.Class, OutputType: result}}
	l.program.Setup = append(l.program.Setup, &pb.Command{Kind: &pb.Command_RegisterFunction{RegisterFunction: register}})
	l.functions[c.Function] = name + "({0*})"
	return l.functions[c.Function]
}
