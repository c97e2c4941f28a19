// Package delta works with Delta Lake tables through Spark Connect.
//
// A [Table] is a streaming source and sink, and can be scanned like any other
// table. Its history and the operations that change it need Delta's Connect
// plugins on the server. Each change is sent once, as a [spark.Operation].
//
// The package uses only Egret's public API, as one outside the module would.
package delta

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark"
	"github.com/egret/egret/connectors"
)

const format = "delta"

func init() { backends.RegisterConnector(Table{}) }

// A Table is a Delta table, by path or by name. The `config` tag of a field is
// its key in a config file, under the kind "delta".
type Table struct {
	// Path is an absolute path or a URL, as the engine sees it.
	Path string `config:"path,path"`
	// Name is the table's name in Spark's catalog. Catalog and Database qualify
	// it; empty means the current one.
	Catalog  string `config:"catalog"`
	Database string `config:"database"`
	Name     string `config:"name"`
	// Bounded has a source read the table as it is at the start, and then end.
	Bounded bool `config:"bounded"`
	// PartitionBy partitions the table when a sink creates it.
	PartitionBy []string `config:"partition_by"`

	Options connectors.Options `config:"options"`
}

// Kind returns "delta".
func (Table) Kind() string { return format }

// Reads implements [connectors.Source]. A stream has the table's rows and then
// those that are added. It fails at a commit that changes or deletes rows.
func (t Table) Reads() connectors.Reads { return connectors.Reads{Bounded: t.Bounded} }

// Writes implements [connectors.Sink]. A sink only appends.
func (t Table) Writes() connectors.Writes { return connectors.Writes{Columns: t.PartitionBy} }

// Validate reports a table that is not named in just one way.
func (t Table) Validate() error {
	switch {
	case (t.Path == "") == (t.Name == ""):
		return errors.New("a Delta table needs a path or a name, and not both")
	case t.Path != "" && t.Catalog+t.Database != "":
		return errors.New("a Delta table with a path has no catalog or database")
	case t.Catalog != "" && t.Database == "":
		return errors.New("a Delta table with a catalog needs a database")
	case t.Path != "" && !strings.HasPrefix(t.Path, "/") && !strings.Contains(t.Path, ":/"):
		return fmt.Errorf("the Delta path %q is relative, and would depend on the engine's working folder", t.Path)
	}
	return nil
}

// SourceFor implements [connectors.SourceAdapter].
func (t Table) SourceFor(backend string) (connectors.Source, error) {
	switch err := t.Validate(); {
	case err != nil:
		return nil, err
	case backend != "spark":
		return nil, errors.New("only spark reads Delta tables")
	case t.Name != "":
		return t.inCatalog(), nil
	}
	return t.native(backend, format, connectors.Option{Backend: backend, Key: "path", Value: t.Path}), nil
}

// SinkFor implements [connectors.SinkAdapter].
func (t Table) SinkFor(backend string) (connectors.Sink, error) {
	switch err := t.Validate(); {
	case err != nil:
		return nil, err
	case backend == "spark":
		return t.dataSource().Append(backends.ExactlyOnce, t.PartitionBy...), nil
	case backend != "risingwave":
		return nil, errors.New("only spark and risingwave write Delta tables")
	case t.Name != "":
		return nil, errors.New("risingwave finds a Delta table only by its path")
	}
	location := t.Path
	if strings.HasPrefix(location, "/") {
		location = (&url.URL{Scheme: "file", Path: location}).String()
	}
	return t.native(backend, "deltalake",
		connectors.Option{Backend: backend, Key: "location", Value: location},
		connectors.Option{Backend: backend, Key: "is_exactly_once", Value: "true"},
	), nil
}

func (t Table) native(backend, name string, options ...connectors.Option) connectors.Native {
	return connectors.Native{Backend: backend, Name: name, Bounded: t.Bounded, Options: slices.Concat(options, t.Options)}
}

func (t Table) inCatalog() connectors.Table {
	return connectors.Table{Catalog: t.Catalog, Database: t.Database, Name: t.Name, Bounded: t.Bounded, Options: t.Options}
}

func (t Table) dataSource(more ...connectors.Option) spark.DataSource {
	return spark.DataSource{Format: format, Path: t.Path, Table: t.inCatalog(), Options: slices.Concat(t.Options, more)}
}

// label names an operation on t, for errors and plans.
func (t Table) label(operation string) string {
	return "delta " + operation + " of " + cmp.Or(t.Path, strings.Join(t.inCatalog().Path(), "."))
}
