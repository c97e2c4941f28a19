package sqlgen

import "strings"

// inert returns the length of the string, quoted name or comment that starts
// at sql[i], or 0. One that is never closed does not count.
func (d *Dialect) inert(sql string, i int) int {
	rest := sql[i:]
	startsWord := func(i int) bool { return i == 0 || !inWord(sql[i-1]) }
	switch c := rest[0]; {
	case c == '\'':
		prefixed := i > 0 && (sql[i-1] == 'E' || sql[i-1] == 'e') && startsWord(i-1)
		return quotedLength(rest, d.BackslashEscapes || prefixed)
	case c == '"':
		return quotedLength(rest, d.BackslashEscapes)
	case c == '`':
		return quotedLength(rest, false)
	case strings.HasPrefix(rest, "--"):
		comment, _, _ := strings.Cut(rest, "\n")
		return len(comment)
	case strings.HasPrefix(rest, "/*"):
		return commentLength(rest)
	case c == '$' && startsWord(i):
		return dollarQuotedLength(rest)
	}
	return 0
}

func inWord(c byte) bool {
	return c == '_' || c >= 0x80 || ('0' <= c && c <= '9') || ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z')
}

func quotedLength(sql string, backslashes bool) int {
	for i := 1; i < len(sql); i++ {
		switch c := sql[i]; {
		case c == '\\' && backslashes, c == sql[0] && i+1 < len(sql) && sql[i+1] == c:
			i++
		case c == sql[0]:
			return i + 1
		}
	}
	return 0
}

// commentLength takes comments to nest, as they do in the standard.
func commentLength(sql string) int {
	for i, depth := 0, 0; i+1 < len(sql); i++ {
		switch sql[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// dollarQuotedLength reads $$text$$ or $tag$text$tag$.
func dollarQuotedLength(sql string) int {
	n := 1
	for n < len(sql) && inWord(sql[n]) {
		n++
	}
	if n == len(sql) || sql[n] != '$' {
		return 0
	}
	tag := sql[:n+1]
	if text, _, closed := strings.Cut(sql[len(tag):], tag); closed {
		return len(text) + 2*len(tag)
	}
	return 0
}
