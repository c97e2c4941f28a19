package dialect

import (
	"fmt"
	"strings"
	"time"

	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
)

// The session's zone is UTC, so Spark's calendar fields are Egret's.
var times = map[*op.Op]sqlgen.Spelling{
	op.Year:        sqlgen.Func("year"),
	op.Quarter:     sqlgen.Func("quarter"),
	op.Month:       sqlgen.Func("month"),
	op.Day:         sqlgen.Func("day"),
	op.DayOfYear:   sqlgen.Func("dayofyear"),
	op.ISOWeek:     sqlgen.Func("weekofyear"),
	op.ISOWeekday:  sqlgen.Template("weekday({0}) + 1"),
	op.Hour:        sqlgen.Func("hour"),
	op.Minute:      sqlgen.Func("minute"),
	op.Second:      sqlgen.Func("second"),
	op.Microsecond: sqlgen.Template("int(pmod(unix_micros({0}), 1000000))"),

	op.Truncate:    sqlgen.Template("date_trunc({1}, {0})"),
	op.AddInterval: sqlgen.Template("timestamp_micros(unix_micros({0}) + {1} * 1000)"),
	op.AddMonths:   sqlgen.Template("timestampadd(MONTH, {1}, {0})"),
	op.ToEpoch:     func(c *sqlgen.Call) string { return "unix_" + epochOf(c).name + "({0})" },
	op.FromEpoch:   fromEpoch,
	op.ToLocal:     sqlgen.Func("from_utc_timestamp"),
	op.FormatTime:  formatTime,
}

type epoch struct {
	name      string
	perSecond int64
}

var epochs = map[op.Unit]epoch{
	op.UnitSecond: {"seconds", 1}, op.UnitMillisecond: {"millis", 1e3}, op.UnitMicrosecond: {"micros", 1e6},
}

func epochOf(c *sqlgen.Call) epoch { return epochs[op.Unit(c.Constant(1).Text())] }

func fromEpoch(c *sqlgen.Call) string {
	unit := epochOf(c)
	startOf := func(year int) int64 { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).Unix() * unit.perSecond }
	return fmt.Sprintf("CASE WHEN {0} >= %d AND {0} < %d THEN timestamp_%s({0}) END", startOf(1), startOf(10000), unit.name)
}

var timeFields = map[byte]string{'Y': "yyyy", 'm': "MM", 'd': "dd", 'H': "HH", 'M': "mm", 'S': "ss", 'L': "SSS", 'f': "SSSSSS"}

// formatTime keeps all but plain separators out of Spark's patterns, which
// mishandle quotes and run neighbouring fields together.
func formatTime(c *sqlgen.Call) string {
	parts, _ := op.SplitPattern(c.Constant(1).Text()) // checked when the job was built
	var pieces []string
	run, dated := "", false
	flush := func() {
		if run != "" {
			pieces, run, dated = append(pieces, "date_format({0}, "+c.Text(run)+")"), "", true
		}
	}
	for _, part := range parts {
		switch field := timeFields[part.Field]; {
		case field != "":
			if strings.HasSuffix(run, field[:1]) {
				flush()
			}
			run += field
		case run != "" && strings.Trim(part.Text, "-/:., ") == "":
			run += part.Text
		default:
			flush()
			pieces = append(pieces, c.Text(part.Text))
		}
	}
	flush()
	switch {
	case !dated:
		return "CASE WHEN {0} IS NOT NULL THEN concat(" + strings.Join(pieces, ", ") + ") END"
	case len(pieces) == 1:
		return pieces[0]
	default:
		return "concat(" + strings.Join(pieces, ", ") + ")"
	}
}
