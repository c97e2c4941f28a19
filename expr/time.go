package expr

import (
	"time"
	_ "time/tzdata" // zone names are checked alike on every machine

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/tree"
)

// Unit is a unit of the calendar to truncate to.
type Unit = op.Unit

// The units. Weeks start on Monday.
const (
	Year        = op.UnitYear
	Quarter     = op.UnitQuarter
	Month       = op.UnitMonth
	Week        = op.UnitWeek
	Day         = op.UnitDay
	Hour        = op.UnitHour
	Minute      = op.UnitMinute
	Second      = op.UnitSecond
	Millisecond = op.UnitMillisecond
)

// Calendar has the fields of a day.
type Calendar struct{ instant *tree.Value }

// Year is the year.
func (c Calendar) Year() Num { return call[Num](op.Year, c.instant) }

// Quarter is the quarter, 1 to 4.
func (c Calendar) Quarter() Num { return call[Num](op.Quarter, c.instant) }

// Month is the month, 1 to 12.
func (c Calendar) Month() Num { return call[Num](op.Month, c.instant) }

// Day is the day of the month, from 1.
func (c Calendar) Day() Num { return call[Num](op.Day, c.instant) }

// DayOfYear is the day of the year, from 1.
func (c Calendar) DayOfYear() Num { return call[Num](op.DayOfYear, c.instant) }

// ISOWeek is the ISO 8601 week, 1 to 53.
func (c Calendar) ISOWeek() Num { return call[Num](op.ISOWeek, c.instant) }

// ISOWeekday is 1 for Monday to 7 for Sunday.
func (c Calendar) ISOWeekday() Num { return call[Num](op.ISOWeekday, c.instant) }

// Format writes the fields by a pattern: %Y year, %m month, %d day, %H hour, %M
// minute, %S second, %L millisecond, %f microsecond, and %% for a percent sign.
func (c Calendar) Format(pattern string) Str {
	if _, err := op.SplitPattern(pattern); err != nil {
		return Invalid[Str](err)
	}
	return call[Str](op.FormatTime, c.instant, nonEmpty("the pattern", pattern))
}

// Clock has the fields of a day and a time of day, in some zone.
type Clock struct{ Calendar }

// Hour is the hour, 0 to 23.
func (c Clock) Hour() Num { return call[Num](op.Hour, c.instant) }

// Minute is the minute, 0 to 59.
func (c Clock) Minute() Num { return call[Num](op.Minute, c.instant) }

// Second is the whole second, 0 to 59.
func (c Clock) Second() Num { return call[Num](op.Second, c.instant) }

// Microsecond is the microsecond within the second.
func (c Clock) Microsecond() Num { return call[Num](op.Microsecond, c.instant) }

// Date is the day.
func (c Clock) Date() Date { return call[Date](op.DateOf, c.instant) }

// Time is an instant, to the microsecond, in the years 1 to 9999; one that is
// moved out of them is NULL. Its own fields are those of UTC; see
// [Time.InZone]. Comparisons and aggregates are in [Ordered].
type Time struct {
	Ordered[Time]
	Clock
}

func (Time) wrap(n *tree.Value) Time { return Time{ordered[Time](n), Clock{Calendar{n}}} }
func (Time) holds(t types.Type) bool { return t == types.Time }

// InZone gives the fields that v has in an IANA zone, such as "Europe/Paris".
func (v Time) InZone(zone string) Clock {
	if _, err := time.LoadLocation(zone); err != nil || zone == "" || zone == "Local" {
		return Clock{Calendar{mistake("%q is not an IANA time zone such as Europe/Paris", zone)}}
	}
	return call[Time](op.ToLocal, v.n, text(zone)).Clock
}

// Add is v moved by d, which is whole milliseconds and may be negative.
func (v Time) Add(d time.Duration) Time { return v.AddInterval(duration(d)) }

// AddInterval is v moved by an interval.
func (v Time) AddInterval(by Operand[Interval]) Time {
	return call[Time](op.AddInterval, v.n, nodeOf(by))
}

// AddMonths is v so many months later, on the month's last day if it is too short.
func (v Time) AddMonths(months int) Time {
	const most = 12 * 9999
	return call[Time](op.AddMonths, v.n, count("AddMonths", months, -most, most))
}

