//go:build !cgo

package egrettest

import (
	"errors"

	"github.com/egret/egret/compile/plan"
)

func newStepper(*plan.Plan) (stepper, error) {
	return nil, errors.New("the test was built without cgo, which the embedded backend needs; run it with CGO_ENABLED=1 and a C compiler")
}
