package folder

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/egret/egret/expr/types"
)

func FuzzAPartitionIsOneFolderThatReadsBack(f *testing.F) {
	for _, seed := range []string{"", "a", ".", "..", "../x", "/etc", `a\b`, "a=b", "%2F", "%", "_x", "x.tmp", "x~", "a\x00\n", "é😀", " ", nullPartition} {
		f.Add("key", seed)
		f.Add(seed, "value")
	}
	f.Fuzz(func(t *testing.T, column, value string) {
		if types.ValidateName(column) != nil {
			return
		}
		name := PartitionName(column, types.StringValue(value))
		if path := filepath.Join("root", name); filepath.Dir(path) != "root" || filepath.Base(path) != name || strings.ContainsAny(name, "\\\x00") || unfinished(name) {
			t.Fatalf("%q = %q is in %q, which is not a folder that readers look in", column, value, path)
		}
		file := File{Name: name + "/part.json"}
		if got, found := file.Partition(column); !found || got == nil || string(got) != value {
			t.Errorf("%q = %q is read back from %q as %q", column, value, name, got)
		}
	})
}
