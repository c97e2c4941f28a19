//go:build cgo

package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/duck"
	"github.com/egret/egret/backends/duckdb/internal/folder"
	"github.com/egret/egret/backends/duckdb/internal/program"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// fileWriter stages a batch under a hidden name in the sink's own folder, so
// that delivery is a rename.
type fileWriter struct {
	codec.FileCopy
	db          *duck.DB
	root, id    string
	partitionBy []string
}

func openFileWriter(db *duck.DB, sink program.Sink, files connectors.Files, id string) (writer, error) {
	root, err := filepath.Abs(files.Path)
	if err == nil {
		err = os.MkdirAll(root, 0o777) //nolint:gosec // output is for others to read, as the umask allows
	}
	return fileWriter{sink.Files, db, root, id, files.PartitionBy}, err
}

func (fileWriter) close() {}

func (w fileWriter) hiddenPrefix() string { return ".egret-" + w.id + "-" }

func (w fileWriter) stage(ctx context.Context, query string, d *delivery) (err error) {
	hidden := fmt.Sprint(w.hiddenPrefix(), d.Batch)
	name := fmt.Sprintf("part-%s-%010d", w.id, d.Batch)
	d.Folder = w.root
	if len(w.partitionBy) > 0 {
		err = w.stagePartitions(ctx, query, hidden, name, d)
	} else {
		d.Rows, err = w.copy(ctx, query, hidden, "USE_TMP_FILE false, WRITE_EMPTY_FILE false")
		d.Moves = []move{{hidden, name + "." + w.Extension}}
	}
	if err == nil && d.Rows > 0 {
		err = syncAll(w.root, d.Moves, func(m move) string { return m.From })
	}
	if err != nil {
		_ = os.RemoveAll(filepath.Join(w.root, hidden)) // frees a full disk; tidy would do it later
	}
	return err
}

func (w fileWriter) copy(ctx context.Context, query, to, options string) (int64, error) {
	return w.db.Count(ctx, fmt.Sprintf("COPY (\n%s\n) TO %s (%s, %s)", query, codec.Text(filepath.Join(w.root, to)), w.Options, options))
}

// stagePartitions has DuckDB split by a digest, and names the folders itself,
// as other engines would.
func (w fileWriter) stagePartitions(ctx context.Context, query, hidden, name string, d *delivery) error {
	const table, values = "egret_partitioned", codec.Partition + "_values"
	if err := w.db.Exec(ctx, "CREATE OR REPLACE TEMP TABLE "+table+" AS\n"+query); err != nil {
		return err
	}
	partitions, err := w.db.Rows(ctx, "SELECT DISTINCT "+codec.Partition+", "+values+" FROM "+table,
		types.Schema{{Name: "digest", Type: types.String}, {Name: "values", Type: types.Array(types.String)}})
	if err != nil || len(partitions) == 0 {
		return err
	}
	if d.Rows, err = w.copy(ctx, "SELECT * EXCLUDE ("+values+") FROM "+table, hidden, "PARTITION_BY ("+codec.Partition+")"); err != nil {
		return err
	}
	for _, partition := range partitions {
		from, to := filepath.Join(hidden, codec.Partition+"="+partition[0].Text()), ""
		for i, value := range partition[1].Elems() {
			part := folder.PartitionName(w.partitionBy[i], value)
			if len(part) > longestName {
				return fmt.Errorf("the value %.100q of column %q is too long to name a folder", value.Text(), w.partitionBy[i])
			}
			to = filepath.Join(to, part)
		}
		files, err := os.ReadDir(filepath.Join(w.root, from))
		if err != nil {
			return err
		}
		for i, file := range files {
			d.Moves = append(d.Moves, move{filepath.Join(from, file.Name()), filepath.Join(to, fmt.Sprintf("%s-%d.%s", name, i, w.Extension))})
		}
	}
	return w.db.Exec(ctx, "DROP TABLE "+table)
}

// longestName is the most bytes in a file's name on common file systems.
const longestName = 255

// deliver takes a staged file that is missing as renamed before a crash. It
// looks in today's folder too, in case the folder has been moved since.
func (w fileWriter) deliver(_ context.Context, d delivery) error {
	for _, root := range slices.Compact([]string{d.Folder, w.root}) {
		var made []move
		for _, m := range d.Moves {
			from, to := filepath.Join(root, m.From), filepath.Join(root, m.To)
			if _, err := os.Lstat(from); errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil { //nolint:gosec // as for the root
				return err
			}
			if err := os.Rename(from, to); err != nil {
				return err
			}
			made = append(made, m)
		}
		if err := syncAll(root, made, func(m move) string { return filepath.Dir(m.To) }); err != nil {
			return err
		}
		if err := os.RemoveAll(filepath.Join(root, fmt.Sprint(w.hiddenPrefix(), d.Batch))); err != nil {
			return err
		}
	}
	return nil
}

func (w fileWriter) tidy() error {
	files, err := os.ReadDir(w.root)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), w.hiddenPrefix()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(w.root, file.Name())))
		}
	}
	return err
}

// syncAll makes a path of each move, and the folders from root down to it, survive a loss of power.
func syncAll(root string, moves []move, pathOf func(move) string) error {
	if runtime.GOOS == "windows" {
		return nil // it syncs neither a folder nor a file opened for reading
	}
	synced := map[string]bool{}
	for _, m := range moves {
		for path := pathOf(m); !synced[path]; path = filepath.Dir(path) {
			synced[path] = true
			file, err := os.Open(filepath.Join(root, path))
			if err == nil {
				err = errors.Join(file.Sync(), file.Close())
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
