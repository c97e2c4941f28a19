package quotetest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Rules are how an engine's lexer reads quotes. In all of them a doubled quote stands for itself.
type Rules struct {
	// Quotes holds each character that opens a string or a name.
	Quotes string
	// Backslashes is set where a backslash in a string escapes the next character, as in Spark.
	Backslashes bool
	// Unicode is set where U& before a quote makes a backslash start four hex digits, as in Flink.
	Unicode bool
}

// Read returns the text of each quoted token of sql, and the code outside those and comments.
func (r Rules) Read(sql string) (texts []string, code string, err error) {
	var outside strings.Builder
	for sql != "" && err == nil {
		var text string
		rest, escapes := strings.CutPrefix(sql, "U&")
		switch {
		case strings.HasPrefix(sql, "--"):
			if end := strings.IndexAny(sql, "\r\n"); end >= 0 {
				sql = sql[end:]
			} else {
				sql = ""
			}
			continue
		case strings.HasPrefix(sql, "/*"):
			return nil, "", errors.New("no program has a block comment")
		case r.Unicode && escapes && strings.IndexAny(rest, `'"`) == 0:
			if text, sql, err = r.token(rest); err == nil {
				text, err = unescape(text)
			}
		case strings.IndexByte(r.Quotes, sql[0]) >= 0:
			text, sql, err = r.token(sql)
		default:
			outside.WriteByte(sql[0])
			sql = sql[1:]
			continue
		}
		texts = append(texts, text)
		outside.WriteString(" ? ")
	}
	return texts, outside.String(), err
}

func (r Rules) token(sql string) (text, rest string, err error) {
	var out strings.Builder
	quote := sql[:1]
	for rest = sql[1:]; rest != ""; {
		switch {
		case strings.HasPrefix(rest, quote+quote):
			out.WriteString(quote)
			rest = rest[2:]
		case strings.HasPrefix(rest, quote):
			return out.String(), rest[1:], nil
		case r.Backslashes && rest[0] == '\\' && quote != "`":
			// The escapes that Egret writes are also Go's.
			char, _, tail, err := strconv.UnquoteChar(rest, quote[0])
			if err != nil {
				return "", "", fmt.Errorf("a bad escape at %.20q", rest)
			}
			out.WriteRune(char)
			rest = tail
		default:
			out.WriteByte(rest[0])
			rest = rest[1:]
		}
	}
	return "", "", fmt.Errorf("the quote at %.60q is never closed", sql)
}

func unescape(text string) (string, error) {
	pieces := strings.Split(text, `\`)
	units := utf16.Encode([]rune(pieces[0]))
	for _, piece := range pieces[1:] {
		unit, err := strconv.ParseUint(piece[:min(4, len(piece))], 16, 16)
		if err != nil || len(piece) < 4 {
			return "", fmt.Errorf("a bad escape in %q", text)
		}
		units = append(append(units, uint16(unit)), utf16.Encode([]rune(piece[4:]))...)
	}
	return string(utf16.Decode(units)), nil
}
