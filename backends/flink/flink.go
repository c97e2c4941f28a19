// Package flink runs jobs on Apache Flink 2.2, as SQL sent to its SQL Gateway.
// Importing it registers the backend "flink".
//
// A profile's address is the gateway's URL and its jobmanager that of the
// cluster's REST API. They default to ports 8083 and 8081 of localhost.
package flink

import (
	"context"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/backends/flink/internal/lower"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/op"
)

// JavaFunction implements a function on Flink with a class that extends
// ScalarFunction. Jar is a path or URL that the SQL Gateway can read, or is
// empty if the gateway and the cluster have the class already.
func JavaFunction(class, jar string) op.Implementation {
	return dialect.JavaFunction{Class: class, Jar: jar}
}

func init() { backends.Register(driver{}) }

type driver struct{}

func (driver) Name() string { return dialect.Backend }

func (driver) Lower(p *plan.Plan, options backends.Options) (backends.Program, error) {
	program, err := lower.Lower(p, options, lower.Facts{})
	if err != nil {
		return nil, err
	}
	return program, nil
}

func (driver) Connect(_ context.Context, target backends.Target) (backends.Engine, error) {
	return connect(target)
}
