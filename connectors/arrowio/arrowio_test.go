package arrowio_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr/types"
)

type like struct {
	Person string
	Count  int
}

func TestStructsMatchColumnsByName(t *testing.T) {
	likes := make([]like, 20_000) // more than one record
	likes[len(likes)-1] = like{"p", 2}
	source := arrowio.Structs(likes)
	rows, err := source.Rows(types.Schema{{Name: "count", Type: types.Int32}, {Name: "person", Type: types.String}})
	if err != nil || len(rows) != len(likes) || fmt.Sprint(rows[len(rows)-1]) != `[2 "p"]` {
		t.Errorf("got %d rows, %v", len(rows), err)
	}
	if source.Provides(types.Schema{{Name: "colour", Type: types.String}}) == nil {
		t.Error("a column that the structs lack was accepted")
	}
	if arrowio.Structs([]struct{ N uint64 }{{math.MaxUint64}}).Validate() == nil {
		t.Error("a value that no column holds was accepted")
	}
}

func TestForEachGetsChangesAndStopsAtAnError(t *testing.T) {
	full := errors.New("full")
	var got []string
	sink := arrowio.ForEach(func(_ context.Context, change connectors.Change, row like) error {
		if got = append(got, fmt.Sprint(change, row)); len(got) == 2 {
			return full
		}
		return nil
	})
	err := sink.Handle(t.Context(), arrowio.Batch{
		Record:  arrowio.Structs([]like{{"p", 1}, {"p", 2}, {"q", 1}}).Records[0],
		Changes: []connectors.Change{connectors.Delete, connectors.Insert, connectors.Insert},
	})
	if !errors.Is(err, full) || fmt.Sprint(got) != "[delete {p 1} insert {p 2}]" {
		t.Errorf("got %v, %v", got, err)
	}
	if sink.Accepts(types.Schema{{Name: "person", Type: types.String}, {Name: "count", Type: types.Float64}}) == nil {
		t.Error("a float column was accepted for an int field")
	}
}

func TestStructsRefuseWhatNoColumnHolds(t *testing.T) {
	type item struct {
		Names []string
		At    time.Time
	}
	for want, bad := range map[string]item{"not UTF-8": {Names: []string{"\xff"}}, "the year 10000": {At: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)}} {
		if err := arrowio.Structs([]item{{}, bad}).Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
