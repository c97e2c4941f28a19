package spark

import (
	"context"
	"iter"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/google/uuid"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/connect"
	"github.com/egret/egret/backends/spark/internal/pb"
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
	return arrowconv.NewRecordReader(q.Sink.Schema, func(yield func(arrow.Record, error) bool) {
		for record, err := range records(ctx, session, q.Input, q.Sink.Schema) {
			if !yield(record, failure(d.Plan.Name, err)) {
				return
			}
		}
	}, func() error {
		e.driving.Go(func() { e.release(ctx, session) }) // the caller need not wait for it
		return nil
	}), nil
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

// number reads what Spark or Egret wrote as an integer. It gives 0 for "".
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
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
