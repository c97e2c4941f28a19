package op

import "github.com/egret/egret/expr/types"

// Aggregates. Each passes over rows where an operand is NULL, which is also
// how a filter on an aggregate is compiled. With no rows left a count is 0 and
// any other aggregate is NULL.
var (
	CountRows           = declare("count_rows", Aggregate, gives(int64T), NeverIsNull, "The count of rows.")
	Count               = declare("count", Aggregate, gives(int64T), NeverIsNull, "The count of values.")
	CountDistinct       = declare("count_distinct", Aggregate, flat(gives(int64T)), NeverIsNull, "The count of different values.")
	ApproxCountDistinct = declare("approx_count_distinct", Aggregate, flat(gives(int64T)), NeverIsNull, "An estimate of count_distinct, which may differ between engines and may be exact.")

	Sum         = overflows(declare("sum", Aggregate, summing, IfNoValue, "The sum: an int64, a float64 or a decimal of 38 digits and the same scale."))
	Mean        = declare("mean", Aggregate, floating, IfNoValue, "The mean, in float64.")
	Variance    = declare("variance", Aggregate, floating, MaybeNull, "The sample variance. NULL for fewer than two values.")
	VariancePop = declare("variance_pop", Aggregate, floating, IfNoValue, "The population variance.")

	Min   = declare("min", Aggregate, flat(first), IfNoValue, "The least value. Of bools, whether all are true.")
	Max   = declare("max", Aggregate, flat(first), IfNoValue, "The greatest value. Of bools, whether any is true.")
	First = declare("first", Aggregate, flat(first), IfNoValue, "The first operand where the second is least; of ties, the least.")
	Last  = declare("last", Aggregate, flat(first), IfNoValue, "The first operand where the second is greatest; of ties, the greatest.")

	Collect = declare("collect", Aggregate, flat(first).then(types.Array), IfNoValue, "The values as an array, in ascending order.")
)

// Functions of a row's place in its ordered partition.
var (
	RowNumber = declare("row_number", Analytic, gives(int64T), NeverIsNull, "The row's place, from 1.")
	Rank      = declare("rank", Analytic, gives(int64T), NeverIsNull, "One more than the count of rows ordered strictly before it.")
	DenseRank = declare("dense_rank", Analytic, gives(int64T), NeverIsNull, "Its rank with no gaps after ties.")
	Lag       = declare("lag", Analytic, first, MaybeNull, "The value a constant count of rows, 1 or more, earlier. NULL if there is no such row.")
	Lead      = declare("lead", Analytic, first, MaybeNull, "The value a constant count of rows, 1 or more, later. NULL if there is no such row.")
)
