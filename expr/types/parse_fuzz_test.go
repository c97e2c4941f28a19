package types

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"", "0", "-0", "+012", "-12.50", ".5", "1.", "1e3", "1E-2", "99999999.99", "1e-32768", "0e32767", "NaN", "-Inf", "9223372036854775808", "true",
		"AQ==", "2024-02-29", "0001-01-01T00:00:00.0000019+01:00", `[1,null,"2"]`, `{"a":[{"b":1}]}`, `"\ud800"`,
	} {
		f.Add(seed)
	}
	money := Decimal(10, 2)
	f.Fuzz(func(t *testing.T, text string) {
		for _, typ := range []Type{Bool, Int32, Int64, Float32, Float64, money, Decimal(38, 38), Bytes, Date, Time, Interval} {
			v, err := Parse(typ, text)
			if err != nil || (typ == Time && (v.Time().Year() < 0 || v.Time().Year() > 9999)) {
				continue
			}
			if again, err := Parse(typ, v.Text()); err != nil || again.Text() != v.Text() || !v.Type().Equal(typ) {
				t.Errorf("%q as %s is %s, which is read as %s, %v", text, typ, v, again, err)
			}
			if typ.Kind() == KindDecimal || typ.IsInteger() {
				sameNumber(t, text, v)
			}
		}
		if v, err := ParseDecimal(text); err == nil {
			sameNumber(t, text, v)
		}
		nested := Map(String, Array(Struct(Field{Name: "b", Type: money})))
		if v, err := ParseJSON(nested, []byte(text), Parse); err == nil && !v.IsNull() && !json.Valid([]byte(strings.TrimSpace(text))) {
			t.Errorf("%q is not JSON, and gave %s", text, v)
		}
	})
}

func sameNumber(t *testing.T, text string, v Value) {
	t.Helper()
	want, _ := new(big.Rat).SetString(text)
	got, _ := new(big.Rat).SetString(v.Text())
	if want == nil || got == nil || want.Cmp(got) != 0 {
		t.Errorf("%q gave %s", text, v)
	}
	if v.Type().Kind() == KindDecimal && len(new(big.Int).Abs(v.Unscaled()).String()) > v.Type().Precision() {
		t.Errorf("%q gave %s, which does not fit %s", text, v, v.Type())
	}
}
