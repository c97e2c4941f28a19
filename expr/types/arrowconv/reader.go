package arrowconv

import (
	"cmp"
	"iter"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/egret/egret/expr/types"
)

// NewRecordReader returns a reader of records in the [Schema] of schema, as an
// engine's Query does. Each record must stay valid until the next is asked for,
// and an error ends them. Free is called once: after the last record, or on the
// reader's last Release if that comes first.
func NewRecordReader(schema types.Schema, records iter.Seq2[arrow.Record, error], free func() error) array.RecordReader {
	r := &recordReader{schema: Schema(schema), free: free}
	r.next, r.stop = iter.Pull2(records)
	r.Retain()
	return r
}

type recordReader struct {
	schema *arrow.Schema
	next   func() (arrow.Record, error, bool)
	stop   func()
	// free is nil once it has been called.
	free func() error

	references atomic.Int64
	record     arrow.Record
	err        error
}

func (r *recordReader) Schema() *arrow.Schema { return r.schema }
func (r *recordReader) Record() arrow.Record  { return r.record }
func (r *recordReader) Err() error            { return r.err }
func (r *recordReader) Retain()               { r.references.Add(1) }

func (r *recordReader) Release() {
	if r.references.Add(-1) == 0 {
		r.end(nil)
	}
}

func (r *recordReader) Next() bool {
	record, err, more := r.next()
	if r.record = record; err != nil || !more {
		r.end(err)
	}
	return r.record != nil
}

func (r *recordReader) end(err error) {
	if r.free != nil {
		r.stop()
		r.record, r.err, r.free = nil, cmp.Or(err, r.free()), nil
	}
}
