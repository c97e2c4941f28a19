package types_test

import (
	"testing"
	"time"

	"github.com/egret/egret/expr/types"
)

func TestDecimalsKeepTheirDigits(t *testing.T) {
	for text, want := range map[string]string{
		"0.908": "0.908 decimal(3,3)", "-012.50": "-12.50 decimal(4,2)", "0": "0 decimal(1,0)", "+.5": "0.5 decimal(1,1)",
		"": "", "1e3": "", "1.": "", "1_000": "", "-": "", "123456789012345678901234567890123456789": "",
	} {
		got := ""
		if v, err := types.ParseDecimal(text); err == nil {
			got = v.Text() + " " + v.Type().String()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestValuesAsText(t *testing.T) {
	before1970 := time.Date(1969, 12, 31, 23, 59, 59, 999_999_999, time.FixedZone("", -3600))
	entry := types.NestedValue(types.Map(types.String, types.Bytes), types.StringValue("NULL"), types.BytesValue([]byte{255}))
	for want, v := range map[string]types.Value{
		"1970-01-01T00:59:59.999999Z": types.TimeValue(before1970),
		"1969-12-31":                  types.DateValue(before1970),
		"0.1":                         types.Float32Value(0.1),
		"-1500":                       types.IntervalValue(-1500 * time.Millisecond),
		`[{"NULL": /w==}, NULL]`:      types.NestedValue(types.Array(entry.Type()), entry, types.Null(entry.Type())),
	} {
		if got := v.Text(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
