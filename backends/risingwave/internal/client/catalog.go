package client

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/backends/risingwave/internal/lower"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// Tables implements [backends.Catalog].
func (e *Engine) Tables(ctx context.Context) (tables []connectors.Table, err error) {
	err = e.with(ctx, func(c conn) error {
		rows, err := c.texts(ctx, "SELECT table_schema, table_name FROM information_schema.tables "+
			"WHERE table_schema NOT IN ('information_schema', 'pg_catalog', 'rw_catalog') ORDER BY table_schema, table_name")
		for _, row := range rows {
			if !strings.HasPrefix(row[1], "_egret_") {
				tables = append(tables, connectors.Table{Database: row[0], Name: row[1]})
			}
		}
		return err
	})
	return tables, err
}

// Schema implements [backends.Catalog].
func (e *Engine) Schema(ctx context.Context, table connectors.Table) (schema types.Schema, err error) {
	err = e.with(ctx, func(c conn) error {
		columns, err := c.columns(ctx, table)
		for _, column := range columns {
			t, ok := typeOf(column)
			if !ok {
				return fmt.Errorf("the type of column %q of %s has no single counterpart; declare the columns yourself", column.Name, lower.TableName(table))
			}
			schema = append(schema, types.Field{Name: column.Name, Type: t})
		}
		return err
	})
	return schema, err
}

func (c conn) columns(ctx context.Context, table connectors.Table) ([]pgconn.FieldDescription, error) {
	for _, part := range table.Path() {
		if err := dialect.CheckName(part); err != nil {
			return nil, backends.Refusef("%w", err)
		}
	}
	results := c.Exec(ctx, "SELECT * FROM "+lower.TableName(table)+" LIMIT 0")
	var columns []pgconn.FieldDescription
	if results.NextResult() {
		columns = slices.Clone(results.ResultReader().FieldDescriptions())
	}
	if err := results.Close(); err != nil {
		return nil, explained(ctx, err)
	}
	return columns, nil
}

// typeOf returns the type of a column. The wire does not describe the parts of a struct or a map.
func typeOf(column pgconn.FieldDescription) (types.Type, bool) {
	// RisingWave's decimals have no declared scale.
	decimal := types.Decimal(dialect.MaxDigits, 9)
	if modifier := int(column.TypeModifier) - 4; modifier > 0 {
		decimal = types.Decimal(modifier>>16, modifier&0xffff)
	}
	for _, known := range []struct {
		oid, arrayOID uint32
		t             types.Type
	}{
		{pgtype.BoolOID, pgtype.BoolArrayOID, types.Bool},
		{pgtype.Int2OID, pgtype.Int2ArrayOID, types.Int32},
		{pgtype.Int4OID, pgtype.Int4ArrayOID, types.Int32},
		{pgtype.Int8OID, pgtype.Int8ArrayOID, types.Int64},
		{pgtype.Float4OID, pgtype.Float4ArrayOID, types.Float32},
		{pgtype.Float8OID, pgtype.Float8ArrayOID, types.Float64},
		{pgtype.NumericOID, pgtype.NumericArrayOID, decimal},
		{pgtype.TextOID, pgtype.TextArrayOID, types.String},
		{pgtype.VarcharOID, pgtype.VarcharArrayOID, types.String},
		{pgtype.JSONBOID, pgtype.JSONBArrayOID, types.String},
		{pgtype.ByteaOID, pgtype.ByteaArrayOID, types.Bytes},
		{pgtype.DateOID, pgtype.DateArrayOID, types.Date},
		{pgtype.TimestampOID, 0, types.Time},
		{pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID, types.Time},
	} {
		switch column.DataTypeOID {
		case known.oid:
			return known.t, true
		case known.arrayOID:
			return types.Array(known.t), true
		}
	}
	return types.Type{}, false
}

// checkTables refuses a table that lacks a used column, or whose values a cast to the declared type would change.
func checkTables(ctx context.Context, c conn, p *lower.Program) error {
	for _, source := range p.Tables {
		columns, err := c.columns(ctx, source.Table)
		if err != nil {
			return fmt.Errorf("source %q: %w", source.Name, err)
		}
		for _, field := range source.Fields {
			i := slices.IndexFunc(columns, func(c pgconn.FieldDescription) bool { return c.Name == field.Name })
			if i < 0 {
				return backends.Refusef("source %q declares the column %q, which %s does not have", source.Name, field.Name, lower.TableName(source.Table))
			}
			actual, known := typeOf(columns[i])
			if known && !field.Type.Holds(actual) && dialect.TypeName(field.Type) != dialect.TypeName(actual) || !known && !field.Type.IsNested() {
				return backends.Refusef("source %q declares the column %q as %s, which cannot hold what %s has there",
					source.Name, field.Name, field.Type, lower.TableName(source.Table))
			}
		}
	}
	return nil
}
