//go:build cgo

package egrettest

import (
	"context"

	"github.com/egret/egret/backends/duckdb"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
)

type embedded struct{ *duckdb.Stepper }

func newStepper(p *plan.Plan) (stepper, error) {
	s, err := duckdb.NewStepper(p)
	return embedded{s}, err
}

func (e embedded) changes(ctx context.Context) (map[string][]Change[types.Row], error) {
	outputs, err := e.Step(ctx)
	changes := map[string][]Change[types.Row]{}
	for sink, output := range outputs {
		for i, row := range output.Rows {
			change := Insert(row)
			if output.Changes != nil {
				change.Kind = output.Changes[i]
			}
			changes[sink] = append(changes[sink], change)
		}
	}
	return changes, err
}
