package types

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// DecimalValue returns unscaled × 10^-scale as a value of the decimal type t.
func DecimalValue(t Type, unscaled *big.Int) Value {
	if unscaled.IsInt64() {
		return decimalOf(t, strconv.FormatInt(unscaled.Int64(), 10))
	}
	return decimalOf(t, unscaled.String())
}

// decimalOf puts the point in the digits of an unscaled value.
func decimalOf(t Type, unscaled string) Value {
	digits := strings.TrimPrefix(unscaled, "-")
	sign := unscaled[:len(unscaled)-len(digits)]
	switch whole := len(digits) - t.Scale(); {
	case t.scale <= 0:
	case whole > 0:
		unscaled = sign + digits[:whole] + "." + digits[whole:]
	default:
		unscaled = sign + "0." + strings.Repeat("0", -whole) + digits
	}
	return Value{typ: t, present: true, text: unscaled}
}

// Unscaled returns a decimal's digits as an integer.
func (v Value) Unscaled() *big.Int {
	digits := strings.Replace(v.text, ".", "", 1)
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return big.NewInt(n)
	}
	n, _ := new(big.Int).SetString(digits, 10)
	return n
}

// ParseDecimal reads digits such as "-12.50" as a decimal of just that precision and scale.
func ParseDecimal(text string) (Value, error) {
	_, whole, fraction, ok := splitDecimal(text)
	if !ok {
		return Value{}, fmt.Errorf("%q is not a decimal such as -12.50", text)
	}
	t := Decimal(max(1, len(strings.TrimLeft(whole, "0"))+len(fraction)), len(fraction))
	if err := t.Validate(); err != nil {
		return Value{}, err
	}
	return parseDecimalAs(t, text)
}

func splitDecimal(text string) (sign, whole, fraction string, ok bool) {
	if rest, negative := strings.CutPrefix(text, "-"); negative {
		sign, text = "-", rest
	} else {
		text = strings.TrimPrefix(text, "+")
	}
	whole, fraction, pointed := strings.Cut(text, ".")
	onlyDigits := func(s string) bool { return !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' }) }
	return sign, whole, fraction, onlyDigits(whole) && onlyDigits(fraction) && (fraction != "" || whole != "" && !pointed)
}

// parseDecimalAs reads digits, with any exponent, that the decimal type t holds exactly.
func parseDecimalAs(t Type, text string) (Value, error) {
	mantissa, power := text, "0"
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		mantissa, power = text[:at], text[at+1:]
	}
	sign, whole, fraction, ok := splitDecimal(mantissa)
	exponent, err := strconv.ParseInt(power, 10, 16)
	if !ok || err != nil {
		return Value{}, strconv.ErrSyntax
	}
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	zeros := len(digits) - len(significant) + int(exponent) + t.Scale() - len(fraction)
	switch {
	case digits == "":
		return decimalOf(t, "0"), nil
	case zeros < 0 || len(significant)+zeros > t.Precision():
		return Value{}, strconv.ErrRange
	}
	return decimalOf(t, sign+significant+strings.Repeat("0", zeros)), nil
}
