//go:build cgo

package duckdb_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
)

type held struct {
	At time.Time
	ID *int64
}

func TestRecordsReplayAsRowsDo(t *testing.T) {
	var items []held
	for i, seconds := range []int{10, 50, 120, 30, 240} {
		items = append(items, held{midnight.Add(time.Duration(seconds) * time.Second), new(int64(1 << i))})
	}
	records := arrowio.Records{Stream: true}
	for _, part := range [][]held{items[:2], items[2:]} {
		first := arrowio.Structs(part).Records[0]
		records.Records = append(records.Records, first, first.NewSlice(0, 0))
	}
	table := perMinute(expr.CreateSource("in", records, at, id).Watermark(at, 10*time.Second))
	newPlace(t).gives(table, backends.Stream, "0 3", "2 4", "4 16")
	newPlace(t).gives(table, backends.Batch, "0 11", "2 4", "4 16")
}

func TestBadRecordOfManyIsNamedByItsRow(t *testing.T) {
	items := make([]held, 40_000)
	for i := range items[:39_000] {
		items[i].ID = new(int64(i))
	}
	p := newPlace(t)
	_, err := p.collect(expr.CreateSource("in", arrowio.Structs(items), id.Required()), backends.Batch)
	p.says(err, "row 39001", `field "id"`)
}

// The page after the one in use is being fetched when the reading ends.
func TestReadingCanEndBetweenPages(t *testing.T) {
	p, enough := newPlace(t), errors.New("enough")
	many := expr.CreateSource("in", connectors.Generated{Count: 100_000}, id)
	reader, err := p.open().Query(t.Context(), many)
	if p.must(err); !reader.Next() {
		t.Fatal(reader.Err())
	}
	reader.Release()
	p.must(reader.Err())

	var ids []int64
	err = p.run(jobOf(many, arrowio.Callback{Handle: func(_ context.Context, batch arrowio.Batch) error {
		if ids = append(ids, batch.ID); len(ids) == 2 {
			return enough
		}
		return nil
	}}), backends.Batch)
	if !errors.Is(err, enough) || len(ids) != 2 || ids[1] != ids[0]+1 {
		t.Errorf("got the batches %v and %v", ids, err)
	}
}
