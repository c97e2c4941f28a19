package dialect

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
)

var texts = spellings{
	op.Length:     sqlgen.Func("CHAR_LENGTH"),
	op.ByteLength: sqlgen.Func("OCTET_LENGTH"),
	op.Upper:      changeCase("UPPER", unicode.ToUpper),
	op.Lower:      changeCase("LOWER", unicode.ToLower),
	op.TrimLeft:   sqlgen.Func("LTRIM"),
	op.TrimRight:  sqlgen.Func("RTRIM"),
	op.Substr:     substring,
	op.Find:       sqlgen.Template("STRPOS({0}, {1}) - 1"),
	op.Contains:   sqlgen.Template("STRPOS({0}, {1}) > 0"),
	op.StartsWith: sqlgen.Func("STARTS_WITH"),
	op.EndsWith:   sqlgen.Template("STARTS_WITH(REVERSE({0}), REVERSE({1}))"),
	op.Replace:    sqlgen.Func("REPLACE"),
	op.Repeat:     sqlgen.Func("REPEAT"),
	op.Reverse:    sqlgen.Func("REVERSE"),
	op.Split:      sqlgen.Template("CASE WHEN {0} = '' THEN ARRAY[''] ELSE STRING_TO_ARRAY({0}, {1}) END"),
	op.Join:       sqlgen.Func("ARRAY_TO_STRING"),

	op.MD5:      sqlgen.Func("MD5"),
	op.SHA256:   sqlgen.Template("ENCODE(SHA256(CONVERT_TO({0}, 'UTF8')), 'hex')"),
	op.ToBase64: sqlgen.Template("REPLACE(ENCODE({0}, 'base64'), CHR(10), '')"),
	op.FromBase64: sqlgen.Template("CASE WHEN {0} ~ '^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$' " +
		"THEN DECODE({0}, 'base64') END"),

	op.RegexpMatch:   func(c *sqlgen.Call) string { return "{0} ~ " + c.Text(pattern(c, false)) },
	op.RegexpExtract: extract,
	op.RegexpReplace: replaceMatches,

	op.JSONString: jsonAt("= 'string'"),
	op.JSONScalar: jsonAt("IN ('string', 'number', 'boolean')"),
}

// changeCase maps what is not ASCII by a table, since the engine leaves it as it is.
func changeCase(function string, mapping func(rune) rune) sqlgen.Spelling {
	table := sync.OnceValues(func() (string, string) {
		var from, to []rune
		for _, cased := range unicode.CaseRanges {
			for r := rune(cased.Lo); r <= rune(cased.Hi); r++ {
				if mapping(r) != r {
					from, to = append(from, r), append(to, mapping(r))
				}
			}
		}
		return string(from), string(to)
	})
	return func(c *sqlgen.Call) string {
		from, to := table()
		return "CASE WHEN OCTET_LENGTH({0}) = CHAR_LENGTH({0}) THEN " + function + "({0}) ELSE TRANSLATE({0}, " + c.Text(from) + ", " + c.Text(to) + ") END"
	}
}

// positions spells operands from the second on as the 32-bit counts that the
// engine takes, the first of them counted from 1. The result is NULL if any is negative.
func positions(c *sqlgen.Call, spell func(counts []string) string) string {
	const most = 1 << 30 // more than any string or array holds
	var counts, guards []string
	for i := 1; i < len(c.Args); i++ {
		base := int64(0)
		if i == 1 {
			base = 1
		}
		if arg := c.Args[i]; arg.IsLiteral() && arg.NotNull && arg.Value.Int() >= 0 {
			counts = append(counts, c.Raw(fmt.Sprint(min(arg.Value.Int(), most-1)+base)))
			continue
		}
		count := fmt.Sprintf("CAST(LEAST(%s, %d) AS INT)", sqlgen.Operand(i), most-1)
		if base == 1 {
			count += " + 1"
		}
		counts, guards = append(counts, count), append(guards, sqlgen.Operand(i)+" >= 0")
	}
	if guards == nil {
		return spell(counts)
	}
	return "CASE WHEN " + strings.Join(guards, " AND ") + " THEN " + spell(counts) + " END"
}

func substring(c *sqlgen.Call) string {
	return positions(c, func(counts []string) string { return "SUBSTR({0}, " + strings.Join(counts, ", ") + ")" })
}

// pattern translates the call's regular expression, without its groups if flat is set.
func pattern(c *sqlgen.Call, flat bool) string {
	re, err := syntax.Parse(c.Constant(1).Text(), syntax.Perl)
	if err != nil {
		return c.Refuse(err.Error())
	}
	var visit func(*syntax.Regexp)
	visit = func(re *syntax.Regexp) {
		for flat && re.Op == syntax.OpCapture {
			*re = *re.Sub[0]
		}
		if slices.Contains([]syntax.Op{syntax.OpWordBoundary, syntax.OpNoWordBoundary, syntax.OpBeginLine, syntax.OpEndLine}, re.Op) {
			// Spelled out, they need backtracking, whose limit makes a compute node panic on long text.
			c.Refuse(`it cannot safely match \b, \B or a multi-line ^ or $; match the neighbouring character, as in (?:^|\W)`)
		}
		for _, sub := range re.Sub {
			visit(sub)
		}
	}
	visit(re)
	return sqlgen.PostgresRegexp.Write(re)
}

func extract(c *sqlgen.Call) string {
	// The function returns the groups only, so the whole match becomes the first.
	groups := c.Let("REGEXP_MATCH({0}, " + c.Text("("+pattern(c, false)+")") + ")")
	return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN COALESCE((%s)[%d], '') END", groups, groups, c.Constant(2).Int()+1)
}

func replaceMatches(c *sqlgen.Call) string {
	// With groups the engine would match ^ again after each replacement. It also
	// expands $1 and \1, and has no escape for a backslash: an empty group follows it.
	literal := strings.NewReplacer("$", "$$", `\`, `\${none}`).Replace(c.Constant(2).Text())
	return "REGEXP_REPLACE({0}, " + c.Text(pattern(c, true)) + ", " + c.Text(literal) + ", 'g')"
}

var pathStep = regexp.MustCompile(`\.(\w+)|\[([0-9]+)\]`)

// jsonAt is the text at the call's path, where its JSON type passes a test.
func jsonAt(test string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		parent, last := "JSONB_BUILD_ARRAY(CAST({0} AS JSONB))", "0"
		for i, step := range pathStep.FindAllStringSubmatch(c.Constant(1).Text(), -1) {
			parent += " -> " + last
			if i == 0 {
				parent = "CAST({0} AS JSONB)"
			}
			if last = c.Raw(step[2]); step[1] != "" {
				last = c.Text(step[1])
			}
		}
		parent = c.Let(parent)
		return "CASE WHEN JSONB_TYPEOF(" + parent + " -> " + last + ") " + test + " THEN " + parent + " ->> " + last + " END"
	}
}
