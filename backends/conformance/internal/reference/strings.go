package reference

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var stringOps = operations{
	op.Length:     func(c call) (types.Value, error) { return count(utf8.RuneCountInString(c.text(0))) },
	op.ByteLength: func(c call) (types.Value, error) { return count(len(c.args[0].Bytes())) },
	op.Upper:      func(c call) (types.Value, error) { return text(strings.ToUpper(c.text(0))) },
	op.Lower:      func(c call) (types.Value, error) { return text(strings.ToLower(c.text(0))) },
	op.TrimLeft:   func(c call) (types.Value, error) { return text(strings.TrimLeft(c.text(0), c.text(1))) },
	op.TrimRight:  func(c call) (types.Value, error) { return text(strings.TrimRight(c.text(0), c.text(1))) },
	op.Substr:     substr,
	op.Find: func(c call) (types.Value, error) {
		before, _, found := strings.Cut(c.text(0), c.text(1))
		if !found {
			return count(-1)
		}
		return count(utf8.RuneCountInString(before))
	},
	op.Contains:   testing(strings.Contains),
	op.StartsWith: testing(strings.HasPrefix),
	op.EndsWith:   testing(strings.HasSuffix),
	op.Replace: func(c call) (types.Value, error) {
		if c.text(1) == "" {
			return c.args[0], nil
		}
		return text(strings.ReplaceAll(c.text(0), c.text(1), c.text(2)))
	},
	op.Repeat: func(c call) (types.Value, error) {
		return text(strings.Repeat(c.text(0), int(max(c.args[1].Int(), 0))))
	},
	op.Reverse: func(c call) (types.Value, error) {
		points := []rune(c.text(0))
		slices.Reverse(points)
		return text(string(points))
	},
	op.Concat: func(c call) (types.Value, error) { return joined(c.args, "") },
	op.Join:   func(c call) (types.Value, error) { return joined(present(c.args[0].Elems()), c.text(1)) },
	op.Split: func(c call) (types.Value, error) {
		var pieces []types.Value
		for piece := range strings.SplitSeq(c.text(0), c.text(1)) {
			pieces = append(pieces, types.StringValue(piece))
		}
		return types.NestedValue(c.result, pieces...), nil
	},

	op.MD5:      func(c call) (types.Value, error) { return text(fmt.Sprintf("%x", md5.Sum([]byte(c.text(0))))) },
	op.SHA256:   func(c call) (types.Value, error) { return text(fmt.Sprintf("%x", sha256.Sum256([]byte(c.text(0))))) },
	op.ToBase64: func(c call) (types.Value, error) { return text(base64.StdEncoding.EncodeToString(c.args[0].Bytes())) },
	op.FromBase64: func(c call) (types.Value, error) {
		decoded, err := base64.StdEncoding.DecodeString(c.text(0))
		if err != nil || strings.ContainsAny(c.text(0), "\r\n") {
			return c.null()
		}
		return types.BytesValue(decoded), nil
	},

	op.RegexpMatch: func(c call) (types.Value, error) { return types.BoolValue(c.pattern().MatchString(c.text(0))), nil },
	op.RegexpExtract: func(c call) (types.Value, error) {
		if groups := c.pattern().FindStringSubmatch(c.text(0)); groups != nil {
			return text(groups[c.args[2].Int()])
		}
		return c.null()
	},
	op.RegexpReplace: func(c call) (types.Value, error) {
		return text(c.pattern().ReplaceAllLiteralString(c.text(0), c.text(2)))
	},

	op.JSONString: fromJSON,
	op.JSONScalar: fromJSON,
}

func (c call) text(i int) string { return c.args[i].Text() }

func (c call) pattern() *regexp.Regexp { return regexp.MustCompile(c.text(1)) }

func text(s string) (types.Value, error) { return types.StringValue(s), nil }

func count(n int) (types.Value, error) { return types.Int32Value(int32(n)), nil }

func testing(test func(s, part string) bool) func(call) (types.Value, error) {
	return func(c call) (types.Value, error) { return types.BoolValue(test(c.text(0), c.text(1))), nil }
}

func joined(values []types.Value, separator string) (types.Value, error) {
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = v.Text()
	}
	return text(strings.Join(parts, separator))
}

func substr(c call) (types.Value, error) {
	points := []rune(c.text(0))
	start, length := c.args[1].Int(), int64(len(points))
	if len(c.args) > 2 {
		length = c.args[2].Int()
	}
	if start < 0 || length < 0 {
		return c.null()
	}
	points = points[min(start, int64(len(points))):]
	return text(string(points[:min(length, int64(len(points)))]))
}

var pathStep = regexp.MustCompile(`\.(\w+)|\[(\d+)\]`)

func fromJSON(c call) (types.Value, error) {
	document := json.RawMessage(c.text(0))
	for _, step := range pathStep.FindAllStringSubmatch(c.text(1), -1) {
		var fields map[string]json.RawMessage
		var elements []json.RawMessage
		switch index, _ := strconv.Atoi(step[2]); {
		case step[1] != "" && json.Unmarshal(document, &fields) == nil:
			document = fields[step[1]]
		case step[1] == "" && json.Unmarshal(document, &elements) == nil && index < len(elements):
			document = elements[index]
		default:
			return c.null()
		}
	}
	var s string
	switch {
	case len(document) == 0 || strings.ContainsRune("{[n", rune(document[0])):
		return c.null()
	case json.Unmarshal(document, &s) == nil:
		return text(s)
	case c.op == op.JSONScalar:
		return text(string(document))
	}
	return c.null()
}
