//go:build cgo

package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// tableReader reads a table whole, or follows one that is only appended to.
type tableReader struct {
	*input
	catalog
	table string
	// looked is the state of the database's files at the last read that reached the end.
	looked string
}

func openTable(ctx context.Context, in *input, table connectors.Table, c catalog) (reader, error) {
	r := &tableReader{input: in, catalog: c, table: codec.TableName(table)}
	return r, c.use(ctx, in.db, true, func() error {
		_, err := r.records(ctx, r.table)
		return err
	})
}

func (*tableReader) close() {}

func (r *tableReader) records(ctx context.Context, from string) (_ records, err error) {
	stored := codec.Table(from, r.blocks)
	if stored.Schema, err = r.db.Describe(ctx, from); err != nil {
		return records{}, err
	}
	if !r.Source.Complete && stored.Schema.Index("rowid") >= 0 {
		return records{}, errors.New("a column named rowid hides the order of the table's rows; read it as bounded")
	}
	load, err := stored.Load(r.Source)
	before := r.state.Rows
	return records{Load: load, blocks: 1, position: func(_ int, row int64) string { return fmt.Sprint("row ", before+row) }}, err
}

func (r *tableReader) take(ctx context.Context, from string) error {
	records, err := r.records(ctx, from)
	if err == nil {
		_, err = r.load(ctx, records)
	}
	return err
}

func (r *tableReader) read(ctx context.Context) (p progress, err error) {
	if r.Source.Complete {
		return progress{done: true, complete: true}, r.use(ctx, r.db, true, func() error { return r.take(ctx, r.table) })
	}
	if files := r.fileState(); files != r.looked {
		if err = r.use(ctx, r.db, true, func() error { return r.follow(ctx, &p) }); !p.behind {
			r.looked = files
		}
	}
	p.reached, p.done, p.again = r.state.Latest, r.once && !p.behind, time.Now()
	if !p.behind {
		at := r.idleAt(r.state.Heard)
		p.idle, p.again = !at.IsZero() && !p.again.Before(at), p.again.Add(tick)
	}
	return p, err
}

func (r *tableReader) fileState() (state string) {
	for _, path := range []string{r.path, r.path + ".wal"} {
		if info, err := os.Stat(path); err == nil {
			state += fmt.Sprintln(info.Size(), info.ModTime().UnixNano())
		}
	}
	return state
}

func (r *tableReader) follow(ctx context.Context, p *progress) error {
	from := r.state.RowID
	rows, err := r.db.Rows(ctx, fmt.Sprintf("SELECT count(*) FILTER (rowid < %d), coalesce(max(rowid) + 1, 0) FROM %s", from, r.table),
		types.Schema{{Name: "read", Type: types.Int64}, {Name: "end", Type: types.Int64}})
	if err != nil {
		return err
	}
	read, end := rows[0][0].Int(), rows[0][1].Int()
	if read != r.state.Rows || end < from {
		return errors.New("rows have been deleted from the table, so the job has lost its place; stream only from a table that is appended to, and drop the job to start afresh")
	}
	to := min(end, from+batchRows)
	if p.moved, p.behind = to > from, to < end; !p.moved {
		return nil
	}
	err = r.take(ctx, fmt.Sprintf("(FROM %s WHERE rowid >= %d AND rowid < %d)", r.table, from, to))
	r.state.Rows, r.state.RowID = r.state.Rows+r.counts.In, to
	return err
}
