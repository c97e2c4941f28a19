package reference

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

type table struct {
	schema types.Schema
	rows   []types.Row
}

func (t table) at(row int, column string) types.Value { return t.rows[row][t.schema.Index(column)] }

func (t table) nulls() types.Row {
	row := make(types.Row, len(t.schema))
	for i, f := range t.schema {
		row[i] = types.Null(f.Type)
	}
	return row
}

func (t table) order(keys []plan.SortKey) func(a, b types.Row) int {
	return func(a, b types.Row) int {
		for _, key := range keys {
			i := t.schema.Index(key.Column)
			order := Compare(a[i], b[i])
			if key.Descending && !a[i].IsNull() && !b[i].IsNull() {
				order = -order
			}
			if order != 0 {
				return order
			}
		}
		return 0
	}
}

func (t table) sorted(keys []plan.SortKey) table {
	return table{t.schema, slices.SortedStableFunc(slices.Values(t.rows), t.order(keys))}
}

// groups splits the rows by the values of columns.
func (t table) groups(columns []string) []table {
	keys := make([]plan.SortKey, len(columns))
	for i, name := range columns {
		keys[i].Column = name
	}
	var groups []table
	for _, row := range t.sorted(keys).rows {
		if len(groups) == 0 || t.order(keys)(row, groups[len(groups)-1].rows[0]) != 0 {
			groups = append(groups, table{schema: t.schema})
		}
		last := &groups[len(groups)-1]
		last.rows = append(last.rows, row)
	}
	return groups
}

// tolerance is how far apart two floats may be, as a share of the greater, and still agree.
const tolerance = 1e-9

// smallest is the size below which floats lose digits, and so all agree.
const smallest = 1e-300

// Agree reports whether two values are the same: floats to within the tolerance,
// and maps in any order.
func Agree(a, b types.Value) bool {
	switch t := a.Type(); {
	case a.IsNull() || b.IsNull():
		return a.IsNull() == b.IsNull()
	case !t.Equal(b.Type()):
		return false
	case t.IsFloat():
		x, y := a.Float(), b.Float()
		return same(a, b) || !infinite(x) && !infinite(y) && math.Abs(x-y) <= tolerance*max(math.Abs(x), math.Abs(y))+smallest
	case t.Kind() == types.KindMap:
		return slices.EqualFunc(entries(a), entries(b), AgreeRows)
	case t.IsNested():
		return AgreeRows(a.Elems(), b.Elems())
	}
	return same(a, b)
}

// AgreeRows is [Agree] for each column.
func AgreeRows(a, b types.Row) bool { return slices.EqualFunc(a, b, Agree) }

func entries(v types.Value) []types.Row {
	return slices.SortedFunc(slices.Chunk(types.Row(v.Elems()), 2), func(a, b types.Row) int { return Compare(a[0], b[0]) })
}

// Diff compares rows in any order. It returns "" if they agree, and otherwise
// lists some that are missing from got and some that it should not have.
func Diff(want, got []types.Row) string {
	var missing []types.Row
	extra := slices.Clone(got)
	for _, row := range want {
		if i := slices.IndexFunc(extra, func(other types.Row) bool { return AgreeRows(row, other) }); i >= 0 {
			extra = slices.Delete(extra, i, i+1)
		} else {
			missing = append(missing, row)
		}
	}
	return list("missing", missing) + list("unwanted", extra)
}

func list(label string, rows []types.Row) string {
	const most = 12
	var out strings.Builder
	for _, row := range rows[:min(len(rows), most)] {
		fmt.Fprintf(&out, "%9s %v\n", label, row)
	}
	if len(rows) > most {
		fmt.Fprintf(&out, "%9s %d more\n", label, len(rows)-most)
	}
	return out.String()
}
