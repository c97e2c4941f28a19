//go:build cgo

package duckdb_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/types"
)

// nearMisses returns the texts, and many that differ from one by a few characters.
func nearMisses(texts ...string) []string {
	const alphabet = "0123456789012 .+-:eETZx_,"
	random := rand.New(rand.NewPCG(1, 2))
	all := slices.Clone(texts)
	for range 20_000 {
		text := []byte(texts[random.IntN(len(texts))])
		for range 1 + random.IntN(2) {
			at := random.IntN(len(text) + 1)
			added := []byte{alphabet[random.IntN(len(alphabet))]}[:random.IntN(2)]
			text = slices.Replace(text, at, min(len(text), at+random.IntN(2)), added...)
		}
		all = append(all, string(text))
	}
	return all
}

// Go parses the commonest types of field, and SQL does casts. They must agree.
func TestFieldsAreReadAsCastsReadThem(t *testing.T) {
	integers := nearMisses("0", "-12", "+012", " 12.00 ", "2147483647", "-2147483648", "9223372036854775807", "-9223372036854775808")
	floats := nearMisses("1.5", "-.5", "5.", "+1e3", " 1E-300 ", "1.7e308", "3.4e38", "1e-46", "0x1p2", "NaN", "-Infinity", "inf", "0.1234567890123456789")
	times := nearMisses("2024-02-29", "2023-02-28T23:59", "2024-12-31 00:00:59Z", " 2024-03-01T09:15:00.1234567 +05:30 ",
		"1969-12-31T23:59:59.9999999-1559", "0001-01-01T00:30+01", "9999-12-31T23:00:00-01")
	text := col.String("value")
	for _, c := range []struct {
		column expr.Column
		cast   expr.Output
		texts  []string
	}{
		{col.Int32("value"), text.TryCast(types.Int32).As("value"), integers},
		{col.Int64("value"), text.TryCast(types.Int64).As("value"), integers},
		{col.Float32("value"), text.TryCast(types.Float32).As("value"), floats},
		{col.Float64("value"), text.TryCast(types.Float64).As("value"), floats},
		{col.Time("value"), text.TryTime().As("value"), times},
	} {
		t.Run(c.column.Field().Type.String(), func(t *testing.T) {
			p := newPlace(t)
			var records []string
			for _, text := range c.texts {
				records = append(records, fmt.Sprintf(`{"name":%q,"value":%[1]q}`, text))
			}
			p.write("a", lines(records...))
			files := connectors.Files{Path: p.path("in"), BadRecords: connectors.Skip}
			want, err := p.collect(expr.CreateSource("in", files, name, text).Select(name, c.cast), backends.Batch)
			p.must(err)
			want = slices.DeleteFunc(want, func(row string) bool { return strings.HasSuffix(row, " NULL") })
			if len(want) < len(records)/10 || len(want) > len(records)*9/10 {
				t.Fatalf("%d of %d texts are valid, which tests little", len(want), len(records))
			}
			p.gives(expr.CreateSource("in", files, name, c.column), backends.Batch, want...)
		})
	}
}
