// Package pgsink delivers numbered batches to a PostgreSQL table, each in one
// transaction. Upserts can be repeated; appends are guarded by a ledger row in
// that transaction.
package pgsink

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tlsconfig"
)

// Ledger is the table that holds the last batch of each appending writer.
const Ledger = "egret_ledger"

// Delivered compares a batch with the last one in a ledger.
func Delivered(last, batch int64) (bool, error) {
	if last > batch {
		return false, fmt.Errorf("the table has had batch %d and the job is at %d, so its state is an old copy; drop the job to start afresh", last, batch)
	}
	return last == batch, nil
}

// Config says what to write, and where.
type Config struct {
	Connector connectors.Postgres
	// Password is revealed, and Settings are the session's parameters.
	Password string
	Settings []backends.Setting
	Schema   types.Schema
	// Key is the upsert key.
	Key []string
	// ID names this sink of this saved state in the ledger. It is empty for a
	// job that never delivers a batch twice.
	ID string
}

// Writer is a connection to one table. It is for one goroutine.
type Writer struct {
	schema types.Schema
	config *pgx.ConnConfig
	conn   *pgx.Conn
	// insert and remove each take a JSON array of rows.
	insert, remove string
	// copy is set where it does just what insert does.
	copy string
	// ledger is empty where none is needed.
	ledger, id string
}

// Open connects, and checks that the table can take the rows.
func Open(ctx context.Context, config Config) (*Writer, error) {
	connector := config.Connector.WithDefaults()
	w := &Writer{schema: config.Schema, id: config.ID}
	table := pgx.Identifier{connector.Schema, connector.Table}.Sanitize()
	w.writeStatements(table, connector.Upsert, config.Key)
	if config.ID != "" && !connector.Upsert {
		w.ledger = pgx.Identifier{connector.Schema, Ledger}.Sanitize()
	}
	var err error
	if w.config, err = connConfig(connector, config.Password, config.Settings); err != nil {
		return nil, err
	}
	if err := w.connect(ctx); err != nil {
		return nil, err
	}
	if err = w.check(ctx, table, config.Key); err == nil && !connector.Upsert {
		err = w.chooseCopy(ctx, table)
	}
	if err != nil {
		w.Close()
		return nil, fmt.Errorf("the PostgreSQL table %s cannot take the rows: %w", table, err)
	}
	return w, nil
}

func connConfig(connector connectors.Postgres, password string, raw []backends.Setting) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig("sslmode=disable connect_timeout=5 application_name=egret timezone=UTC")
	if err != nil {
		return nil, err
	}
	config.Host, config.Port, config.Database, config.Password, config.Fallbacks = connector.Host, uint16(connector.Port), connector.Database, password, nil
	if connector.Username != "" {
		config.User = connector.Username
	}
	for _, setting := range raw {
		config.RuntimeParams[setting.Key] = setting.Value
	}
	if config.TLSConfig, err = tlsconfig.Load(connector.Encryption()); config.TLSConfig != nil {
		config.TLSConfig.ServerName = connector.Host
	}
	return config, err
}

func (w *Writer) writeStatements(table string, upsert bool, key []string) {
	rows := "json_populate_recordset(NULL::" + table + ", $1::json) AS changed"
	columns := join(w.schema.Names(), "%s", ", ")
	w.insert = "INSERT INTO " + table + " (" + columns + ") SELECT " + columns + " FROM " + rows
	if !upsert {
		return
	}
	w.remove = "DELETE FROM " + table + " AS kept USING " + rows + " WHERE TRUE" + join(key, " AND kept.%[1]s = changed.%[1]s", "")
	others := slices.DeleteFunc(w.schema.Names(), func(name string) bool { return slices.Contains(key, name) })
	switch {
	case len(key) == 0: // the result has one row
		w.insert = "WITH replaced AS (DELETE FROM " + table + ") " + w.insert
	case len(others) == 0:
		w.insert += " ON CONFLICT (" + join(key, "%s", ", ") + ") DO NOTHING"
	default:
		w.insert += " ON CONFLICT (" + join(key, "%s", ", ") + ") DO UPDATE SET " + join(others, "%[1]s = excluded.%[1]s", ", ")
	}
}

// join formats each name, quoted.
func join(names []string, format, separator string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = fmt.Sprintf(format, pgx.Identifier{name}.Sanitize())
	}
	return strings.Join(parts, separator)
}

func (w *Writer) connect(ctx context.Context) error {
	conn, err := pgx.ConnectConfig(ctx, w.config)
	if err == nil {
		w.conn = conn
		return nil
	}
	const invalidAuthorization = "28"
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refused.Code, invalidAuthorization) {
		return fmt.Errorf("%w: %w; check the sink's username and password", backends.ErrUnauthorized, err)
	}
	return fmt.Errorf("%w to PostgreSQL: %w; check that it runs, and the sink's host and TLS", backends.ErrUnreachable, err)
}

// Close ends the connection.
func (w *Writer) Close() {
	if w.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = w.conn.Close(ctx)
	}
}

// Pages passes a batch's rows to send, some at a time. Changes is nil for
// inserts. An upsert batch has at most one row for a key.
type Pages func(send func(rows []types.Row, changes []connectors.Change) error) error

// Write delivers a batch, unless the ledger shows that it has been. Where a
// repeat is harmless and the connection is lost, it calls pages again on a new one.
func (w *Writer) Write(ctx context.Context, batch int64, pages Pages) error {
	attempt := func() error {
		return pgx.BeginFunc(ctx, w.conn, func(tx pgx.Tx) error {
			if done, err := w.enter(ctx, tx, batch); done || err != nil {
				return err
			}
			return pages(func(rows []types.Row, changes []connectors.Change) error { return w.send(ctx, tx, rows, changes) })
		})
	}
	err := attempt()
	if err != nil && w.conn.IsClosed() && (w.ledger != "" || w.remove != "") && ctx.Err() == nil {
		if err = w.connect(ctx); err == nil {
			err = attempt()
		}
	}
	return err
}

// enter puts a batch in the ledger, or reports that it is there.
func (w *Writer) enter(ctx context.Context, tx pgx.Tx, batch int64) (done bool, err error) {
	if w.ledger == "" {
		return false, nil
	}
	// The row is locked first, since a killed process's commit may still be on its way.
	var last int64
	lock := "INSERT INTO " + w.ledger + " AS ledger VALUES ($1, -1) ON CONFLICT (writer) DO UPDATE SET batch = ledger.batch RETURNING batch"
	if err := tx.QueryRow(ctx, lock, w.id).Scan(&last); err != nil {
		return false, err
	}
	if done, err := Delivered(last, batch); done || err != nil {
		return done, err
	}
	_, err = tx.Exec(ctx, "UPDATE "+w.ledger+" SET batch = $2 WHERE writer = $1", w.id, batch)
	return false, err
}

func (w *Writer) send(ctx context.Context, tx pgx.Tx, rows []types.Row, changes []connectors.Change) error {
	if w.copy != "" {
		return w.sendCopy(ctx, tx, rows)
	}
	var removed, inserted []byte
	for i, row := range rows {
		list := &inserted
		if changes != nil && changes[i] == connectors.Delete {
			list = &removed
		}
		*list = appendObject(append(*list, ','), w.schema, row)
	}
	apply := func(statement string, list []byte) (err error) {
		if len(list) > 0 {
			_, err = tx.Exec(ctx, statement, "["+string(list[1:])+"]")
		}
		return err
	}
	if err := apply(w.remove, removed); err != nil {
		return err
	}
	return apply(w.insert, inserted)
}
