package enginetest

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/internal/engines"
)

// Postgres returns the postgres:// URL of the PostgreSQL server, password included.
func Postgres(t testing.TB) string {
	t.Helper()
	return require(t, "PostgreSQL", engines.EnvPostgres)
}

// A Table is a PostgreSQL table that is dropped when its test ends.
type Table struct {
	Name string
	// Conn is in UTC, and is closed when the test ends.
	Conn *pgx.Conn
}

// NewTable creates a table from column definitions such as "id int primary key, n bigint".
func NewTable(t testing.TB, columns string) *Table {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), Postgres(t)+"&timezone=UTC")
	must(t, err)
	table := &Table{Name: Name(t), Conn: conn}
	t.Cleanup(func() {
		ctx := Context(t)
		defer conn.Close(ctx)
		_, err := conn.Exec(ctx, "DROP TABLE IF EXISTS "+table.Name+" CASCADE")
		must(t, err)
	})
	_, err = conn.Exec(t.Context(), "CREATE TABLE "+table.Name+" ("+columns+")")
	must(t, err)
	return table
}

// Connector returns a sink that appends to the table.
func (table *Table) Connector() connectors.Postgres {
	config := table.Conn.Config()
	return connectors.Postgres{
		Host: config.Host, Port: int(config.Port), Database: config.Database, Table: table.Name,
		Username: config.User, Password: connectors.SecretText(config.Password),
	}
}

// JSON returns each row of the table as a JSON object, sorted as text.
func (table *Table) JSON(t testing.TB) []string {
	t.Helper()
	rows, err := table.Conn.Query(t.Context(), "SELECT row_to_json(r)::text FROM "+table.Name+" r ORDER BY 1")
	must(t, err)
	objects, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(t, err)
	return objects
}
