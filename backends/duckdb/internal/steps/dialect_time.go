package steps

import (
	"strings"

	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
)

var timeOps = table{
	op.Year:        typed("year({0})"),
	op.Quarter:     typed("quarter({0})"),
	op.Month:       typed("month({0})"),
	op.Day:         typed("day({0})"),
	op.DayOfYear:   typed("dayofyear({0})"),
	op.ISOWeek:     typed("week({0})"),
	op.ISOWeekday:  typed("isodow({0})"),
	op.Hour:        typed("hour({0})"),
	op.Minute:      typed("minute({0})"),
	op.Second:      typed("second({0})"),
	op.Microsecond: typed("microsecond({0}) % 1000000"),

	op.Truncate:    sqlgen.Template("date_trunc({1}, {0})"),
	op.AddInterval: sqlgen.Template("{0} + to_microseconds({1} * 1000)"), // to_milliseconds computes in DOUBLE
	op.AddMonths:   sqlgen.Template("{0} + to_months({1})"),
	op.ToEpoch:     toEpoch,
	op.FromEpoch:   fromEpoch,
	op.ToLocal:     sqlgen.Template("timezone({1}, timezone('UTC', {0}))"),
	op.FormatTime: func(c *sqlgen.Call) string {
		escape := func(text string) string { return strings.ReplaceAll(text, "%", "%%") }
		return "strftime({0}, " + c.Text(sqlgen.TimePattern(c.Constant(1).Text(), timeFields, escape)) + ")"
	},
}

var timeFields = map[byte]string{'Y': "%Y", 'm': "%m", 'd': "%d", 'H': "%H", 'M': "%M", 'S': "%S", 'L': "%g", 'f': "%f"}

var microsecondsIn = map[op.Unit]int64{op.UnitSecond: 1e6, op.UnitMillisecond: 1e3, op.UnitMicrosecond: 1}

// The seconds since the Unix epoch at which the years 1 and 10000 start.
const (
	firstSecond = -62135596800
	endSecond   = 253402300800
)

func toEpoch(c *sqlgen.Call) string {
	unit := microsecondsIn[op.Unit(c.Constant(1).Text())]
	if unit == 1 {
		return "epoch_us({0})"
	}
	// Division cuts toward zero, and epoch_ms rounds.
	return "epoch_us(date_trunc({1}, {0})) // " + number(unit)
}

func fromEpoch(c *sqlgen.Call) string {
	unit := microsecondsIn[op.Unit(c.Constant(1).Text())]
	perSecond := 1e6 / unit
	return "CASE WHEN {0} BETWEEN " + number(firstSecond*perSecond) + " AND " + number(endSecond*perSecond-1) +
		" THEN make_timestamp({0} * " + number(unit) + ") END"
}
