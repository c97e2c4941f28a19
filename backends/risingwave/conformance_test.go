package risingwave_test

import (
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/conformance"
	"github.com/egret/egret/backends/risingwave"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/internal/enginetest"
)

// refused lists the cases that the backend refuses at compile time.
var refused = []string{
	"scalar/float_pairs/mod", "scalar/regexps/lines", "scalar/regexps/boundary",
	"relation/frames/variance", "relation/names/punctuation", "relation/names/field",
	"stream/*/as_of*", "stream/windows/session_with_no_key", "stream/regular_joins/scalar_subquery", "stream/expiry/not_yet", "stream/other/files_in_order",
	// Decimals of more than 28 digits.
	"*/wide_decimals/*", "scalar/float_casts/try_decimal_as_written", "scalar/parse_numbers/try_wide_decimal",
	"scalar/literals/decimal", "stops/aggregate/decimal_sum",
}

// notOnPostgres lists, by reason, the cases in which PostgreSQL cannot stand in
// for RisingWave. They run only on a live server.
var notOnPostgres = map[string][]string{
	"it fails where a float overflows or underflows": {
		"scalar/floats/degrees", "scalar/floats/radians", "scalar/float_pairs/add", "scalar/float_pairs/mul",
		"scalar/float_pairs/div", "scalar/float_pairs/pow", "scalar/parse_numbers/try_float*",
	},
	"it fails where RisingWave gives NULL": {
		"stops/int64/add", "stops/int64/sub", "stops/int64/mul", "stops/int64/int_div", "stops/int64/neg", "stops/int64/abs",
		"stops/int32/mul_twice", "stops/aggregate/sum", "stops/bytes/text", "scalar/bytes/try_text", "scalar/json/*", "scalar/odd_json/malformed",
	},
	"it takes the longest alternative, not the first": {"scalar/regexps/extract_first_choice"},
	"it escapes a replacement in another way":         {"scalar/regexps/replace_literally"},
	"it cuts names at 63 bytes":                       {"relation/names/long"},
	"it has no full join without an equality":         {"relation/joins/full_no_equality"},
	"it lacks ARRAY_SORT, ARRAY_DISTINCT and ARRAY_SUM": {
		"scalar/*arrays/sort", "scalar/*arrays/distinct", "scalar/arrays/union",
		"relation/frames/common_aggregates", "relation/frames/count_distinct", "relation/frames/string_join",
	},
	"it has no maps, structs or arrays of arrays": {
		"scalar/maps/*", "scalar/structs/*", "scalar/deep/*", "relation/steps/unnest_structs", "relation/frames/first_and_last",
	},
}

// onPostgres reaches PostgreSQL through RisingWave's client.
func onPostgres(t *testing.T) backends.Profile {
	return backends.Profile{Backend: risingwave.Name, Address: enginetest.Postgres(t) + "&jit=off&statement_timeout=20s"}
}

func TestConformanceOnPostgres(t *testing.T) {
	skipped := map[string]string{}
	for reason, patterns := range notOnPostgres {
		for _, pattern := range patterns {
			skipped[pattern] = "not run on PostgreSQL: " + reason
		}
	}
	conformance.Run(t, conformance.Backend{
		Profile: onPostgres(t), Refuses: refused, Differs: skipped, CannotStop: true,
		Unreliable: []*op.Op{op.JSONString, op.JSONScalar, op.FromUTF8, op.ArraySort, op.ArrayDistinct, op.MakeMap, op.MakeStruct},
	})
}

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Backend{
		Profile: enginetest.Profile(t, risingwave.Name), Refuses: refused, CannotStop: true, NewTopic: enginetest.ConformanceTopic,
	})
}
