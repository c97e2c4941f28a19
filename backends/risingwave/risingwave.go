// Package risingwave runs jobs on RisingWave 3.
//
// Importing it registers the backend "risingwave". A streaming job becomes
// sources, views and sinks in a schema of its own, egret_<job>; a batch becomes
// plain queries.
package risingwave

import (
	"context"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/client"
	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/backends/risingwave/internal/lower"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
)

// Name is what profiles, raw options and native functions call this backend.
const Name = dialect.Backend

// SQLFunction implements a function as a LANGUAGE sql function that is created
// with the job. Body is one expression, in which $1 is the first operand.
func SQLFunction(body string) op.Implementation { return lower.Routine{Language: "sql", Body: body} }

// JavaScript implements a function in the engine's embedded JavaScript. Body is
// the statements of a function with the named parameters, such as
// "return a + b". It is called for NULL operands too.
func JavaScript(body string, params ...string) op.Implementation {
	return lower.Routine{Language: "javascript", Params: params, Body: body}
}

func init() { backends.Register(driver{}) }

type driver struct{}

func (driver) Name() string { return Name }

func (driver) Lower(p *plan.Plan, options backends.Options) (backends.Program, error) {
	program, err := lower.Lower(p, options)
	if err != nil {
		return nil, err
	}
	return program, nil
}

func (driver) Connect(ctx context.Context, target backends.Target) (backends.Engine, error) {
	engine, err := client.Connect(ctx, target)
	if err != nil {
		return nil, err
	}
	return engine, nil
}
