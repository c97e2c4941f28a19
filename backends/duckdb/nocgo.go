//go:build !cgo

package duckdb

import (
	"context"

	"github.com/egret/egret/backends"
)

func (driver) Connect(context.Context, backends.Target) (backends.Engine, error) {
	return nil, backends.Refusef("this program was built without cgo, which the duckdb backend needs; " +
		"build it with CGO_ENABLED=1 and a C compiler, or choose another backend")
}
