package spark

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/connect"
	"github.com/egret/egret/backends/spark/internal/lower"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/internal/pause"
)

// An audit finds the watched files that have changed since Spark listed them.
// Spark reads a file once, so it would never see the rest of a half-written one.
type audit struct {
	session *connect.Session
	// folder is the job's, and record what is saved in it.
	folder  string
	record  backends.Record
	sources []lower.Folder
}

// A change is a file whose time is not the one in a query's log of its source.
type change struct {
	source, file, modified string
	// log is the URL of the log's file, and entry the number of the listing that found the file.
	log   string
	entry int64
}

func (c change) explain() string {
	return fmt.Sprintf("source %q: %s changed after Spark had found it, and Spark reads a file only once, so rows may be missing; "+
		"put those in a new file and remove this one, and in future write a file under a name that starts with . or _ and then rename it",
		c.source, unescaped(c.file))
}

// repeat audits until ctx ends, which is no error, or until a file has changed.
func (a audit) repeat(ctx context.Context, log *slog.Logger) error {
	const shortestPause, restPerWork = 10 * time.Second, 50
	for wait := shortestPause; pause.For(ctx, wait) == nil; {
		start := time.Now()
		changes, err := a.changes(ctx)
		if len(changes) > 0 {
			return errors.New(changes[0].explain())
		}
		if wait = max(shortestPause, restPerWork*time.Since(start)); err != nil && ctx.Err() == nil {
			log.WarnContext(ctx, "the watched files could not be checked for changes", "cause", err)
			wait = shortestPause
		}
	}
	return nil
}

// beforeResuming refuses a change to a file that has been read. One that is still
// to be read, as when a bad record has been mended, is noted in the record.
func (a audit) beforeResuming(ctx context.Context) (noted bool, err error) {
	changes, err := a.changes(ctx)
	if err != nil {
		return false, err
	}
	read := map[string]int64{} // by log
	for _, c := range changes {
		log := c.log[:strings.LastIndex(c.log, "/")]
		if _, known := read[log]; !known {
			if read[log], err = a.lastRead(ctx, log); err != nil {
				return false, err
			}
		}
		if c.entry > read[log] {
			a.record.Engine[mendedKey+c.file], noted = c.modified, true
		}
	}
	if i := slices.IndexFunc(changes, func(c change) bool { return !a.mended(c) }); i >= 0 {
		return false, backends.Refusef("%s", changes[i].explain())
	}
	return noted, nil
}

func (a audit) mended(c change) bool { return a.record.Engine[mendedKey+c.file] == c.modified }

func (a audit) changes(ctx context.Context) (changes []change, err error) {
	// Spark spells a local URL with one slash or with three.
	plain := func(url string) string { return "regexp_replace(" + url + ", ':/+', ':/')" }
	entries := rel.Select(a.read(lower.Literally(a.folder)+"/"+lower.CheckpointFolder+"/*/sources/*/[0-9]*"),
		rel.As("from_json(value, 'path STRING, timestamp BIGINT, batchId BIGINT')", "entry"), rel.As("_metadata.file_path", "log"))
	for _, source := range a.sources {
		if source.Watched == nil {
			continue
		}
		files := rel.Select(source.Watched, rel.As(plain("_metadata.file_path"), "file"), rel.As("unix_millis(_metadata.file_modification_time)", "modified"))
		changed := rel.Join(pb.JoinType_JOIN_TYPE_INNER, files, entries, "file = "+plain("entry.path")+" AND modified <> entry.timestamp")
		rows, err := texts(ctx, a.session, rel.Select(changed, []rel.Column{{SQL: "file"}, {SQL: "modified"}, {SQL: "log"}, {SQL: "entry.batchId"}}...))
		if err != nil && !connect.HasClass(err, "PATH_NOT_FOUND") {
			return nil, err
		}
		for _, row := range rows {
			if c := (change{source.Source, row[0], row[1], row[2], number(row[3])}); !a.mended(c) {
				changes = append(changes, c)
			}
		}
	}
	return changes, nil
}

// lastRead returns the last entry of a source's log that its query has committed, or -1.
func (a audit) lastRead(ctx context.Context, log string) (int64, error) {
	checkpoint := lower.Literally(unescaped(log[:strings.LastIndex(log, "/sources/")]))
	last, err := numbers(ctx, a.session, rel.Aggregate(rel.Select(a.read(checkpoint+"/commits/[0-9]*"), rel.As("try_cast(_metadata.file_name AS BIGINT)", "batch")),
		nil, []rel.Column{{SQL: "max(batch)"}}))
	if connect.HasClass(err, "PATH_NOT_FOUND") {
		return -1, nil
	} else if err != nil {
		return 0, err
	}
	// After a version and the batch's settings there is a line for each source, which is "-" before its first file.
	lines, err := texts(ctx, a.session, a.read(fmt.Sprint(checkpoint, "/offsets/", last[0])))
	line := 2 + int(number(path.Base(log)))
	if err != nil || line >= len(lines) || lines[line][0] == "-" {
		return -1, err
	}
	var offset struct{ LogOffset int64 }
	err = json.Unmarshal([]byte(lines[line][0]), &offset)
	return offset.LogOffset, err
}

// read gives the lines of files that a running query may remove meanwhile.
func (audit) read(glob string) *pb.Relation {
	return rel.Read(&pb.DataSource{Format: "text", Paths: []string{glob}, Options: map[string]string{"ignoreMissingFiles": "true"}}, false)
}

// unescaped turns a file's URL into the path that Spark takes for it.
func unescaped(fileURL string) string {
	text, _ := url.PathUnescape(fileURL) // Spark has escaped it
	return text
}
