package spark

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/lower"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/expr/types"
)

// emptyOutbox delivers the micro-batches that Spark has committed, oldest first,
// and erases each. The cursor only saves looking at the files of erased batches
// again, so a process without it loses and repeats nothing.
func (f *follower) emptyOutbox(ctx context.Context) error {
	q := f.query
	cursor, err := f.cursor()
	if err != nil {
		return err
	}
	schema := types.Schema{{Name: lower.RowColumn, Type: types.Struct(q.Sink.Schema...)}, {Name: lower.BatchColumn, Type: types.Int64}}
	// Reading the folder goes by Spark's log of committed files, once there is one.
	if logged, err := exists(ctx, f.session, lower.Literally(q.Outbox)+"/_spark_metadata/[0-9]*"); !logged {
		return err
	}
	outbox := rel.Read(&pb.DataSource{
		Format: "parquet", Schema: dialect.Schema(schema), Paths: []string{lower.Literally(q.Outbox)},
		Options: map[string]string{"ignoreMissingFiles": "true"},
	}, false)
	batches, err := f.waiting(ctx, rel.Where(outbox, fmt.Sprintf("%s > %d", lower.BatchColumn, cursor)))
	if err != nil {
		return err
	}
	for _, batch := range slices.Sorted(maps.Keys(batches)) {
		var pages []page
		for _, files := range paginate(batches[batch]) {
			rows := rel.Where(outbox, fmt.Sprintf("%s = %d AND _metadata.file_name IN (%s)", lower.BatchColumn, batch, strings.Join(files, ", ")))
			pages = append(pages, records(ctx, f.session, rel.Select(rows, rel.Column{SQL: rel.Ident(lower.RowColumn) + ".*"}), q.Sink.Schema))
		}
		if err := f.receivers[q].receive(ctx, batch, pages); err != nil {
			return err
		}
		if err := erase(ctx, f.session, fmt.Sprintf("%s/%s=%d", q.Outbox, lower.BatchColumn, batch)); err != nil {
			return err
		}
		if err := f.saveCursor(batch); err != nil {
			return err
		}
	}
	return nil
}

// waiting returns the count of rows in each file, by micro-batch and then by name.
func (f *follower) waiting(ctx context.Context, rows *pb.Relation) (map[int64]map[string]int64, error) {
	keys := []rel.Column{{SQL: lower.BatchColumn}, {SQL: "file"}}
	named := rel.Select(rows, keys[0], rel.As("_metadata.file_name", "file"))
	files, err := texts(ctx, f.session, rel.Aggregate(rel.Coalesce(named), keys, []rel.Column{{SQL: "COUNT(*)"}}))
	batches := map[int64]map[string]int64{}
	for _, file := range files {
		batch := number(file[0])
		if batches[batch] == nil {
			batches[batch] = map[string]int64{}
		}
		batches[batch][file[1]] = number(file[2])
	}
	return batches, err
}

// paginate groups a micro-batch's files, and quotes their names. It goes only by
// what was committed, so a page has the same rows whenever it is delivered.
func paginate(rowsByFile map[string]int64) (pages [][]string) {
	var room int64
	for _, file := range slices.Sorted(maps.Keys(rowsByFile)) {
		if rowsByFile[file] > room {
			pages, room = append(pages, nil), lower.PageRows
		}
		pages[len(pages)-1], room = append(pages[len(pages)-1], rel.String(file)), room-rowsByFile[file]
	}
	return pages
}

func (f *follower) cursor() (int64, error) {
	f.engine.cursors.Lock()
	defer f.engine.cursors.Unlock()
	record, err := f.cursorRecord()
	return number(record.Engine[f.query.Outbox]), err // with none, every batch is looked at
}

func (f *follower) saveCursor(batch int64) error {
	f.engine.cursors.Lock()
	defer f.engine.cursors.Unlock()
	record, err := f.cursorRecord()
	if err != nil {
		return err
	}
	record.Engine[f.query.Outbox] = strconv.FormatInt(batch, 10)
	return f.engine.target.Records.Save(record)
}

func (f *follower) cursorRecord() (backends.Record, error) {
	record, err := f.engine.target.Records.Load(f.job)
	if errors.Is(err, backends.ErrNotFound) {
		record, err = backends.Record{Format: backends.RecordFormat, Job: f.job}, nil
	}
	if record.Engine == nil {
		record.Engine = map[string]string{}
	}
	return record, err
}
