package strictyaml

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Part is a piece of a scalar: text, or the name of a variable.
type Part struct{ Text, Variable string }

var reference = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_][A-Za-z0-9_]*)\}|\$\{`)

// Template splits a scalar at each ${NAME}. $${ stands for the text ${.
func (d *Decoder) Template(node *yaml.Node) []Part {
	if node = d.resolve(node); node == nil {
		return nil
	}
	if node.Kind != yaml.ScalarNode {
		d.Errorf(node, "expected a single value")
		return nil
	}
	var parts []Part
	text, done := node.Value, 0
	for _, match := range reference.FindAllStringSubmatchIndex(text, -1) {
		parts = append(parts, Part{Text: text[done:match[0]]})
		switch done = match[1]; {
		case match[2] >= 0:
			parts = append(parts, Part{Variable: text[match[2]:match[3]]})
		case text[match[0]:done] == "$${":
			parts = append(parts, Part{Text: "${"})
		default:
			// The value may be a password, so it is not quoted.
			d.Errorf(node, "a variable is written ${NAME}; for the text ${ itself, write $${")
			return nil
		}
	}
	return append(parts, Part{Text: text[done:]})
}

// Text returns a scalar with its variables expanded, and whether there is one.
func (d *Decoder) Text(node *yaml.Node) (string, bool) { return d.expand(node, false) }

func (d *Decoder) expand(node *yaml.Node, deferUnset bool) (string, bool) {
	parts := d.Template(node)
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
		if part.Variable == "" {
			continue
		}
		value, set := os.LookupEnv(part.Variable)
		if set {
			text.WriteString(value)
			continue
		}
		switch err := fmt.Errorf("the environment variable %s is not set", part.Variable); {
		case deferUnset:
			d.deferred = append(d.deferred, Fault{node.Line, err})
		case !d.IgnoreUnset:
			d.fail(node.Line, err)
		}
		return "", false
	}
	return text.String(), parts != nil
}

var scheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+:/`)

func (d *Decoder) path(text string) (string, error) {
	if text == "" || filepath.IsAbs(text) || scheme.MatchString(text) {
		return text, nil
	}
	if rest, ok := strings.CutPrefix(text, "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	return filepath.Join(d.Dir, text), nil
}

var size = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?) *(?:([KMGT])(I?)B?|B)$`)

// parseSize reads a size such as 512MB or 2GiB. A bare number is ambiguous.
func parseSize(text string) (int64, error) {
	parts := size.FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%q is not a size such as 512MB or 2GiB", text)
	}
	bytes, _ := strconv.ParseFloat(parts[1], 64)
	if parts[2] != "" {
		base := 1000.0
		if parts[3] != "" {
			base = 1024
		}
		bytes *= math.Pow(base, float64(1+strings.Index("KMGT", strings.ToUpper(parts[2]))))
	}
	if bytes >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is too large", text)
	}
	return int64(bytes), nil
}
