package reference

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

var convertOps = operations{
	op.Widen: func(c call) (types.Value, error) {
		if c.args[0].Type() == types.Interval {
			return types.Int64Value(c.args[0].Int()), nil
		}
		return c.args[0].Convert(c.result)
	},
	op.Narrow:   narrow,
	op.Parse:    func(c call) (types.Value, error) { return Parse(c.text(0), c.result), nil },
	op.Format:   func(c call) (types.Value, error) { return text(c.text(0)) },
	op.DateOf:   func(c call) (types.Value, error) { return types.DateValue(c.args[0].Time()), nil },
	op.Midnight: func(c call) (types.Value, error) { return types.TimeValue(c.args[0].Time()), nil },
	op.ToUTF8:   func(c call) (types.Value, error) { return types.BytesValue([]byte(c.text(0))), nil },
	op.FromUTF8: func(c call) (types.Value, error) {
		if b := c.args[0].Bytes(); utf8.Valid(b) {
			return text(string(b))
		}
		return c.null()
	},
}

func narrow(c call) (types.Value, error) {
	v := c.args[0]
	switch {
	case c.result.IsFloat():
		if narrowed, err := v.Convert(c.result); err == nil {
			return narrowed, nil
		}
		return c.null()
	case v.Type().IsFloat() && (math.IsNaN(v.Float()) || infinite(v.Float())):
		return c.null()
	case v.Type().IsFloat() && c.result.IsInteger():
		return fit(new(big.Rat).SetFloat64(v.Float()), c.result), nil
	}
	return fit(exact(v), c.result), nil
}

var grammars = func() map[types.Kind]*regexp.Regexp {
	compiled := map[types.Kind]*regexp.Regexp{}
	for kind := types.KindBool; kind <= types.KindTime; kind++ {
		compiled[kind] = regexp.MustCompile(op.Grammar(kind))
	}
	return compiled
}()

// Parse reads text as a bool, number, date or time, as [op.Parse] does.
func Parse(s string, t types.Type) types.Value {
	groups := grammars[t.Kind()].FindStringSubmatch(s)
	s = strings.Trim(s, " ")
	switch {
	case groups == nil:
	case t == types.Bool:
		return types.BoolValue(strings.EqualFold(s, "true"))
	case t == types.Float64:
		if f, err := strconv.ParseFloat(s, 64); err == nil {
			return types.Float64Value(f)
		}
	case t == types.Float32:
		if f, err := strconv.ParseFloat(s, 32); err == nil {
			return types.Float32Value(float32(f))
		}
	case t.IsNumeric():
		r, _ := new(big.Rat).SetString(s)
		return fit(r, t)
	case t == types.Date:
		if day, err := time.Parse(time.DateOnly, s); err == nil && day.Year() > 0 {
			return types.DateValue(day)
		}
	default:
		return parseTime(groups[1], groups[2], groups[3], groups[4], groups[5])
	}
	return types.Null(t)
}

func parseTime(day, clock, seconds, fraction, zone string) types.Value {
	if zone = strings.ReplaceAll(zone, ":", ""); len(zone) < len("+00") {
		zone = "+00"
	}
	full := day + " " + cmp.Or(clock, "00:00") + ":" + cmp.Or(seconds, "00") + "." + (fraction + "000000")[:6] + (zone + "00")[:5]
	if t, err := time.Parse("2006-01-02 15:04:05.000000-0700", full); err == nil && t.Year() > 0 {
		if v, err := instant(t.UTC()); err == nil {
			return v
		}
	}
	return types.Null(types.Time)
}
