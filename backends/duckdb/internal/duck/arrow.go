//go:build cgo

package duck

import (
	"database/sql/driver"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
)

// Append adds what the driver read to a builder of the Arrow form of t. The
// commonest kinds go straight in, and the rest by way of [Value].
func Append(builder array.Builder, t types.Type, from driver.Value) error {
	switch b := builder.(type) {
	case *array.Int32Builder:
		if n, ok := from.(int32); ok {
			b.Append(n)
			return nil
		}
	case *array.Int64Builder:
		if n, ok := from.(int64); ok {
			b.Append(n)
			return nil
		}
	case *array.Float64Builder:
		if f, ok := from.(float64); ok {
			b.Append(f)
			return nil
		}
	case *array.StringBuilder:
		if text, ok := from.(string); ok {
			b.Append(text)
			return nil
		}
	case *array.TimestampBuilder:
		if at, ok := from.(time.Time); ok {
			b.Append(arrow.Timestamp(at.UnixMicro()))
			return nil
		}
	}
	value, err := Value(t, from)
	if err == nil {
		arrowconv.Append(builder, value)
	}
	return err
}
