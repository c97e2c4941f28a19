// Package duckdb is the embedded backend: it runs a job inside this process, as
// SQL steps that DuckDB runs once for each micro-batch. Importing it registers
// the backend. Running a job needs cgo; compiling one does not.
package duckdb

import (
	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/program"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

func init() { backends.Register(driver{}) }

type driver struct{}

func (driver) Name() string { return program.Backend }

func (driver) Lower(p *plan.Plan, options backends.Options) (backends.Program, error) {
	lowered, err := program.Lower(p, options)
	if err != nil {
		return nil, err
	}
	return lowered, nil
}

// Closure implements a declared function with any Go code, on this backend
// only. It gets values of the declared types, NULLs included, and is called from
// several goroutines. An error or a panic fails the job. A batch that is run
// again after a crash calls it again.
func Closure(call func(args []types.Value) (types.Value, error)) op.Implementation {
	return steps.Closure{Call: call}
}