// Sub is the interval from earlier to v, each first cut to the millisecond.
func (v Time) Sub(earlier Operand[Time]) Interval {
	from := ValueOf(earlier).Epoch(time.Millisecond)
	return cast[Interval](tree.Cast, v.Epoch(time.Millisecond).Sub(from).n, types.Interval)
}

// Truncate is the start of the unit that holds v.
func (v Time) Truncate(unit Unit) Time {
	switch unit {
	case Year, Quarter, Month, Week, Day, Hour, Minute, Second, Millisecond:
		return call[Time](op.Truncate, v.n, text(string(unit)))
	default:
		return wrap[Time](mistake("cannot truncate to %q", unit))
	}
}

// Epoch is the count of units since the Unix epoch, rounded down. The unit is
// time.Second, time.Millisecond or time.Microsecond.
func (v Time) Epoch(unit time.Duration) Num { return call[Num](op.ToEpoch, v.n, epochUnit(unit)) }

// Text is v as in 2024-03-01T12:00:00.000000Z.
func (v Time) Text() Str { return call[Str](op.Format, v.n) }

func epochUnit(unit time.Duration) *tree.Value {
	switch unit {
	case time.Second:
		return text(string(op.UnitSecond))
	case time.Millisecond:
		return text(string(op.UnitMillisecond))
	case time.Microsecond:
		return text(string(op.UnitMicrosecond))
	default:
		return mistake("an epoch counts seconds, milliseconds or microseconds, not %s", unit)
	}
}

// Date is a day of the calendar.
type Date struct {
	Ordered[Date]
	Calendar
}

func (Date) wrap(n *tree.Value) Date {
	return Date{ordered[Date](n), Calendar{&tree.Value{Form: tree.Call, Op: op.Midnight, Args: []*tree.Value{n}}}}
}
func (Date) holds(t types.Type) bool { return t == types.Date }

const oneDay = 24 * time.Hour

// Midnight is the instant at which the day starts in UTC.
func (v Date) Midnight() Time { return wrap[Time](v.instant) }

// AddDays is v so many days later.
func (v Date) AddDays(days Operand[Num]) Date {
	return v.Midnight().AddInterval(ValueOf(days).Times(oneDay)).Date()
}

// AddMonths is v so many months later, or that month's last day if it is too short.
func (v Date) AddMonths(months int) Date { return v.Midnight().AddMonths(months).Date() }

// DaysSince is the count of days from earlier to v.
func (v Date) DaysSince(earlier Operand[Date]) Num {
	return v.Midnight().Sub(ValueOf(earlier).Midnight()).Whole(oneDay)
}

// Truncate is the first day of the unit that holds v.
func (v Date) Truncate(unit Unit) Date { return v.Midnight().Truncate(unit).Date() }

// Text is v as in 2024-03-01.
func (v Date) Text() Str { return call[Str](op.Format, v.n) }

// Interval is a fixed length of time, in whole milliseconds.
type Interval struct{ Ordered[Interval] }

func (Interval) wrap(n *tree.Value) Interval { return Interval{ordered[Interval](n)} }
func (Interval) holds(t types.Type) bool     { return t == types.Interval }

func duration(d time.Duration) Interval {
	if d%time.Millisecond != 0 {
		return wrap[Interval](mistake("%s is not a whole number of milliseconds", d))
	}
	return wrap[Interval](literal(types.IntervalValue(d)))
}

// Millis is v in milliseconds.
func (v Interval) Millis() Num { return cast[Num](tree.Cast, v.n, types.Int64) }

// Seconds is v in seconds, as a float64.
func (v Interval) Seconds() Num { return v.Millis().Div(integer(1000)) }

// Whole is the count of whole units in v, cut toward zero.
func (v Interval) Whole(unit time.Duration) Num { return v.Millis().IntDiv(duration(unit).Millis()) }

// Add is v + other.
func (v Interval) Add(other Operand[Interval]) Interval {
	return cast[Interval](tree.Cast, v.Millis().Add(ValueOf(other).Millis()).n, types.Interval)
}

// Sub is v - other.
func (v Interval) Sub(other Operand[Interval]) Interval {
	return cast[Interval](tree.Cast, v.Millis().Sub(ValueOf(other).Millis()).n, types.Interval)
}

// Neg is -v.
func (v Interval) Neg() Interval {
	return cast[Interval](tree.Cast, v.Millis().Neg().n, types.Interval)
}
