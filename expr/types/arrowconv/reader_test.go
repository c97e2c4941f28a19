package arrowconv_test

import (
	"errors"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
)

func TestRecordReaderFreesOnce(t *testing.T) {
	schema, broken := types.Schema{{Name: "n", Type: types.Int64}}, errors.New("broken")
	for name, c := range map[string]struct {
		calls, records   int
		reading, freeing error
	}{
		"unread":          {},
		"half read":       {calls: 1, records: 1},
		"read to the end": {calls: 4, records: 2},
		"reading fails":   {calls: 4, records: 2, reading: broken},
		"freeing fails":   {calls: 4, records: 2, freeing: broken},
	} {
		open, freed, records := false, 0, 0
		reader := arrowconv.NewRecordReader(schema, func(yield func(arrow.Record, error) bool) {
			open = true
			defer func() { open = false }()
			for n := range int64(2) {
				if !yield(arrowconv.Record(schema, []types.Row{{types.Int64Value(n)}})) {
					return
				}
			}
			if c.reading != nil && yield(nil, c.reading) {
				t.Errorf("%s: it reads on after an error", name)
			}
		}, func() error {
			if freed++; open {
				t.Errorf("%s: freed while the records are open", name)
			}
			return c.freeing
		})
		for range c.calls {
			if reader.Next() {
				records++
			}
		}
		reader.Release()
		if failed := errors.Is(reader.Err(), broken); records != c.records || freed != 1 || failed != (c.reading != nil || c.freeing != nil) {
			t.Errorf("%s: %d records, freed %d times, error %v", name, records, freed, reader.Err())
		}
	}
}
