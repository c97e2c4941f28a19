package connectors

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Table is a table in the engine's own catalog, as a source or a sink: a Spark
// or Flink table, a RisingWave table or materialized view, or a DuckDB table.
type Table struct {
	// Catalog and Database qualify the name; empty means the current one.
	// Database is what PostgreSQL and DuckDB call a schema.
	Catalog  string `config:"catalog"`
	Database string `config:"database"`
	Name     string `config:"name"`
	// Bounded reads the table as it is at the start and then ends.
	Bounded bool `config:"bounded"`
	// Upsert says that rows are revised by Key: a source is then updating, and
	// a sink keeps the latest row of each key.
	Upsert bool     `config:"upsert"`
	Key    []string `config:"key"`

	Options Options `config:"options"`
}

// Kind returns "table".
func (Table) Kind() string { return "table" }

// Reads implements [Source].
func (t Table) Reads() Reads {
	if t.Upsert && !t.Bounded {
		return Reads{Updating: true, Key: t.Key}
	}
	return Reads{Bounded: t.Bounded}
}

// Writes implements [Sink].
func (t Table) Writes() Writes { return keyedWrites(t.Upsert, t.Key) }

// Path returns the parts of the qualified name that are set, unquoted.
func (t Table) Path() []string {
	return slices.DeleteFunc([]string{t.Catalog, t.Database, t.Name}, func(part string) bool { return part == "" })
}

// Validate reports settings that no engine could honour.
func (t Table) Validate() error {
	switch {
	case t.Name == "":
		return errors.New("a table connector needs a name")
	case t.Catalog != "" && t.Database == "":
		return errors.New("a table with a catalog also needs a database")
	}
	return nil
}

// Postgres is a sink into an existing PostgreSQL table.
type Postgres struct {
	// Host defaults to localhost, and Port to 5432.
	Host     string `config:"host"`
	Port     int    `config:"port"`
	Database string `config:"database"`
	// Schema defaults to public.
	Schema string `config:"schema"`
	Table  string `config:"table"`
	// Upsert keeps the latest row of each key, and deletes retracted rows.
	Upsert bool `config:"upsert"`
	// Key is the table's primary key; the default is the result's key.
	Key []string `config:"key"`

	Username string `config:"username"`
	Password Secret `config:"password"`
	// TLS turns encryption on. See [Postgres.Encryption].
	TLS *TLS `config:"tls"`
	// Insecure allows a password to go beyond loopback without TLS.
	Insecure bool `config:"insecure"`

	Options Options `config:"options"`
}

// Kind returns "postgres".
func (Postgres) Kind() string { return "postgres" }

// Writes implements [Sink].
func (p Postgres) Writes() Writes { return keyedWrites(p.Upsert, p.Key) }

// WithDefaults returns p with Host, Port and Schema filled in.
func (p Postgres) WithDefaults() Postgres {
	p.Host, p.Port, p.Schema = cmp.Or(p.Host, "localhost"), cmp.Or(p.Port, 5432), cmp.Or(p.Schema, "public")
	return p
}

// Encryption returns the TLS to connect with, or nil for none. A password for
// a host beyond loopback turns TLS on, unless Insecure is set.
func (p Postgres) Encryption() *TLS {
	return encryption(p.TLS, p.Password, p.Insecure, p.WithDefaults().Host)
}

// SSLMode returns PostgreSQL's name for the encryption in use: disable,
// require or verify-full.
func (p Postgres) SSLMode() string {
	switch tls := p.Encryption(); {
	case tls == nil:
		return "disable"
	case tls.SkipVerify:
		return "require"
	}
	return "verify-full"
}

// Validate reports settings that no engine could honour.
func (p Postgres) Validate() error {
	switch {
	case p.Table == "":
		return errors.New("a PostgreSQL sink needs a table")
	case p.Port < 0 || p.Port > 65535:
		return fmt.Errorf("%d is not a port", p.Port)
	case len(p.Key) > 0 && !p.Upsert:
		return errors.New("a PostgreSQL sink with a key must set Upsert; to append, remove the key")
	}
	return p.TLS.Validate()
}

func keyedWrites(upsert bool, key []string) Writes {
	if !upsert {
		return Writes{}
	}
	return Writes{Upsert: true, Key: key}
}
