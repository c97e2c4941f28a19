//go:build cgo

package duckdb_test

import (
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
)

func TestEpochNanosecondsRoundDown(t *testing.T) {
	p := newPlace(t)
	p.write("a.json", lines(`{"seen":-1001}`, `{"seen":-1}`, `{"seen":1999}`))
	p.gives(expr.CreateSource("in", p.in(connectors.JSON{Epoch: connectors.Nanoseconds}), col.Time("seen")), backends.Batch,
		"1969-12-31T23:59:59.999998Z", "1969-12-31T23:59:59.999999Z", "1970-01-01T00:00:00.000001Z")
}
