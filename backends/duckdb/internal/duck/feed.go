//go:build cgo

package duck

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/egret/egret/expr/types"
)

// A Feed is rows in Go that SQL reads as the table function egret_feed().
// DuckDB's threads each take a block at a time.
type Feed struct {
	Columns types.Schema
	Blocks  int
	// Open returns a function that sets the next row of a block and reports
	// whether there was one.
	Open func(block int) func(*Row) bool
}

// Feed makes egret_feed() give the rows of feed, until the next call. Nil frees them.
func (db *DB) Feed(feed *Feed) { db.feed = feed }

// Fill makes a temporary table of rows, whose values have the schema's types.
func (db *DB) Fill(ctx context.Context, table string, schema types.Schema, rows []types.Row) error {
	db.Feed(&Feed{Columns: schema, Blocks: 1, Open: func(int) func(*Row) bool {
		rest := rows
		return func(row *Row) bool {
			if len(rest) == 0 {
				return false
			}
			for column, value := range rest[0] {
				row.SetValue(column, value)
			}
			rest = rest[1:]
			return true
		}
	}})
	defer db.Feed(nil)
	return db.Exec(ctx, "CREATE OR REPLACE TEMP TABLE "+table+" AS FROM egret_feed()")
}

// Row is the row of a feed that is being set.
type Row struct {
	chunk duckdb.DataChunk
	index int
	err   error
}

func set[T any](r *Row, column int, value T) {
	if err := duckdb.SetChunkValue(r.chunk, column, r.index, value); err != nil {
		r.err = err
	}
}

// SetInt32 sets an int32 column.
func (r *Row) SetInt32(column int, n int32) { set(r, column, n) }

// SetInt64 sets an int64 column.
func (r *Row) SetInt64(column int, n int64) { set(r, column, n) }

// SetFloat64 sets a float column.
func (r *Row) SetFloat64(column int, f float64) { set(r, column, f) }

// SetBytes sets a string or bytes column. A string that is not UTF-8 is NULL.
func (r *Row) SetBytes(column int, data []byte) { set(r, column, data) }

// SetNull sets a column of any type to NULL.
func (r *Row) SetNull(column int) { set[any](r, column, nil) }

// SetValue sets a column of the value's type.
func (r *Row) SetValue(column int, value types.Value) {
	// The commonest kinds are kept out of an interface, which would allocate.
	switch kind := value.Type().Kind(); {
	case value.IsNull():
		r.SetNull(column)
	case kind == types.KindInt32 || kind == types.KindInt64:
		set(r, column, value.Int())
	case kind == types.KindFloat64:
		set(r, column, value.Float())
	case kind == types.KindString:
		set(r, column, value.Text())
	case kind == types.KindTime:
		set(r, column, value.Time())
	default:
		set(r, column, driverValue(value))
	}
}

func (db *DB) registerFeed() error {
	return duckdb.RegisterTableUDF(db.conn, "egret_feed", duckdb.ParallelChunkTableFunction{
		BindArguments: func(map[string]any, ...any) (duckdb.ParallelChunkTableSource, error) {
			if db.feed == nil {
				return nil, errors.New("no rows are being fed")
			}
			scan := &feedScan{Feed: db.feed}
			for _, field := range db.feed.Columns {
				info, err := typeInfo(field.Type)
				if err != nil {
					return nil, err
				}
				scan.columns = append(scan.columns, duckdb.ColumnInfo{Name: field.Name, T: info})
			}
			return scan, nil
		},
	})
}

type feedScan struct {
	*Feed
	columns []duckdb.ColumnInfo
	taken   atomic.Int64
}

// blockScan is one thread's place in a feed.
type blockScan struct{ next func(*Row) bool }

func (s *feedScan) ColumnInfos() []duckdb.ColumnInfo   { return s.columns }
func (*feedScan) Cardinality() *duckdb.CardinalityInfo { return nil }
func (*feedScan) NewLocalState() any                   { return &blockScan{} }

func (s *feedScan) Init() duckdb.ParallelTableSourceInfo {
	s.taken.Store(0)
	return duckdb.ParallelTableSourceInfo{MaxThreads: max(1, s.Blocks)}
}

func (s *feedScan) FillChunk(local any, chunk duckdb.DataChunk) error {
	thread, row := local.(*blockScan), &Row{chunk: chunk}
	for capacity := duckdb.GetDataChunkCapacity(); row.index < capacity; {
		if thread.next != nil && thread.next(row) {
			row.index++
			continue
		}
		block := int(s.taken.Add(1) - 1)
		if thread.next = nil; block >= s.Blocks {
			break
		}
		thread.next = s.Open(block)
	}
	return errors.Join(row.err, chunk.SetSize(row.index))
}
