package plan

import (
	"fmt"
	"math"
	"math/big"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// Cast converts e to a type, and stops the job on a value that does not fit.
func Cast(e *Expr, to types.Type) (*Expr, error) {
	converted, lossy, err := convert(e, to)
	if err != nil || !lossy {
		return converted, err
	}
	return OrFail(e, converted, "cannot cast to "+to.String()+": "), nil
}

// TryCast converts e to a type, and gives NULL for a value that does not fit.
func TryCast(e *Expr, to types.Type) (*Expr, error) {
	converted, _, err := convert(e, to)
	return converted, err
}

// OrFail is converted, unless that is NULL and from is not. It then stops the
// job, with message followed by the value of from.
func OrFail(from, converted *Expr, message string) *Expr {
	fail := CallAs(converted.Type, op.Fail, Call(op.Concat, Text(message), shown(from)))
	return CallAs(converted.Type, op.Coalesce, converted, If(Call(op.NotNull, from), fail, Null(converted.Type)))
}

// shown is a value as text for a message. It depends on the value even where
// that has no text, or an engine would evaluate the failure as a constant.
func shown(e *Expr) *Expr {
	switch {
	case e.Type.Kind() == types.KindBytes:
		return Call(op.ToBase64, e)
	case e.Type.IsFloat():
		return If(Call(op.IsNaN, e), Text("NaN"), Text("a float out of range"))
	case e.Type == types.Interval:
		return Call(op.Format, CallAs(types.Int64, op.Widen, e))
	case e.Type.Kind() == types.KindString:
		return e
	default:
		return Call(op.Format, e)
	}
}

// convert returns the conversion, and whether it gives NULL for some values.
func convert(e *Expr, to types.Type) (converted *Expr, lossy bool, err error) {
	from := e.Type
	is := func(a, b types.Kind) bool { return from.Kind() == a && to.Kind() == b }
	switch {
	case from.Equal(to):
		return e, false, nil
	case e.IsLiteral() && e.Value.IsNull():
		return Null(to), false, nil
	case e.IsLiteral() && is(types.KindInterval, types.KindInt64):
		return Literal(types.Int64Value(e.Value.Int())), false, nil
	case e.IsLiteral() && from.IsInteger() && to == types.Interval:
		return Literal(types.IntervalMillis(e.Value.Int())), false, nil
	case e.IsLiteral() && from.IsNumeric():
		if v, ok := exactly(*e.Value, to); ok {
			return Literal(v), false, nil
		}
	}
	switch {
	case to.Holds(from), from.IsNumeric() && to == types.Float64, from.IsInteger() && to == types.Float32,
		from.IsInteger() && to == types.Interval, is(types.KindInterval, types.KindInt64),
		is(types.KindInt64, types.KindInt32) && e.magnitude < 31:
		return CallAs(to, op.Widen, e), false, nil
	case from.IsNumeric() && to.IsNumeric():
		return CallAs(to, op.Narrow, e), true, nil
	case from == types.String && to == types.Interval:
		return CallAs(to, op.Widen, CallAs(types.Int64, op.Parse, e)), true, nil
	case is(types.KindString, types.KindBytes):
		return Call(op.ToUTF8, e), false, nil
	case is(types.KindBytes, types.KindString):
		return Call(op.FromUTF8, e), true, nil
	case from == types.String && !to.IsNested():
		return CallAs(to, op.Parse, e), true, nil
	case from.IsFloat() && to == types.String:
		return nil, false, fmt.Errorf("cannot cast %s to string, since engines spell floats differently; cast to a decimal first", from)
	case to == types.String && !from.IsNested() && from != types.Interval:
		return Call(op.Format, e), false, nil
	case is(types.KindTime, types.KindDate):
		return Call(op.DateOf, e), false, nil
	case is(types.KindDate, types.KindTime):
		return Call(op.Midnight, e), false, nil
	case from.IsNumeric() && to == types.Bool:
		return Call(op.Ne, e, Literal(types.Int32Value(0))), false, nil
	case from == types.Bool && to.IsNumeric():
		return convert(Call(op.Case, e, Literal(types.Int32Value(1)), Call(op.Not, e), Literal(types.Int32Value(0)), Null(types.Int32)), to)
	default:
		return nil, false, fmt.Errorf("cannot cast %s to %s", from, to)
	}
}

// exactly converts a numeric constant, if it fits with no doubt about rounding.
func exactly(v types.Value, to types.Type) (types.Value, bool) {
	if v.Type().IsFloat() {
		return types.Float64Value(v.Float()), to == types.Float64
	}
	number, _ := new(big.Rat).SetString(v.Text())
	switch to.Kind() {
	case types.KindFloat64:
		f, _ := number.Float64()
		return types.Float64Value(f), true
	case types.KindInt64:
		return types.Int64Value(v.Int()), v.Type().IsInteger()
	case types.KindInt32:
		return types.Int32Value(int32(v.Int())), v.Type().IsInteger() && v.Int() >= math.MinInt32 && v.Int() <= math.MaxInt32
	case types.KindDecimal:
		shift := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(to.Scale())), nil)
		number.Mul(number, new(big.Rat).SetInt(shift))
		digits := len(new(big.Int).Abs(number.Num()).String())
		return types.DecimalValue(to, number.Num()), number.IsInt() && digits <= to.Precision()
	default:
		return v, false
	}
}

// FromText reads the text of a JSON or CSV field as a type that is not nested.
// It gives NULL where the text does not parse, which makes the record a bad one.
// A time is a count of epoch, if there is one, rounded down to the microsecond.
func FromText(text *Expr, to types.Type, epoch connectors.EpochUnit) *Expr {
	switch {
	case to == types.Bytes:
		return Call(op.FromBase64, text)
	case to == types.Time && epoch != connectors.NoEpoch:
		return FromEpoch(CallAs(types.Int64, op.Parse, text), epoch)
	}
	converted, _, _ := convert(text, to) // a string converts to every flat type
	return converted
}

// FromEpoch reads an int64 count of a unit as a time, as [FromText] does.
func FromEpoch(count *Expr, epoch connectors.EpochUnit) *Expr {
	unit := op.UnitMicrosecond
	switch epoch {
	case connectors.Seconds:
		unit = op.UnitSecond
	case connectors.Milliseconds:
		unit = op.UnitMillisecond
	case connectors.Nanoseconds:
		// Dividing integers would round a time before 1970 up.
		thousandth := Literal(types.DecimalValue(types.Decimal(3, 3), big.NewInt(1)))
		count = CallAs(types.Int64, op.Narrow, Call(op.Floor, Call(op.Mul, count, thousandth)))
	}
	return Call(op.FromEpoch, count, Text(string(unit)))
}
