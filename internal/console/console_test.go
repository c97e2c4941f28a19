package console_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/console"
)

func TestPrintAlignsAndEscapes(t *testing.T) {
	var out strings.Builder
	err := console.Print(&out,
		types.Schema{{Name: "city", Type: types.String}, {Name: "total", Type: types.Float64}},
		[]types.Row{
			{types.StringValue("北京"), types.Float64Value(12345678.5)},
			{types.StringValue("a\x1b\n"), types.Null(types.Float64)},
			{types.StringValue("NULL"), types.Float64Value(0.30000000000000004)},
		},
		[]connectors.Change{connectors.Insert, connectors.Delete, connectors.Insert})
	want := `   city            total
   ---------  ----------
+  北京       12345678.5
-  "a\x1b\n"        NULL
+  "NULL"            0.3
`
	if diff := cmp.Diff(want, out.String()); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
