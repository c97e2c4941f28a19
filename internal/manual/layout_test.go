package manual

import (
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/egret/egret"

// layers is the table of docs/architecture.md. A folder belongs to the longest
// name that it starts with, and may import from its own and from earlier layers.
var layers = [][]string{
	{"expr/types"},
	{"connectors"},
	{"expr/op"},
	{"expr"},
	{"compile/plan"},
	{"compile"},
	{"compile/sqlgen"},
	{"backends"},
	{"backends/duckdb", "backends/flink", "backends/risingwave", "backends/spark"},
	{"backends/spark/delta"},
	{"backends/conformance"},
	{"."},
	{"egrettest"},
	{"cmd"},
	{"examples"},
}

func within(folder, parent string) bool { return strings.HasPrefix(folder+"/", parent+"/") }

func place(folder string) (name string, layer int) {
	for i, names := range layers {
		for _, candidate := range names {
			if within(folder, candidate) && len(candidate) > len(name) {
				name, layer = candidate, i
			}
		}
	}
	return name, layer
}

// imports returns what each folder's code imports, tests aside. The project's
// own packages are given as folders, and others with "@" in front.
func imports(t *testing.T) map[string][]string {
	graph := map[string][]string{}
	for name, text := range files(t, ".go") {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			host, _, _ := strings.Cut(imported, "/")
			switch folder := path.Dir(name); {
			case within(imported, module):
				graph[folder] = append(graph[folder], path.Join(".", strings.TrimPrefix(imported, module)))
			case strings.Contains(host, "."):
				graph[folder] = append(graph[folder], "@"+imported)
			}
		}
	}
	return graph
}

// reach returns what a folder imports, itself or by way of internal.
func reach(graph map[string][]string, folder string) (found []string) {
	for queue := slices.Clone(graph[folder]); len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !slices.Contains(found, next) {
			if found = append(found, next); within(next, "internal") {
				queue = append(queue, graph[next]...)
			}
		}
	}
	return found
}

func TestImportsPointOneWay(t *testing.T) {
	graph := imports(t)
	if len(graph["expr"]) == 0 {
		t.Fatal("no imports were found")
	}
	for folder := range graph {
		if within(folder, "internal") {
			continue
		}
		name, layer := place(folder)
		if name == "" {
			t.Errorf("%s is in no layer", folder)
		}
		// What a job is written in must not weigh on its user's go.mod.
		light := slices.Contains([]string{"expr/types", "connectors", "expr/op", "expr"}, name) && !strings.Contains(folder, "arrow")
		// These show that the public API is enough.
		outsider := name == "examples" || name == "backends/spark/delta"
		for _, imported := range reach(graph, folder) {
			otherName, otherLayer := place(imported)
			switch {
			case light && (imported[0] == '@' || strings.Contains(imported, "arrow")):
				t.Errorf("%s brings in %s", folder, imported)
			case outsider && imported[0] != '@' && strings.Contains(imported, "internal") && !within(imported, name):
				t.Errorf("%s imports %s, which is not public", folder, imported)
			case otherName != "" && otherName != name && otherLayer >= layer:
				t.Errorf("%s imports %s, which is not in an earlier layer", folder, imported)
			}
		}
	}
}
