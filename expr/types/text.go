package types

import (
	"encoding/base64"
	"strconv"
	"strings"
	"time"
)

// TimeLayout is how an instant is written as text, always in UTC.
const TimeLayout = "2006-01-02T15:04:05.000000Z"

// Text returns a value as text formats hold it: a string unquoted, bytes in
// base64, a time in [TimeLayout] and an interval as milliseconds.
func (v Value) Text() string {
	if !v.present {
		return "NULL"
	}
	switch v.typ.kind {
	case KindBool:
		return strconv.FormatBool(v.Bool())
	case KindInt32, KindInt64, KindInterval:
		return strconv.FormatInt(v.number, 10)
	case KindFloat32:
		return strconv.FormatFloat(v.Float(), 'g', -1, 32)
	case KindFloat64:
		return strconv.FormatFloat(v.Float(), 'g', -1, 64)
	case KindBytes:
		return base64.StdEncoding.EncodeToString(v.Bytes())
	case KindDate:
		return v.Time().Format(time.DateOnly)
	case KindTime:
		return v.Time().Format(TimeLayout)
	case KindArray, KindMap, KindStruct:
		return v.nestedText()
	default:
		return v.text
	}
}

func (v Value) nestedText() string {
	parts := make([]string, 0, len(v.elems))
	for i, e := range v.elems {
		switch {
		case v.typ.kind == KindArray:
			parts = append(parts, e.String())
		case v.typ.kind == KindStruct:
			parts = append(parts, v.typ.Fields()[i].Name+": "+e.String())
		case i%2 == 1:
			parts = append(parts, v.elems[i-1].String()+": "+e.String())
		}
	}
	if v.typ.kind == KindArray {
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// String is [Value.Text] with a string in quotes, so that "NULL" is not NULL.
func (v Value) String() string {
	if v.present && v.typ.kind == KindString {
		return strconv.Quote(v.text)
	}
	return v.Text()
}
