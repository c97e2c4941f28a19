package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var project = os.DirFS("../..")

// files returns the text of each of the project's files with an extension, by path.
func files(t *testing.T, extension string) map[string]string {
	texts := map[string]string{}
	err := fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" || entry.Name() == "testdata":
			return fs.SkipDir
		case path.Ext(name) != extension:
			return nil
		}
		text, err := fs.ReadFile(project, name)
		texts[name] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}

func words(text string) string { return strings.Join(strings.Fields(text), " ") }

// Go in the manual is known to compile because it stands, white space aside, in a file that the tests build.
func TestGoInTheManualIsFromTheCode(t *testing.T) {
	var code strings.Builder
	for _, text := range files(t, ".go") {
		code.WriteString(words(text) + "\n")
	}
	block := regexp.MustCompile("(?s)```go\n(.*?)```")
	for page, text := range files(t, ".md") {
		for _, match := range block.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(code.String(), words(match[1])) {
				t.Errorf("%s: this is in no Go file:\n%s", page, match[1])
			}
		}
	}
}

func TestLinksLeadToFiles(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^)#: ]+)(#[^)]*)?\)`)
	fenced := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	for page, text := range files(t, ".md") {
		for _, match := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			if _, err := fs.Stat(project, path.Join(path.Dir(page), match[1])); err != nil {
				t.Errorf("%s links to %s: %v", page, match[1], err)
			}
		}
	}
}
