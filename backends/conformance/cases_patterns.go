package conformance

import (
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
)

func patternGroups() []scalarGroup { return []scalarGroup{likes(), regexps(), jsonPaths(), oddJSON()} }

func likes() scalarGroup {
	s := col.String("s")
	return scalarGroup{"like", []expr.Column{s}, each("", "a", "ab\n", "A_B"), []scalar{
		is("empty", s.Like(""), line{"hello", no}, line{"", yes}),
		is("anything", s.Like("%"), line{"", yes}, line{null, null}),
		is("prefix", s.Like("a%"), line{"a\nb", yes}, line{"ba", no}),
		is("suffix", s.Like("%b"), line{"ab\n", no}),
		is("inside", s.Like("%.%"), line{"a.b", yes}, line{"ab", no}),
		is("one", s.Like("a_b"), line{"a\nb", yes}, line{"a😀b", yes}, line{"ab", no}),
		is("escaped_underscore", s.Like(`a\_b`), line{"a_b", yes}, line{"a.b", no}),
		is("escaped_percent", s.Like(`_\%%`), line{"5%!", yes}, line{"55", no}),
		is("backslash", s.Like(`a\\_`), line{`a\b`, yes}),
		is("several", s.Like("%a%b"), line{"xa(b", yes}, line{"ab\n", no}),
	}}
}

func regexps() scalarGroup {
	s := col.String("s")
	rows := each("", "abc", "a\rb", "a\u2028b", "a\u0085b", "a\vb", "é", "٣", "K", "a&b", "\n")
	return scalarGroup{"regexps", []expr.Column{s}, rows, []scalar{
		is("anywhere", s.Matches("b"), line{"abc", yes}, line{"", no}),
		is("empty", s.Matches(""), line{"", yes}),
		is("dot", s.Matches("a.b"), line{"a\nb", no}, line{"a\rb", yes}, line{"a😀b", yes}),
		is("dot_all", s.Matches("(?s)a.b"), line{"a\nb", yes}),
		is("end", s.Matches("c$"), line{"abc\n", no}, line{"abc", yes}),
		is("lines", s.Matches("(?m)^b$"), line{"a\nb", yes}, line{"a\rb", no}),
		is("digit", s.Matches(`^\d+$`), line{"42", yes}, line{"٣", no}),
		is("word", s.Matches(`^\w+$`), line{"é", no}),
		is("space", s.Matches(`a\sb`), line{"a\vb", no}, line{"a b", yes}),
		is("boundary", s.Matches(`\bb\b`), line{"a b", yes}, line{"éb", yes}, line{"abc", no}),
		is("fold", s.Matches("(?i)^É$"), line{"é", yes}),
		is("unicode_class", s.Matches(`^\p{Greek}+$`), line{"αβ", yes}, line{"abc", no}),
		is("posix_class", s.Matches("^[[:alpha:]]+$"), line{"abc", yes}, line{"é", no}),
		is("negated_class", s.Matches("^a[^x]b$"), line{"a\nb", yes}, line{"a😀b", yes}),
		is("class_syntax", s.Matches(`[&&\]\[^-]`), line{"a&b", yes}, line{"abc", no}),
		is("quoted", s.Matches(`\Q${x}'\E`), line{"${x}'", yes}),
		is("counted", s.Matches("^(ab){2,3}$"), line{"abab", yes}, line{"ab", no}),
		is("extract_all", s.Extract(`(\d+)-(\d+)`, 0), line{"x 12-345 6-7", "12-345"}, line{"abc", null}),
		is("extract_group", s.Extract(`(\d+)-(?P<to>\d+)`, 2), line{"x 12-345 6-7", "345"}),
		is("extract_absent", s.Extract(`a(x)?b`, 1), line{"abc", ""}),
		is("extract_empty", s.Extract(`x*`, 0), line{"abc", ""}),
		is("extract_emoji", s.Extract(`a(.)`, 1), line{"a😀b", "😀"}),
		is("extract_lazy", s.Extract(`<(.+?)>`, 1), line{"<a><b>", "a"}),
		is("extract_first_choice", s.Extract(`a|ab`, 0), line{"abc", "a"}),
		is("replace_all", s.ReplaceMatches(`\d+`, "#"), line{"x 12-345 6-7", "x #-# #-#"}),
		is("replace_literally", s.ReplaceMatches(`(b)`, `$1\1\&`), line{"abc", `a$1\1\&c`}),
		is("replace_start", s.ReplaceMatches(`^a`, ""), line{"aab", "ab"}),
		is("replace_each", s.ReplaceMatches(`.`, "😀"), line{"a😀b", "😀😀😀"}),
	}}
}

func jsonPaths() scalarGroup {
	s := col.String("s")
	rows := each("", "null", "12", `"a"`, "[]", `{"A":"x"}`, `{"a":null}`, `{"a":""}`, `{"a":"null"}`, ` { "a" : "x" } `, `{"a":false}`, `{"a":-0.5}`,
		`{"a":{"0":"x"}}`, `{"a":[]}`, `{"a":"x"`, "not json", `[{"a":"x"}]`, `{"b":{"a":"x"}}`)
	return scalarGroup{"json", []expr.Column{s}, rows, []scalar{
		is("string", s.JSONString("$.a"), line{`{"a":"x"}`, "x"}, line{`{"a":"\"\n\u00e9\ud83d\ude00"}`, "\"\né😀"},
			line{`{"a":12}`, null}, line{`{"a":{"b":1}}`, null}, line{`{"a":`, null}),
		is("nested", s.JSONString("$.a[1].b"), line{`{"a":[0,{"b":"x"}]}`, "x"}, line{`{"a":[0]}`, null}),
		is("index", s.JSONString("$.a[0]"), line{`{"a":["x"]}`, "x"}, line{`{"a":"x"}`, null}),
		is("top_index", s.JSONInt("$[0]"), line{"[7]", "7"}, line{"12", null}),
		is("int", s.JSONInt("$.a"), line{`{"a":9007199254740993}`, "9007199254740993"}, line{`{"a":"12"}`, "12"}, line{`{"a":1.50}`, null}),
		is("float", s.JSONFloat("$.a"), line{`{"a":1.50}`, "1.5"}, line{`{"a":2.5e-7}`, "2.5e-7"}, line{`{"a":true}`, null}),
		is("bool", s.JSONBool("$.a"), line{`{"a":true}`, yes}, line{`{"a":"false"}`, no}, line{`{"a":1}`, null}),
	}}
}

// oddJSON is text that lenient parsers take for JSON.
func oddJSON() scalarGroup {
	s := col.String("s")
	return scalarGroup{"odd_json", []expr.Column{s}, nil, []scalar{
		is("malformed", s.JSONString("$.a"), line{`{'a':'x'}`, null}, line{`{a:"x"}`, null}, line{`{"a":"x",}`, null}, line{`{"a":"x"} more`, null}),
	}}
}
