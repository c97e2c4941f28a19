package conformance

import (
	"time"

	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

const (
	day                       = 24 * time.Hour
	firstInstant, lastInstant = "0001-01-01T00:00:00", "9999-12-31T23:59:59.999999"
)

func timeGroups() []scalarGroup {
	return []scalarGroup{timeFields(), zones(), timePairs(), epochs(), dates(), intervals()}
}

func timeFields() scalarGroup {
	t := col.Time("t")
	const sunday, early, eve = "2024-03-03T23:04:05.678901", "1969-06-15T12:34:56.789012", "1969-12-31T23:59:58.5"
	rows := each(firstInstant, lastInstant, "1970-01-01T00:00:00", "1582-10-10T01:02:03", "1900-02-28T23:59:59.999999", "2000-02-29T00:00:00", "2262-04-12T00:00:00")
	return scalarGroup{"time_fields", []expr.Column{t}, rows, []scalar{
		is("year", t.Year(), line{sunday, "2024"}, line{firstInstant, "1"}),
		is("quarter", t.Quarter(), line{early, "2"}),
		is("month", t.Month(), line{eve, "12"}),
		is("day", t.Day(), line{early, "15"}),
		is("day_of_year", t.DayOfYear(), line{"2024-12-31T00:00:00", "366"}),
		is("iso_week", t.ISOWeek(), line{"2021-01-03T00:00:00", "53"}, line{"2024-12-31T00:00:00", "1"}),
		is("iso_weekday", t.ISOWeekday(), line{sunday, "7"}, line{firstInstant, "1"}),
		is("hour", t.Hour(), line{early, "12"}),
		is("minute", t.Minute(), line{early, "34"}),
		is("second", t.Second(), line{sunday, "5"}, line{eve, "58"}),
		is("microsecond", t.Microsecond(), line{early, "789012"}),
		is("date", t.Date(), line{early, "1969-06-15"}),
		is("truncate_year", t.Truncate(expr.Year), line{early, "1969-01-01"}),
		is("truncate_quarter", t.Truncate(expr.Quarter), line{early, "1969-04-01"}),
		is("truncate_month", t.Truncate(expr.Month), line{early, "1969-06-01"}),
		is("truncate_week", t.Truncate(expr.Week), line{sunday, "2024-02-26"}),
		is("truncate_day", t.Truncate(expr.Day), line{early, "1969-06-15"}),
		is("truncate_hour", t.Truncate(expr.Hour), line{early, "1969-06-15T12:00"}),
		is("truncate_minute", t.Truncate(expr.Minute), line{early, "1969-06-15T12:34"}),
		is("truncate_second", t.Truncate(expr.Second), line{eve, "1969-12-31T23:59:58"}),
		is("truncate_millisecond", t.Truncate(expr.Millisecond), line{"00:00:00.9999", "00:00:00.999"}, line{early, "1969-06-15T12:34:56.789"}),
		is("epoch_seconds", t.Epoch(time.Second), line{eve, "-2"}),
		is("epoch_milliseconds", t.Epoch(time.Millisecond), line{"1969-12-31T23:59:59.999999", "-1"}),
		is("epoch_microseconds", t.Epoch(time.Microsecond), line{lastInstant, "253402300799999999"}),
		is("add_day", t.Add(day), line{"2024-03-09T12:00:00", "2024-03-10T12:00:00"}, line{lastInstant, null}),
		is("add_100_days", t.Add(100*day), line{sunday, "2024-06-11T23:04:05.678901"}),
		is("add_week", t.Add(7*day), line{sunday, "2024-03-10T23:04:05.678901"}),
		is("add_millisecond", t.Add(-time.Millisecond), line{"1970-01-01T00:00:00", "1969-12-31T23:59:59.999"}),
		is("add_century", t.Add(-36500*day-time.Millisecond), line{"2000-02-29T00:00:00", "1900-03-24T23:59:59.999"}),
		is("add_month", t.AddMonths(1), line{"2024-01-31T01:02:03.000004", "2024-02-29T01:02:03.000004"}),
		is("add_months_back", t.AddMonths(-1200), line{"2000-02-29T00:00:00", "1900-02-28"}, line{firstInstant, null}),
		is("text", t.Text(), line{"12:00:00", "2024-03-01T12:00:00.000000Z"}, line{firstInstant, "0001-01-01T00:00:00.000000Z"}),
		is("format", t.Format("%Y-%m-%d %H:%M"), line{sunday, "2024-03-03 23:04"}),
		is("format_fraction", t.Format("%S.%L|%f"), line{sunday, "05.678|678901"}),
		is("format_text", t.Format(`yyyy 'at' "%H" %% \ [😀]`), line{sunday, `yyyy 'at' "23" % \ [😀]`}),
	}}
}

func zones() scalarGroup {
	t := col.Time("t")
	const layout = "%Y-%m-%d %H:%M:%S.%f"
	rows := each("1970-01-01T00:00:00", "2024-03-10T06:59:59.999999", "2024-03-10T07:00:00", "2024-03-10T02:30:00", "2024-03-10T05:45:00", "2036-07-01T00:00:00")
	return scalarGroup{"zones", []expr.Column{t}, rows, []scalar{
		is("new_york", t.InZone("America/New_York").Format(layout), line{"2024-03-10T07:00:00", "2024-03-10 03:00:00.000000"},
			line{"2024-11-03T05:30:00", "2024-11-03 01:30:00.000000"}, line{"2024-11-03T06:30:00.000001", "2024-11-03 01:30:00.000001"}),
		is("kolkata", t.InZone("Asia/Kolkata").Minute(), line{"12:00:00", "30"}),
		is("auckland", t.InZone("Pacific/Auckland").Date(), line{"12:00:00", "2024-03-02"}),
		is("inverted_sign", t.InZone("Etc/GMT+5").Hour(), line{"12:00:00", "7"}),
		is("utc", t.InZone("UTC").Hour(), line{"12:00:00", "12"}),
	}}
}

func timePairs() scalarGroup {
	a, b := col.Time("a"), col.Time("b")
	return scalarGroup{"time_pairs", []expr.Column{a, b}, cross(line{firstInstant, lastInstant}, line{firstInstant, lastInstant}),
		append(comparisons(a.Time, b.Time, "12:00:00.000001", "12:00:00.000002"),
			is("sub", a.Sub(b), line{"00:00:01.0019", "00:00:00.0001", "1001"}, line{lastInstant, firstInstant, "315537897599999"}),
			is("whole_days", a.Sub(b).Whole(day), line{"2024-03-02T01:00:00", "23:00:00", "0"}, line{"23:00:00", "2024-03-03T01:00:00", "-1"}),
			is("there_and_back", b.AddInterval(a.Sub(b)), line{"2024-03-10T12:00:00", "2024-03-09T12:00:00", "2024-03-10T12:00:00"}),
			is("above_literal", a.Gt(lit.Time(instant("12:00:00.000001"))), line{"12:00:00.000002", yes}, line{"12:00:00.000001", no}),
		)}
}

func epochs() scalarGroup {
	n := col.Int64("n")
	rows := each("0", minInt64, maxInt64, "-62135596800", "-62135596801", "253402300799", "-62135596800000", "253402300800000", "253402300799999999", "253402300800000000")
	return scalarGroup{"epochs", []expr.Column{n}, rows, []scalar{
		is("seconds", n.FromEpoch(time.Second), line{"1709294400", "12:00:00"}, line{"253402300800", null}),
		is("milliseconds", n.FromEpoch(time.Millisecond), line{"-1", "1969-12-31T23:59:59.999"}),
		is("microseconds", n.FromEpoch(time.Microsecond), line{"-1", "1969-12-31T23:59:59.999999"}, line{"1709294400000001", "12:00:00.000001"}),
		is("times", n.Times(time.Hour), line{"-1", "-3600000"}),
	}}
}

func dates() scalarGroup {
	a, b, n := col.Date("a"), col.Date("b"), col.Int32("n")
	return scalarGroup{"dates", []expr.Column{a, b, n}, lines("0001-01-01 9999-12-31 3652058; 9999-12-31 1970-01-01 -1; 1582-10-04 1582-10-15 1"),
		append(comparisons(a.Date, b.Date, "1969-12-31", "1970-01-01"),
			is("fields", a.Year().Mul(lit.Int(100)).Add(a.Month()).Mul(lit.Int(100)).Add(a.Day()), line{"1969-06-15", "19690615"}),
			is("iso_weekday", a.ISOWeekday(), line{"2024-03-03", "7"}),
			is("midnight", a.Midnight(), line{"1969-06-15", "1969-06-15T00:00:00"}),
			is("add_days", a.AddDays(n), line{"2024-02-28", null, "2", "2024-03-01"}),
			is("add_months", a.AddMonths(-1), line{"2023-03-31", "2023-02-28"}),
			is("days_since", a.DaysSince(b), line{"2024-02-28", "2024-03-01", "-2"}),
			is("truncate", a.Truncate(expr.Week), line{"2024-03-03", "2024-02-26"}),
			is("text", a.Text(), line{"0001-01-01", "0001-01-01"}),
			is("format", a.Format("%d.%m.%Y"), line{"1969-06-15", "15.06.1969"}),
			is("below_literal", a.Lt(lit.Date(1970, time.January, 1)), line{"1969-12-31", yes}),
		)}
}

func intervals() scalarGroup {
	a, b := col.Interval("a"), col.Interval("b")
	return scalarGroup{"intervals", []expr.Column{a, b}, lines("0 0; 8640000000001 -1"), append(comparisons(a.Interval, b.Interval, "-1", "86400000"),
		is("millis", a.Millis(), line{"-1", "-1"}),
		is("whole", a.Whole(time.Second), line{"-1999", "-1"}),
		is("add", a.Add(b.Neg()), line{"1000", "1", "999"}),
		is("add_to_time", lit.Time(instant("00:00:00.000001")).AddInterval(a), line{"-1", "2024-02-29T23:59:59.999001"}),
		is("above_literal", a.Gt(lit.Interval(time.Hour)), line{"86400000", yes}),
	)}
}
