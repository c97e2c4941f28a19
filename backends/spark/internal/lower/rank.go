package lower

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// mostRanked keeps a limit and its offset within the INT that Spark counts them in.
const mostRanked = math.MaxInt32 / 2

func (l *lowering) topN(n *plan.TopN) table {
	if !n.Bounded {
		return l.streamTopN(n)
	}
	t := l.table(n.Input)
	last := min(n.Offset, mostRanked) + min(n.Limit, mostRanked)
	if len(n.Keys) == 0 {
		t.Relation = rel.Limit(sorted(t.Relation, n.Order), int32(last))
		if n.Offset == 0 && n.Rank == "" {
			return t
		}
	}
	rank := l.helper("rank")
	ranked := rel.With(t.Relation, rank.is("ROW_NUMBER() "+overClause(n.Keys, sortKeys(n.Order), "")))
	kept := fmt.Sprintf("%s <= %d", rank.sql, last)
	if n.Offset > 0 {
		kept += fmt.Sprintf(" AND %s > %d", rank.sql, n.Offset)
	}
	outputs := columns(n.Input.Props().Schema.Names()...)
	if n.Rank != "" {
		outputs = append(outputs, rel.As("bigint("+rank.sql+")", n.Rank))
	}
	return t.over(rel.Select(rel.Where(ranked, kept), outputs...))
}

// streamTopN ranks inside an aggregate, since Spark has no window functions on streams.
func (l *lowering) streamTopN(n *plan.TopN) table {
	schema := n.Input.Props().Schema
	rows, ranked := l.helper("rows"), l.helper("ranked")
	key, keyed := l.sortable(schema, n.Order)
	// Spark compares whole structs far faster than it runs a comparator, but cannot compare a map.
	whole := keyed && !slices.ContainsFunc(schema, func(f types.Field) bool { return f.Type.Has(types.KindMap) })
	row := packed(schema)
	if whole {
		row = namedStruct(append(slices.Clip(key), unordered(schema, key)...))
	}
	first, count := min(n.Offset, mostRanked)+1, min(n.Limit, mostRanked)
	call, top := "collect_list("+row+")", fmt.Sprintf("slice(array_sort(%s, %s), %d, %d)", rows.sql, comparator(n.Order), first, count)
	switch only := first == 1 && count == 1; {
	case only && whole:
		call, top = "min("+row+")", "array("+rows.sql+")"
	case only && keyed:
		call, top = "min_by("+row+", "+namedStruct(key)+")", "array("+rows.sql+")"
	case whole:
		top = fmt.Sprintf("slice(sort_array(%s), %d, %d)", rows.sql, first, count)
	}
	if n.Updating && strings.HasPrefix(call, "collect_list") {
		l.program.note("On Spark, %s keeps every row of its input, not only the leading ones.", n.Describe())
	}
	t := l.group(n, n.Input, n.Keys, rows.is(call))
	if n.Updating && n.Limit > 1 {
		t.key = append(slices.Clip(t.key), n.Rank)
	}
	if n.Rank == "" {
		return t.over(rel.Select(rel.Select(t.Relation, ranked.is("explode("+top+")")), ranked.unpack(schema)...))
	}
	numbered := fmt.Sprintf("explode(transform(%s, (r, i) -> named_struct('row', r, 'rank', i + %dL)))", top, n.Offset+1)
	outputs := append(helper{sql: ranked.field("row")}.unpack(schema), rel.As(ranked.field("rank"), n.Rank))
	return t.over(rel.Select(rel.Select(t.Relation, ranked.is(numbered)), outputs...))
}

// sortable returns the fields of a struct that is least for the first row in
// order. There are none when a string, bytes or decimal column is descending.
func (l *lowering) sortable(schema types.Schema, order []plan.SortKey) (fields []rel.Column, ok bool) {
	add := func(sql string) { fields = append(fields, l.helper(fmt.Sprint("order", len(fields))).is(sql)) }
	for _, key := range order {
		field, _ := schema.Field(key.Column)
		column := rel.Ident(key.Column)
		if !field.NotNull {
			add(column + " IS NULL")
		}
		if !key.Descending {
			if added := rel.As(column, key.Column); !slices.Contains(fields, added) {
				fields = append(fields, added)
			}
			continue
		}
		reversed, ok := reversals[field.Type.Kind()]
		if !ok {
			return nil, false
		}
		if field.Type.IsFloat() {
			add("NOT isnan(" + column + ")")
		}
		add(strings.ReplaceAll(reversed, "{0}", column))
	}
	return fields, true
}

