//go:build cgo

package duck

import (
	"database/sql/driver"
	"fmt"
	"math/big"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/egret/egret/expr/types"
)

var flatTypes = map[types.Kind]duckdb.Type{
	types.KindBool:     duckdb.TYPE_BOOLEAN,
	types.KindInt32:    duckdb.TYPE_INTEGER,
	types.KindInt64:    duckdb.TYPE_BIGINT,
	types.KindFloat32:  duckdb.TYPE_FLOAT,
	types.KindFloat64:  duckdb.TYPE_DOUBLE,
	types.KindString:   duckdb.TYPE_VARCHAR,
	types.KindBytes:    duckdb.TYPE_BLOB,
	types.KindDate:     duckdb.TYPE_DATE,
	types.KindTime:     duckdb.TYPE_TIMESTAMP,
	types.KindInterval: duckdb.TYPE_BIGINT,
}

func typeInfo(t types.Type) (duckdb.TypeInfo, error) {
	switch t.Kind() {
	case types.KindDecimal:
		return duckdb.NewDecimalInfo(uint8(t.Precision()), uint8(t.Scale()))
	case types.KindArray, types.KindMap:
		element, err := typeInfo(t.Elem())
		if err != nil {
			return nil, err
		}
		if t.Kind() == types.KindArray {
			return duckdb.NewListInfo(element)
		}
		key, err := typeInfo(t.Key())
		if err != nil {
			return nil, err
		}
		return duckdb.NewMapInfo(key, element)
	case types.KindStruct:
		entries := make([]duckdb.StructEntry, len(t.Fields()))
		for i, field := range t.Fields() {
			info, err := typeInfo(field.Type)
			if err == nil {
				entries[i], err = duckdb.NewStructEntry(info, field.Name)
			}
			if err != nil {
				return nil, err
			}
		}
		return duckdb.NewStructInfo(entries[0], entries[1:]...)
	default:
		return duckdb.NewTypeInfo(flatTypes[t.Kind()])
	}
}

// holders gives the narrowest of Egret's types that holds each of DuckDB's.
var holders = map[duckdb.Type]types.Type{
	duckdb.TYPE_BOOLEAN: types.Bool,
	duckdb.TYPE_TINYINT: types.Int32, duckdb.TYPE_SMALLINT: types.Int32, duckdb.TYPE_INTEGER: types.Int32,
	duckdb.TYPE_UTINYINT: types.Int32, duckdb.TYPE_USMALLINT: types.Int32,
	duckdb.TYPE_UINTEGER: types.Int64, duckdb.TYPE_BIGINT: types.Int64,
	duckdb.TYPE_UBIGINT: types.Decimal(20, 0), duckdb.TYPE_HUGEINT: types.Decimal(types.MaxPrecision, 0),
	duckdb.TYPE_FLOAT: types.Float32, duckdb.TYPE_DOUBLE: types.Float64,
	duckdb.TYPE_VARCHAR: types.String, duckdb.TYPE_ENUM: types.String, duckdb.TYPE_UUID: types.String,
	duckdb.TYPE_BLOB: types.Bytes, duckdb.TYPE_DATE: types.Date,
	duckdb.TYPE_TIMESTAMP: types.Time, duckdb.TYPE_TIMESTAMP_TZ: types.Time,
	duckdb.TYPE_TIMESTAMP_S: types.Time, duckdb.TYPE_TIMESTAMP_MS: types.Time, duckdb.TYPE_TIMESTAMP_NS: types.Time,
}

func typeOf(info duckdb.TypeInfo) types.Type {
	switch details := info.Details().(type) {
	case *duckdb.DecimalDetails:
		return types.Decimal(int(details.Width), int(details.Scale))
	case *duckdb.ListDetails:
		return types.Array(typeOf(details.Child))
	case *duckdb.ArrayDetails:
		return types.Array(typeOf(details.Child))
	case *duckdb.MapDetails:
		return types.Map(typeOf(details.Key), typeOf(details.Value))
	case *duckdb.StructDetails:
		fields := make(types.Schema, len(details.Entries))
		for i, entry := range details.Entries {
			fields[i] = types.Field{Name: entry.Name(), Type: typeOf(entry.Info())}
		}
		return types.Struct(fields...)
	}
	return holders[info.InternalType()]
}

