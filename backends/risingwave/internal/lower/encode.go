package lower

import (
	"slices"
	"strings"

	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// plain selects a sink's rows, with the dates and decimals that must be written as text in plain columns.
func (l *lowering) plain(sink *plan.Sink) *sqlgen.Select {
	s := l.Sink(sink)
	for i, field := range sink.Schema {
		if s.Items[i].Computed && field.Type.Has(types.KindDecimal) {
			return l.Close(s)
		}
	}
	return s
}

// text writes a flat value as text formats hold it.
func (l *lowering) text(site plan.Site, sql string, t types.Type) string {
	switch {
	case t == types.String:
		return sql
	case t.IsFloat(), t == types.Interval:
		return "CAST(" + sql + " AS TEXT)"
	case t == types.Bytes:
		return l.apply(site, sql, t, func(e *plan.Expr) *plan.Expr { return plan.Call(op.ToBase64, e) })
	default:
		return l.apply(site, sql, t, func(e *plan.Expr) *plan.Expr { return plan.Call(op.Format, e) })
	}
}

// asJSON mends the columns that the engine's encoder would write wrongly: a
// date as a count of days, NaN as null, a decimal with any scale, a map not at
// all. It reports whether some are now JSON values.
func (l *lowering) asJSON(sink *plan.Sink, s *sqlgen.Select, key []string) (dynamic bool) {
	encoded(s, sink.Schema, func(sql string, field types.Field) string {
		switch t := field.Type; {
		case t == types.Date, t.Kind() == types.KindDecimal:
			return l.text(sink.Site, sql, t)
		case !t.Has(types.KindFloat32, types.KindFloat64, types.KindMap, types.KindDate):
			return sql
		case t.Has(types.KindTime, types.KindBytes):
			l.refuse(sink.Site, "cannot write column %q as JSON: it mixes times or bytes with floats, dates or maps", field.Name).
				Instead("write its parts as columns")
		case slices.Contains(key, field.Name):
			l.refuse(sink.Site, "cannot make a key of column %q, which is %s", field.Name, t)
		case t.Has(types.KindDecimal):
			sql = "CAST(" + sql + " AS " + dialect.TypeName(decimalsAsText(t)) + ")"
		case t == types.Float32:
			sql = "CAST(CAST(" + sql + " AS TEXT) AS FLOAT8)" // 0.1 stays 0.1
		}
		dynamic = true
		return "TO_JSONB(" + sql + ")"
	})
	return dynamic
}

// asBytes makes each row one column of bytes: its only value, or its line of CSV.
func (l *lowering) asBytes(sink *plan.Sink, s *sqlgen.Select, format connectors.Format) *sqlgen.Select {
	s = l.Close(s)
	value := s.Items[0].SQL
	if csv, ok := format.(connectors.CSV); ok {
		fields := make([]string, len(sink.Schema))
		for i, field := range sink.Schema {
			if field.Type.IsNested() {
				l.refuse(sink.Site, "cannot write column %q, which is %s, as CSV", field.Name, field.Type)
				continue
			}
			text := l.text(sink.Site, s.Items[i].SQL, field.Type)
			if field.Type == types.String || field.Type == types.Bytes || !strings.ContainsAny(csv.Comma(), ",;|\t") {
				text = `'"' || REPLACE(` + text + `, '"', '""') || '"'`
			}
			fields[i] = "COALESCE(" + text + ", " + dialect.Text(csv.Null) + ")"
		}
		value = "CONVERT_TO(" + strings.Join(fields, " || "+dialect.Text(csv.Comma())+sqlgen.Break+"  || ") + ", 'UTF8')"
	} else if sink.Schema[0].Type != types.Bytes {
		value = "CONVERT_TO(" + value + ", 'UTF8')"
	}
	s.Set([]sqlgen.Item{computed("payload", value)})
	return s
}
