package program

import (
	"errors"
	"fmt"
	"slices"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
)

func (s *Source) lower(source *plan.Source, options backends.Options) (err error) {
	switch connector := source.Connector.(type) {
	case connectors.Rows, arrowio.Records:
		s.Load, _ = codec.ForRows(source)
	case connectors.Generated:
		if connector.Count == 0 && options.Mode != backends.Stream {
			return fmt.Errorf("generated rows never end, so they cannot run in %s mode; give them a count", options.Mode)
		}
		s.Load, err = codec.ForGenerated(source, connector, "$from, $to", 0)
	case connectors.Kafka:
		s.Password = options.Reveal(connector.Password)
		s.Load = codec.ForKafka(source, connector).Load
		err = errors.Join(oneColumn(source, connector.Encoding(), append(connector.Reads().Metadata, connector.Key...)), noOptions(options, connector.Options))
	case connectors.Files:
		if err := checkFiles(connector, options); err != nil {
			return err
		}
		if _, parquet := connector.Encoding().(connectors.Parquet); parquet {
			stored := codec.Parquet([]string{"$files"}, 0)
			stored.Schema = source.Fields
			s.Load, err = stored.Load(source)
		} else {
			s.Load = codec.ForFiles(source, connector.Encoding(), folderColumns(source, connector)).Load
			err = oneColumn(source, connector.Encoding(), connector.PartitionBy)
		}
	case connectors.Table:
		if connector.Reads().Updating {
			return errors.New("a DuckDB table keeps no log of its changes; read it as bounded, or read the changes from Kafka")
		}
		stored := codec.Table(codec.TableName(connector), 0)
		stored.Schema = source.Fields
		s.Load, err = stored.Load(source)
		err = errors.Join(err, checkTable(connector, options))
	default:
		err = unknown(connector.Kind())
	}
	return err
}

// oneColumn checks that a format with no fields has at most one column to fill.
func oneColumn(source *plan.Source, format connectors.Format, others []string) error {
	switch format.(type) {
	case connectors.Raw, connectors.Text:
		if names := slices.DeleteFunc(source.Declared.Names(), func(name string) bool { return slices.Contains(others, name) }); len(names) > 1 {
			return fmt.Errorf("the %s format fills one column, and there are %d", format.Name(), len(names))
		}
	}
	return nil
}

// folderColumns returns the fields that are declared to come from column=value folders.
func folderColumns(source *plan.Source, files connectors.Files) []string {
	return slices.DeleteFunc(source.Declared.Names(), func(name string) bool { return !slices.Contains(files.PartitionBy, name) })
}

func (s *Sink) lower(options backends.Options) (err error) {
	switch connector := s.Connector.(type) {
	case connectors.Discard, connectors.Results, arrowio.Callback:
	case connectors.Console:
		s.Query = codec.ConsoleRows(s.Sink)
	case connectors.Kafka:
		s.Password = options.Reveal(connector.Password)
		s.Query, err = codec.KafkaMessages(s.Sink, connector)
		err = errors.Join(err, noOptions(options, connector.Options))
	case connectors.Files:
		if err := checkFiles(connector, options); err != nil {
			return err
		}
		s.Files, err = codec.Files(s.Sink, connector)
		s.Query = s.Files.Query
	case connectors.Postgres:
		s.Password, s.Query = options.Reveal(connector.Password), codec.Changes(s.Sink)
		options.Raw(connector.Options) // so that their secrets are checked before the start
	case connectors.Table:
		s.Query, err = codec.Changes(s.Sink), checkTable(connector, options)
	default:
		err = unknown(connector.Kind())
	}
	return err
}

func checkFiles(files connectors.Files, options backends.Options) error {
	if files.IsURL() {
		return errors.New("it has only local files; use a path, or run on flink or spark")
	}
	if _, orc := files.Encoding().(connectors.ORC); orc {
		return errors.New("it has no ORC format; use parquet, or run on flink or spark")
	}
	return noOptions(options, files.Options)
}

func checkTable(table connectors.Table, options backends.Options) error {
	if table.Catalog != "" {
		return errors.New("its one catalog is the database file at the profile's address; leave the catalog out")
	}
	return noOptions(options, table.Options)
}

func noOptions(options backends.Options, raw connectors.Options) error {
	if settings := options.Raw(raw); len(settings) > 0 {
		return fmt.Errorf("the connector is Egret's own and takes no raw option such as %q; remove it", settings[0].Key)
	}
	return nil
}

func unknown(kind string) error {
	return fmt.Errorf("it has no %s connector; use files, Kafka, a table, or rows and callbacks in Go", kind)
}
