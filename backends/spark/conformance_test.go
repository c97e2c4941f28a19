package spark_test

import (
	"os"
	"testing"

	"github.com/egret/egret/backends/conformance"
	"github.com/egret/egret/internal/enginetest"
)

func TestConformance(t *testing.T) {
	backend := conformance.Backend{
		Profile: enginetest.Profile(t, "spark"),
		Refuses: []string{
			// A step after an updating result.
			"stream/updating/no_key", "stream/updating/*_of_*", "stream/changelogs/aggregate", "stream/changelogs/as_of",
			"stream/regular_joins/to_aggregate", "stream/regular_joins/scalar_subquery",
			// Joins that Spark lacks.
			"stream/regular_joins/left", "stream/regular_joins/full", "stream/regular_joins/anti", "stream/timed_joins/as_of*",
			// Steps that take rows in the order of their times.
			"stream/*/keep_first", "stream/ordered/keep_first_out_of_order", "stream/*/running_total", "stream/*/trailing_*",
			"stream/ordered/lag", "stream/ordered/lead", "stream/ordered/row_number", "stream/field/filter_after_total",
			"stream/expiry/*",
		},
	}
	if os.Getenv("EGRET_LONG") == "1" { // Each of the many stream cases is a query of its own on Spark.
		backend.NewTopic = enginetest.ConformanceTopic
	}
	conformance.Run(t, backend)
}
