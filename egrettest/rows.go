package egrettest

import (
	"fmt"
	"math"
	"slices"

	"github.com/egret/egret/expr/types"
)

// encode returns items as rows of a source's declared columns. A struct must
// have a field for each needed column, and may have one for each optional one.
// The others are NULL.
func encode[T any](declared types.Schema, needed, optional []string, items []T) ([]types.Row, error) {
	if rows, ok := any(items).([]types.Row); ok {
		return rows, nil
	}
	given := slices.DeleteFunc(slices.Clone(declared), func(column types.Field) bool {
		_, err := types.NewEncoder[T](types.Schema{column})
		return !slices.Contains(needed, column.Name) && (err != nil || !slices.Contains(optional, column.Name))
	})
	encoder, err := types.NewEncoder[T](given)
	if err != nil {
		return nil, err
	}
	rows, err := encoder.Rows(items)
	for n, row := range rows {
		rows[n] = make(types.Row, len(declared))
		for i, column := range declared {
			rows[n][i] = types.Null(column.Type)
			if place := given.Index(column.Name); place >= 0 {
				rows[n][i] = row[place]
			}
		}
	}
	return rows, err
}

func decode[T any](schema types.Schema, rows []types.Row) ([]T, error) {
	if items, ok := any(rows).([]T); ok {
		return items, nil
	}
	decoder, err := types.NewDecoder[T](schema)
	items := make([]T, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		err = decoder.Decode(rows[i], &items[i])
	}
	return items, err
}

// values returns items as rows of their own columns, in which form they are compared.
func values[T any](items []T) ([]types.Row, error) {
	if rows, ok := any(items).([]types.Row); ok {
		return rows, nil
	}
	return types.RowsOf(items)
}

// tolerance is how far floats may differ, as a share of their size.
const tolerance = 1e-9

func equalRows(a, b []types.Value) bool { return slices.EqualFunc(a, b, equalValues) }

func equalValues(a, b types.Value) bool {
	switch {
	case a.IsNull() || b.IsNull():
		return a.IsNull() == b.IsNull()
	case a.Type().IsNested():
		return equalRows(a.Elems(), b.Elems())
	case a.Type().IsFloat() && b.Type().IsFloat():
		x, y := a.Float(), b.Float()
		return a.Text() == b.Text() || x == y || math.Abs(x-y) <= tolerance*min(math.Abs(x), math.Abs(y)) && !math.IsInf(x, 0)
	default:
		return a.String() == b.String()
	}
}

// unmatched returns the rows of a that are left when each row of b takes one that equals it.
func unmatched(a, b []types.Row) []types.Row {
	// Most rows are paired by their text, which keeps this linear.
	spare := map[string]int{}
	for _, row := range b {
		spare[text(row)]++
	}
	var left []types.Row
	for _, row := range a {
		if key := text(row); spare[key] > 0 {
			spare[key]--
		} else {
			left = append(left, row)
		}
	}
	for _, row := range b {
		if key := text(row); spare[key] > 0 {
			spare[key]--
			if i := slices.IndexFunc(left, func(other types.Row) bool { return equalRows(row, other) }); i >= 0 {
				left = slices.Delete(left, i, i+1)
			}
		}
	}
	return left
}

func text(row types.Row) string { return fmt.Sprint([]types.Value(row)) }
