package reference

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var timeOps = operations{
	op.Year:        field(time.Time.Year),
	op.Quarter:     field(func(t time.Time) int { return (int(t.Month()) + 2) / 3 }),
	op.Month:       field(func(t time.Time) int { return int(t.Month()) }),
	op.Day:         field(time.Time.Day),
	op.DayOfYear:   field(time.Time.YearDay),
	op.ISOWeek:     field(func(t time.Time) int { _, week := t.ISOWeek(); return week }),
	op.ISOWeekday:  field(func(t time.Time) int { return sinceMonday(t) + 1 }),
	op.Hour:        field(time.Time.Hour),
	op.Minute:      field(time.Time.Minute),
	op.Second:      field(time.Time.Second),
	op.Microsecond: field(func(t time.Time) int { return t.Nanosecond() / 1000 }),

	op.Truncate: func(c call) (types.Value, error) { return instant(truncate(c.args[0].Time(), op.Unit(c.text(1)))) },
	op.AddInterval: func(c call) (types.Value, error) {
		micros := new(big.Int).Mul(big.NewInt(c.args[1].Int()), big.NewInt(1000))
		return instantAt(micros.Add(micros, big.NewInt(c.args[0].Int())))
	},
	op.AddMonths: func(c call) (types.Value, error) {
		t := c.args[0].Time()
		first := t.AddDate(0, int(c.args[1].Int()), 1-t.Day())
		return instant(first.AddDate(0, 0, min(t.Day(), first.AddDate(0, 1, -1).Day())-1))
	},
	op.ToEpoch: func(c call) (types.Value, error) {
		return fit(floor(big.NewRat(c.args[0].Int(), microsIn[op.Unit(c.text(1))])), types.Int64), nil
	},
	op.FromEpoch: func(c call) (types.Value, error) {
		if v, err := instantAt(new(big.Int).Mul(big.NewInt(c.args[0].Int()), big.NewInt(microsIn[op.Unit(c.text(1))]))); err == nil {
			return v, nil
		}
		return c.null()
	},
	op.ToLocal: func(c call) (types.Value, error) {
		zone, err := time.LoadLocation(c.text(1))
		if err != nil {
			return types.Value{}, err
		}
		t := c.args[0].Time()
		// Builds of the zone database disagree before 1970.
		if t.Year() < 1970 && c.text(1) != "UTC" {
			return types.Value{}, ErrUndefined
		}
		_, offset := t.In(zone).Zone()
		return instant(t.Add(time.Duration(offset) * time.Second))
	},
	op.FormatTime: formatTime,
}

var microsIn = map[op.Unit]int64{op.UnitSecond: 1e6, op.UnitMillisecond: 1e3, op.UnitMicrosecond: 1}

func field(of func(time.Time) int) func(call) (types.Value, error) {
	return func(c call) (types.Value, error) { return count(of(c.args[0].Time())) }
}

func sinceMonday(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }

func instant(t time.Time) (types.Value, error) {
	if t.Year() < 1 || t.Year() > 9999 {
		return types.Value{}, fmt.Errorf("%w: the year %d", ErrUndefined, t.Year())
	}
	return types.TimeValue(t), nil
}

func instantAt(micros *big.Int) (types.Value, error) {
	if !micros.IsInt64() {
		return types.Value{}, ErrUndefined
	}
	return instant(time.UnixMicro(micros.Int64()).UTC())
}

func truncate(t time.Time, unit op.Unit) time.Time {
	day := func(month time.Month, day int) time.Time {
		return time.Date(t.Year(), month, day, 0, 0, 0, 0, time.UTC)
	}
	switch unit {
	case op.UnitYear:
		return day(time.January, 1)
	case op.UnitQuarter:
		return day((t.Month()-1)/3*3+1, 1)
	case op.UnitMonth:
		return day(t.Month(), 1)
	case op.UnitWeek:
		return day(t.Month(), t.Day()-sinceMonday(t))
	}
	return t.Truncate(map[op.Unit]time.Duration{
		op.UnitDay: 24 * time.Hour, op.UnitHour: time.Hour, op.UnitMinute: time.Minute,
		op.UnitSecond: time.Second, op.UnitMillisecond: time.Millisecond,
	}[unit])
}

func formatTime(c call) (types.Value, error) {
	parts, err := op.SplitPattern(c.text(1))
	if err != nil {
		return types.Value{}, err
	}
	layouts := map[byte]string{'Y': "2006", 'm': "01", 'd': "02", 'H': "15", 'M': "04", 'S': "05", 'L': ".000", 'f': ".000000"}
	var out strings.Builder
	for _, part := range parts {
		out.WriteString(part.Text + strings.TrimPrefix(c.args[0].Time().Format(layouts[part.Field]), "."))
	}
	return text(out.String())
}
