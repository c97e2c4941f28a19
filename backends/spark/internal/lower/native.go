package lower

import (
	"slices"
	"strconv"

	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// A Relation is an implementation of a [plan.Extension] as a Connect relation.
type Relation interface {
	op.Implementation
	// Relation builds it from the relations of the extension's tables.
	Relation(inputs []*pb.Relation) (*pb.Relation, error)
}

// A Function is an implementation of an [op.Function] that the session must be given.
type Function interface {
	op.Implementation
	// Define returns what the session needs in order to call it by name.
	Define(name string, function *op.Function) (*pb.Command, []Jar, error)
}

func (l *lowering) extension(n *plan.Extension) table {
	t, inputs := l.together(n.Tables...)
	switch implementation := op.ImplementationFor(dialect.Backend, n.Implementations).(type) {
	case op.SQL:
		names := make([]string, len(inputs))
		for i, input := range inputs {
			names[i] = l.view(n.Label+"_input_"+strconv.Itoa(i), input)
		}
		t.Relation = rel.SQL(sqlgen.Fill(implementation.Text, names))
	case Relation:
		var err error
		if t.Relation, err = implementation.Relation(inputs); err != nil {
			l.refuse(n, "%v", err)
			return t.over(rel.Range(0))
		}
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
		out[i] = rel.As("CAST("+rel.Ident(field.Name)+" AS "+dialect.TypeName(field.Type)+")", field.Name)
	}
	return out
}

func (l *lowering) nativeCall(c *sqlgen.Call) string {
	if template, ok := l.functions[c.Function]; ok {
		return template
	}
	function, ok := op.ImplementationFor(dialect.Backend, c.Function.Implementations).(Function)
	if !ok {
		return c.Refuse("its implementation is of a kind that this backend does not know")
	}
	name := "egret_function_" + strconv.Itoa(len(l.functions)+1)
	command, jars, err := function.Define(name, c.Function)
	if err != nil {
		return c.Refuse(err.Error())
	}
	for _, jar := range jars {
		if !slices.ContainsFunc(l.program.Jars, func(known Jar) bool { return known.Name == jar.Name }) {
			l.program.Jars = append(l.program.Jars, jar)
		}
	}
	l.program.Setup = append(l.program.Setup, command)
	l.functions[c.Function] = name + "({0*})"
	return l.functions[c.Function]
}
