package codec

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// asText writes a value as text, which for a nested one is JSON. NULL stays NULL.
func asText(value string, t types.Type) string {
	switch kind := t.Kind(); {
	case kind == types.KindString:
		return value
	case t.IsNested():
		return asJSON(value, t, 0)
	case t.IsFloat():
		return fmt.Sprintf("CASE WHEN isnan(%[1]s) THEN 'NaN' WHEN isinf(%[1]s) THEN if(%[1]s < 0, '-Infinity', 'Infinity') ELSE CAST(%[1]s AS VARCHAR) END", value)
	case kind == types.KindInterval:
		return cast(value, types.String)
	case kind == types.KindBytes:
		return apply(value, t, func(e *plan.Expr) *plan.Expr { return plan.Call(op.ToBase64, e) })
	}
	return apply(value, t, func(e *plan.Expr) *plan.Expr { return plan.Call(op.Format, e) })
}

// asJSON keeps NULL as NULL. DuckDB's to_json would round decimals and widen floats.
func asJSON(value string, t types.Type, depth int) string {
	item := fmt.Sprint("item", depth)
	joined := func(open, items, element, shut string) string {
		return "'" + open + "' || array_to_string(list_transform(" + items + ", lambda " + item + ": " + element + "), ',') || '" + shut + "'"
	}
	quoted := func(text string) string { return "CAST(to_json(" + text + ") AS VARCHAR)" }
	switch t.Kind() {
	case types.KindArray:
		return joined("[", value, jsonOrNull(item, t.Elem(), depth+1), "]")
	case types.KindMap:
		key := quoted(asText(item+"['key']", t.Key()))
		return joined("{", "map_entries("+value+")", key+" || ':' || "+jsonOrNull(item+"['value']", t.Elem(), depth+1), "}")
	case types.KindStruct:
		object := jsonObject(t.Fields(), func(name string) string { return value + "[" + Text(name) + "]" }, depth, " ")
		return "CASE WHEN " + value + " IS NOT NULL THEN " + object + " END"
	case types.KindString, types.KindBytes:
		return quoted(asText(value, t))
	case types.KindDate, types.KindTime:
		return `'"' || (` + asText(value, t) + `) || '"'`
	case types.KindFloat32, types.KindFloat64:
		return fmt.Sprintf(`CASE WHEN isfinite(%[1]s) THEN CAST(%[1]s AS VARCHAR) ELSE '"' || %[2]s || '"' END`, value, asText(value, t))
	default:
		return asText(value, t)
	}
}

func jsonOrNull(value string, t types.Type, depth int) string {
	return "coalesce(" + asJSON(value, t, depth) + ", 'null')"
}

func jsonObject(fields types.Schema, column func(name string) string, depth int, space string) string {
	parts, before := make([]string, len(fields)), "{"
	for i, f := range fields {
		key, _ := json.Marshal(f.Name) // a string always encodes
		parts[i], before = Text(before+string(key)+":")+", "+jsonOrNull(column(f.Name), f.Type, depth), ","
	}
	return "concat(" + strings.TrimPrefix(space, " ") + strings.Join(parts, ","+space) + ", '}')"
}

func csvRecord(schema types.Schema, format connectors.CSV) string {
	separator := format.Comma()
	special := Text(fmt.Sprintf(`^\s*$|^%s$|^\x{FEFF}|["\r\n\x{%X}]`, regexp.QuoteMeta(format.Null), []rune(separator)[0]))
	usual := strings.Contains(",;|\t", separator) && (format.Null == "" || format.Null == `\N`)
	fields := each(schema, func(f types.Field) string {
		text, null := asText(Name(f.Name), f.Type), Text(format.Null)
		mayBeEmpty := f.Type == types.String || f.Type == types.Bytes
		if mayBeEmpty || f.Type.IsNested() || !usual {
			text = fmt.Sprintf(`CASE WHEN regexp_matches(%[1]s, %[2]s) THEN '"' || replace(%[1]s, '"', '""') || '"' ELSE %[1]s END`, text, special)
		}
		if len(schema) == 1 && format.Null == "" { // NULL would be a blank line, which readers pass over
			if null = `'""'`; mayBeEmpty {
				null = "error('CSV of one text column cannot tell NULL from an empty string; set its null text')"
			}
		}
		return "coalesce(" + text + ", " + null + ")"
	})
	return "concat_ws(" + Text(separator) + "," + lineBreak + strings.Join(fields, ","+lineBreak) + ")"
}

const lineBreak = "\n    "

func csvHeader(schema types.Schema, separator string) string {
	return strings.Join(each(schema, func(f types.Field) string {
		if strings.ContainsAny(f.Name, separator+"\"\r\n") {
			return `"` + strings.ReplaceAll(f.Name, `"`, `""`) + `"`
		}
		return f.Name
	}), separator)
}

// asRecord writes the columns of a schema as the text of one record.
func asRecord(schema types.Schema, format connectors.Format) (string, error) {
	switch format := format.(type) {
	case connectors.JSON:
		return jsonObject(schema, Name, 0, lineBreak), nil
	case connectors.CSV:
		if format.Skip > 0 {
			return "", errors.New("the CSV setting skip is for reading")
		}
		return csvRecord(schema, format), nil
	case connectors.Raw, connectors.Text:
		if len(schema) != 1 {
			return "", fmt.Errorf("the %s format holds one column, and there are %d", format.Name(), len(schema))
		}
		return asText(Name(schema[0].Name), schema[0].Type), nil
	}
	return "", fmt.Errorf("the embedded engine does not write %s", format.Name())
}
