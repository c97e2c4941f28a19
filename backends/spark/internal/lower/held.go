package lower

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
)

// held sends rows that the program holds. For a stream they go through a file,
// which ends with a tick.
func (l *lowering) held(n *plan.Source, given []types.Row) *pb.Relation {
	rows, err := usedFields(n, given)
	schema := n.Fields
	if !n.Complete {
		schema = append(slices.Clip(schema), types.Field{Name: l.helper("tick").name, Type: types.Bool})
		rows = withLastTick(n.Fields, rows)
	}
	var data []byte
	if err == nil {
		data, err = arrowStream(schema, rows)
	}
	if err != nil {
		l.refuse(n, "%v", err)
	}
	if n.Complete {
		return rel.Local(data)
	}
	path := l.folder("input", safeName(n.Name))
	l.program.Inputs = append(l.program.Inputs, &pb.WriteOperation{
		Input: rel.Coalesce(rel.Local(data)), Source: new("parquet"), Mode: pb.SaveMode_SAVE_MODE_OVERWRITE,
		Destination: &pb.WriteOperation_Path{Path: path},
	})
	return ReadOwn("parquet", path, dialect.Schema(schema), true)
}

// usedFields keeps the values of a source's Fields, checked and with the event time cut.
func usedFields(n *plan.Source, given []types.Row) ([]types.Row, error) {
	rows := make([]types.Row, len(given))
	for _, field := range n.Fields {
		column := n.Declared.Index(field.Name)
		for i, row := range given {
			if len(row) != len(n.Declared) {
				return nil, fmt.Errorf("row %d has %d values for %d columns", i+1, len(row), len(n.Declared))
			}
			value, err := row[column].Convert(field.Type)
			switch {
			case err != nil:
				return nil, fmt.Errorf("row %d, column %q: %w", i+1, field.Name, err)
			case value.IsNull() && required(n, field):
				return nil, fmt.Errorf("row %d has no value for column %q", i+1, field.Name)
			case field.Name == n.EventTime:
				value = types.TimeValue(value.Time().Truncate(time.Millisecond))
			}
			rows[i] = append(rows[i], withoutIntervals(value))
		}
	}
	return rows, nil
}

func withLastTick(fields types.Schema, rows []types.Row) []types.Row {
	for i := range rows {
		rows[i] = append(rows[i], types.BoolValue(false))
	}
	var last types.Row
	for _, field := range fields {
		last = append(last, types.Null(field.Type))
	}
	return append(rows, append(last, types.BoolValue(true)))
}

func arrowStream(schema types.Schema, rows []types.Row) ([]byte, error) {
	record, err := arrowconv.Record(mapLeaves(types.Struct(schema...), intervalAsNumber).Fields(), rows)
	if err != nil {
		return nil, err
	}
	defer record.Release()
	var data bytes.Buffer
	writer := ipc.NewWriter(&data, ipc.WithSchema(record.Schema()))
	err = errors.Join(writer.Write(record), writer.Close())
	return data.Bytes(), err
}

// withoutIntervals returns a value as Spark holds it.
func withoutIntervals(v types.Value) types.Value {
	t := mapLeaves(v.Type(), intervalAsNumber)
	switch {
	case t.Equal(v.Type()):
		return v
	case v.IsNull():
		return types.Null(t)
	case !t.IsNested():
		return types.Int64Value(v.Int())
	}
	elems := slices.Clone(v.Elems())
	for i := range elems {
		elems[i] = withoutIntervals(elems[i])
	}
	return types.NestedValue(t, elems...)
}

func intervalAsNumber(t types.Type) types.Type {
	if t == types.Interval {
		return types.Int64
	}
	return t
}
