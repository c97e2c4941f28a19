//go:build cgo

package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/duck"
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
