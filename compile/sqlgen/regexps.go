package sqlgen

import (
	"fmt"
	"regexp/syntax"
	"strings"
	"unicode"

	"github.com/egret/egret/internal/memo"
)

// RegexpFlavor is a backtracking regular expression syntax with lookaround.
type RegexpFlavor struct {
	// Start and End match only at the ends of the text.
	Start, End string
	// Any matches any one character, a newline too.
	Any string
	// Escape writes a character by its code point.
	Escape func(rune) string

	translated memo.Map[string, string]
}

// The flavors of the engines.
var (
	// JavaRegexp is java.util.regex, as in Spark and Flink.
	JavaRegexp = &RegexpFlavor{Start: `\A`, End: `\z`, Any: `(?s:.)`, Escape: func(r rune) string { return fmt.Sprintf(`\x{%X}`, r) }}
	// PostgresRegexp is what PostgreSQL and Rust's fancy-regex read alike.
	PostgresRegexp = &RegexpFlavor{Start: `^`, End: `$`, Any: `(?:[^\n]|\n)`, Escape: func(r rune) string { return fmt.Sprintf(`\U%08X`, r) }}
)

// Translate rewrites a valid RE2 pattern so that it means the same in f. It
// spells out classes, flags and anchors, on which the syntaxes disagree.
// Groups keep their numbers.
func (f *RegexpFlavor) Translate(pattern string) string {
	return f.translated.Get(pattern, f.translate)
}

func (f *RegexpFlavor) translate(pattern string) string {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		panic("sqlgen: the compiler let a bad pattern through: " + err.Error())
	}
	return f.Write(re)
}

// Write is [RegexpFlavor.Translate] for a pattern that is already parsed.
func (f *RegexpFlavor) Write(re *syntax.Regexp) string {
	const word = `[0-9A-Z_a-z]`
	switch re.Op {
	case syntax.OpLiteral:
		return f.literal(re)
	case syntax.OpCharClass:
		return f.class(re.Rune)
	case syntax.OpAnyCharNotNL:
		return `[^\n]`
	case syntax.OpAnyChar:
		return f.Any
	case syntax.OpBeginText:
		return f.Start
	case syntax.OpEndText:
		return f.End
	case syntax.OpBeginLine:
		return `(?<![^\n])`
	case syntax.OpEndLine:
		return `(?![^\n])`
	case syntax.OpWordBoundary:
		return `(?:(?<=` + word + `)(?!` + word + `)|(?<!` + word + `)(?=` + word + `))`
	case syntax.OpNoWordBoundary:
		return `(?:(?<=` + word + `)(?=` + word + `)|(?<!` + word + `)(?!` + word + `))`
	case syntax.OpCapture:
		return "(" + f.Write(re.Sub[0]) + ")"
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		return f.repeat(re)
	case syntax.OpConcat, syntax.OpAlternate:
		parts := make([]string, len(re.Sub))
		for i, sub := range re.Sub {
			parts[i] = f.Write(sub)
		}
		if re.Op == syntax.OpAlternate {
			return "(?:" + strings.Join(parts, "|") + ")"
		}
		return strings.Join(parts, "")
	case syntax.OpNoMatch:
		return f.class(nil)
	default:
		return "(?:)"
	}
}

func (f *RegexpFlavor) repeat(re *syntax.Regexp) string {
	sub := re.Sub[0]
	text := f.Write(sub)
	single := sub.Op == syntax.OpCapture || sub.Op == syntax.OpAlternate || sub.Op == syntax.OpAnyChar || sub.Op == syntax.OpAnyCharNotNL ||
		(sub.Op == syntax.OpCharClass && len(sub.Rune) > 0) || (sub.Op == syntax.OpLiteral && len(sub.Rune) == 1)
	if !single {
		text = "(?:" + text + ")"
	}
	switch {
	case re.Op != syntax.OpRepeat:
		text += map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}[re.Op]
	case re.Max == re.Min:
		text += fmt.Sprintf("{%d}", re.Min)
	case re.Max < 0:
		text += fmt.Sprintf("{%d,}", re.Min)
	default:
		text += fmt.Sprintf("{%d,%d}", re.Min, re.Max)
	}
	if re.Flags&syntax.NonGreedy != 0 {
		text += "?"
	}
	return text
}

func (f *RegexpFlavor) literal(re *syntax.Regexp) string {
	var b strings.Builder
	for _, r := range re.Rune {
		if re.Flags&syntax.FoldCase == 0 || unicode.SimpleFold(r) == r {
			b.WriteString(f.char(r, `\.+*?()|[]{}^$`))
			continue
		}
		cases := []rune{r, r}
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			cases = append(cases, other, other)
		}
		b.WriteString(f.class(cases))
	}
	return b.String()
}

// class writes ranges, each a first and a last character.
func (f *RegexpFlavor) class(ranges []rune) string {
	if len(ranges) == 0 {
		return `(?=a)b` // matches nothing
	}
	var b strings.Builder
	b.WriteByte('[')
	if ranges[0] == 0 && ranges[len(ranges)-1] == unicode.MaxRune {
		if len(ranges) == 2 {
			return f.Any
		}
		b.WriteByte('^')
		gaps := make([]rune, 0, len(ranges))
		for i := 1; i < len(ranges)-1; i += 2 {
			gaps = append(gaps, ranges[i]+1, ranges[i+1]-1)
		}
		ranges = gaps
	}
	const special = `\[]^-&~`
	for i := 0; i < len(ranges); i += 2 {
		b.WriteString(f.char(ranges[i], special))
		if ranges[i+1] != ranges[i] {
			b.WriteString("-" + f.char(ranges[i+1], special))
		}
	}
	b.WriteByte(']')
	return b.String()
}

func (f *RegexpFlavor) char(r rune, special string) string {
	switch {
	case strings.ContainsRune(special, r):
		return `\` + string(r)
	case r < ' ' || r > '~':
		return f.Escape(r)
	default:
		return string(r)
	}
}
