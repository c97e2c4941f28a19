package pgsink

import (
	"encoding/hex"
	"encoding/json"
	"math"

	"github.com/egret/egret/expr/types"
)

// Rows travel as JSON, which the server reads into whatever types the table
// has: a nested value fits an array, a composite type or a json column.

func appendObject(to []byte, fields types.Schema, values []types.Value) []byte {
	to = append(to, '{')
	for i, field := range fields {
		to = appendValue(append(appendString(separate(to, i), field.Name), ':'), values[i])
	}
	return append(to, '}')
}

func appendValue(to []byte, v types.Value) []byte {
	switch t := v.Type(); {
	case v.IsNull():
		return append(to, "null"...)
	case t.Kind() == types.KindStruct:
		return appendObject(to, t.Fields(), v.Elems())
	case t.Kind() == types.KindArray:
		to = append(to, '[')
		for i, element := range v.Elems() {
			to = appendValue(separate(to, i), element)
		}
		return append(to, ']')
	case t.Kind() == types.KindMap:
		to = append(to, '{')
		for i, entries := 0, v.Elems(); i < len(entries); i += 2 {
			to = appendValue(append(appendString(separate(to, i), entries[i].Text()), ':'), entries[i+1])
		}
		return append(to, '}')
	case t == types.Bytes:
		return appendString(to, `\x`+hex.EncodeToString(v.Bytes()))
	case t == types.String, t == types.Date, t == types.Time, t.IsFloat() && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return appendString(to, v.Text())
	default:
		return append(to, v.Text()...)
	}
}

func appendString(to []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(to, quoted...)
}

func separate(to []byte, index int) []byte {
	if index > 0 {
		return append(to, ',')
	}
	return to
}
