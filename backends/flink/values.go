package flink

import (
	"context"
	"fmt"

	"github.com/egret/egret/backends/flink/internal/rest"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

func changesOf(page []rest.Row) []connectors.Change {
	changes := make([]connectors.Change, len(page))
	for i, row := range page {
		changes[i] = connectors.Insert
		if row.Kind == rest.UpdateBefore || row.Kind == rest.Delete {
			changes[i] = connectors.Delete
		}
	}
	return changes
}

func decodeRows(schema types.Schema, page []rest.Row) ([]types.Row, error) {
	rows := make([]types.Row, len(page))
	for i, row := range page {
		if len(row.Fields) != len(schema) {
			return nil, fmt.Errorf("flink sent a row of %d fields in place of %d", len(row.Fields), len(schema))
		}
		rows[i] = make(types.Row, len(schema))
		for j, field := range schema {
			var err error
			if rows[i][j], err = types.ParseJSON(field.Type, row.Fields[j], parse); err != nil {
				return nil, fmt.Errorf("reading %s from flink: %w", field.Name, err)
			}
		}
	}
	return rows, nil
}

// parse reads a flat value. Flink writes times with no zone.
func parse(t types.Type, text string) (types.Value, error) {
	if t == types.Time {
		text += "Z"
	}
	return types.Parse(t, text)
}

// textRows runs a statement and returns its scalar fields as text, with "" for NULL.
func textRows(ctx context.Context, session *rest.Session, statement string) ([][]string, error) {
	rows, err := session.Rows(ctx, statement)
	if err != nil {
		return nil, explain(ctx, err)
	}
	texts := make([][]string, len(rows))
	for i, row := range rows {
		texts[i] = make([]string, len(row.Fields))
		for j, field := range row.Fields {
			value, err := types.ParseJSON(types.String, field, parse)
			if err != nil {
				return nil, err
			}
			if !value.IsNull() {
				texts[i][j] = value.Text()
			}
		}
	}
	return texts, nil
}
