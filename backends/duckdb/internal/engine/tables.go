//go:build cgo

package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/duck"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/pgsink"
)

// catalog is the user's own DuckDB file. It admits one writer, so it is open
// only for each read or write, and other programs can use it in between.
type catalog struct{ path string }

// attached stands in for DuckDB's file lock, which does not tell apart two
// users in one process.
var attached sync.Mutex

func (c catalog) use(ctx context.Context, db *duck.DB, readOnly bool, work func() error) error {
	if c.path == "" {
		return backends.Refusef("DuckDB tables lie in a database file; set the profile's address to its path")
	}
	path, err := filepath.Abs(c.path)
	if err != nil {
		return err
	}
	attached.Lock()
	defer attached.Unlock()
	attach := fmt.Sprintf("ATTACH %s AS %s (TYPE duckdb, READ_ONLY %t)", codec.Text(path), codec.Catalog, readOnly)
	const patience = 30 * time.Second
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		if err = db.Exec(ctx, attach); err == nil {
			break
		}
		if !strings.Contains(err.Error(), "Could not set lock") || time.Since(began) > patience {
			return err
		}
	}
	return errors.Join(work(), db.Exec(context.WithoutCancel(ctx), "DETACH "+codec.Catalog))
}

func (c catalog) inspect(ctx context.Context, work func(*duck.DB) error) error {
	db, err := duck.Open(ctx, duck.Config{})
	if err != nil {
		return err
	}
	return errors.Join(c.use(ctx, db, true, func() error { return work(db) }), db.Close())
}

// Tables implements [backends.Catalog].
func (c catalog) Tables(ctx context.Context) (tables []connectors.Table, err error) {
	err = c.inspect(ctx, func(db *duck.DB) error {
		rows, err := db.Rows(ctx, fmt.Sprintf("SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = '%s' AND table_name <> '%s' ORDER BY ALL",
			codec.Catalog, pgsink.Ledger), types.Schema{{Name: "schema", Type: types.String}, {Name: "name", Type: types.String}})
		for _, row := range rows {
			tables = append(tables, connectors.Table{Database: row[0].Text(), Name: row[1].Text()})
		}
		return err
	})
	return tables, err
}

// Schema implements [backends.Catalog].
func (c catalog) Schema(ctx context.Context, table connectors.Table) (schema types.Schema, err error) {
	err = c.inspect(ctx, func(db *duck.DB) error {
		if schema, err = db.Describe(ctx, codec.TableName(table)); err != nil {
			return err
		}
		if err := schema.Validate(); err != nil {
			return fmt.Errorf("the table %q has a type that Egret lacks, so declare the columns that you need: %w", table.Name, err)
		}
		return nil
	})
	return schema, err
}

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

// tableWriter applies each batch in one transaction, with a ledger row.
type tableWriter struct {
	outbox
	catalog
	target string
	upsert bool
	// id is empty for a job that never delivers a batch twice.
	id string
}

func openTableWriter(ctx context.Context, box outbox, table connectors.Table, j *job) (writer, error) {
	w := tableWriter{outbox: box, catalog: j.catalog, target: codec.TableName(table), upsert: table.Upsert}
	if j.state != nil {
		w.id = j.writerID(box.Sink)
	}
	return w, w.use(ctx, w.db, false, func() error {
		if err := w.db.Exec(ctx, "CREATE TABLE IF NOT EXISTS "+w.target+" ("+codec.Columns(w.Sink.Schema)+")"); err != nil {
			return err
		}
		stored, err := w.db.Describe(ctx, w.target)
		for _, field := range w.Sink.Schema {
			column, _ := stored.Field(field.Name)
			if err == nil && !codec.Widens(field.Type, column.Type) {
				err = fmt.Errorf("the table %q has no column %q that holds %s", table.Name, field.Name, field.Type)
			}
		}
		return err
	})
}

func (w tableWriter) deliver(ctx context.Context, d delivery) error {
	return w.use(ctx, w.db, false, func() error {
		statements := []string{"BEGIN"}
		if w.id != "" {
			ledger, id := codec.Catalog+".main."+pgsink.Ledger, codec.Text(w.id)
			if err := w.db.Exec(ctx, "CREATE TABLE IF NOT EXISTS "+ledger+" (writer VARCHAR PRIMARY KEY, batch BIGINT NOT NULL)"); err != nil {
				return err
			}
			last, err := w.db.Count(ctx, "SELECT max(batch) FROM "+ledger+" WHERE writer = "+id)
			if err != nil {
				return err
			}
			if done, err := pgsink.Delivered(last, d.Batch); done || err != nil {
				return err
			}
			statements = append(statements, fmt.Sprintf("INSERT OR REPLACE INTO %s VALUES (%s, %d)", ledger, id, d.Batch))
		}
		if w.upsert {
			remove := "DELETE FROM " + w.target + " AS kept USING " + w.table + " AS changed WHERE TRUE"
			for _, key := range w.Key {
				remove += " AND kept." + codec.Name(key) + " IS NOT DISTINCT FROM changed." + codec.Name(key)
			}
			statements = append(statements, remove)
		}
		columns := codec.Names(w.Sink.Schema.Names())
		insert := fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s WHERE %s > 0", w.target, columns, w.table, steps.Weight)
		err := w.db.Exec(ctx, append(statements, insert, "COMMIT")...)
		if err != nil {
			_ = w.db.Exec(context.WithoutCancel(ctx), "ROLLBACK") // a failed commit has ended already
		}
		return err
	})
}
