package postgresbackend

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/egret/egret/expr/types"
)

// unfit says why this backend cannot hold a column, or returns "".
func unfit(field types.Field) string {
	const longestName = 63
	switch {
	case len(field.Name) > longestName:
		return "its name is longer than 63 bytes"
	case field.Type.IsNested():
		return "it is " + field.Type.String()
	}
	return ""
}

func typeName(t types.Type) string {
	if t.Kind() == types.KindDecimal {
		return t.String()
	}
	return map[types.Type]string{
		types.Bool: "boolean", types.Int32: "int4", types.Int64: "int8", types.Interval: "int8", types.Float32: "float4", types.Float64: "float8",
		types.String: "text", types.Bytes: "bytea", types.Date: "date", types.Time: "timestamptz",
	}[t]
}

func literal(v types.Value) string {
	text := "'" + strings.ReplaceAll(v.Text(), "'", "''") + "'"
	switch {
	case v.IsNull():
		text = "NULL"
	case v.Type() == types.Bytes:
		text = fmt.Sprintf(`'\x%x'`, v.Bytes())
	case v.Type() == types.String:
		return "(" + text + ` COLLATE "C")` // strings order by code point
	}
	return text + "::" + typeName(v.Type())
}

// decode reads a value's text, as a session in UTC writes it.
func decode(t types.Type, cell []byte) (types.Value, error) {
	switch text := string(cell); {
	case cell == nil:
		return types.Null(t), nil
	case t == types.Bytes:
		b, err := hex.DecodeString(text[len(`\x`):])
		return types.BytesValue(b), err
	case t == types.Time:
		return types.Parse(t, strings.Replace(text, " ", "T", 1)+":00")
	default:
		return types.Parse(t, text)
	}
}
