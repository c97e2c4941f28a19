// Package strictyaml decodes YAML into values that already hold defaults. It
// rejects unknown keys, expands ${VARIABLES}, resolves relative paths and
// collects every fault with its line.
package strictyaml

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxVisits bounds the work that aliases can multiply.
	maxVisits     = 1_000_000
	maxMergeDepth = 32
	maxFaults     = 20
)

// A Fault is an error at a line, which counts from 1 and is 0 when unknown.
type Fault struct {
	Line int
	Err  error
}

// A Decoder reads the nodes of one file. A nil node stands for an absent value.
type Decoder struct {
	// Dir is the folder that relative paths start from.
	Dir string
	// IgnoreUnset skips a value that names an unset variable.
	IgnoreUnset bool
	// Misplaced may say where an unknown key belongs, given the known ones.
	Misplaced func(key string, known []string) string

	hooks            map[reflect.Type]func(*yaml.Node, reflect.Value)
	faults, deferred []Fault
	visits           int
}

// Errorf records a fault at a node.
func (d *Decoder) Errorf(node *yaml.Node, format string, args ...any) {
	d.fail(node.Line, fmt.Errorf(format, args...))
}

func (d *Decoder) fail(line int, err error) {
	if len(d.faults) < maxFaults && !slices.ContainsFunc(d.faults, func(f Fault) bool { return f.Line == line && f.Err.Error() == err.Error() }) {
		d.faults = append(d.faults, Fault{line, err})
	}
}

// Faults returns the faults so far, by line.
func (d *Decoder) Faults() []Fault {
	slices.SortStableFunc(d.faults, func(a, b Fault) int { return cmp.Compare(a.Line, b.Line) })
	return d.faults
}

// Deferred returns the unset variables of fields tagged "connect".
func (d *Decoder) Deferred() []Fault { return d.deferred }

var (
	syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	tabIndent   = regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`)
	bareVar     = regexp.MustCompile(`(?m)^[^#\n]*[{\[][^#\n]*[ \[]\$\{`)
)

// Parse returns the root of the file's one document.
func (d *Decoder) Parse(data []byte) *yaml.Node {
	var root *yaml.Node
	for parser := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := parser.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			d.failSyntax(data, err)
			return nil
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			d.Errorf(&document, "the file holds a second YAML document; merge the two")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

// failSyntax names the two slips for which the parser's own words are no help.
func (d *Decoder) failSyntax(data []byte, err error) {
	line, cause := 0, err.Error()
	if parts := syntaxError.FindStringSubmatch(cause); parts != nil {
		line, _ = strconv.Atoi(parts[1])
		cause = parts[2]
	}
	lineOf := func(match []int) int { return 1 + bytes.Count(data[:match[0]], []byte("\n")) }
	if match := tabIndent.FindIndex(data); match != nil {
		line, cause = lineOf(match), "the line is indented with a tab; YAML needs spaces"
	} else if match := bareVar.FindIndex(data); match != nil && strings.Contains(cause, "did not find expected ','") {
		line, cause = lineOf(match), `inside {} or [], a variable needs quotes, as in "${NAME}"`
	}
	d.fail(line, errors.New(cause))
}

func isNull(node *yaml.Node) bool {
	return node == nil || node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

// resolve follows an alias. It returns nil for a null, and past the work limit.
func (d *Decoder) resolve(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if isNull(node) {
		return nil
	}
	// A long scalar costs its length each time that an alias repeats it.
	if d.visits += 1 + len(node.Value)/16; d.visits > maxVisits {
		d.fail(0, fmt.Errorf("the aliases expand to more than %d values", maxVisits))
		return nil
	}
	return node
}

// Mapping yields a mapping's keys and values, with those of merged (<<) mappings.
func (d *Decoder) Mapping(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		seen := map[string]bool{}
		for _, entry := range d.entries(node, 0) {
			if key := entry[0]; !seen[key.Value] && !yield(key, entry[1]) {
				return
			}
			seen[entry[0].Value] = true
		}
	}
}

// entries lists a mapping's own entries before the merged ones, which they override.
func (d *Decoder) entries(node *yaml.Node, depth int) [][2]*yaml.Node {
	switch node = d.resolve(node); {
	case node == nil:
		return nil
	case node.Kind != yaml.MappingNode:
		d.Errorf(node, "expected keys with values, as in key: value")
		return nil
	case depth > maxMergeDepth:
		d.Errorf(node, "the mapping is merged into itself, or more than %d deep", maxMergeDepth)
		return nil
	}
	var own, merged [][2]*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		d.visits += 1 + len(key.Value)/16
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.Errorf(key, "a key must be a plain word")
		case key.ShortTag() == "!!merge":
			for _, source := range d.items(value) {
				merged = append(merged, d.entries(source, depth+1)...)
			}
		case repeated:
			d.Errorf(key, "the key %q is already on line %d", key.Value, first)
		default:
			lines[key.Value] = key.Line
			own = append(own, [2]*yaml.Node{key, value})
		}
	}
	return append(own, merged...)
}

// items returns a sequence's items. Any other node counts as a sequence of one.
func (d *Decoder) items(node *yaml.Node) []*yaml.Node {
	switch node = d.resolve(node); {
	case node == nil:
		return nil
	case node.Kind == yaml.SequenceNode:
		d.visits += len(node.Content)
		return node.Content
	}
	return []*yaml.Node{node}
}

// Choice reads one of several names, written as `name` or as `{name: keys}`.
func (d *Decoder) Choice(node *yaml.Node, what string, names []string) (name string, keys *yaml.Node, ok bool) {
	resolved := d.resolve(node)
	if resolved != nil && resolved.Kind == yaml.ScalarNode {
		if name, ok = d.Text(resolved); !ok {
			return "", nil, false
		}
	} else if entries := d.entries(resolved, 0); len(entries) == 1 {
		name, keys = entries[0][0].Value, entries[0][1]
	} else {
		d.Errorf(node, "expected one %s, as in {%s: {...}}; there are %s", what, names[0], strings.Join(names, ", "))
		return "", nil, false
	}
	i := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
	if i < 0 {
		d.Errorf(node, "%q is not a %s; there are %s", name, what, strings.Join(names, ", "))
		return "", nil, false
	}
	return names[i], keys, true
}
