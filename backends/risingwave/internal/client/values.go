package client

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/egret/egret/expr/types"
)

// decodeRow reads the leading cells of a row as a schema's columns.
func decodeRow(schema types.Schema, cells [][]byte) (types.Row, error) {
	if len(cells) < len(schema) {
		return nil, fmt.Errorf("risingwave sent %d columns in place of %d", len(cells), len(schema))
	}
	row := make(types.Row, len(schema))
	for i, field := range schema {
		var err error
		switch {
		case cells[i] == nil:
			row[i] = types.Null(field.Type)
		case field.Type.IsNested():
			row[i], err = types.ParseJSON(field.Type, cells[i], decodeText)
		default:
			row[i], err = decodeText(field.Type, string(cells[i]))
		}
		if err != nil {
			return nil, fmt.Errorf("reading column %q from risingwave: %w", field.Name, err)
		}
	}
	return row, nil
}

// decodeText reads a flat value as a session in UTC writes it, alone or within JSON.
func decodeText(t types.Type, text string) (types.Value, error) {
	switch t.Kind() {
	case types.KindBytes:
		b, err := hex.DecodeString(strings.TrimPrefix(text, `\x`))
		return types.BytesValue(b), err
	case types.KindTime:
		text = strings.Replace(strings.TrimSuffix(strings.TrimSuffix(text, "+00:00"), "+00"), " ", "T", 1) + "Z"
	}
	return types.Parse(t, text)
}
