//go:build cgo

package duck

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/expr/types"
)

// Config says how to run DuckDB. The zero value keeps everything in memory.
type Config struct {
	// Spill is the folder for what does not fit in memory. DuckDB makes it only
	// when it needs it. The default is a temporary one.
	Spill string
	// MemoryLimit is in bytes. Zero is DuckDB's own default.
	MemoryLimit int64
	// Settings win over everything else.
	Settings []backends.Setting
}

// DB is a database with one connection. It is for one goroutine at a time.
type DB struct {
	pool *sql.DB
	conn *sql.Conn
	feed *Feed
	// fault is the first error of a Go function in the running statement.
	fault atomic.Pointer[error]
}

// Open starts a database that never downloads or loads an extension.
func Open(ctx context.Context, config Config) (*DB, error) {
	if config.Spill == "" {
		config.Spill = filepath.Join(os.TempDir(), "egret-spill-"+rand.Text())
	}
	options := url.Values{
		"autoinstall_known_extensions": {"false"},
		"autoload_known_extensions":    {"false"},
		"enable_external_file_cache":   {"false"}, // a file is read once
		"temp_directory":               {config.Spill},
	}
	if config.MemoryLimit > 0 {
		options.Set("memory_limit", fmt.Sprint(config.MemoryLimit, "B"))
	}
	// A file is attached later, since no path is safe inside a connection string.
	connector, err := duckdb.NewConnector("?"+options.Encode(), nil)
	if err != nil {
		return nil, err
	}
	db := &DB{pool: sql.OpenDB(connector)}
	if err := db.prepare(ctx, config.Settings); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (db *DB) prepare(ctx context.Context, settings []backends.Setting) (err error) {
	if db.conn, err = db.pool.Conn(ctx); err != nil {
		return err
	}
	if err := db.Exec(ctx, "SET TimeZone = 'UTC'"); err != nil {
		return err
	}
	for _, setting := range settings {
		name := `"` + strings.ReplaceAll(setting.Key, `"`, `""`) + `"`
		value := "'" + strings.ReplaceAll(setting.Value, "'", "''") + "'"
		if err := db.Exec(ctx, "SET "+name+" = "+value); err != nil {
			return backends.Refusef("DuckDB does not take the setting %s: %w", name, err)
		}
	}
	return db.registerFeed()
}

// Close rolls back what is not committed, and frees the database.
func (db *DB) Close() (err error) {
	if db.conn != nil {
		err = db.conn.Close()
	}
	return errors.Join(err, db.pool.Close())
}

// Exec runs statements in order.
func (db *DB) Exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := db.conn.ExecContext(ctx, statement); err != nil {
			return db.explain(err)
		}
	}
	return nil
}

// Count runs a statement and returns the number that it gives: the rows that
// it wrote, or the value of a query of one BIGINT.
func (db *DB) Count(ctx context.Context, statement string) (count int64, err error) {
	err = db.Scan(ctx, statement, func(row []driver.Value) error {
		count, _ = row[0].(int64)
		return nil
	})
	return count, err
}

// Scan calls visit for each row of a query, with values as the driver has them.
func (db *DB) Scan(ctx context.Context, query string, visit func([]driver.Value) error) error {
	return db.explain(db.conn.Raw(func(conn any) error {
		rows, err := conn.(*duckdb.Conn).QueryContext(ctx, query, nil)
		if err != nil {
			return err
		}
		row := make([]driver.Value, len(rows.Columns()))
		for err == nil {
			if err = rows.Next(row); errors.Is(err, io.EOF) {
				return rows.Close()
			} else if err == nil {
				err = visit(row)
			}
		}
		return errors.Join(err, rows.Close())
	}))
}

// Rows returns a query's first columns as rows of a schema.
func (db *DB) Rows(ctx context.Context, query string, schema types.Schema) (rows []types.Row, err error) {
	err = db.Scan(ctx, query, func(values []driver.Value) error {
		row := make(types.Row, len(schema))
		for i, field := range schema {
			var err error
			if row[i], err = Value(field.Type, values[i]); err != nil {
				return fmt.Errorf("column %q: %w", field.Name, err)
			}
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

// Describe returns the schema of a relation. A column that Egret cannot hold
// has an invalid type.
func (db *DB) Describe(ctx context.Context, relation string) (schema types.Schema, err error) {
	err = db.conn.Raw(func(conn any) error {
		prepared, err := conn.(*duckdb.Conn).PrepareContext(ctx, "SELECT * FROM "+relation)
		if err != nil {
			return err
		}
		statement := prepared.(*duckdb.Stmt)
		count, err := statement.ColumnCount()
		for i := 0; i < count && err == nil; i++ {
			var field types.Field
			if info, err := statement.ColumnTypeInfo(i); err == nil {
				field.Type = typeOf(info)
			}
			field.Name, err = statement.ColumnName(i)
			schema = append(schema, field)
		}
		return errors.Join(err, statement.Close())
	})
	return schema, db.explain(err)
}

// explain returns a Go function's own error in place of DuckDB's copy of its
// text, and leaves out DuckDB's quotation of generated SQL.
func (db *DB) explain(err error) error {
	if fault := db.fault.Swap(nil); fault != nil && err != nil {
		return *fault
	}
	if failure, ok := errors.AsType[*duckdb.Error](err); ok {
		message, _, _ := strings.Cut(failure.Msg, "\n\nLINE ")
		return &duckdb.Error{Type: failure.Type, Msg: strings.TrimPrefix(message, "Invalid Input Error: ")}
	}
	return err
}
