// Package dialect spells Egret's operations in Flink SQL.
//
// An instant is a TIMESTAMP that holds UTC, so that no result depends on the
// session's zone. Flink's optimizer treats floats as totally ordered and removes
// casts that it thinks lossless; several spellings are as they are to get past it.
package dialect

import (
	"maps"

	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
)

// Backend is the name of the backend.
const Backend = "flink"

// Flink is the dialect of Flink 2.2.
var Flink = &sqlgen.Dialect{
	Backend:  Backend,
	Quote:    Quote,
	Literal:  literal,
	TypeName: TypeName,
	Ops:      spellings(logic, numbers, conversions, texts, times, nested, aggregates, functions),
}

type table = map[*op.Op]sqlgen.Spelling

func spellings(tables ...table) table {
	own := table{}
	for _, t := range tables {
		maps.Copy(own, t)
	}
	return sqlgen.With(own)
}

// Opaque wraps an expression so that the optimizer neither folds it, copies it
// nor moves a filter past it: it does none of those to what may be random.
func Opaque(sql string) string { return "CASE WHEN RAND() < 2 THEN " + sql + " END" }

// Hidden is [Opaque] for a NULL or a predicate, whose CASE the optimizer would take apart.
func Hidden(sql string) string { return "ARRAY[" + sql + "][CAST(RAND() AS INT) + 1]" }

// operand returns an operand's placeholder, or an integer constant with no cast
// around it, for use beside a value that already has the wanted type.
func operand(c *sqlgen.Call, i int) string {
	if arg := c.Args[i]; arg.IsLiteral() && arg.NotNull && arg.Type.IsInteger() && arg.Value.Int() >= 0 {
		return c.Raw(arg.Value.Text())
	}
	return sqlgen.Operand(i)
}