// Value returns what the driver read as a value of type t. It is an error for
// DuckDB to give another type, so that a slip in the SQL cannot pass unseen.
func Value(t types.Type, from driver.Value) (value types.Value, err error) {
	switch v := from.(type) {
	case nil:
		return types.Null(t), nil
	case bool:
		value = types.BoolValue(v)
	case int32:
		value = types.Int32Value(v)
	case int64:
		if value = types.Int64Value(v); t == types.Interval {
			value = types.IntervalMillis(v)
		}
	case *big.Int:
		value = types.DecimalValue(types.Decimal(types.MaxPrecision, 0), v)
	case float32:
		value = types.Float32Value(v)
	case float64:
		value = types.Float64Value(v)
	case duckdb.Decimal:
		value = types.DecimalValue(types.Decimal(int(v.Width), int(v.Scale)), v.Value)
	case string:
		value = types.StringValue(v)
	case []byte:
		value = types.BytesValue(v)
	case time.Time:
		if value = types.TimeValue(v); t == types.Date {
			value = types.DateValue(v)
		}
	default:
		value, err = nestedValue(t, from)
	}
	if err == nil && !value.Type().Equal(t) {
		err = fmt.Errorf("DuckDB gave %s (%T) where %s was due", value.Type(), from, t)
	}
	return value, err
}

func nestedValue(t types.Type, from driver.Value) (value types.Value, err error) {
	var elems []types.Value
	add := func(t types.Type, from driver.Value) {
		if err == nil {
			value, err = Value(t, from)
			elems = append(elems, value)
		}
	}
	list, isList := from.([]any)
	entries, isMap := from.(duckdb.OrderedMap)
	members, isStruct := from.(map[string]any)
	switch {
	case isList && t.Kind() == types.KindArray:
		for _, element := range list {
			add(t.Elem(), element)
		}
	case isMap && t.Kind() == types.KindMap:
		values := entries.Values()
		for i, key := range entries.Keys() {
			add(t.Key(), key)
			add(t.Elem(), values[i])
		}
	case isStruct && t.Kind() == types.KindStruct:
		for _, field := range t.Fields() {
			add(field.Type, members[field.Name])
		}
	default:
		return types.Value{}, nil
	}
	return types.NestedValue(t, elems...), err
}

// driverValue is the reverse of [Value].
func driverValue(v types.Value) any {
	if v.IsNull() {
		return nil
	}
	switch t := v.Type(); t.Kind() {
	case types.KindBool:
		return v.Bool()
	case types.KindInt32:
		return int32(v.Int())
	case types.KindInt64, types.KindInterval:
		return v.Int()
	case types.KindFloat32:
		return float32(v.Float())
	case types.KindFloat64:
		return v.Float()
	case types.KindDecimal:
		return duckdb.Decimal{Width: uint8(t.Precision()), Scale: uint8(t.Scale()), Value: v.Unscaled()}
	case types.KindString:
		return v.Text()
	case types.KindBytes:
		return v.Bytes()
	case types.KindDate, types.KindTime:
		return v.Time()
	default:
		return nestedDriverValue(t, v.Elems())
	}
}

func nestedDriverValue(t types.Type, elems []types.Value) any {
	switch t.Kind() {
	case types.KindMap:
		var entries duckdb.OrderedMap
		for i := 0; i < len(elems); i += 2 {
			entries.Set(driverValue(elems[i]), driverValue(elems[i+1]))
		}
		return entries
	case types.KindStruct:
		members := make(map[string]any, len(elems))
		for i, field := range t.Fields() {
			members[field.Name] = driverValue(elems[i])
		}
		return members
	default:
		list := make([]any, len(elems))
		for i, element := range elems {
			list[i] = driverValue(element)
		}
		return list
	}
}
