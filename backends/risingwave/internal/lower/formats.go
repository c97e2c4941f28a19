package lower

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// reader gives the cell of a field. With inline set it uses no generated column.
type reader func(field types.Field, inline bool) cell

// generatedOr returns a generated column, or its expression when that must be inline.
func generatedOr(r *recordSource, base, typeName, sql string) func(inline bool) string {
	name := r.define(base, typeName+" AS "+sql)
	return func(inline bool) string {
		if inline {
			return sql
		}
		return name
	}
}

func rawCell(bytes string, t types.Type) cell {
	if t == types.Bytes {
		return cell{value: bytes}
	}
	return cell{value: utf8(bytes), shown: "ENCODE(" + bytes + ", 'escape')", parsed: true}
}

// textCell reads a flat type from text.
func (l *lowering) textCell(site plan.Site, text string, t types.Type, format connectors.Format) cell {
	value := l.apply(site, text, types.String, func(text *plan.Expr) *plan.Expr {
		return plan.FromText(text, t, connectors.EpochOf(format))
	})
	return cell{value: value, shown: text, parsed: t != types.String}
}

// document writes the JSON value of text, or NULL if that is malformed.
func document(fields types.Schema, text string) string {
	text = "LTRIM(" + text + ", CHR(65279))" // a byte-order mark
	parsed := "CAST(" + text + " AS JSONB)"
	if !slices.ContainsFunc(fields, func(f types.Field) bool { return outgrowsFloat(f.Type) }) {
		return parsed
	}
	// The engine holds a JSON number as a float, so each is put in quotes first.
	// The closing 0 keeps the search from ever starting again inside a string.
	const number = `((?:"(?:[^"\\]|\\.)*"|[^"0-9-])*)([0-9-][0-9.eE+-]*)`
	return "CASE WHEN " + parsed + " IS NOT NULL THEN CAST(REGEXP_REPLACE('[' || " + text + " || ',0]', " +
		dialect.Text(number) + `, '\1"\2"', 'g') AS JSONB) -> 0 END`
}

func outgrowsFloat(t types.Type) bool {
	const floatDigits = 15
	return t.Precision() > floatDigits ||
		t.IsNested() && slices.ContainsFunc(t.Fields(), func(f types.Field) bool { return outgrowsFloat(f.Type) })
}

func notObject(json string) string { return "JSONB_TYPEOF(" + json + ") IS DISTINCT FROM 'object'" }

func (l *lowering) json(r *recordSource, d *decoding, format connectors.Format, text string) reader {
	doc := generatedOr(r, "doc", "JSONB", document(r.Fields, text))
	d.malformed = notObject(doc(false))
	return func(field types.Field, inline bool) cell { return l.member(r.Site, doc(inline), field, format) }
}

func (l *lowering) debezium(r *recordSource, d *decoding, format connectors.Debezium, text string) reader {
	event := document(r.Fields, text)
	if format.Wrapped {
		event += " -> 'payload'"
	}
	doc := generatedOr(r, "doc", "JSONB", event)
	row := func(inline bool) string {
		return fmt.Sprintf("CASE WHEN (%[1]s ->> 'op') = 'd' THEN %[1]s -> 'before' ELSE %[1]s -> 'after' END", doc(inline))
	}
	change := "COALESCE(" + doc(false) + " ->> 'op', '')"
	d.malformed, d.deleted = change+" NOT IN ('c', 'r', 'u', 'd') OR "+notObject(row(false)), change+" = 'd'"
	return func(field types.Field, inline bool) cell { return l.member(r.Site, row(inline), field, format) }
}

// member reads a field of a JSON object.
func (l *lowering) member(site plan.Site, object string, field types.Field, format connectors.Format) cell {
	key := dialect.Text(field.Name)
	return l.jsonCell(site, "("+object+" -> "+key+")", "("+object+" ->> "+key+")", field.Type, format)
}

func (l *lowering) jsonCell(site plan.Site, json, text string, t types.Type, format connectors.Format) cell {
	var shape, value string
	var faults []string
	inner := func(c cell) (value, fault string) {
		if c.parsed {
			return c.value, c.shown + " IS NOT NULL AND (" + c.value + ") IS NULL"
		}
		return c.value, c.fault
	}
	switch t.Kind() {
	case types.KindMap:
		l.refuse(site, "cannot check the entries of a map as it reads them").Instead("declare a struct, or a string and extract from its JSON")
		return cell{}
	case types.KindArray:
		element, fault := inner(l.jsonCell(site, "element", "(JSONB_BUILD_ARRAY(element) ->> 0)", t.Elem(), format))
		each := "ARRAY_TRANSFORM(JSONB_TO_ARRAY(" + json + "), |element| "
		shape, value = "array", each+element+")"
		if fault != "" {
			faults = append(faults, "ARRAY_POSITION("+each+fault+"), TRUE) IS NOT NULL")
		}
	case types.KindStruct:
		var values []string
		for _, field := range t.Fields() {
			member, fault := inner(l.member(site, json, field, format))
			if values = append(values, member); fault != "" {
				faults = append(faults, fault)
			}
		}
		shape, value = "object", "CAST(ROW("+strings.Join(values, ", ")+") AS "+dialect.TypeName(t)+")"
	default:
		return l.textCell(site, text, t, format)
	}
	return cell{
		value: "CASE WHEN JSONB_TYPEOF(" + json + ") = '" + shape + "' THEN " + value + " END", shown: text,
		fault: strings.Join(append([]string{"JSONB_TYPEOF(" + json + ") NOT IN ('" + shape + "', 'null')"}, faults...), " OR "),
	}
}

// csv reads a record that has just the given fields. The pattern has two groups
// for each: its text within quotes, and without.
func (l *lowering) csv(r *recordSource, d *decoding, format connectors.CSV, fields types.Schema, text string) reader {
	if format.Skip > 0 {
		l.refuse(r.Site, "has no lines to skip in a Kafka record")
	}
	comma := regexp.QuoteMeta(format.Comma())
	field := `(?:"((?:[^"]|"")*)"|([^"` + strings.Replace(comma, "-", `\-`, 1) + `\r\n]*))`
	pattern := "^" + strings.Join(slices.Repeat([]string{field}, len(fields)), comma) + `\r?\n?$`
	groups := generatedOr(r, "fields", "TEXT[]", "REGEXP_MATCH(LTRIM("+text+", CHR(65279)), "+dialect.Text(pattern)+")")
	d.malformed = groups(false) + " IS NULL"
	return func(field types.Field, inline bool) cell {
		if field.Type.IsNested() {
			l.refuse(r.Site, "cannot read column %q, which is %s, from CSV", field.Name, field.Type)
			return cell{}
		}
		group := 2*fields.Index(field.Name) + 1
		quoted := fmt.Sprintf(`REPLACE((%s)[%d], '""', '"')`, groups(inline), group)
		if field.Type != types.String && field.Type != types.Bytes {
			quoted = "NULLIF(" + quoted + ", '')" // some writers quote every cell
		}
		bare := fmt.Sprintf("NULLIF((%s)[%d], %s)", groups(inline), group+1, dialect.Text(format.Null))
		return l.textCell(r.Site, "COALESCE("+quoted+", "+bare+")", field.Type, format)
	}
}
