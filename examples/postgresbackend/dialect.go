package postgresbackend

import (
	"github.com/jackc/pgx/v5"

	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// dialect adds to the spellings that all SQL shares. An operation that it leaves
// out is refused at compile time, with the user's file and line.
var dialect = &sqlgen.Dialect{
	Backend:  Name,
	Quote:    func(name string) string { return pgx.Identifier{name}.Sanitize() },
	Literal:  literal,
	TypeName: typeName,
	// Otherwise PostgreSQL copies a named expression into each use, and tests filters in any order.
	Fence: func(query string) string { return "MATERIALIZED " + query },
	Ops: sqlgen.With(map[*op.Op]sqlgen.Spelling{
		op.Add: typed("{0} + {1}"), op.Sub: typed("{0} - {1}"), op.Mul: typed("{0} * {1}"),
		op.IntDiv: sqlgen.Template("{0} / NULLIF({1}, 0)"),
		op.Mod:    unless(types.Type.IsFloat, "it has no remainder of floats", sqlgen.Template("{0} % NULLIF({1}, 0)")),
		op.BitAnd: sqlgen.Infix("&"), op.BitOr: sqlgen.Infix("|"), op.BitXor: sqlgen.Infix("#"), op.BitNot: sqlgen.Template("~ {0}"),
		op.Greatest: sqlgen.Func("greatest"), op.Least: sqlgen.Func("least"),
		op.Atan2: sqlgen.Template("atan2({0} + 0, {1} + 0)"), // adding zero turns -0 into 0
		op.IsNaN: sqlgen.Template("{0} = 'NaN'"), op.IsInf: sqlgen.Template("abs({0}) = 'Infinity'"),

		op.Length: sqlgen.Func("length"), op.ByteLength: sqlgen.Func("length"),
		op.TrimLeft: sqlgen.Func("ltrim"), op.TrimRight: sqlgen.Func("rtrim"),
		op.Replace: sqlgen.Func("replace"), op.Repeat: sqlgen.Func("repeat"), op.Reverse: sqlgen.Func("reverse"), op.MD5: sqlgen.Func("md5"),
		op.Find:       sqlgen.Template("strpos({0}, {1}) - 1"),
		op.Contains:   sqlgen.Template("strpos({0}, {1}) > 0"),
		op.StartsWith: sqlgen.Func("starts_with"),
		op.EndsWith:   sqlgen.Template("right({0}, length({1})) = {1}"),
		op.Upper:      sqlgen.Refused("what it does depends on the server's locale"),
		op.Lower:      sqlgen.Refused("what it does depends on the server's locale"),

		op.Year: part("year"), op.Quarter: part("quarter"), op.Month: part("month"), op.Day: part("day"), op.DayOfYear: part("doy"),
		op.ISOWeek: part("week"), op.ISOWeekday: part("isodow"), op.Hour: part("hour"), op.Minute: part("minute"), op.Second: part("second"),
		op.Truncate: sqlgen.Template("date_trunc({1}, {0})"),
		op.DateOf:   typed("{0}"), op.Midnight: typed("{0}"),
		op.AddInterval: sqlgen.Template("{0} + CAST({1} || ' milliseconds' AS interval)"),

		op.Sum:                 typed("sum({0}){over}"),
		op.ApproxCountDistinct: sqlgen.Template("count(DISTINCT {0})"),
		op.CountDistinct: func(c *sqlgen.Call) string {
			if c.Windowed {
				return c.Refuse("it has no DISTINCT over a frame")
			}
			return "count(DISTINCT {0})"
		},
		op.Min: unless(unordered, "it has no least bool or bytes", sqlgen.Func("min")),
		op.Max: unless(unordered, "it has no greatest bool or bytes", sqlgen.Func("max")),
	}),
}

// typed casts a result to the call's type, so that one which does not fit stops the query.
func typed(template string) sqlgen.Spelling {
	return sqlgen.Template("CAST(" + template + " AS {type})")
}

func part(name string) sqlgen.Spelling { return typed("floor(extract(" + name + " FROM {0}))") }

func unordered(t types.Type) bool { return t == types.Bool || t == types.Bytes }

// unless refuses a call whose type passes a test.
func unless(test func(types.Type) bool, reason string, spelling sqlgen.Spelling) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		if test(c.Type) {
			return c.Refuse(reason)
		}
		return spelling(c)
	}
}
