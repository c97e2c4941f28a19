package flink

import (
	"context"
	"errors"
	"fmt"

	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/backends/flink/internal/lower"
	"github.com/egret/egret/backends/flink/internal/rest"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// Tables lists the tables of every catalog that a new session has.
func (e *engine) Tables(ctx context.Context) ([]connectors.Table, error) {
	session, err := e.openForQueries(ctx, "batch")
	if err != nil {
		return nil, err
	}
	defer e.close(ctx, session)
	catalogs, err := textRows(ctx, session, "SHOW CATALOGS")
	if err != nil {
		return nil, err
	}
	var tables []connectors.Table
	for _, catalog := range catalogs {
		databases, err := textRows(ctx, session, "SHOW DATABASES IN "+dialect.Quote(catalog[0]))
		if err != nil {
			return nil, err
		}
		for _, database := range databases {
			names, err := textRows(ctx, session, "SHOW TABLES IN "+dialect.Quote(catalog[0])+"."+dialect.Quote(database[0]))
			if err != nil {
				return nil, err
			}
			for _, name := range names {
				tables = append(tables, connectors.Table{Catalog: catalog[0], Database: database[0], Name: name[0]})
			}
		}
	}
	return tables, nil
}

// Schema selects no rows of a table, since only a result describes its types as data.
func (e *engine) Schema(ctx context.Context, table connectors.Table) (types.Schema, error) {
	session, err := e.openForQueries(ctx, "streaming")
	if err != nil {
		return nil, err
	}
	defer e.close(ctx, session)
	result, _, err := submitJob(ctx, session, "SELECT * FROM "+lower.TableName(table)+" WHERE FALSE", nil)
	if err != nil {
		return nil, explain(ctx, err)
	}
	var schema types.Schema
	for _, column := range result.Columns() {
		t, err := typeOf(column.Type)
		if err != nil {
			return nil, fmt.Errorf("column %s of %s: %w", column.Name, table.Name, err)
		}
		schema = append(schema, types.Field{Name: column.Name, Type: t, NotNull: !column.Type.Nullable})
	}
	return schema, nil
}

var flatTypes = map[string]types.Type{
	"BOOLEAN": types.Bool, "TINYINT": types.Int32, "SMALLINT": types.Int32, "INTEGER": types.Int32, "BIGINT": types.Int64,
	"FLOAT": types.Float32, "DOUBLE": types.Float64, "CHAR": types.String, "VARCHAR": types.String,
	"BINARY": types.Bytes, "VARBINARY": types.Bytes, "DATE": types.Date,
	"TIMESTAMP_WITHOUT_TIME_ZONE": types.Time, "TIMESTAMP_WITH_LOCAL_TIME_ZONE": types.Time,
}

func typeOf(t rest.Type) (types.Type, error) {
	switch t.Name {
	case "DECIMAL":
		return types.Decimal(t.Precision, t.Scale), nil
	case "ARRAY":
		element, err := typeOf(*t.Element)
		return types.Array(element), err
	case "MAP":
		key, keyErr := typeOf(*t.Key)
		value, valueErr := typeOf(*t.Value)
		return types.Map(key, value), errors.Join(keyErr, valueErr)
	case "ROW":
		fields := make([]types.Field, len(t.Fields))
		for i, field := range t.Fields {
			member, err := typeOf(field.Type)
			if err != nil {
				return member, err
			}
			fields[i] = types.Field{Name: field.Name, Type: member}
		}
		return types.Struct(fields...), nil
	}
	if flat, ok := flatTypes[t.Name]; ok {
		return flat, nil
	}
	return types.Type{}, fmt.Errorf("there is no Egret type for Flink's %s", t.Name)
}
