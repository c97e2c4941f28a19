package spark

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/connect"
	"github.com/egret/egret/backends/spark/internal/lower"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
)

// The client may have no way to the folder of saved state, so it is read and
// written through Spark.

const (
	revisionKey = "revision"
	queryKey    = "query "
	folderKey   = "folder "
	// mendedKey leads the URL of a file that changed before it was read, and gives its time then.
	mendedKey = "mended "
)

func (e *engine) stateFolder(ctx context.Context, session *connect.Session) (string, error) {
	if e.target.State != "" {
		return e.target.State, nil
	}
	warehouse, err := session.Get(ctx, "spark.sql.warehouse.dir")
	return strings.TrimRight(warehouse, "/") + "/egret", err
}

func recordFolder(jobFolder string) string { return jobFolder + "/record" }

// loadRecord returns the latest revision of a job's record, or nil.
func loadRecord(ctx context.Context, session *connect.Session, folder string) (*backends.Record, error) {
	lines, err := texts(ctx, session, lower.ReadOwn("text", recordFolder(folder), "", false))
	if connect.HasClass(err, "PATH_NOT_FOUND") {
		return nil, nil
	}
	var latest *backends.Record
	for _, line := range lines {
		record, err := backends.ParseRecord([]byte(line[0]))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", recordFolder(folder), err)
		}
		if latest == nil || revision(record) > revision(*latest) {
			latest = &record
		}
	}
	return latest, err
}

// revision is 0 for a record with none, which is the oldest.
func revision(record backends.Record) int64 { return number(record.Engine[revisionKey]) }

// nextRecord returns what to save for a start, and whether it says anything new.
// It refuses a job that the saved state does not fit.
func nextRecord(record backends.Record, saved *backends.Record, program *lower.Program) (next backends.Record, changed bool, err error) {
	record.Engine = map[string]string{}
	if saved != nil {
		if err := record.Resumes(*saved); err != nil {
			return record, false, err
		}
		maps.Copy(record.Engine, saved.Engine)
	}
	for _, q := range program.Queries {
		identity, known := record.Engine[queryKey+q.Name]
		if known && identity != q.Identity {
			return record, false, &backends.StateError{Job: record.Job, Step: "query " + q.Name, Reason: "reads other steps or writes to another folder or table"}
		}
		record.Engine[queryKey+q.Name], changed = q.Identity, changed || !known
	}
	for _, folder := range program.Folders {
		if folder.Watched == nil {
			continue
		}
		// Spark knows a file by its whole path, so it would read a moved one again.
		path := strings.TrimRight(folder.Path, "/")
		before, known := record.Engine[folderKey+folder.Source]
		if known && before != path {
			return record, false, &backends.StateError{Job: record.Job, Step: fmt.Sprintf("source %q", folder.Source), Reason: "reads " + path + " and no longer " + before}
		}
		record.Engine[folderKey+folder.Source], changed = path, changed || !known
	}
	record.Engine[revisionKey] = strconv.FormatInt(revision(record)+1, 10)
	return record, changed, nil
}

// saveRecord adds a file, since replacing one is not atomic.
func saveRecord(ctx context.Context, session *connect.Session, folder string, record backends.Record) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return write(ctx, session, &pb.WriteOperation{
		Input:  rel.Coalesce(rel.Select(rel.Range(1), rel.As(rel.String(string(data)), "value"))),
		Source: new("text"), Mode: pb.SaveMode_SAVE_MODE_APPEND, Destination: &pb.WriteOperation_Path{Path: recordFolder(folder)},
	})
}

// erase leaves a folder empty. Connect cannot delete, but it can overwrite.
func erase(ctx context.Context, session *connect.Session, folder string) error {
	return writeNothing(ctx, session, folder, pb.SaveMode_SAVE_MODE_OVERWRITE)
}

func makeFolder(ctx context.Context, session *connect.Session, folder string) error {
	return writeNothing(ctx, session, folder, pb.SaveMode_SAVE_MODE_APPEND)
}

func writeNothing(ctx context.Context, session *connect.Session, folder string, mode pb.SaveMode) error {
	return write(ctx, session, &pb.WriteOperation{
		Input:  rel.Coalesce(rel.With(rel.Range(0), rel.As("''", "value"))),
		Source: new("text"), Mode: mode, Destination: &pb.WriteOperation_Path{Path: folder},
		PartitioningColumns: []string{"id"}, // without partitions Spark writes an empty file
		Options:             map[string]string{"partitionOverwriteMode": "static", "mapreduce.fileoutputcommitter.marksuccessfuljobs": "false"},
	})
}

func write(ctx context.Context, session *connect.Session, operation *pb.WriteOperation) error {
	_, err := session.Run(ctx, &pb.Command{Kind: &pb.Command_WriteOperation{WriteOperation: operation}})
	return err
}

// exists reports whether a glob matches anything.
func exists(ctx context.Context, session *connect.Session, glob string) (bool, error) {
	err := session.Analyze(ctx, rel.Read(&pb.DataSource{Format: "text", Paths: []string{glob}}, false))
	if connect.HasClass(err, "PATH_NOT_FOUND") {
		return false, nil
	}
	return err == nil, err
}

// checkUnclaimed refuses a sink folder that holds the log of another stream.
// Spark would skip each new batch whose number is in that log, and its readers
// would not see a batch job's files.
func checkUnclaimed(ctx context.Context, session *connect.Session, q *lower.Query) error {
	if q.Sink == nil || q.Outbox != "" {
		return nil
	}
	folder := q.Stream.GetPath() + q.Batch.GetPath()
	if table := q.Stream.GetTableName() + q.Batch.GetTable().GetTableName(); table != "" {
		var err error
		if folder, err = tableFolder(ctx, session, table); err != nil {
			return err
		}
	}
	if folder == "" {
		return nil
	}
	claimed, err := exists(ctx, session, lower.Literally(folder)+"/_spark_metadata/[0-9]*")
	if claimed {
		return backends.Refusef("sink %s: %s holds the output of an earlier Spark stream, whose _spark_metadata would hide new rows; write elsewhere, or move that output away",
			q.Sink.Name, folder)
	}
	return err
}

// tableFolder returns "" for a table that does not exist yet.
func tableFolder(ctx context.Context, session *connect.Session, table string) (folder string, err error) {
	lines, err := texts(ctx, session, rel.SQL("DESCRIBE EXTENDED "+table))
	if connect.HasClass(err, "TABLE_OR_VIEW_NOT_FOUND") {
		return "", nil
	}
	for _, line := range lines {
		if line[0] == "Location" && strings.Contains(line[1], "/") {
			folder = line[1]
		}
	}
	return folder, err
}
