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
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
)

// batchRows is the most rows in one batch, of sources that count in rows.
const batchRows = 1 << 19

// heldRows are rows that the program holds, in the source's fields.
type heldRows interface {
	Len() int
	Value(row, field int) types.Value
	Release()
}

// declaredRows are rows of a source's declared columns.
type declaredRows struct {
	rows []types.Row
	// places has the column of each field.
	places []int
}

func (in *input) declaredRows(rows []types.Row) declaredRows {
	places := make([]int, len(in.Source.Fields))
	for i, field := range in.Source.Fields {
		places[i] = in.Source.Declared.Index(field.Name)
	}
	return declaredRows{rows, places}
}

func (d declaredRows) Len() int                         { return len(d.rows) }
func (d declaredRows) Value(row, field int) types.Value { return d.rows[row][d.places[field]] }
func (declaredRows) Release()                           {}

// A stretch is some of the rows that the program holds. First is the number of
// its first row in the whole source.
type stretch struct {
	heldRows
	from, to int
	first    int64
}

// stretches cuts parts, laid end to end, into the blocks of a feed that has the rows in a range.
func stretches(parts []heldRows, from, to int64) (blocks []stretch) {
	const blockRows = 1 << 14
	var start int64
	for _, part := range parts {
		end := start + int64(part.Len())
		for at, last := max(start, from), min(end, to); at < last; at += blockRows {
			blocks = append(blocks, stretch{part, int(at - start), int(min(at+blockRows, last) - start), at})
		}
		start = end
	}
	return blocks
}

// loadRows loads rows of the source's declared columns. Deleted, if not nil,
// marks those that remove their key. First is the number of the first row.
func (in *input) loadRows(ctx context.Context, rows []types.Row, deleted []bool, first int64) error {
	blocks := stretches([]heldRows{in.declaredRows(rows)}, 0, int64(len(rows)))
	for i := range blocks {
		blocks[i].first += first
	}
	return in.loadStretches(ctx, blocks, deleted)
}

func (in *input) loadStretches(ctx context.Context, blocks []stretch, deleted []bool) error {
	load, columns := codec.ForRows(in.Source)
	changelog := in.Source.Connector.Reads().Updating
	open := func(i int) func(*duck.Row) bool {
		block := blocks[i]
		at := block.from
		return func(row *duck.Row) bool {
			if at == block.to {
				return false
			}
			row.SetInt64(0, in.seq(i, at-block.from))
			// Only a changelog's query reads the state, and the driver is slow to pass over a column.
			switch {
			case deleted != nil && deleted[at]:
				row.SetInt32(1, codec.Tombstone)
			case changelog:
				row.SetInt32(1, codec.Readable)
			}
			for field := range in.Source.Fields {
				row.SetValue(2+field, block.Value(at, field))
			}
			at++
			return true
		}
	}
	_, err := in.load(ctx, records{
		Load: load, blocks: len(blocks), feed: &duck.Feed{Columns: columns, Blocks: len(blocks), Open: open},
		position: func(block int, index int64) string { return fmt.Sprint("row ", blocks[block].first+index+1) },
	})
	return err
}

// rowsReader replays rows that the program holds.
type rowsReader struct {
	*input
	parts     []heldRows
	total     int64
	batchSize int
}

func openRows(in *input, rows []types.Row, batchSize int) (reader, error) {
	r := &rowsReader{input: in, parts: []heldRows{in.declaredRows(rows)}, total: int64(len(rows)), batchSize: batchSize}
	return r, r.check()
}

// openRecords reads Arrow records where they lie.
func openRecords(in *input, source arrowio.Records) (reader, error) {
	r := &rowsReader{input: in}
	for _, record := range source.Records {
		part, err := arrowconv.NewRowReader(in.Source.Fields, record)
		if err != nil {
			r.close()
			return nil, err
		}
		r.parts, r.total = append(r.parts, part), r.total+record.NumRows()
	}
	return r, r.check()
}

func (r *rowsReader) check() error {
	if r.state.Rows > r.total {
		r.close()
		return fmt.Errorf("it has %d rows, and the job has read %d of it; drop the job to start afresh", r.total, r.state.Rows)
	}
	return nil
}

func (r *rowsReader) close() {
	for _, part := range r.parts {
		part.Release()
	}
	r.parts = nil
}

func (r *rowsReader) read(ctx context.Context) (progress, error) {
	from := r.state.Rows
	to := r.cut(from)
	if to > from {
		if err := r.loadStretches(ctx, stretches(r.parts, from, to), nil); err != nil {
			return progress{}, err
		}
	}
	r.state.Rows = to
	done := to == r.total
	return progress{
		moved: to > from, reached: r.state.Latest, behind: !done, again: time.Now(),
		done: done, complete: done && !r.once, share: new(float64(to) / float64(max(1, r.total))),
	}, nil
}

// cut returns the end of the batch that starts at a row. Left to choose, it ends the batch
// before a row that the earlier ones make late, so that a replay drops what a
// live stream would. A hundredth of all the rows is the least it then takes.
func (r *rowsReader) cut(from int64) int64 {
	source := r.Source
	to := min(r.total, from+int64(cmp.Or(r.batchSize, batchRows)))
	if r.batchSize > 0 || source.Watermark == nil {
		return to
	}
	field, latest := source.Fields.Index(source.EventTime), int64(steps.Beginning)
	for _, block := range stretches(r.parts, from, to) {
		for i := block.from; i < block.to; i++ {
			row, at := block.first+int64(i-block.from), block.Value(i, field).Time().UnixMilli()
			if at < latest-source.Watermark.Delay.Milliseconds() && row-from >= r.total/100 {
				return row
			}
			latest = max(latest, at)
		}
	}
	return to
}