// unordered returns the columns that are not among the fields of a key.
func unordered(schema types.Schema, key []rel.Column) (rest []rel.Column) {
	for _, field := range schema {
		if !slices.ContainsFunc(key, func(c rel.Column) bool { return c.Name == field.Name }) {
			rest = append(rest, rel.As(rel.Ident(field.Name), field.Name))
		}
	}
	return rest
}

func namedStruct(fields []rel.Column) string {
	parts := make([]string, len(fields))
	for i, field := range fields {
		if parts[i] = field.SQL; field.SQL != rel.Ident(field.Name) {
			parts[i] += " AS " + rel.Ident(field.Name)
		}
	}
	return "struct(" + strings.Join(parts, ", ") + ")"
}

var reversals = map[types.Kind]string{
	types.KindBool: "NOT {0}", types.KindInt32: "~{0}", types.KindInt64: "~{0}", types.KindInterval: "~{0}",
	types.KindFloat32: "-{0}", types.KindFloat64: "-{0}",
	types.KindDate: "~unix_date({0})", types.KindTime: "~unix_micros({0})",
}

// comparator orders two packed rows.
func comparator(order []plan.SortKey) string {
	text := "(a, b) -> CASE"
	for _, key := range order {
		before := "<"
		if key.Descending {
			before = ">"
		}
		text += fmt.Sprintf("\n  WHEN a.%[1]s IS DISTINCT FROM b.%[1]s THEN if(b.%[1]s IS NULL OR a.%[1]s %[2]s b.%[1]s, -1, 1)", rel.Ident(key.Column), before)
	}
	return text + "\n  ELSE 0 END"
}

func (l *lowering) over(n *plan.Over) table {
	t := l.table(n.Input)
	if !n.Bounded {
		return l.streamOver(n)
	}
	order, scale := sortKeys(slices.Concat(n.Order, n.Ties)), int64(1)
	if !n.Frame.Rows && (n.Frame.Preceding > 0 || n.Frame.Following > 0) {
		column, measure := rel.Ident(n.Order[0].Column), "bigint"
		if n.Input.Props().Column(n.Order[0].Column).Type == types.Time {
			measure, scale = "unix_micros", 1000
		}
		order[0] = measure + "(" + column + ")" + strings.TrimPrefix(order[0], column)
	}
	var added []rel.Column
	for _, call := range n.Calls {
		frame, order := "", order
		if call.Expr.Op.Class == op.Aggregate && len(order) > 0 {
			frame = sqlgen.FrameClause(n.Frame, func(reach int64) string {
				if n.Frame.Rows {
					reach = min(reach, mostRanked)
				}
				return strconv.FormatInt(reach*scale, 10)
			})
		} else if call.Expr.Op.Class == op.Analytic && len(order) == 0 {
			order = []string{"1"} // Spark wants an order even where every row ties
		}
		added = append(added, l.calls(n, []plan.Output{call}, overClause(n.Keys, order, frame))...)
	}
	return t.over(rel.With(t.Relation, added...))
}

// streamOver collects a window's rows beside their aggregates, and unnests them again.
func (l *lowering) streamOver(n *plan.Over) table {
	whole := len(n.Order) == 0 || (n.Frame.Preceding == plan.Unlimited && n.Frame.Following == plan.Unlimited)
	analytic := slices.ContainsFunc(n.Calls, func(c plan.Output) bool { return c.Expr.Op.Class == op.Analytic })
	if n.Emit != plan.OnWindowClose || !whole || analytic {
		l.refuse(n, "Spark has no window functions on streams").Instead("use a top-N, or an aggregate of a whole window, or run the job as a batch")
		return l.table(n.Input)
	}
	schema := n.Input.Props().Schema
	rows, row := l.helper("rows"), l.helper("row")
	t := l.group(n, n.Input, n.Keys, append(l.calls(n, n.Calls, ""), rows.is("collect_list("+packed(schema)+")"))...)
	results := columns(n.Schema[len(schema):].Names()...)
	unnested := rel.Select(t.Relation, append(slices.Clip(results), row.is("explode("+rows.sql+")"))...)
	return t.over(rel.Select(unnested, append(row.unpack(schema), results...)...))
}

func sorted(rows *pb.Relation, order []plan.SortKey) *pb.Relation {
	keys := make([]*pb.SortOrder, len(order))
	for i, key := range order {
		keys[i] = rel.Order(rel.Ident(key.Column), key.Descending)
	}
	return rel.Sort(rows, keys...)
}

func sortKeys(order []plan.SortKey) []string {
	keys := make([]string, len(order))
	for i, key := range order {
		if keys[i] = rel.Ident(key.Column); key.Descending {
			keys[i] += " DESC"
		}
		keys[i] += " NULLS LAST"
	}
	return keys
}

func overClause(keys, order []string, frame string) string {
	return new(sqlgen.Writer).OverClause(idents(keys), order, frame)
}
