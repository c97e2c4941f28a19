package conformance

import (
	"strings"

	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

func stringGroups() []scalarGroup {
	return append([]scalarGroup{texts(), textPairs(), substrings(), binaries(), base64s()}, specialCases()...)
}

func texts() scalarGroup {
	s := col.String("s")
	rows := each("", " ", "hello", "a😀b", "ÀÉîõü Жук", "名前", "a\nb", `a\b`, "it's", "%_", ",a,,b,", "]^-a-^]")
	return scalarGroup{"strings", []expr.Column{s}, rows, []scalar{
		is("length", s.Length(), line{"a😀b", "3"}, line{"e\u0301", "2"}, line{"a  ", "3"}),
		is("upper", s.Upper(), line{"ÀÉîõü Жук", "ÀÉÎÕÜ ЖУК"}),
		is("lower", s.Lower(), line{"ÀÉîõü Жук", "àéîõü жук"}),
		is("trim", s.Trim(" "), line{"  a b ", "a b"}, line{"\u00a0a\t ", "\u00a0a\t"}),
		is("trim_left", s.TrimLeft("xy"), line{"yxxayx", "ayx"}),
		is("trim_right", s.TrimRight("xy"), line{"yxxayx", "yxxa"}),
		is("trim_emoji", s.Trim("😀"), line{"😀😁a😀", "😁a"}),
		is("trim_syntax", s.Trim(`]^-\`), line{`]^-a-\]`, "a"}),
		is("trim_before_newline", s.TrimRight("a"), line{"ba\n", "ba\n"}),
		is("pad_left", s.PadLeft(5, '*'), line{"a😀b", "**a😀b"}, line{"too long", "too long"}, line{"", "*****"}),
		is("pad_right", s.PadRight(4, '😀'), line{"ab", "ab😀😀"}),
		is("repeat", s.Repeat(2), line{"a😀b", "a😀ba😀b"}),
		is("repeat_never", s.Repeat(0), line{"hello", ""}, line{null, null}),
		is("reverse", s.Reverse(), line{"a😀b", "b😀a"}),
		is("split", s.Split(","), line{",a,,b,", `["","a","","b",""]`}, line{"", `[""]`}),
		is("split_dot", s.Split("."), line{"a.b|c", `["a","b|c"]`}),
		is("split_bar", s.Split("|"), line{"a.b|c", `["a.b","c"]`}),
		is("split_long", s.Split("aa"), line{"baaab", `["b","ab"]`}),
		is("split_piece", s.Split("aa").Index(lit.Int(1)), line{"baaab", "ab"}, line{"aa", ""}, line{"b", null}, line{"", null}),
		is("split_syntax", s.Split(`\E`), line{`a\Eb`, `["a","b"]`}),
		is("split_and_join", expr.JoinStrings(s.Split("😀"), "$1"), line{"a😀b", "a$1b"}),
		is("md5", s.MD5(), line{"", "d41d8cd98f00b204e9800998ecf8427e"}),
		is("sha256", s.SHA256(), line{"abc", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}),
		is("bytes", s.Bytes(), line{`é\x41`, "\xc3\xa9\\x41"}),
		is("in", s.In("a", "hello", "名前"), line{"a", yes}, line{"a  ", no}, line{"A", no}),
		is("equals_literal", s.Eq(lit.String("a")), line{"a  ", no}),
		is("above_literal", s.Gt(lit.String("～")), line{"😀", yes}),
		is("between", s.Between(lit.String("B"), lit.String("a")), line{"Z", yes}, line{"b", no}),
		is("fill_null", s.FillNull(lit.String("none")), line{"", ""}, line{null, "none"}),
	}}
}

func textPairs() scalarGroup {
	s, u, r := col.String("s"), col.String("u"), col.String("r")
	rows := append(cross(line{"", "a😀b😀", "a.b%"}, line{"", "😀", "b", ".", "%", "a😀b😀!"}, line{"$0"}), lines("a B -; é z -; - a x; a - x; a b -")...)
	return scalarGroup{"string_pairs", []expr.Column{s, u, r}, rows, append(comparisons(s.Str, u.Str, "～", "😀"),
		is("trailing_space", s.Lt(u), line{"a", "a ", yes}),
		is("find", s.Find(u), line{"a😀b", "b", "2"}, line{"ab", "", "0"}, line{"", "", "0"}, line{"ab", "c", "-1"}),
		is("contains", s.Contains(u), line{"ab", "", yes}, line{"ab", "_", no}),
		is("starts_with", s.StartsWith(u), line{"", "", yes}, line{"ab", "%", no}, line{"ab", "a", yes}),
		is("ends_with", s.EndsWith(u), line{"ab", "", yes}, line{"ab", "b", yes}, line{"b", "ab", no}),
		is("replace", s.Replace(u, r), line{"ab", "", "-", "ab"}, line{"aaa", "aa", `\1`, `\1a`}, line{"a.b", ".", "", "ab"}, line{"ab", "", null, null}),
		is("concat", s.Concat(u, r), line{"a", "😀", "", "a😀"}, line{"a", null, "c", null}),
	)}
}

func substrings() scalarGroup {
	s, start, length := col.String("s"), col.Int64("start"), col.Int64("length")
	rows := cross(line{"a😀bc"}, line{minInt64, "-1", "0", "1", "4", "4294967297", maxInt64, null}, line{"-1", "0", "2", maxInt32, maxInt64, null})
	return scalarGroup{"substrings", []expr.Column{s, start, length}, rows, []scalar{
		is("substr", s.Substr(start, length), line{"hello", "0", "3", "hel"}, line{"hello", "-2", "2", null}, line{"hello", "2", "-1", null},
			line{"hello", "9", "1", ""}, line{"", "0", "1", ""}, line{"a😀bc", "1", "2", "😀b"}),
		is("from", s.From(start), line{"a😀bc", "2", "bc"}),
		is("prefix", s.Substr(lit.Int(0), lit.Int(2)), line{"hello", "he"}),
		is("last_two", s.From(s.Length().Sub(lit.Int(2))), line{"hello", "lo"}),
	}}
}

// specialCases each have their own rows, since some engines cannot be made to agree on them.
func specialCases() []scalarGroup {
	s := col.String("s")
	alone := func(name string, c scalar) scalarGroup { return scalarGroup{name, []expr.Column{s}, nil, []scalar{c}} }
	return []scalarGroup{
		alone("special_upper", is("upper", s.Upper(), line{"ß", "ß"}, line{"ﬁ", "ﬁ"}, line{"ŉ", "ŉ"})),
		alone("special_lower", is("lower", s.Lower(), line{"İ", "i"}, line{"ΟΔΟΣ", "οδοσ"})),
		alone("combining_marks", is("reverse", s.Reverse(), line{"ae\u0301", "\u0301ea"}, line{"a\r\n", "\n\ra"})),
	}
}

func binaries() scalarGroup {
	a, b := col.Bytes("a"), col.Bytes("b")
	rows := append(cross(line{"", "\x00", "a", "a\x00"}, line{"", "a"}), each("\xc0\x80", "\xed\xa0\x80", "\xf0\x9f\x98", "\xef\xbf\xbd", "\xef\xbb\xbfa", `\x41`)...)
	printable := expr.When(a.Base64().In("AA==", "YQA=").Not(), a).ElseNull() // No string holds NUL.
	return scalarGroup{"bytes", []expr.Column{a, b}, rows, append(comparisons(a.Bytes, b.Bytes, "\x7f", "\x80"),
		is("length", a.Length(), line{"😀", "4"}),
		is("base64", a.Base64(), line{"\xfb\xff", "+/8="}, line{strings.Repeat("abc", 40), strings.Repeat("YWJj", 40)}),
		is("try_text", printable.TryText(), line{"😀", "😀"}, line{"\xff", null}, line{"", ""}),
		is("text", printable.Text(), line{"😀", "😀"}, line{"\xff", stops}),
	)}
}

func base64s() scalarGroup {
	s := col.String("s")
	return scalarGroup{"base64", []expr.Column{s}, each("=", "====", "Y", "YQ=", "YQ==YQ==", " YQ==", "YQ==\n", "YW\nJj", "-_8=", "é", "YR=="), []scalar{
		is("decode", s.FromBase64(), line{"+/8=", "\xfb\xff"}, line{"", ""}, line{"YQ", null}, line{"YWJj", "abc"}),
	}}
}
