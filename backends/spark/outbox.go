package spark

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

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
	waiting := rel.Where(outbox, fmt.Sprintf("%s > %d", lower.BatchColumn, cursor))
	batches, err := numbers(ctx, f.session, rel.Aggregate(rel.Coalesce(waiting), []rel.Column{{SQL: lower.BatchColumn}}, nil))
	if err != nil {
		return err
	}
	slices.Sort(batches)
	for _, batch := range batches {
		rows := rel.Select(rel.Where(outbox, fmt.Sprintf("%s = %d", lower.BatchColumn, batch)), rel.Column{SQL: rel.Ident(lower.RowColumn) + ".*"})
		if err := f.receivers[q].receive(ctx, batch, records(ctx, f.session, rows, q.Sink.Schema)); err != nil {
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

func (f *follower) cursor() (int64, error) {
	f.engine.cursors.Lock()
	defer f.engine.cursors.Unlock()
	record, err := f.cursorRecord()
	cursor, _ := strconv.ParseInt(record.Engine[f.query.Outbox], 10, 64) // with none, every batch is looked at
	return cursor, err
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
