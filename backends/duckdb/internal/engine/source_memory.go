//go:build cgo

package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/duck"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// batchRows is the most rows in one batch, of sources that count in rows.
const batchRows = 1 << 19

// loadRows loads rows of the source's declared columns. Deleted, if not nil,
// marks those that remove their key. First is the number of the first row.
func (in *input) loadRows(ctx context.Context, rows []types.Row, deleted []bool, first int64) error {
	const blockRows = 1 << 14
	source := in.Source
	load, columns := codec.ForRows(source)
	places := make([]int, len(source.Fields))
	for i, field := range source.Fields {
		places[i] = source.Declared.Index(field.Name)
	}
	blocks := (len(rows) + blockRows - 1) / blockRows
	open := func(block int) func(*duck.Row) bool {
		at, end := block*blockRows, min(len(rows), (block+1)*blockRows)
		return func(row *duck.Row) bool {
			if at == end {
				return false
			}
			state := codec.Readable
			if deleted != nil && deleted[at] {
				state = codec.Tombstone
			}
			setHead(row, in.seq(block, at), state)
			for i, place := range places {
				row.SetValue(2+i, rows[at][place])
			}
			at++
			return true
		}
	}
	_, err := in.load(ctx, records{
		Load: load, blocks: blocks, feed: &duck.Feed{Columns: columns, Blocks: blocks, Open: open},
		position: func(_ int, index int64) string { return fmt.Sprint("row ", first+index+1) },
	})
	return err
}

// rowsReader replays rows that the program holds.
type rowsReader struct {
	*input
	rows      []types.Row
	batchSize int
}

func openRows(in *input, rows []types.Row, batchSize int) (reader, error) {
	if in.state.Rows > int64(len(rows)) {
		return nil, fmt.Errorf("it has %d rows, and the job has read %d of it; drop the job to start afresh", len(rows), in.state.Rows)
	}
	return &rowsReader{in, rows, batchSize}, nil
}

func (*rowsReader) close() {}

func (r *rowsReader) read(ctx context.Context) (progress, error) {
	rest := r.rows[r.state.Rows:]
	batch := rest[:r.cut(rest)]
	if len(batch) > 0 {
		if err := r.loadRows(ctx, batch, nil, r.state.Rows); err != nil {
			return progress{}, err
		}
	}
	r.state.Rows += int64(len(batch))
	done := len(batch) == len(rest)
	return progress{
		moved: len(batch) > 0, reached: r.state.Latest, behind: !done, again: time.Now(),
		done: done, complete: done && !r.once, share: new(float64(r.state.Rows) / float64(max(1, len(r.rows)))),
	}, nil
}

// cut returns the size of the next batch. Left to choose, it ends the batch
// before a row that the earlier ones make late, so that a replay drops what a
// live stream would. A hundredth of all the rows is the least it then takes.
func (r *rowsReader) cut(rows []types.Row) int {
	source := r.Source
	size := min(len(rows), cmp.Or(r.batchSize, batchRows))
	if r.batchSize > 0 || source.Watermark == nil {
		return size
	}
	column, latest := source.Declared.Index(source.EventTime), int64(steps.Beginning)
	for i, row := range rows[:size] {
		at := row[column].Time().UnixMilli()
		if at < latest-source.Watermark.Delay.Milliseconds() && i >= len(r.rows)/100 {
			return i
		}
		latest = max(latest, at)
	}
	return size
}

// generatedReader counts rows out at a pace.
type generatedReader struct {
	*input
	connectors.Generated
	began time.Time
	first int64
}

func openGenerated(in *input, generated connectors.Generated) reader {
	return &generatedReader{in, generated.WithDefaults(), time.Now(), in.state.Rows}
}

func (*generatedReader) close() {}

func (r *generatedReader) read(ctx context.Context) (progress, error) {
	from, due := r.state.Rows, r.Count
	if due == 0 {
		due = r.first + 1 + int64(time.Since(r.began).Seconds()*float64(r.PerSecond))
	}
	to := min(due, from+batchRows)
	if to > from {
		load, err := codec.ForGenerated(r.Source, r.Generated, fmt.Sprint(from, ", ", to), r.blocks)
		if err == nil {
			_, err = r.load(ctx, records{Load: load, blocks: 1, position: func(_ int, ordinal int64) string {
				return fmt.Sprint("row ", from+ordinal)
			}})
		}
		if err != nil {
			return progress{}, err
		}
	}
	r.state.Rows = to
	p := progress{moved: to > from, reached: r.state.Latest, behind: to < due, again: time.Now(), done: to == r.Count, complete: to == r.Count}
	if r.Count > 0 {
		p.share = new(float64(to) / float64(r.Count))
	} else if !p.behind {
		p.again = p.again.Add(time.Second / time.Duration(min(r.PerSecond, 10)))
	}
	return p, nil
}
