package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/examples/nexmark/queries"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
)

// A result is the table that a changelog leaves: how many times it holds each row.
type result struct {
	columns types.Schema
	counts  map[string]int
}

func newResult(columns types.Schema) result { return result{columns, map[string]int{}} }

// add applies a change to a row, whose cells are text or nil for NULL. Rows of
// the closing events are left out: only Flink closes their windows when its input ends.
func (r result) add(change connectors.Change, cell func(column string) *string) error {
	cells := make([]string, len(r.columns))
	for i, column := range r.columns {
		cells[i] = "NULL"
		if text := cell(column.Name); text != nil {
			var err error
			if cells[i], err = canonical(column.Type, *text); err != nil {
				return fmt.Errorf("column %s: %w", column.Name, err)
			}
		}
	}
	if cells[0] != strconv.Itoa(closingID) {
		row := strings.Join(cells, " ")
		if r.counts[row] += int(change); r.counts[row] == 0 {
			delete(r.counts, row)
		}
	}
	return nil
}

// canonical spells a value one way, whichever engine wrote it.
func canonical(t types.Type, text string) (string, error) {
	switch {
	case t.IsNumeric():
		number, err := decimal.NewFromString(text)
		if t.Kind() == types.KindFloat64 {
			return strconv.FormatFloat(number.InexactFloat64(), 'g', 12, 64), err
		}
		return number.String(), err
	case t.Kind() == types.KindTime:
		// Flink's window bounds have no zone.
		at, err := time.Parse(time.RFC3339Nano, strings.TrimSuffix(text, "Z")+"Z")
		return at.Format(time.RFC3339Nano), err
	default:
		return strconv.Quote(text), nil
	}
}

func (r result) rows() (total int) {
	for _, count := range r.counts {
		total += count
	}
	return total
}

// sameRows names a row on which the results differ. Two empty results prove nothing, and fail too.
func sameRows(embedded, other result) error {
	for _, side := range []result{embedded, other} {
		for _, row := range slices.Sorted(maps.Keys(side.counts)) {
			if embedded.counts[row] != other.counts[row] {
				return fmt.Errorf("the embedded backend has %d rows and the other %d; they have %d and %d of: %s",
					embedded.rows(), other.rows(), embedded.counts[row], other.counts[row], row)
			}
		}
	}
	if len(embedded.counts) == 0 {
		return errors.New("there are no rows to compare; raise -check-events")
	}
	return nil
}

// embeddedResult streams a site through a query. It keeps all columns but those that are arbitrary.
func embeddedResult(ctx context.Context, query queries.Query, site queries.Site, state string, arbitrary []string) (result, error) {
	compiled, err := backends.Compile(query.Job(site, connectors.Discard{}), backends.Profile{State: state}, backends.RunOptions{})
	if err != nil {
		return result{}, err
	}
	schema := compiled.Plan.Sinks[0].Schema
	names := schema.Names()
	r := newResult(slices.DeleteFunc(slices.Clone(schema), func(f types.Field) bool { return slices.Contains(arbitrary, f.Name) }))
	sink := arrowio.Callback{Handle: func(_ context.Context, batch arrowio.Batch) error {
		rows, err := arrowconv.Rows(schema, batch.Record)
		for i := 0; i < len(rows) && err == nil; i++ {
			err = r.add(batch.Change(i), func(column string) *string {
				if value := rows[i][slices.Index(names, column)]; !value.IsNull() {
					return new(value.Text())
				}
				return nil
			})
		}
		return err
	}}
	return r, runEmbedded(ctx, query.Job(site, sink), state, backends.Once)
}

// readChangelog reads a folder of Debezium events, which is how Flink can write any result to files.
func readChangelog(dir string, columns types.Schema) (result, error) {
	r := newResult(columns)
	return r, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		for decoder := json.NewDecoder(file); decoder.More(); {
			var event struct{ Before, After map[string]*scalar }
			if err := decoder.Decode(&event); err != nil {
				return err
			}
			change, row := connectors.Insert, event.After
			if row == nil {
				change, row = connectors.Delete, event.Before
			}
			if err := r.add(change, func(column string) *string { return (*string)(row[column]) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// A scalar is a JSON string's content or a number's digits.
type scalar string

// UnmarshalJSON implements [json.Unmarshaler].
func (s *scalar) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, (*string)(s))
	}
	*s = scalar(text)
	return nil
}
