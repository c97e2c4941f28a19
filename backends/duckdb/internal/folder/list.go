package folder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/egret/egret/expr/types"
)

// entry is a file as one listing saw it.
type entry struct {
	name     string // below the root, with slashes
	size     int64
	modified int64 // Unix nanoseconds
}

// splitPattern parts a path into the longest start that exists and a glob for
// the rest. So a file named f[1].json is that file, and not f1.json.
func splitPattern(path string) (root, pattern string, err error) {
	for root = filepath.Clean(path); ; root = filepath.Dir(root) {
		_, err = os.Stat(root)
		if !errors.Is(err, fs.ErrNotExist) || root == filepath.Dir(root) {
			break
		}
		pattern = strings.TrimSuffix(filepath.Base(root)+"/"+pattern, "/")
	}
	if err == nil && pattern != "" && !strings.ContainsAny(pattern, "*?[") {
		err = fmt.Errorf("the path %s does not exist", path)
	}
	return root, pattern, err
}

// list returns the finished files, oldest first.
func (f *Folder) list() ([]entry, error) {
	starts := []string{f.single}
	if f.pattern != "" {
		var err error
		if starts, err = fs.Glob(os.DirFS(f.root), f.pattern); err != nil {
			return nil, fmt.Errorf("the pattern %q: %w", f.pattern, err)
		}
		starts = slices.DeleteFunc(starts, func(name string) bool { return slices.ContainsFunc(strings.Split(name, "/"), unfinished) })
	}
	if _, err := os.Stat(f.root); err != nil {
		return nil, err
	}
	var entries []entry
	for _, name := range starts {
		if err := f.walk(name, nil, &entries); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.modified, b.modified), strings.Compare(a.name, b.name))
	})
	return entries, nil
}

// walk follows symbolic links, which fs.WalkDir does not, but not in circles.
func (f *Folder) walk(name string, parents []fs.FileInfo, entries *[]entry) error {
	path := filepath.Join(f.root, name)
	info, err := os.Stat(path)
	var children []fs.DirEntry
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		*entries = append(*entries, entry{filepath.ToSlash(name), info.Size(), info.ModTime().UnixNano()})
	case info.IsDir() && !slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		children, err = os.ReadDir(path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, child := range children {
		if unfinished(child.Name()) {
			continue
		}
		if err := f.walk(filepath.Join(name, child.Name()), append(parents, info), entries); err != nil {
			return err
		}
	}
	return nil
}

// unfinished reports whether a name is one that writers and editors use until
// they rename the file. Reading it would count its rows twice.
func unfinished(name string) bool {
	hidden := name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=")
	return hidden || strings.HasSuffix(name, "~") || slices.Contains([]string{".tmp", ".part", ".crdownload"}, filepath.Ext(name))
}

// nullPartition stands for NULL in the name of a column=value folder.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// Partition returns the value that a column=value folder above the file gives
// the column, nil for NULL, and whether there is such a folder.
func (f *File) Partition(column string) ([]byte, bool) {
	parts := strings.Split(f.Name, "/")
	for _, part := range parts[:len(parts)-1] {
		key, value, found := strings.Cut(part, "=")
		switch {
		case !found || unescape(key) != column:
		case value == nullPartition:
			return nil, true
		default:
			return []byte(unescape(value)), true
		}
	}
	return nil, false
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text // a percent sign that a person typed
}

// PartitionName returns the name of a column=value folder, escaped as Hive
// does it. No value can make it more than one folder.
func PartitionName(column string, value types.Value) string {
	if value.IsNull() {
		return escape(column) + "=" + nullPartition
	}
	if value.Text() == nullPartition {
		return escape(column) + "=%5F" + nullPartition[1:] // or it would be read back as NULL
	}
	return escape(column) + "=" + escape(value.Text())
}

func escape(text string) string {
	var escaped strings.Builder
	for i, c := range []byte(text) {
		if c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^<>|~", c) >= 0 || c == '.' && (i == 0 || unfinished("x"+text[i:])) {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}
