//go:build linux

package limits

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/internal/enginetest"
)

// quick names one shape for each limit.
var quick = []string{"steps", "keys", "wide_steps", "wide_sinks", "shared", "list", "constants", "shared_types"}

// The compiler refuses these before any backend sees them.
func TestAJobPastALimitIsRefused(t *testing.T) {
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) {
			if !slices.Contains(quick, shape.name) {
				enginetest.Long(t)
			}
			capped(t, func() {
				_, err := programSize(shape.job(shape.far), backends.DefaultBackend)
				if !errors.Is(err, backends.ErrRefused) || !strings.Contains(err.Error(), shape.why) || strings.Contains(err.Error(), "\n") {
					t.Errorf("want one refusal that says %q, got: %.500v", shape.why, err)
				}
			})
		})
	}
}

// A backend may have lower limits. Its refusal also takes compiling for the others, to name those that can.
func TestAJobJustWithinTheLimitsCompiles(t *testing.T) {
	for _, shape := range shapes {
		for _, backend := range backends.Names() {
			t.Run(shape.name+"/"+backend, func(t *testing.T) {
				if shape.name != "steps" && shape.name != "columns" {
					enginetest.Long(t)
				}
				capped(t, func() {
					size, err := programSize(shape.job(shape.below), backend)
					if refusal, ok := errors.AsType[*backends.UnsupportedError](err); ok {
						fmt.Printf("refused: %.200v\n", refusal.Err)
					} else if err != nil || size == 0 {
						t.Errorf("%.500v", err)
					}
				})
			})
		}
	}
}
