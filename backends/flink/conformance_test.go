package flink_test

import (
	"testing"

	"github.com/egret/egret/backends/conformance"
	"github.com/egret/egret/internal/enginetest"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Backend{
		Profile:  enginetest.Profile(t, "flink"),
		NewTopic: enginetest.ConformanceTopic,
		Refuses: []string{"scalar/float_pairs/mod", "relation/alone/union_of_500",
			"stream/ordered/lead", "stream/timed_joins/lookup_left", "stream/timed_joins/lookup_anti", "stream/timed_joins/window_after_lookup",
		},
		Differs: map[string]string{
			"scalar/special_upper/upper":                "Java expands ligatures and a few other letters",
			"scalar/float_casts/try_decimal_as_written": "before Java 19 some floats are written with more digits than they need",
		},
	})
}
