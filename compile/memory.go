package compile

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

// conform gives in-memory rows the source's types, and cuts their event time.
// It copies only the rows that it changes.
func conform(rows []types.Row, source *plan.Source) ([]types.Row, error) {
	out := slices.Clone(rows)
	for n, row := range rows {
		if len(row) != len(source.Declared) {
			return nil, fmt.Errorf("row %d has %d values for %d columns", n+1, len(row), len(source.Declared))
		}
		for i, field := range source.Declared {
			v, changed, err := conformValue(row[i], field, field.Name == source.EventTime)
			if err != nil {
				return nil, fmt.Errorf("row %d, column %q: %w", n+1, field.Name, err)
			}
			if changed {
				if &out[n][0] == &row[0] {
					out[n] = slices.Clone(row)
				}
				out[n][i] = v
			}
		}
	}
	return out, nil
}

func conformValue(v types.Value, field types.Field, eventTime bool) (_ types.Value, changed bool, err error) {
	if changed = !v.Type().Equal(field.Type); changed {
		if v, err = v.Convert(field.Type); err != nil {
			return v, false, err
		}
	}
	if v.IsNull() && field.NotNull {
		return v, false, errors.New("the value is NULL, and the column is required")
	}
	if eventTime && v.Int()%1000 != 0 {
		v, changed = types.TimeValue(v.Time().Truncate(time.Millisecond)), true
	}
	return v, changed, checkConstant(v)
}
