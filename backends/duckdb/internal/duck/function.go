//go:build cgo

package duck

import (
	"database/sql/driver"
	"fmt"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// Register makes a Go function callable from SQL. Its error or its panic fails
// the statement. It is called from several threads, and with NULL operands too.
func (db *DB) Register(name string, function *op.Function, call func([]types.Value) (types.Value, error)) error {
	// Volatile keeps DuckDB from calling it for rows that a filter removed.
	scalar := &scalar{config: duckdb.ScalarFuncConfig{SpecialNullHandling: true, Volatile: true}}
	var err error
	if scalar.config.ResultTypeInfo, err = typeInfo(function.Result); err != nil {
		return err
	}
	for _, param := range function.Params {
		info, err := typeInfo(param)
		if err != nil {
			return err
		}
		scalar.config.InputTypeInfos = append(scalar.config.InputTypeInfos, info)
	}
	scalar.run = func(operands []driver.Value) (any, error) {
		result, err := callSafely(function, call, operands)
		if err != nil {
			err = fmt.Errorf("the Go function %s: %w", function.Name, err)
			db.fault.CompareAndSwap(nil, &err)
		}
		return driverValue(result), err
	}
	return duckdb.RegisterScalarUDF(db.conn, name, scalar)
}

// callSafely catches a panic, which would otherwise unwind through C++ and end the process.
func callSafely(function *op.Function, call func([]types.Value) (types.Value, error), operands []driver.Value) (result types.Value, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	args := make([]types.Value, len(operands))
	for i, operand := range operands {
		if args[i], err = Value(function.Params[i], operand); err != nil {
			return types.Value{}, err
		}
	}
	if result, err = call(args); err != nil || result.IsNull() {
		return types.Value{}, err
	}
	return result.Convert(function.Result)
}

type scalar struct {
	config duckdb.ScalarFuncConfig
	run    duckdb.RowExecutorFn
}

func (s *scalar) Config() duckdb.ScalarFuncConfig { return s.config }

func (s *scalar) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{RowExecutor: s.run}
}
