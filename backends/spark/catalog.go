package spark

import (
	"context"

	"github.com/egret/egret/backends/spark/internal/connect"
	"github.com/egret/egret/backends/spark/internal/lower"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
)

func (e *engine) Tables(ctx context.Context) (tables []connectors.Table, err error) {
	err = e.scratch(ctx, func(session *connect.Session) error {
		databases, err := texts(ctx, session, rel.SQL("SHOW NAMESPACES"))
		if err != nil {
			return err
		}
		for _, database := range databases {
			// Spark has quoted the name where it needs that.
			listed, err := texts(ctx, session, rel.SQL("SHOW TABLES IN "+database[0]))
			if err != nil {
				return err
			}
			for _, table := range listed {
				tables = append(tables, connectors.Table{Database: table[0], Name: table[1]})
			}
		}
		return nil
	})
	return tables, err
}

func (e *engine) Schema(ctx context.Context, table connectors.Table) (schema types.Schema, err error) {
	err = e.scratch(ctx, func(session *connect.Session) error {
		for record, err := range session.Records(ctx, rel.Limit(rel.Table(lower.TableName(table), nil, false), 0)) {
			if err == nil {
				schema, err = arrowconv.SchemaOf(record.Schema())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return schema, err
}
