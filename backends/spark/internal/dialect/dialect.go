// Package dialect spells Egret's operations in Spark SQL.
package dialect

import (
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// Backend is the backend's name.
const Backend = "spark"

// Settings returns the session settings on which the spellings rely.
func Settings() map[string]string {
	return map[string]string{
		"spark.sql.ansi.enabled":                                 "true",
		"spark.sql.caseSensitive":                                "false",
		"spark.sql.chunkBase64String.enabled":                    "false",
		"spark.sql.decimalOperations.allowPrecisionLoss":         "true",
		"spark.sql.legacy.timeParserPolicy":                      "CORRECTED",
		"spark.sql.parser.escapedStringLiterals":                 "false",
		"spark.sql.session.timeZone":                             "UTC",
		"spark.sql.subexpressionElimination.skipForShortcutExpr": "true",
		"spark.sql.timestampType":                                "TIMESTAMP_LTZ",
		"spark.sql.variable.substitute":                          "false",
		"spark.sql.variant.allowDuplicateKeys":                   "true",
	}
}

// Spark is the dialect of Spark SQL.
var Spark = func() *sqlgen.Dialect {
	ops := map[*op.Op]sqlgen.Spelling{}
	for _, table := range []map[*op.Op]sqlgen.Spelling{numbers, logic, conversions, texts, times, nested, aggregates} {
		maps.Copy(ops, table)
	}
	return &sqlgen.Dialect{Backend: Backend, Quote: rel.Ident, Literal: literal, TypeName: TypeName, Ops: sqlgen.With(ops), BackslashEscapes: true}
}()

var flatTypes = map[types.Kind]string{
	types.KindBool: "BOOLEAN", types.KindInt32: "INT", types.KindInt64: "BIGINT",
	types.KindFloat32: "FLOAT", types.KindFloat64: "DOUBLE", types.KindString: "STRING", types.KindBytes: "BINARY",
	types.KindDate: "DATE", types.KindTime: "TIMESTAMP", types.KindInterval: "BIGINT",
}

// TypeName returns Spark's name for a type.
func TypeName(t types.Type) string {
	switch t.Kind() {
	case types.KindDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision(), t.Scale())
	case types.KindArray:
		return "ARRAY<" + TypeName(t.Elem()) + ">"
	case types.KindMap:
		return "MAP<" + TypeName(t.Key()) + ", " + TypeName(t.Elem()) + ">"
	case types.KindStruct:
		return "STRUCT<" + Schema(t.Fields()) + ">"
	default:
		return flatTypes[t.Kind()]
	}
}

// Schema returns a schema as Spark's readers take it.
func Schema(schema types.Schema) string {
	fields := make([]string, len(schema))
	for i, field := range schema {
		fields[i] = rel.Ident(field.Name) + " " + TypeName(field.Type)
	}
	return strings.Join(fields, ", ")
}

func literal(v types.Value) string {
	cast := func(sql string) string { return "CAST(" + sql + " AS " + TypeName(v.Type()) + ")" }
	if v.IsNull() {
		return cast("NULL")
	}
	switch v.Type().Kind() {
	case types.KindInt64, types.KindInterval:
		return v.Text() + "L"
	case types.KindFloat32, types.KindFloat64:
		if f := v.Float(); v.Type() == types.Float32 || math.IsNaN(f) || math.IsInf(f, 0) || math.Abs(f) == math.MaxFloat64 {
			return cast(rel.String(v.Text()))
		}
		return v.Text() + "D"
	case types.KindDecimal:
		return cast(v.Text())
	case types.KindString:
		return rel.String(v.Text())
	case types.KindBytes:
		return fmt.Sprintf("X'%X'", v.Bytes())
	case types.KindDate:
		return "DATE '" + v.Text() + "'"
	case types.KindTime:
		return "TIMESTAMP '" + v.Text() + "'"
	case types.KindArray:
		return cast("array()")
	case types.KindMap:
		return cast("map()")
	default:
		return v.Text()
	}
}
