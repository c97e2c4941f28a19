package op

import "github.com/egret/egret/expr/types"

var timeField = takes(instant).gives(int32T)

// Fields of an instant.
var (
	Year        = total("year", timeField, "The year.")
	Quarter     = total("quarter", timeField, "The quarter, 1 to 4.")
	Month       = total("month", timeField, "The month, 1 to 12.")
	Day         = total("day", timeField, "The day of the month, from 1.")
	DayOfYear   = total("day_of_year", timeField, "The day of the year, from 1.")
	ISOWeek     = total("iso_week", timeField, "The ISO 8601 week, 1 to 53.")
	ISOWeekday  = total("iso_weekday", timeField, "The day of the week, 1 for Monday to 7 for Sunday.")
	Hour        = total("hour", timeField, "The hour, 0 to 23.")
	Minute      = total("minute", timeField, "The minute, 0 to 59.")
	Second      = total("second", timeField, "The whole second, 0 to 59.")
	Microsecond = total("microsecond", timeField, "The microsecond within the second.")
)

// Arithmetic and text of instants, which lie in the years 1 to 9999. The
// compiler guards the calls that could leave them.
var (
	Truncate    = total("truncate", takes(instant, text).gives(instant), "The start of the constant unit that holds the instant. Weeks start on Monday.")
	AddInterval = total("add_interval", takes(instant, types.Interval).gives(instant), "The instant an interval later.")
	AddMonths   = total("add_months", takes(instant, int32T).gives(instant), "The same time of day a constant count of months later, on the month's last day if it is too short.")
	ToEpoch     = total("to_epoch", takes(instant, text).gives(int64T), "The count of a constant unit since the Unix epoch, rounded down.")
	FromEpoch   = partial("from_epoch", takes(int64T, text).gives(instant), "The instant at a count of a constant unit since the Unix epoch. NULL outside the years 1 to 9999.")
	ToLocal     = total("to_local", takes(instant, text).gives(instant), "The instant whose fields in UTC are those that this one has in a constant IANA zone.")
	FormatTime  = total("format_time", takes(instant, text).gives(text), "The instant as text, by a constant pattern.")
)

// Unit is a unit of time. [Truncate] takes all but UnitMicrosecond; [ToEpoch]
// and [FromEpoch] take the last three.
type Unit string

// The units of time.
const (
	UnitYear        Unit = "year"
	UnitQuarter     Unit = "quarter"
	UnitMonth       Unit = "month"
	UnitWeek        Unit = "week"
	UnitDay         Unit = "day"
	UnitHour        Unit = "hour"
	UnitMinute      Unit = "minute"
	UnitSecond      Unit = "second"
	UnitMillisecond Unit = "millisecond"
	UnitMicrosecond Unit = "microsecond"
)
