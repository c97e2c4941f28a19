// Package lit makes constants.
package lit

import (
	"fmt"
	"time"

	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
)

// Bool returns b.
func Bool(b bool) expr.Bool { return expr.Constant[expr.Bool](types.BoolValue(b)) }

// Int returns n, as an int32 if it fits and otherwise as an int64.
func Int(n int64) expr.Num {
	if narrow := int32(n); int64(narrow) == n {
		return expr.Constant[expr.Num](types.Int32Value(narrow))
	}
	return expr.Constant[expr.Num](types.Int64Value(n))
}

// Float returns f, as a float64.
func Float(f float64) expr.Num { return expr.Constant[expr.Num](types.Float64Value(f)) }

// Decimal returns digits such as "0.908", as a decimal of just that precision and scale.
func Decimal(digits string) expr.Num {
	v, err := types.ParseDecimal(digits)
	if err != nil {
		return expr.Invalid[expr.Num](err)
	}
	return expr.Constant[expr.Num](v)
}

// String returns s, which must be UTF-8 with no NUL.
func String(s string) expr.Str { return expr.Constant[expr.Str](types.StringValue(s)) }

// Bytes returns b.
func Bytes(b []byte) expr.Bytes { return expr.Constant[expr.Bytes](types.BytesValue(b)) }

// Date returns a day of the calendar.
func Date(year int, month time.Month, day int) expr.Date {
	t := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	if t.Month() != month || t.Day() != day {
		return expr.Invalid[expr.Date](fmt.Errorf("there is no day %d-%02d-%02d", year, month, day))
	}
	return expr.Constant[expr.Date](types.DateValue(t))
}

// Time returns the instant t, cut to the microsecond.
func Time(t time.Time) expr.Time { return expr.Constant[expr.Time](types.TimeValue(t)) }

// Interval returns d, which must be whole milliseconds.
func Interval(d time.Duration) expr.Interval {
	if d%time.Millisecond != 0 {
		return expr.Invalid[expr.Interval](fmt.Errorf("%s is not a whole number of milliseconds", d))
	}
	return expr.Constant[expr.Interval](types.IntervalValue(d))
}

// Null returns the NULL of a column's type.
func Null[T expr.Operand[T]](like expr.ColumnOf[T]) T {
	var t types.Type
	if like != nil {
		t = like.Field().Type
	}
	return expr.Constant[T](types.Null(t))
}
