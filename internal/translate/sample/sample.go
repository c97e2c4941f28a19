// Package sample holds marked functions, whose tests compare each with its expression.
package sample

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

//go:generate go run ../../../cmd/egret-gen

const premium = 500

// Tier uses a switch with no tag and early returns.
//
//egret:func
func Tier(price int64) string {
	switch {
	case price < 0:
		return "refund"
	case price >= premium:
		return "premium"
	}
	return "basic"
}

// Average divides integers, behind the test that makes that safe.
//
//egret:func
func Average(total, count int64) int64 {
	if count == 0 {
		return 0
	}
	return total/count + total%count
}

// Shipping assigns variables in nested branches.
//
//egret:func
func Shipping(weight float64, express bool) (cost float64) {
	cost = 4.5
	var surcharge float64
	if weight > 2 {
		cost += (weight - 2) * 0.8
		if heavy := weight > 30; heavy && express {
			return math.Inf(1)
		} else if heavy {
			surcharge = 12
		}
	} else {
		cost--
	}
	if express {
		cost *= 2
	}
	cost += surcharge
	return
}

// Ratio divides floats by zero, and compares with NaN.
//
//egret:func
func Ratio(a, b float64) float64 {
	r := a / b
	if r >= 1 || r != r {
		return math.Sqrt(r)
	}
	return min(r, math.Log(b))
}

// Rounded uses the math package's ways to round.
//
//egret:func
func Rounded(x float64) float64 {
	return math.Round(x) + math.Trunc(x/3) + math.Floor(x)*math.Ceil(x) + math.Mod(math.Abs(x), 8)
}

// Power meets each special case of math.Pow.
//
//egret:func
func Power(x, y float64) float64 { return math.Pow(x, y) }

// Size counts both bytes and code points.
//
//egret:func
func Size(s string) int {
	return len(s)*1000 + utf8.RuneCountInString(s)*10 + strings.Index(s, "@") + strings.Count(s, "a")
}

// Domain takes several results from one call.
//
//egret:func
func Domain(address string) string {
	_, host, found := strings.Cut(strings.TrimSpace(address), "@")
	if !found || host == "" {
		return "none"
	}
	return strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(host), "www."), ".com")
}

// Label calls other marked functions.
//
//egret:func
func Label(address string, price int64) string {
	label := strings.ReplaceAll(Domain(address), ".", "-") + "/" + Tier(price)
	if strings.HasPrefix(label, "none") || label > "x" {
		label += strconv.Itoa(Size(address))
	}
	return label
}

// Bucket keeps to 32 bits.
//
//egret:func
func Bucket(n int32) int32 {
	low, high := n%16, n>>4
	low, high = high, low
	return max(-low, high, 3) + int32(float64(n)/2.5)
}

// Shift uses a switch with a tag and a default in the middle.
//
//egret:func
func Shift(at time.Time) string {
	name := "day"
	switch at.Weekday() {
	case time.Saturday, time.Sunday:
		name = "weekend"
	default: //nolint:staticcheck // its place is what is tested
		if h := at.Hour(); h < 6 || h >= 22 {
			name = "night"
		}
	case time.Friday:
		if at.Month() == time.December || at.Day() == 13 {
			return "special"
		}
	}
	return name
}

// Due does arithmetic with durations.
//
//egret:func
func Due(at time.Time, days int64) time.Time {
	return at.Add(time.Duration(days%90)*24*time.Hour + 1500*time.Microsecond).Truncate(7 * time.Minute)
}

// Overdue compares times.
//
//egret:func
func Overdue(placed, now time.Time) bool {
	return now.After(placed) && now.Sub(placed).Hours() > 24*400 && now.Unix()%2 == 0
}
