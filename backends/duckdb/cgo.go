//go:build cgo

package duckdb

import (
	"context"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/engine"
	"github.com/egret/egret/compile/plan"
)

func (driver) Connect(_ context.Context, target backends.Target) (backends.Engine, error) {
	return engine.New(target)
}

// Stepper runs a job one batch at a time, with the caller in place of its
// connectors. It is what the egrettest package is built on.
type Stepper = engine.Stepper

// Output is what a sink got in one step of a [Stepper].
type Output = engine.Output

// NewStepper lowers a plan, and keeps its state in a temporary folder until Close.
func NewStepper(p *plan.Plan) (*Stepper, error) { return engine.NewStepper(p) }
