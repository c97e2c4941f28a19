//go:build linux && cgo

package limits

import (
	"compress/gzip"
	"strings"
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/types"
)

func TestARecordPastTheLimitStopsTheJob(t *testing.T) {
	const most, far = 16 << 20, 2 << 30
	for name, c := range map[string]struct {
		format           connectors.Format
		opening, closing string
	}{
		"a.json": {connectors.JSON{}, `{"text":"`, `"}`},
		"a.csv":  {connectors.CSV{}, "text\n\"", `"`},
		"a.txt":  {connectors.Text{}, "", ""},
	} {
		stops := func(t *testing.T, path string) {
			if _, err := length(t, path, c.format); err == nil || !strings.Contains(err.Error(), "limit of 16 MiB") || !strings.Contains(err.Error(), name) {
				t.Errorf("got %.500v", err)
			}
		}
		t.Run(name+"/within", func(t *testing.T) {
			capped(t, func() {
				const long = most - 16
				got, err := length(t, file(t, name, c.opening+strings.Repeat("a", long)+c.closing+"\n", 0), c.format)
				if err != nil || len(got) != 1 || got[0][0].Int() != long {
					t.Errorf("got %v, %.500v", got, err)
				}
			})
		})
		t.Run(name+"/two_gigabytes", func(t *testing.T) { capped(t, func() { stops(t, file(t, name, c.opening, far)) }) })
		t.Run(name+"/zipped", func(t *testing.T) {
			capped(t, func() {
				const piece = 1 << 20
				stops(t, file(t, name+".gz", zipped(c.opening)+strings.Repeat(zipped(strings.Repeat("a", piece)), far/piece), 0))
			})
		})
	}
}

func length(t *testing.T, path string, format connectors.Format) ([]types.Row, error) {
	engine, err := backends.Open(backends.Profile{})
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	source := expr.CreateSource("in", connectors.Files{Path: path, Format: format, Bounded: true}, text)
	return engine.Rows(t.Context(), source.Select(text.Length().As("length")))
}

func zipped(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text)) // a Builder takes all
	_ = w.Close()
	return out.String()
}
