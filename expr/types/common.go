package types

import "fmt"

// AsDecimal returns the decimal type that holds every value of an integer
// type. A decimal type comes back as it is.
func (t Type) AsDecimal() Type {
	switch t.kind {
	case KindInt32:
		return Decimal(10, 0)
	case KindInt64:
		return Decimal(19, 0)
	default:
		return t
	}
}

// WholeDigits returns a decimal's count of digits before the point.
func (t Type) WholeDigits() int { return t.Precision() - t.Scale() }

// Holds reports whether every value of type u is, exactly, a value of type t.
func (t Type) Holds(u Type) bool {
	switch {
	case t.Equal(u):
		return true
	case t.kind == KindInt64:
		return u.kind == KindInt32
	case t.kind == KindFloat64:
		return u.kind == KindFloat32 || u.kind == KindInt32
	case t.kind == KindDecimal:
		u = u.AsDecimal()
		return u.kind == KindDecimal && t.scale >= u.scale && t.WholeDigits() >= u.WholeDigits()
	case t.kind == KindArray:
		return u.kind == KindArray && t.Elem().Holds(u.Elem())
	default:
		return false
	}
}

// Common returns the type in which values of types a and b meet: float64 if
// one is a float, else the wider integer or a decimal with room for both.
func Common(a, b Type) (Type, error) {
	switch {
	case a.Equal(b):
		return a, nil
	case a.kind == KindArray && b.kind == KindArray && a.Holds(b):
		return a, nil
	case a.kind == KindArray && b.kind == KindArray && b.Holds(a):
		return b, nil
	case !a.IsNumeric() || !b.IsNumeric():
		return Type{}, fmt.Errorf("cannot mix %s with %s", a, b)
	case a.IsFloat() || b.IsFloat():
		return Float64, nil
	case a.IsInteger() && b.IsInteger():
		return Int64, nil
	}
	a, b = a.AsDecimal(), b.AsDecimal()
	scale := max(a.Scale(), b.Scale())
	return Decimal(min(max(a.WholeDigits(), b.WholeDigits())+scale, MaxPrecision), scale), nil
}
