package dialect

import (
	"fmt"
	"strings"
	"time"

	"github.com/egret/egret/compile/sqlgen"
	"github.com/egret/egret/expr/op"
)

// EXTRACT from a TIMESTAMP is wrong before 1970, so days go through a DATE and
// times of day through seconds.
var times = table{
	op.Year: dayField("YEAR"), op.Quarter: dayField("QUARTER"), op.Month: dayField("MONTH"), op.Day: dayField("DAY"),
	op.DayOfYear: dayField("DOY"), op.ISOWeek: dayField("WEEK"), op.ISOWeekday: dayField("ISODOW"),
	op.Hour: clockField(3600, 24), op.Minute: clockField(60, 60), op.Second: clockField(1, 60),
	op.Microsecond: sqlgen.Template(Cast(microsecond, "INT")),

	op.Truncate:    truncate,
	op.AddInterval: addInterval,
	op.AddMonths:   sqlgen.Template("TIMESTAMPADD(MONTH, {1}, {0})"),
	op.ToEpoch:     toEpoch,
	op.FromEpoch:   fromEpoch,
	op.ToLocal: sqlgen.Template("CAST(CONVERT_TZ(DATE_FORMAT({0}, 'uuuu-MM-dd HH:mm:ss'), 'UTC', {1})" +
		" || DATE_FORMAT({0}, '.SSSSSS') AS {type})"),
	op.FormatTime: formatTime,
}

const epochSeconds = "EXTRACT(EPOCH FROM FLOOR({0} TO SECOND))"

const microsecond = "MOD(EXTRACT(MICROSECOND FROM {0}) + 1000000, 1000000)"

// Epoch is the start of 1970.
const Epoch = "TIMESTAMP '1970-01-01 00:00:00.000'"

func dayField(unit string) sqlgen.Spelling {
	return sqlgen.Template("CAST(EXTRACT(" + unit + " FROM " + dateOf + ") AS INT)")
}

// clockField counts units of so many seconds, of which so many make the next.
func clockField(seconds, units int) sqlgen.Spelling {
	return sqlgen.Template(fmt.Sprintf("CAST(MOD(MOD(%s, %[2]d) + %[2]d, %[2]d) / %d AS INT)", epochSeconds, seconds*units, seconds))
}

func truncate(c *sqlgen.Call) string {
	const yearStart = "CAST(DATE_FORMAT({0}, 'uuuu-01-01') AS {type})"
	switch unit := op.Unit(c.Constant(1).Text()); unit {
	case op.UnitWeek: // Flink's weeks start on Sunday.
		return "FLOOR({0} TO DAY) - (EXTRACT(ISODOW FROM " + dateOf + ") - 1) * INTERVAL '1' DAY"
	case op.UnitYear: // FLOOR would go by the Julian calendar before 1583.
		return yearStart
	case op.UnitQuarter:
		return "TIMESTAMPADD(MONTH, 3 * CAST(DATE_FORMAT({0}, 'Q') AS INT) - 3, " + yearStart + ")"
	case op.UnitMonth:
		return "CAST(DATE_FORMAT({0}, 'uuuu-MM-01') AS {type})"
	default:
		return "FLOOR({0} TO " + strings.ToUpper(string(unit)) + ")"
	}
}

func addInterval(c *sqlgen.Call) string {
	most := LongestInterval.Milliseconds()
	if by := c.Args[1]; by.IsLiteral() && by.NotNull && -most <= by.Value.Int() && by.Value.Int() <= most {
		return Shift("{0}", by.Value.Duration())
	}
	return "{0} + {1} * INTERVAL '0.001' SECOND"
}

func toEpoch(c *sqlgen.Call) string {
	switch op.Unit(c.Constant(1).Text()) {
	case op.UnitSecond:
		return epochSeconds
	case op.UnitMillisecond:
		return epochSeconds + " * 1000 + " + microsecond + " / 1000"
	default:
		return epochSeconds + " * 1000000 + " + microsecond
	}
}

func fromEpoch(c *sqlgen.Call) string {
	var perSecond int64
	var instant string
	switch op.Unit(c.Constant(1).Text()) {
	case op.UnitSecond:
		perSecond, instant = 1, Epoch+" + {0} * INTERVAL '1' SECOND"
	case op.UnitMillisecond:
		perSecond, instant = 1e3, Epoch+" + {0} * INTERVAL '0.001' SECOND"
	default: // Intervals stop at milliseconds, so the fraction goes through text.
		const fraction = "MOD(MOD({0}, 1000000) + 1000000, 1000000)"
		perSecond = 1e6
		instant = "CAST('1970-01-01 00:00:00.' || LPAD(CAST(" + fraction + " AS STRING), 6, '0') AS {type})" +
			" + ({0} - " + fraction + ") / 1000000 * INTERVAL '1' SECOND"
	}
	first, end := time.Time{}.Unix(), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	return fmt.Sprintf("CASE WHEN {0} BETWEEN %d AND %d THEN CAST(%s AS {type}) END", first*perSecond, end*perSecond-1, instant)
}

var patternFields = map[byte]string{'Y': "uuuu", 'm': "MM", 'd': "dd", 'H': "HH", 'M': "mm", 'S': "ss", 'L': "SSS", 'f': "SSSSSS"}

func formatTime(c *sqlgen.Call) string {
	// Each part is formatted apart only where Java would merge two like fields.
	parts, _ := op.SplitPattern(c.Constant(1).Text())
	patterns := []string{""}
	for _, part := range parts {
		last, next := &patterns[len(patterns)-1], patternFields[part.Field]
		switch {
		case part.Field == 0 && strings.Trim(part.Text, "-:./ '") == "":
			*last += strings.ReplaceAll(part.Text, "'", "''")
		case part.Field == 0:
			*last += "'" + strings.ReplaceAll(part.Text, "'", "''") + "'"
		case strings.HasSuffix(*last, next[:1]):
			patterns = append(patterns, next)
		default:
			*last += next
		}
	}
	for i, pattern := range patterns {
		patterns[i] = "DATE_FORMAT({0}, " + c.Text(pattern) + ")"
	}
	return strings.Join(patterns, " || ")
}
