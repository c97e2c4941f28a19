package dialect

import (
	"fmt"

	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var aggregates = table{
	op.CountDistinct:       countDistinct,
	op.ApproxCountDistinct: countDistinct,

	op.Sum:         sum,
	op.Variance:    variance(1),
	op.VariancePop: variance(0),
	op.Min:         minMax("MIN"),
	op.Max:         minMax("MAX"),
	op.First:       valueAt("MIN"),
	op.Last:        valueAt("MAX"),
	op.Collect:     collect,
}

// aggregate writes a call that may be one of several in a template.
func aggregate(function, operand string) string { return function + "(" + operand + "){over}" }

func distinguished(c *sqlgen.Call) string {
	if c.Args[0].Type.IsFloat() {
		return FloatKey("{0}")
	}
	return "{0}"
}

func countDistinct(c *sqlgen.Call) string {
	if c.Windowed { // A batch has no DISTINCT over a frame.
		return countCollected(c)
	}
	return "COUNT(DISTINCT " + distinguished(c) + ")"
}

func countCollected(c *sqlgen.Call) string {
	return "CAST(COALESCE(CARDINALITY(ARRAY_DISTINCT(" + aggregate("ARRAY_AGG", distinguished(c)+" IGNORE NULLS") + ")), 0) AS BIGINT)"
}

func sum(c *sqlgen.Call) string {
	const safeDigits = 19 // to overflow such numbers takes 10^19 rows
	total := aggregate("SUM", "{0}")
	switch {
	case c.Type.IsInteger():
		// A sum that has wrapped is some multiple of 2^64 away from that of floats.
		wrapped, rough := aggregate("SUM", "CAST({0} AS BIGINT)"), aggregate("SUM", "CAST({0} AS DOUBLE)")
		return "CASE WHEN ABS(" + rough + " - " + wrapped + ") > 9E18 THEN " + sumOverflow(c, rough) + " ELSE " + wrapped + " END"
	case c.Type.IsFloat() || c.Args[0].Type.Precision() <= safeDigits:
		return total
	}
	// A sum that overflows starts again from the next row, so a float watches it.
	reach := aggregate("SUM", "ABS(CAST({0} AS DOUBLE))")
	return fmt.Sprintf("CASE WHEN %s >= 1E%d THEN %s ELSE %s END", reach, c.Type.WholeDigits(), sumOverflow(c, reach), total)
}

func sumOverflow(c *sqlgen.Call, about string) string {
	return fail(c, String(fmt.Sprintf("overflow: sum does not fit %s, at about ", c.Type))+" || "+Cast(about, "STRING"))
}

// variance replaces Flink's, which subtracts sums of squares in floats and so
// loses the spread of large, close values. Those are split into a whole part and
// a fraction, summed as exact decimals and centred on the least of them.
func variance(lost int) sqlgen.Spelling {
	return func(*sqlgen.Call) string {
		const (
			exact    = "CASE WHEN ABS({0}) < 1E12 THEN {0} END"
			whole    = "CAST(FLOOR(" + exact + ") AS DECIMAL(13, 0))"
			fraction = "CAST(" + exact + " - FLOOR({0}) AS DECIMAL(16, 15))"
		)
		count, least := aggregate("COUNT", "{0}"), aggregate("MIN", whole)
		n := Cast(count, "DECIMAL(12, 0)")
		wholes, fractions := Cast(aggregate("SUM", whole), "DECIMAL(24, 0)"), Cast(aggregate("SUM", fraction), "DECIMAL(24, 15)")
		double := func(sql string) string { return Cast(sql, "DOUBLE") }

		centred := "(" + double(wholes+" - "+n+" * "+least) + " + " + double(fractions) + ")"
		squares := double(aggregate("SUM", whole+" * "+whole)+" - 2 * "+least+" * "+wholes+" + "+n+" * "+least+" * "+least) +
			" + 2 * " + double(Cast(aggregate("SUM", whole+" * "+fraction), "DECIMAL(37, 15)")+" - "+Cast(least+" * "+fractions, "DECIMAL(37, 15)")) +
			" + " + aggregate("SUM", "POWER({0} - FLOOR({0}), 2)")

		total, plainSquares := aggregate("SUM", "{0}"), aggregate("SUM", "{0} * {0}")
		plain := plainSquares + " - " + total + " * " + total + " / " + count
		spread := "CASE WHEN " + count + " = " + aggregate("COUNT", exact) + " AND " + plainSquares + " > " + count +
			" AND " + plain + " < 1E-4 * " + plainSquares + " THEN " + squares + " - POWER(" + centred + ", 2) / " + count + " ELSE " + plain + " END"
		// Rounding can leave a spread of nothing a little below zero.
		return fmt.Sprintf("CASE WHEN %s > %d THEN ABS(%s) / (%[1]s - %[2]d) END", count, lost, spread)
	}
}

func minMax(function string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		switch {
		case c.Type.IsFloat():
			// The class of NaN is 0, so its extreme says whether any, or all, are NaN.
			class := aggregate(map[string]string{"MIN": "MAX", "MAX": "MIN"}[function], signClass("{0}"))
			return "CASE WHEN " + class + " = 0 THEN " + Cast(Opaque("'NaN'"), "{type}") + " ELSE " + aggregate(function, WithoutNaN("{0}")) + " END"
		case c.Type == types.String || c.Type == types.Bytes:
			return fromText(aggregate(function, asText("{0}", c.Type)), c.Type)
		default:
			return function + "({0})"
		}
	}
}

