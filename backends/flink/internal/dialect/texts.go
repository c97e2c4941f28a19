package dialect

import (
	"strconv"
	"strings"

	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
)

var texts = table{
	op.Length:     sqlgen.Func("CHAR_LENGTH"),
	op.ByteLength: sqlgen.Template("CHAR_LENGTH(DECODE({0}, 'ISO-8859-1'))"),
	op.Upper:      sqlgen.Template(upper()),
	// Java would add a dot to a lowered İ and end words in ς.
	op.Lower:      sqlgen.Template("LOWER(REPLACE(REPLACE({0}, 'İ', 'i'), 'Σ', 'σ'))"),
	op.TrimLeft:   sqlgen.Func("LTRIM"),
	op.TrimRight:  sqlgen.Func("RTRIM"),
	op.Substr:     substr,
	op.Find:       sqlgen.Template("LOCATE({1}, {0}) - 1"),
	op.Contains:   sqlgen.Template("LOCATE({1}, {0}) > 0"),
	op.StartsWith: sqlgen.Func("STARTSWITH"),
	op.EndsWith:   sqlgen.Func("ENDSWITH"),
	op.Replace:    replace,
	op.Repeat:     sqlgen.Template("REPEAT({0}, GREATEST({1}, 0))"),
	op.Reverse:    sqlgen.Func("REVERSE"),
	op.Concat:     sqlgen.Func("CONCAT"),
	op.Split:      sqlgen.Template("CASE WHEN {0} = '' THEN CAST(ARRAY[''] AS {type}) ELSE SPLIT({0}, {1}) END"),
	op.Join:       sqlgen.Func("ARRAY_JOIN"),

	op.MD5:      sqlgen.Func("MD5"),
	op.SHA256:   sqlgen.Func("SHA256"),
	op.ToBase64: sqlgen.Func("TO_BASE64"),
	op.FromBase64: sqlgen.Template(`CASE WHEN REGEXP({0}, '\A[A-Za-z0-9+/]*={0,2}\z') AND MOD(CHAR_LENGTH({0}), 4) = 0` +
		" THEN CAST(FROM_BASE64({0}) AS BYTES) END"),

	op.RegexpMatch:   func(c *sqlgen.Call) string { return "REGEXP({0}, " + pattern(c) + ")" },
	op.RegexpReplace: func(c *sqlgen.Call) string { return "REGEXP_REPLACE({0}, " + pattern(c) + ", {2})" },
	op.RegexpExtract: func(c *sqlgen.Call) string {
		return "CASE WHEN REGEXP({0}, " + pattern(c) + ") THEN COALESCE(REGEXP_EXTRACT({0}, " + pattern(c) + ", {2}), '') END"
	},

	op.JSONScalar: func(c *sqlgen.Call) string { return "JSON_VALUE(" + jsonAt(c) + ")" },
	op.JSONString: func(c *sqlgen.Call) string {
		return "CASE WHEN STARTSWITH(JSON_QUERY(" + jsonAt(c) + ` WITH UNCONDITIONAL ARRAY WRAPPER), '["') THEN JSON_VALUE(` + jsonAt(c) + ") END"
	},
}

// upper hides the letters that Java would expand, as ß to SS, behind code points
// of a plane in which Unicode assigns none.
func upper() string {
	const (
		expanded   = "ßŉǰ\u0390\u03B0ևẖ-ẚὐὒὔὖᾀ-ᾯᾲ-ᾴᾶᾷᾼῂ-ῄῆῇῌῒ\u1FD3ῖῗῢ-ῤῦῧῲ-ῴῶῷῼﬀ-ﬆﬓ-ﬗ"
		unassigned = 0xDFF00
	)
	var letters, hidden []rune
	for i, class := 0, []rune(expanded); i < len(class); i++ {
		first := class[i]
		if i+1 < len(class) && class[i+1] == '-' {
			i += 2
		}
		for r := first; r <= class[i]; r++ {
			letters, hidden = append(letters, r), append(hidden, unassigned+rune(len(hidden)))
		}
	}
	from, through := String(string(letters)), String(string(hidden))
	return "CASE WHEN REGEXP({0}, '[" + expanded + "]') THEN TRANSLATE(UPPER(TRANSLATE({0}, " + from + ", " + through + ")), " +
		through + ", " + strings.ToUpper(from) + ") ELSE UPPER({0}) END"
}

// jsonAt writes a document and a path. The document is put inside another, since
// Flink would not look at text that follows it.
func jsonAt(c *sqlgen.Call) string {
	return `'[{"v":' || {0} || '}]', ` + c.Text("lax $[0].v"+c.Constant(1).Text()[1:])
}

func pattern(c *sqlgen.Call) string {
	return c.Text(sqlgen.JavaRegexp.Translate(c.Constant(1).Text()))
}

// pastAnyEnd is an index beyond every string and array, which still leaves room
// in an INT to add another.
const pastAnyEnd = 1 << 29

// index writes an int64 operand plus a constant as an INT, NULL if the operand is negative.
func index(c *sqlgen.Call, i int, plus int64) string {
	if arg := c.Args[i]; arg.IsLiteral() {
		if !arg.NotNull || arg.Value.Int() < 0 {
			return "CAST(NULL AS INT)"
		}
		return c.Raw(strconv.FormatInt(min(arg.Value.Int(), pastAnyEnd)+plus, 10))
	}
	n := sqlgen.Operand(i)
	capped := "LEAST(" + n + ", " + strconv.Itoa(pastAnyEnd) + ")"
	if plus != 0 {
		capped += " + " + strconv.FormatInt(plus, 10)
	}
	return "CASE WHEN " + n + " >= 0 THEN " + Cast(capped, "INT") + " END"
}

func substr(c *sqlgen.Call) string {
	if len(c.Args) == 2 {
		return "SUBSTRING({0}, " + index(c, 1, 1) + ")"
	}
	return "SUBSTRING({0}, " + index(c, 1, 1) + ", " + index(c, 2, 0) + ")"
}

func replace(c *sqlgen.Call) string {
	if old := c.Args[1]; old.IsLiteral() && old.Value.Text() != "" {
		return "REPLACE({0*})"
	}
	return "CASE WHEN {1} = '' AND {2} IS NOT NULL THEN {0} ELSE REPLACE({0}, {1}, {2}) END"
}
