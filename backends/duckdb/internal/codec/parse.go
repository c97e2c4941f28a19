package codec

import (
	"fmt"
	"strings"

	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// parser reads typed values from text. A nested value's text is JSON.
type parser struct{ epoch connectors.EpochUnit }

func (p parser) fromEpoch(count string) (value, faulty string) {
	return apply(count, types.Int64, func(count *plan.Expr) *plan.Expr { return plan.FromEpoch(count, p.epoch) }), ""
}

func (p parser) conversion(t types.Type) conversion {
	return func(text string) (string, string) { return p.value(text, t, 0), p.faultInside(text, t, 0) }
}

// value is NULL where the text does not parse. Depth keeps lambdas' names apart.
func (p parser) value(text string, t types.Type, depth int) string {
	item := fmt.Sprint("item", depth)
	mapped := func(items string, t types.Type) string {
		return "list_transform(" + items + ", lambda " + item + ": " + p.value(item, t, depth+1) + ")"
	}
	switch t.Kind() {
	case types.KindArray:
		return ifJSON(text, "ARRAY", mapped(elements(text, t), t.Elem()))
	case types.KindMap:
		// A map with a NULL or repeated key cannot be built.
		keys := mapped("json_keys("+text+")", t.Key())
		return ifJSON(text, "OBJECT", "CASE WHEN list_unique("+keys+") = len(json_keys("+text+")) THEN map("+keys+", "+mapped(elements(text, t), t.Elem())+") END")
	case types.KindStruct:
		return ifJSON(text, "OBJECT", "struct_pack("+list(t.Fields(), func(f types.Field) string {
			return Name(f.Name) + " := " + p.value(member(text, f.Name), f.Type, depth)
		})+")")
	}
	return apply(text, types.String, func(text *plan.Expr) *plan.Expr { return plan.FromText(text, t, p.epoch) })
}

// faultInside tests for a part of a nested value that does not parse, or is "".
func (p parser) faultInside(text string, t types.Type, depth int) string {
	switch t.Kind() {
	case types.KindArray, types.KindMap:
		item := fmt.Sprint("item", depth)
		if fault := p.fault(item, t.Elem(), depth+1); fault != "" {
			return "CASE WHEN json_valid(" + text + ") THEN len(list_filter(" + elements(text, t) + ", lambda " + item + ": " + fault + ")) > 0 END"
		}
	case types.KindStruct:
		var faults []string
		for _, f := range t.Fields() {
			if fault := p.fault(member(text, f.Name), f.Type, depth); fault != "" {
				faults = append(faults, fault)
			}
		}
		if len(faults) > 0 {
			return "CASE WHEN json_valid(" + text + ") THEN " + strings.Join(faults, " OR ") + " END"
		}
	}
	return ""
}

func (p parser) fault(text string, t types.Type, depth int) string {
	if t == types.String {
		return ""
	}
	fault := text + " IS NOT NULL AND (" + p.value(text, t, depth) + ") IS NULL"
	if inside := p.faultInside(text, t, depth); inside != "" {
		fault += " OR " + inside
	}
	return fault
}

func ifJSON(text, kind, value string) string {
	return "CASE WHEN try(json_type(" + text + ")) = '" + kind + "' THEN " + value + " END"
}

func elements(text string, t types.Type) string {
	if t.Kind() == types.KindMap {
		return "json_extract_string(" + text + ", '$.*')"
	}
	return "json_extract_string(" + text + ", '$[*]')"
}

func member(text, name string) string {
	return "json_extract_string(" + text + ", " + Text(pointer(name)) + ")"
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// pointer writes a JSON pointer, in which no name has a special meaning.
func pointer(name string) string { return "/" + pointerEscapes.Replace(name) }

func tryCast(sql string, t types.Type) string {
	return "TRY_CAST(" + sql + " AS " + steps.TypeName(t) + ")"
}
