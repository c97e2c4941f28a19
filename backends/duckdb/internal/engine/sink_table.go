//go:build cgo

package engine

import (
	"context"
	"fmt"

	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/internal/pgsink"
)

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
