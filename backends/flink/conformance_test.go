package flink_test

import (
	"regexp"
	"testing"

	"github.com/egret/egret/backends/conformance"
	"github.com/egret/egret/internal/enginetest"
)

// Flink takes long to plan a job of many sinks, so most streams are long tests.
var shortStreams = regexp.MustCompile(`/stream/(?:windows|changelogs|late|idle|other)/`)

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Backend{
		Profile: enginetest.Profile(t, "flink"),
		NewTopic: func(t testing.TB, partitions int) conformance.Topic {
			if !shortStreams.MatchString(t.Name()) {
				enginetest.Long(t)
			}
			return enginetest.ConformanceTopic(t, partitions)
		},
		Refuses: []string{
			"scalar/float_pairs/mod", "relation/alone/union_of_500", "size/union", "stream/ordered/lead", "stream/other/files_in_order",
			"stream/timed_joins/lookup_*", "stream/timed_joins/window_after_lookup",
		},
	})
}
