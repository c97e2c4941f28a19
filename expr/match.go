package expr

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// Like matches all of v against an SQL pattern: % is any text, _ any one
// character, and a backslash makes the next character plain.
func (v Str) Like(pattern string) Bool {
	pieces := []string{""} // the plain text around each %
	var re strings.Builder
	simple, escaped := true, false
	for _, r := range pattern {
		switch {
		case escaped || !strings.ContainsRune(`\%_`, r):
			pieces[len(pieces)-1] += string(r)
			re.WriteString(regexp.QuoteMeta(string(r)))
			escaped = false
		case r == '\\':
			escaped = true
		case r == '%':
			pieces = append(pieces, "")
			re.WriteString(".*")
		default:
			simple = false
			re.WriteString(".")
		}
	}
	switch {
	case escaped:
		return wrap[Bool](mistake("the pattern %q ends in a backslash", pattern))
	case simple && len(pieces) == 1:
		return v.Eq(str(pieces[0]))
	case simple && len(pieces) == 2 && pieces[1] == "":
		return v.StartsWith(str(pieces[0]))
	case simple && len(pieces) == 2 && pieces[0] == "":
		return v.EndsWith(str(pieces[1]))
	case simple && len(pieces) == 3 && pieces[0] == "" && pieces[2] == "":
		return v.Contains(str(pieces[1]))
	default:
		return v.Matches("(?s)^" + re.String() + "$")
	}
}

// Matches reports whether an RE2 pattern, as in package regexp, matches anywhere in v.
func (v Str) Matches(pattern string) Bool {
	_, operand := parseRegexp(pattern)
	return call[Bool](op.RegexpMatch, v.n, operand)
}

// Extract is a group of the first match of an RE2 pattern, 0 for all of the
// match. It is NULL if there is no match.
func (v Str) Extract(pattern string, group int) Str {
	re, operand := parseRegexp(pattern)
	if re == nil {
		return wrap[Str](operand)
	}
	return call[Str](op.RegexpExtract, v.n, operand, count("Extract's group", group, 0, re.MaxCap()))
}

// ReplaceMatches puts replacement, taken literally, in the place of each match
// of an RE2 pattern. The pattern must not be able to match the empty string.
func (v Str) ReplaceMatches(pattern, replacement string) Str {
	re, operand := parseRegexp(pattern)
	if re != nil && matchesEmpty(re) {
		operand = mistake("the pattern %q can match the empty string, which engines replace differently; use + for *", pattern)
	}
	return call[Str](op.RegexpReplace, v.n, operand, text(replacement))
}

func parseRegexp(pattern string) (*syntax.Regexp, *tree.Value) {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, mistake("the pattern is not RE2: %v", err)
	}
	if matchesEmpty(re) && hasNonBoundary(re) {
		return nil, mistake(`the pattern %q has \B and can match the empty string, which engines also find inside a character; make it match some text`, pattern)
	}
	return re, text(pattern)
}

func hasNonBoundary(re *syntax.Regexp) bool {
	return re.Op == syntax.OpNoWordBoundary || slices.ContainsFunc(re.Sub, hasNonBoundary)
}

func matchesEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return false
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !matchesEmpty(sub) })
	case syntax.OpAlternate, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, matchesEmpty)
	case syntax.OpRepeat:
		return re.Min == 0 || matchesEmpty(re.Sub[0])
	default:
		return true
	}
}

var jsonPath = regexp.MustCompile(`^\$(\.[A-Za-z_][A-Za-z0-9_]*|\[(0|[1-9][0-9]{0,8})\])+$`)

func (v Str) json(o *op.Op, path string) Str {
	if !jsonPath.MatchString(path) {
		return wrap[Str](mistake("%q is not a JSON path such as $.items[0].name, with names of letters, digits and underscores", path))
	}
	return call[Str](o, v.n, text(path))
}

// JSONString is the string at a path such as $.items[0].name in the JSON text
// v. It is NULL if v is malformed, or anything else or nothing is there.
func (v Str) JSONString(path string) Str { return v.json(op.JSONString, path) }

// JSONInt is the integer, quoted or not, at a path in the JSON text v, or NULL.
func (v Str) JSONInt(path string) Num { return v.json(op.JSONScalar, path).TryCast(types.Int64) }

// JSONFloat is the number, quoted or not, at a path in the JSON text v, or NULL.
func (v Str) JSONFloat(path string) Num { return v.json(op.JSONScalar, path).TryCast(types.Float64) }

// JSONBool is the bool, quoted or not, at a path in the JSON text v, or NULL.
func (v Str) JSONBool(path string) Bool { return v.json(op.JSONScalar, path).TryBool() }
