// Package arrowconv converts between Egret's rows and Arrow records.
//
// Every backend returns results in the one Arrow schema that [Schema] gives.
package arrowconv

import (
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/egret/egret/expr/types"
)

var scalarTypes = map[types.Kind]arrow.DataType{
	types.KindBool:     arrow.FixedWidthTypes.Boolean,
	types.KindInt32:    arrow.PrimitiveTypes.Int32,
	types.KindInt64:    arrow.PrimitiveTypes.Int64,
	types.KindFloat32:  arrow.PrimitiveTypes.Float32,
	types.KindFloat64:  arrow.PrimitiveTypes.Float64,
	types.KindString:   arrow.BinaryTypes.String,
	types.KindBytes:    arrow.BinaryTypes.Binary,
	types.KindDate:     arrow.FixedWidthTypes.Date32,
	types.KindTime:     arrow.FixedWidthTypes.Timestamp_us,
	types.KindInterval: arrow.FixedWidthTypes.Duration_ms,
}

// Schema returns the Arrow form of a schema. Every field is nullable.
func Schema(schema types.Schema) *arrow.Schema { return arrow.NewSchema(fields(schema), nil) }

func fields(schema types.Schema) []arrow.Field {
	fields := make([]arrow.Field, len(schema))
	for i, field := range schema {
		fields[i] = arrow.Field{Name: field.Name, Type: Type(field.Type), Nullable: true}
	}
	return fields
}

// Type returns the Arrow form of a type. A time is a timestamp of microseconds
// in UTC, a date is date32, an interval is a duration of milliseconds and a
// decimal is decimal128.
func Type(t types.Type) arrow.DataType {
	switch t.Kind() {
	case types.KindDecimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision()), Scale: int32(t.Scale())}
	case types.KindArray:
		return arrow.ListOf(Type(t.Elem()))
	case types.KindMap:
		return arrow.MapOf(Type(t.Key()), Type(t.Elem()))
	case types.KindStruct:
		return arrow.StructOf(fields(t.Fields())...)
	default:
		return scalarTypes[t.Kind()]
	}
}

// holders has the type that holds each Arrow type without parameters.
var holders = map[arrow.Type]types.Type{
	arrow.BOOL: types.Bool,
	arrow.INT8: types.Int32, arrow.INT16: types.Int32, arrow.INT32: types.Int32, arrow.UINT8: types.Int32, arrow.UINT16: types.Int32,
	arrow.INT64: types.Int64, arrow.UINT32: types.Int64, arrow.UINT64: types.Decimal(20, 0),
	arrow.FLOAT32: types.Float32, arrow.FLOAT64: types.Float64,
	arrow.STRING: types.String, arrow.LARGE_STRING: types.String, arrow.STRING_VIEW: types.String, arrow.NULL: types.String,
	arrow.BINARY: types.Bytes, arrow.LARGE_BINARY: types.Bytes, arrow.BINARY_VIEW: types.Bytes, arrow.FIXED_SIZE_BINARY: types.Bytes,
	arrow.DATE32: types.Date, arrow.DATE64: types.Date, arrow.TIMESTAMP: types.Time, arrow.DURATION: types.Interval,
}

// SchemaOf returns the schema that holds the values of an Arrow schema.
func SchemaOf(schema *arrow.Schema) (types.Schema, error) { return schemaOf(schema.Fields()) }

func schemaOf(fields []arrow.Field) (types.Schema, error) {
	schema := make(types.Schema, len(fields))
	for i, field := range fields {
		t, err := typeOf(field.Type)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
		schema[i] = types.Field{Name: field.Name, Type: t}
	}
	return schema, nil
}

func typeOf(dataType arrow.DataType) (types.Type, error) {
	switch t := dataType.(type) {
	case *arrow.Decimal128Type:
		decimal := types.Decimal(int(t.Precision), int(t.Scale))
		return decimal, decimal.Validate()
	case *arrow.DictionaryType:
		return typeOf(t.ValueType)
	case *arrow.MapType:
		entry, err := schemaOf([]arrow.Field{t.KeyField(), t.ItemField()})
		if err != nil {
			return types.Type{}, err
		}
		return types.Map(entry[0].Type, entry[1].Type), nil
	case arrow.ListLikeType:
		elem, err := typeOf(t.Elem())
		return types.Array(elem), err
	case *arrow.StructType:
		schema, err := schemaOf(t.Fields())
		return types.Struct(schema...), err
	}
	if t, ok := holders[dataType.ID()]; ok {
		return t, nil
	}
	return types.Type{}, fmt.Errorf("no column type holds Arrow's %s", dataType)
}
