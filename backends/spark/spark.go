// Package spark runs jobs on Apache Spark 4.1 through Spark Connect.
//
// Importing it registers the backend "spark". A job is sent as Connect
// relations, with one streaming query for each sink, and lives in a Connect
// session whose id follows from its name, so that any process can find it.
package spark

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/connect"
	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/lower"
	"github.com/egret/egret/compile/plan"
)

const defaultAddress = "sc://localhost:15002"

func init() { backends.Register(driver{}) }

type driver struct{}

func (driver) Name() string { return dialect.Backend }

func (driver) Lower(p *plan.Plan, options backends.Options) (backends.Program, error) {
	program, err := lower.Lower(p, options, lower.Server{})
	if err != nil {
		return nil, err
	}
	return program, nil
}

func (driver) Connect(_ context.Context, target backends.Target) (backends.Engine, error) {
	address, err := connect.ParseAddress(cmp.Or(target.Address, defaultAddress))
	if err != nil {
		return nil, backends.Refusef("%w", err)
	}
	if target.Password != "" {
		return nil, backends.Refusef("Spark Connect takes a token, and no password")
	}
	address.User, address.Token = cmp.Or(target.Username, address.User), cmp.Or(target.Token, address.Token)
	for name, value := range target.Headers {
		address.Headers[strings.ToLower(name)] = value
	}
	if !address.TLS && target.TLS == nil {
		target.Token, target.Headers = address.Token, maps.Clone(address.Headers)
		if err := target.CheckCleartext(address.Host); err != nil {
			return nil, err
		}
	}
	client, err := connect.Dial(address, target.TLS)
	if err != nil {
		return nil, err
	}
	return newEngine(client, target), nil
}
