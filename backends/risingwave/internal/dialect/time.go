package dialect

import (
	"fmt"
	"strings"

	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
)

var times = spellings{
	op.Year:        field("YEAR"),
	op.Quarter:     field("QUARTER"),
	op.Month:       field("MONTH"),
	op.Day:         field("DAY"),
	op.DayOfYear:   field("DOY"),
	op.ISOWeek:     field("WEEK"),
	op.ISOWeekday:  field("ISODOW"),
	op.Hour:        field("HOUR"),
	op.Minute:      field("MINUTE"),
	op.Second:      sqlgen.Template("CAST(FLOOR(EXTRACT(SECOND FROM {0})) AS INT)"),
	op.Microsecond: sqlgen.Template("CAST(EXTRACT(MICROSECOND FROM {0}) AS INT) % 1000000"),

	op.Truncate:    truncate,
	op.AddInterval: addInterval,
	op.AddMonths: func(c *sqlgen.Call) string {
		return "{0} + " + c.Raw(fmt.Sprintf("INTERVAL '%d months'", c.Constant(1).Int()))
	},
	op.ToEpoch: func(c *sqlgen.Call) string {
		return fmt.Sprintf("CAST(FLOOR(EXTRACT(EPOCH FROM {0}) * %d) AS BIGINT)", perSecond(c))
	},
	op.FromEpoch:  fromEpoch,
	op.ToLocal:    sqlgen.Template("TIMEZONE('UTC', TIMEZONE({1}, {0}))"),
	op.FormatTime: formatTime,
}

func field(name string) sqlgen.Spelling {
	return sqlgen.Template("CAST(EXTRACT(" + name + " FROM {0}) AS INT)")
}

func perSecond(c *sqlgen.Call) int64 {
	return map[op.Unit]int64{op.UnitSecond: 1, op.UnitMillisecond: 1e3, op.UnitMicrosecond: 1e6}[op.Unit(c.Constant(1).Text())]
}

func truncate(c *sqlgen.Call) string {
	if op.Unit(c.Constant(1).Text()) == op.UnitMillisecond {
		return "DATE_TRUNC('milliseconds', {0})"
	}
	return "DATE_TRUNC({1}, {0})"
}

func addInterval(c *sqlgen.Call) string {
	switch by := c.Args[1]; {
	case !by.IsLiteral() || !by.NotNull:
		return "{0} + " + elapsed("{1}", 1e3)
	case by.Value.Int() < 0:
		return "{0} - " + c.Raw(interval(-by.Value.Int()))
	default:
		return "{0} + " + c.Raw(interval(by.Value.Int()))
	}
}

// elapsed is the interval of a count of fractions of a second. An interval is
// multiplied by a 32-bit integer or a float, so seconds and the rest go apart to stay exact.
func elapsed(count string, perSecond int64) string {
	if perSecond == 1 {
		return "CAST(" + count + " AS FLOAT8) * INTERVAL '1 second'"
	}
	return fmt.Sprintf("CAST(%[1]s / %[2]d AS FLOAT8) * INTERVAL '1 second' + CAST(%[1]s %% %[2]d AS FLOAT8) * INTERVAL '%[3]f seconds'",
		count, perSecond, 1/float64(perSecond))
}

func fromEpoch(c *sqlgen.Call) string {
	const yearOne, yearTenThousand = -62135596800, 253402300800
	per := perSecond(c)
	return fmt.Sprintf("CASE WHEN {0} >= %d AND {0} < %d THEN '1970-01-01T00:00:00Z'::TIMESTAMPTZ + %s END",
		yearOne*per, yearTenThousand*per, elapsed("{0}", per))
}

var timeFields = map[byte]string{'Y': "YYYY", 'm': "MM", 'd': "DD", 'H': "HH24", 'M': "MI", 'S': "SS", 'L': "MS", 'f': "US"}

// formatTime keeps all but plain punctuation out of the engine's pattern, which
// has no quoting. Fields that touch stay apart too, lest they spell another.
func formatTime(c *sqlgen.Call) string {
	parts, err := op.SplitPattern(c.Constant(1).Text())
	if err != nil {
		return c.Refuse(err.Error())
	}
	var terms []string
	run, dated := "", false
	flush := func() {
		if run != "" {
			terms, run = append(terms, "TO_CHAR({0}, "+c.Text(run)+")"), ""
		}
	}
	for i, part := range parts {
		switch {
		case part.Field != 0:
			if i > 0 && parts[i-1].Field != 0 {
				flush()
			}
			run, dated = run+timeFields[part.Field], true
		case run != "" && strings.Trim(part.Text, "-/:. ") == "":
			run += part.Text
		default:
			flush()
			terms = append(terms, c.Text(part.Text))
		}
	}
	flush()
	if !dated {
		return "CASE WHEN {0} IS NOT NULL THEN " + c.Text(strings.ReplaceAll(c.Constant(1).Text(), "%%", "%")) + " END"
	}
	return strings.Join(terms, " || ")
}
