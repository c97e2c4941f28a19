package pgsink

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/egret/egret/expr/types"
)

// check has the server plan the insert, which finds a missing table, column,
// unique key or privilege, and makes the ledger.
func (w *Writer) check(ctx context.Context, table string, key []string) error {
	if _, err := w.conn.Exec(ctx, "EXPLAIN "+w.insert, "[]"); err != nil {
		return w.advise(err, table, key)
	}
	for _, field := range w.schema {
		var isInterval bool
		if field.Type != types.Interval {
			continue
		}
		err := w.conn.QueryRow(ctx, "SELECT atttypid = 'interval'::regtype FROM pg_attribute WHERE attrelid = $1::text::regclass AND attname = $2", table, field.Name).Scan(&isInterval)
		if err == nil && isInterval {
			err = fmt.Errorf("the interval %q is written in milliseconds, so make its column a bigint", field.Name)
		}
		if err != nil {
			return err
		}
	}
	if w.ledger == "" {
		return nil
	}
	// The test comes first, so that a user who may not create tables can be given one.
	exists := func() (found bool) {
		return w.conn.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", w.ledger).Scan(&found) == nil && found
	}
	if exists() {
		return nil
	}
	create := "CREATE TABLE " + w.ledger + " (writer text PRIMARY KEY, batch bigint NOT NULL)"
	if _, err := w.conn.Exec(ctx, create); err != nil && !exists() {
		return fmt.Errorf("appending exactly once needs %s: %w", create, err)
	}
	return nil
}

// advise adds to the server's complaint the statement that would mend it.
func (w *Writer) advise(err error, table string, key []string) error {
	const undefinedTable, undefinedColumn, noUniqueKey = "42P01", "42703", "42P10"
	complaint, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	columns := make([]string, len(w.schema))
	for i, field := range w.schema {
		columns[i] = pgx.Identifier{field.Name}.Sanitize() + " " + typeName(field.Type)
	}
	switch complaint.Code {
	case undefinedTable:
		if len(key) > 0 {
			columns = append(columns, "PRIMARY KEY ("+join(key, "%s", ", ")+")")
		}
		return fmt.Errorf("%s; correct the name, or run: CREATE TABLE %s (%s)", complaint.Message, table, strings.Join(columns, ", "))
	case undefinedColumn:
		return fmt.Errorf("%s; drop it from the sink, or run: ALTER TABLE %s ADD IF NOT EXISTS %s", complaint.Message, table, strings.Join(columns, ", ADD IF NOT EXISTS "))
	case noUniqueKey:
		return fmt.Errorf("it has no unique index on the key, which an upsert needs; run: CREATE UNIQUE INDEX ON %s (%s)", table, join(key, "%s", ", "))
	}
	return err
}

var typeNames = map[types.Type]string{
	types.Bool: "boolean", types.Int32: "integer", types.Int64: "bigint", types.Interval: "bigint", types.Float32: "real",
	types.Float64: "double precision", types.String: "text", types.Bytes: "bytea", types.Date: "date", types.Time: "timestamptz",
}

func typeName(t types.Type) string {
	switch {
	case t.Kind() == types.KindDecimal:
		return t.String()
	case t.Kind() == types.KindArray && !t.Elem().IsNested():
		return typeName(t.Elem()) + "[]"
	case t.IsNested():
		return "jsonb"
	}
	return typeNames[t]
}
