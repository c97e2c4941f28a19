package steps

import (
	"regexp/syntax"
	"strings"

	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
)

var stringOps = table{
	op.Length:     typed("length({0})"),
	op.ByteLength: typed("octet_length({0})"),
	// DuckDB makes ẞ of ß, which has no simple upper case.
	op.Upper: sqlgen.Template("CASE WHEN contains({0}, 'ß') THEN array_to_string(list_transform(string_split({0}, 'ß'), " +
		"lambda " + element + ": upper(" + element + ")), 'ß') ELSE upper({0}) END"),
	op.TrimLeft:   sqlgen.Func("ltrim"),
	op.TrimRight:  sqlgen.Func("rtrim"),
	op.Substr:     substring,
	op.Find:       typed("instr({0}, {1}) - 1"),
	op.Contains:   sqlgen.Func("contains"),
	op.StartsWith: sqlgen.Func("starts_with"),
	op.EndsWith:   sqlgen.Func("ends_with"),
	op.Replace:    sqlgen.Func("replace"),
	op.Repeat:     sqlgen.Func("repeat"),
	// reverse keeps a combining mark after its letter.
	op.Reverse: sqlgen.Template("array_to_string(list_reverse(string_split({0}, '')), '')"),
	op.Split:   sqlgen.Func("string_split"),
	op.Join:    sqlgen.Template("CASE WHEN {0} IS NOT NULL THEN COALESCE(array_to_string({0}, {1}), '') END"),

	op.MD5:        sqlgen.Func("md5"),
	op.SHA256:     sqlgen.Func("sha256"),
	op.ToBase64:   sqlgen.Func("to_base64"),
	op.FromBase64: sqlgen.Template("CASE WHEN regexp_full_match({0}, '" + base64Text + "') THEN from_base64({0}) END"),

	op.RegexpMatch:   func(c *sqlgen.Call) string { return "regexp_matches({0}, " + pattern(c) + ")" },
	op.RegexpExtract: regexpExtract,
	op.RegexpReplace: func(c *sqlgen.Call) string {
		return "regexp_replace({0}, " + pattern(c) + ", " + c.Text(strings.ReplaceAll(c.Constant(2).Text(), `\`, `\\`)) + ", 'g')"
	},

	op.JSONString: jsonValue("= 'VARCHAR'"),
	op.JSONScalar: jsonValue("NOT IN ('OBJECT', 'ARRAY')"),
}

const base64Text = `(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?`

// position writes an operand that is not negative so that DuckDB, which fails
// on positions past 32 bits, takes it. No string or array is longer.
func position(c *sqlgen.Call, i int) string {
	const farthest = 1<<32 - 2
	if c.Args[i].IsLiteral() {
		return number(min(c.Constant(i).Int(), farthest))
	}
	return "least(" + sqlgen.Operand(i) + ", " + number(farthest) + ")"
}

// unlessNegative is NULL where an operand after the first is negative or NULL.
func unlessNegative(c *sqlgen.Call, template string) string {
	var tests []string
	for i, arg := range c.Args {
		if i > 0 && (!arg.IsLiteral() || !arg.NotNull || arg.Value.Int() < 0) {
			tests = append(tests, sqlgen.Operand(i)+" >= 0")
		}
	}
	if tests == nil {
		return template
	}
	return "CASE WHEN " + and(tests...) + " THEN " + template + " END"
}

func substring(c *sqlgen.Call) string {
	operands := "{0}, " + position(c, 1) + " + 1"
	if len(c.Args) > 2 {
		operands += ", " + position(c, 2)
	}
	return unlessNegative(c, "substring("+operands+")")
}

// pattern spells out what Go reads and DuckDB's older RE2 does not: (?<name>,
// and the names of Unicode classes.
func pattern(c *sqlgen.Call) string {
	text := c.Constant(1).Text()
	if strings.Contains(text, "(?<") || strings.Contains(strings.ToLower(text), `\p`) {
		if re, err := syntax.Parse(text, syntax.Perl); err == nil {
			return c.Text(re.String())
		}
	}
	return "{1}"
}

func regexpExtract(c *sqlgen.Call) string {
	search := "{0}, " + pattern(c)
	value := "regexp_extract(" + search + ", {2})"
	if group := c.Constant(2).Int(); group > 9 {
		// Later groups can be had only by name.
		names := make([]string, group)
		for i := range names {
			names[i] = "'g" + number(i+1) + "'"
		}
		value = "struct_extract(regexp_extract(" + search + ", [" + list(names) + "]), " + names[group-1] + ")"
	}
	return "CASE WHEN regexp_matches(" + search + ") THEN " + value + " END"
}

// lenientJSON finds what DuckDB reads though it is not JSON: a trailing comma, NaN or Infinity.
const lenientJSON = `^(?:[^"]|"(?:[^"\\]|\\.)*")*(?:,\s*[\]}]|[nN][aA]|[iI])`

func jsonValue(typeTest string) sqlgen.Spelling {
	return sqlgen.Template("CASE WHEN NOT json_valid({0}) OR regexp_matches({0}, '" + lenientJSON + "') THEN NULL " +
		"WHEN json_type({0}, {1}) " + typeTest + " THEN json_extract_string({0}, {1}) END")
}
