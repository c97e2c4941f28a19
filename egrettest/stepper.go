package egrettest

import (
	"context"
	"time"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
)

// A stepper is duckdb.Stepper. It is an interface so that tests which use the
// kit still compile without cgo, and are told what they lack.
type stepper interface {
	Feed(source string, change connectors.Change, rows ...types.Row) error
	Advance(source string, watermark time.Time) error
	SetClock(to time.Time)
	End()
	Late() int64
	StateRows(ctx context.Context) (int64, error)
	Restart(ctx context.Context) error
	Close() error
	// changes runs one batch, and returns what each sink got.
	changes(ctx context.Context) (map[string][]Change[types.Row], error)
}
