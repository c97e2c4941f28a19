package dialect

import (
	"regexp"
	"strings"

	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
)

var texts = map[*op.Op]sqlgen.Spelling{
	op.Length:     sqlgen.Func("length"),
	op.ByteLength: sqlgen.Func("length"),
	op.Upper:      sqlgen.Template(upper),
	// Spark gives İ a combining dot, and a final Σ a form of its own.
	op.Lower:      sqlgen.Template("lower(replace(replace({0}, 'İ', 'i'), 'Σ', 'σ'))"),
	op.TrimLeft:   sqlgen.Template("trim(LEADING {1} FROM {0})"),
	op.TrimRight:  sqlgen.Template("trim(TRAILING {1} FROM {0})"),
	op.Substr:     substr,
	op.Find:       sqlgen.Template("instr({0}, {1}) - 1"),
	op.Contains:   sqlgen.Func("contains"),
	op.StartsWith: sqlgen.Func("startswith"),
	op.EndsWith:   sqlgen.Func("endswith"),
	op.Replace:    sqlgen.Func("replace"),
	op.Repeat:     sqlgen.Func("repeat"),
	op.Reverse:    sqlgen.Func("reverse"),
	op.Concat:     sqlgen.Func("concat"),
	op.Join:       sqlgen.Func("array_join"),
	op.Split: func(c *sqlgen.Call) string { // Spark's separator is a pattern
		return "split({0}, " + c.Text(sqlgen.JavaRegexp.Translate(regexp.QuoteMeta(c.Constant(1).Text()))) + ")"
	},

	op.MD5:        sqlgen.Func("md5"),
	op.SHA256:     sqlgen.Template("sha2({0}, 256)"),
	op.ToBase64:   sqlgen.Func("base64"),
	op.FromBase64: sqlgen.Template(`CASE WHEN {0} RLIKE '\\A[A-Za-z0-9+/]*={0,2}\\z' AND length({0}) % 4 = 0 THEN unbase64({0}) END`),

	op.RegexpMatch: func(c *sqlgen.Call) string { return "{0} RLIKE " + pattern(c) },
	op.RegexpExtract: func(c *sqlgen.Call) string { // with no match Spark gives ''
		p := pattern(c)
		return "CASE WHEN {0} RLIKE " + p + " THEN regexp_extract({0}, " + p + ", {2}) END"
	},
	op.RegexpReplace: func(c *sqlgen.Call) string {
		return "regexp_replace({0}, " + pattern(c) + ", " + c.Text(literalReplacement.Replace(c.Constant(2).Text())) + ")"
	},

	op.JSONString: jsonAt("= 'STRING'"),
	op.JSONScalar: jsonAt("NOT RLIKE '^(OBJECT|ARRAY)'"),
}

// upper maps one code point to one. Spark expands some, as ß to SS, and a string
// with such a letter is redone letter by letter. Of those letters only the
// Greek ones with an iota below have a capital.
const upper = "CASE WHEN length(upper({0})) = length({0}) THEN upper({0}) ELSE array_join(transform(split({0}, ''), " +
	"c -> if(length(upper(c)) = 1, upper(c), translate(c, 'ᾀᾁᾂᾃᾄᾅᾆᾇᾐᾑᾒᾓᾔᾕᾖᾗᾠᾡᾢᾣᾤᾥᾦᾧᾳῃῳ', 'ᾈᾉᾊᾋᾌᾍᾎᾏᾘᾙᾚᾛᾜᾝᾞᾟᾨᾩᾪᾫᾬᾭᾮᾯᾼῌῼ'))), '') END"

var literalReplacement = strings.NewReplacer(`\`, `\\`, `$`, `\$`)

func pattern(c *sqlgen.Call) string {
	return c.Text(sqlgen.JavaRegexp.Translate(c.Constant(1).Text()))
}

func substr(c *sqlgen.Call) string {
	template := "substring({0}, " + index(c, 1, 1)
	if len(c.Args) > 2 {
		template += ", " + index(c, 2, 0)
	}
	return unlessNegative(c, template+")")
}

// jsonAt gives the text at a path if its type passes test. Spark's parser stops
// after one value, so the document is read as an array's only element, which
// makes anything after it an error.
func jsonAt(test string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		list := c.Let("try_parse_json(concat('[', {0}, ']'))")
		found := c.Let("variant_get(" + list + ", " + c.Text("$[0]"+c.Constant(1).Text()[1:]) + ")")
		return "CASE WHEN variant_get(" + list + ", '$[1]') IS NULL AND schema_of_variant(" + found + ") " + test +
			" THEN CAST(" + found + " AS STRING) END"
	}
}
