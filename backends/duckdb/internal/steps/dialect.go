package steps

import (
	"encoding/hex"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

const backend = "duckdb"

// Dialect spells Egret's operations for DuckDB.
var Dialect = &sqlgen.Dialect{
	Backend: backend, Quote: Quote, Literal: constant, TypeName: TypeName,
	Ops: spellings(numberOps, conversionOps, stringOps, timeOps, nestedOps, aggregateOps),
}

type table = map[*op.Op]sqlgen.Spelling

func spellings(tables ...table) table {
	all := table{}
	for _, t := range tables {
		maps.Copy(all, t)
	}
	all = sqlgen.With(all)
	for o, spelling := range all {
		if o.Overflows && o.Class == op.Scalar {
			all[o] = unfolded(spelling)
		}
	}
	return all
}

// unfolded keeps DuckDB from computing a constant that may overflow while it
// plans, which fails the job even if no row reaches that branch.
func unfolded(spelling sqlgen.Spelling) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		innermost := c.MayOverflow && !slices.ContainsFunc(c.Args, func(e *plan.Expr) bool { return e.MayFail })
		if innermost && read(c.Expr) == nil {
			return "CASE WHEN random() >= 0 THEN " + spelling(c) + " END"
		}
		return spelling(c)
	}
}

// Quote writes a name.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Literal writes a string that holds no NUL.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

var flatTypes = map[types.Kind]string{
	types.KindBool: "BOOLEAN", types.KindInt32: "INTEGER", types.KindInt64: "BIGINT",
	types.KindFloat32: "FLOAT", types.KindFloat64: "DOUBLE", types.KindString: "VARCHAR", types.KindBytes: "BLOB",
	types.KindDate: "DATE", types.KindTime: "TIMESTAMP", types.KindInterval: "BIGINT",
}

// TypeName writes a type.
func TypeName(t types.Type) string {
	switch t.Kind() {
	case types.KindDecimal:
		return strings.ToUpper(t.String())
	case types.KindArray:
		return TypeName(t.Elem()) + "[]"
	case types.KindMap:
		return "MAP(" + TypeName(t.Key()) + ", " + TypeName(t.Elem()) + ")"
	case types.KindStruct:
		return "STRUCT(" + list(declarations(t.Fields())) + ")"
	default:
		return flatTypes[t.Kind()]
	}
}

func declarations(schema types.Schema) []string {
	return each(schema, func(f types.Field) string { return Quote(f.Name) + " " + TypeName(f.Type) })
}

func constant(v types.Value) string {
	text := Literal(v.Text())
	switch kind := v.Type().Kind(); {
	case v.IsNull():
		text = "NULL"
	case kind == types.KindBool:
		return strings.ToUpper(v.Text())
	case kind == types.KindString:
		return text
	case kind == types.KindInt32 && v.Int() != math.MinInt32:
		return v.Text()
	case kind == types.KindInt32, kind == types.KindInt64, kind == types.KindInterval:
		text = v.Text()
	case kind == types.KindBytes:
		return "from_hex('" + hex.EncodeToString(v.Bytes()) + "')"
	case kind == types.KindArray:
		text = "[]"
	case kind == types.KindMap:
		text = "map()"
	}
	return cast(text, TypeName(v.Type()))
}

func cast(value, typeName string) string { return "CAST(" + value + " AS " + typeName + ")" }

// typed is for a function whose own result is not of the call's type.
func typed(template string) sqlgen.Spelling { return sqlgen.Template(cast(template, "{type}")) }

// element is the parameter of a lambda, which must not hide a column.
const element = reserved + "e"

// let evaluates value once, and only where it is reached, for body to use as element.
func let(value, body string) string {
	return "list_transform([" + value + "], lambda " + element + ": " + body + ")[1]"
}

func number[N ~int | ~int64](n N) string { return strconv.FormatInt(int64(n), 10) }

var aggregateOps = table{
	// DuckDB's own estimate is off by a tenth or more.
	op.ApproxCountDistinct: sqlgen.Template("COUNT(DISTINCT {0})"),
	op.Sum:                 typed("SUM({0}){over}"),
	// VAR_SAMP and VAR_POP fail where the result is NaN or an infinity.
	op.Variance:    sqlgen.Template("covar_samp({0}, {0})"),
	op.VariancePop: sqlgen.Template("covar_pop({0}, {0})"),
	op.First:       sqlgen.Template("struct_extract(" + extreme("MIN", "{0}", "{1}") + "{over}, 'value')"),
	op.Last:        sqlgen.Template("struct_extract(" + extreme("MAX", "{0}", "{1}") + "{over}, 'value')"),
	op.Collect:     sqlgen.Template("list_sort(list({0}) FILTER ({0} IS NOT NULL){over})"),
}

// extreme picks a value by its order. Unlike arg_min, it breaks ties on the value.
func extreme(aggregate, value, order string) string {
	return aggregate + "(struct_pack(place := " + order + ", value := " + value + "))" +
		" FILTER (" + value + " IS NOT NULL AND " + order + " IS NOT NULL)"
}