// valueAt finds the extreme of the order and the value written as one sortable
// text, since Flink has no MIN_BY and its FIRST_VALUE goes by arrival.
func valueAt(function string) sqlgen.Spelling {
	return func(c *sqlgen.Call) string {
		entry := "CONCAT(" + sortKey("{1}", c.Args[1].Type) + ", ' ', " + sortKey("{0}", c.Type) + ", ' ', " + asText("{0}", c.Type) + ")"
		return fromText("SPLIT_INDEX("+aggregate(function, entry)+", ' ', 2)", c.Type)
	}
}

// collect sorts its values as texts that are all different, because ARRAY_SORT
// can fail on a long array with equal elements. Noncharacters set them apart.
func collect(c *sqlgen.Call) string {
	const valueStart, entryEnd = `U&'\FDD0'`, `U&'\FDD1'`
	element := c.Type.Elem()
	if element == types.Bytes {
		return "ARRAY_SORT(" + aggregate("ARRAY_AGG", "{0} IGNORE NULLS") + ")"
	}
	entry := "CONCAT(" + sortKey("{0}", element) + ", ' ', CAST(RAND() AS STRING), " + valueStart + ", CAST({0} AS STRING))"
	joined := "ARRAY_JOIN(ARRAY_SORT(" + aggregate("ARRAY_AGG", Cast(entry, "STRING")+" IGNORE NULLS") + "), " + entryEnd + ")"
	// The entry in front keeps a lone empty string from splitting into nothing.
	values := "SPLIT(" + entryEnd + " || REGEXP_REPLACE(" + joined + `, '[^\x{FDD0}\x{FDD1}]*\x{FDD0}', ''), ` + entryEnd + ")"
	return Cast("ARRAY_SLICE("+values+", 2)", "{type}")
}

// BesideCollect is the dialect for the aggregates of a batch if one is
// [op.Collect], beside which Flink cannot plan a DISTINCT.
var BesideCollect = Flink.Variant(table{op.CountDistinct: countCollected, op.ApproxCountDistinct: countCollected})

// Retractable is the dialect for aggregates of rows that may be withdrawn.
var Retractable = Flink.Variant(table{
	// Flink must find a withdrawn value again, so nothing random may be in it.
	op.Collect: func(c *sqlgen.Call) string { return sorted(aggregate("ARRAY_AGG", "{0} IGNORE NULLS"), c.Type.Elem()) },
	op.Sum: func(c *sqlgen.Call) string {
		if c.Type.IsFloat() {
			return bandedSum()
		}
		return sum(c)
	},
	op.Mean:        func(*sqlgen.Call) string { return bandedSum() + " / COUNT({0})" },
	op.Variance:    sqlgen.Refused(subtracts),
	op.VariancePop: sqlgen.Refused(subtracts),
})

const subtracts = "over rows that are revised it subtracts squares of floats, which does not undo adding them"

// bandedSum sums floats of each size apart. Flink withdraws a value by
// subtracting it, and a huge one or NaN would leave its trace in a common sum.
func bandedSum() string {
	const number = "CAST({0} AS DOUBLE)"
	template := "CASE WHEN COUNT({0}) > 0 THEN "
	for _, band := range [][2]string{{"0E0", "1E6"}, {"1E6", "1E12"}, {"1E12", "1E18"}, {"1E18", "CAST('Infinity' AS DOUBLE)"}} {
		template += fmt.Sprintf("COALESCE(SUM(CASE WHEN ABS(%[1]s) >= %[2]s AND ABS(%[1]s) < %[3]s THEN %[1]s END), 0E0) + ", number, band[0], band[1])
	}
	other := "CASE WHEN " + isNaN(number+" * 0") + " THEN CAST(" + number + " AS STRING) END"
	// As text, NaN is the greatest of the three.
	return template + "COALESCE(CAST(MIN(" + other + ") AS DOUBLE) + CAST(MAX(" + other + ") AS DOUBLE), 0E0) END"
}
