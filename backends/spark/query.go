package spark

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/google/uuid"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/connect"
	"github.com/egret/egret/backends/spark/internal/lower"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
)

func (e *engine) Query(ctx context.Context, d backends.Deployment) (array.RecordReader, error) {
	session := e.client.Session(uuid.New())
	program, _, err := e.prepare(ctx, session, d)
	if err == nil {
		err = setUp(ctx, session, program)
	}
	if err != nil {
		e.release(ctx, session)
		return nil, err
	}
	q := program.Queries[0]
	next, stop := iter.Pull2(records(ctx, session, q.Input, q.Sink.Schema))
	r := &reader{job: d.Plan.Name, schema: arrowconv.Schema(q.Sink.Schema), next: next, close: func() {
		stop()
		e.release(ctx, session)
	}}
	r.Retain()
	return r, nil
}

// records yields the rows of a relation in Egret's Arrow schema, with no empty
// record. Each is valid until the next.
func records(ctx context.Context, session *connect.Session, relation *pb.Relation, schema types.Schema) iter.Seq2[arrow.Record, error] {
	return func(yield func(arrow.Record, error) bool) {
		for record, err := range session.Records(ctx, relation) {
			if err == nil {
				if record.NumRows() == 0 {
					continue
				}
				record, err = arrowconv.Conform(schema, record)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			more := yield(record, nil)
			record.Release()
			if !more {
				return
			}
		}
	}
}

type reader struct {
	job    string
	schema *arrow.Schema
	next   func() (arrow.Record, error, bool)
	close  func()

	references atomic.Int64
	record     arrow.Record
	err        error
}

func (r *reader) Schema() *arrow.Schema { return r.schema }
func (r *reader) Record() arrow.Record  { return r.record }
func (r *reader) Err() error            { return r.err }
func (r *reader) Retain()               { r.references.Add(1) }

func (r *reader) Release() {
	if r.references.Add(-1) == 0 {
		r.close()
	}
}

func (r *reader) Next() bool {
	record, err, more := r.next()
	if r.record = record; err != nil {
		r.err = failure(r.job, err)
	}
	return more && err == nil
}

// failure describes what ended a job. The end of a context stays what it is.
func failure(job string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if raised := connect.Find(err, "USER_RAISED_EXCEPTION"); raised != nil {
		message := raised.Parameters["errorMessage"]
		if bad := lower.BadRecord(message); bad != nil {
			err = bad
		} else if message != "" {
			return &backends.Failure{Job: job, Cause: message, Err: err}
		}
	}
	if sessionLost(err) {
		err = fmt.Errorf("its Spark session has ended, as it does when the server restarts; run the job again to resume from its checkpoint: %w", err)
	}
	return &backends.Failure{Job: job, Cause: err.Error(), Err: err}
}

func sessionLost(err error) bool {
	return connect.HasClass(err, "INVALID_HANDLE.SESSION_CHANGED") || connect.HasClass(err, "INVALID_HANDLE.SESSION_NOT_FOUND") ||
		connect.HasClass(err, "INVALID_HANDLE.SESSION_CLOSED")
}

// texts returns the rows of a small relation as text, with "" for NULL.
func texts(ctx context.Context, session *connect.Session, relation *pb.Relation) (rows [][]string, err error) {
	for record, err := range session.Records(ctx, relation) {
		if err != nil {
			return nil, err
		}
		for i := range int(record.NumRows()) {
			row := make([]string, record.NumCols())
			for j, column := range record.Columns() {
				if column.IsValid(i) {
					row[j] = column.ValueStr(i)
				}
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// numbers returns the values of a small relation of one BIGINT column.
func numbers(ctx context.Context, session *connect.Session, relation *pb.Relation) (values []int64, err error) {
	for record, err := range session.Records(ctx, relation) {
		if err != nil {
			return nil, err
		}
		if column, ok := record.Column(0).(*array.Int64); ok {
			values = append(values, column.Int64Values()...)
		}
	}
	return values, nil
}

func (e *engine) Tables(ctx context.Context) (tables []connectors.Table, err error) {
	err = e.scratch(ctx, func(session *connect.Session) error {
		databases, err := texts(ctx, session, rel.SQL("SHOW NAMESPACES"))
		if err != nil {
			return err
		}
		for _, database := range databases {
			// Spark has quoted the name where it needs that.
			listed, err := texts(ctx, session, rel.SQL("SHOW TABLES IN "+database[0]))
			if err != nil {
				return err
			}
			for _, table := range listed {
				tables = append(tables, connectors.Table{Database: table[0], Name: table[1]})
			}
		}
		return nil
	})
	return tables, err
}

func (e *engine) Schema(ctx context.Context, table connectors.Table) (schema types.Schema, err error) {
	err = e.scratch(ctx, func(session *connect.Session) error {
		for record, err := range session.Records(ctx, rel.Limit(rel.Table(lower.TableName(table), nil, false), 0)) {
			if err == nil {
				schema, err = arrowconv.SchemaOf(record.Schema())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return schema, err
}
