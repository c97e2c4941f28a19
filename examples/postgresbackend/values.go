package postgresbackend

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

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

// decode reads a value's text. Arrow conversion then narrows numbers to the column's type.
func decode(t types.Type, cell []byte) (types.Value, error) {
	switch text := string(cell); {
	case cell == nil:
		return types.Null(t), nil
	case t == types.String:
		return types.StringValue(text), nil
	case t == types.Bool:
		return types.BoolValue(text == "t"), nil
	case t == types.Bytes:
		b, err := hex.DecodeString(text[len(`\x`):])
		return types.BytesValue(b), err
	case t == types.Date:
		day, err := time.Parse(time.DateOnly, text)
		return types.DateValue(day), err
	case t == types.Time:
		at, err := time.Parse(time.DateTime+"Z07", text)
		return types.TimeValue(at), err
	case t.IsFloat():
		f, err := strconv.ParseFloat(text, 64)
		return types.Float64Value(f), err
	case t.Kind() == types.KindDecimal:
		return types.ParseDecimal(text)
	default:
		n, err := strconv.ParseInt(text, 10, 64)
		return types.Int64Value(n), err
	}
}
