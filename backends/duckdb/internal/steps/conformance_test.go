//go:build cgo

package steps_test

import (
	"testing"

	"github.com/egret/egret/backends/conformance"
	"github.com/egret/egret/internal/enginetest"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Backend{Profile: enginetest.Profile(t, "duckdb"), NewTopic: enginetest.ConformanceTopic})
}
