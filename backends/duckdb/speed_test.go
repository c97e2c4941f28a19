//go:build cgo && unix

package duckdb_test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/duck"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// BenchmarkFiles streams five million payments in 50 files through a windowed
// sum. It reports the time against one plain query that makes the same checks
// of the same files, whose totals must be equal, and the stream's peak memory.
func BenchmarkFiles(b *testing.B) {
	for _, format := range []connectors.Format{connectors.JSON{}, connectors.CSV{}} {
		in := b.TempDir()
		writePayments(b, in, format)
		b.Run(format.Name(), func(b *testing.B) {
			var streamed, plain cost
			var peak int64
			for b.Loop() {
				var out string
				streamed.add(func() { out = streamPayments(b, connectors.Files{Path: in, Format: format}) })
				if peak == 0 {
					peak, _ = usage()
				}
				db, err := duck.Open(b.Context(), duck.Config{})
				check(b, err)
				plain.add(func() { check(b, db.Exec(b.Context(), plainQuery(in, format))) })
				compareTotals(b, db, out)
				check(b, db.Close())
			}
			b.ReportMetric(float64(streamed.wall)/float64(b.N), "ns/op")
			b.ReportMetric(float64(streamed.wall)/float64(plain.wall), "x-plain-time")
			b.ReportMetric(float64(streamed.cpu)/float64(plain.cpu), "x-plain-cpu")
			b.ReportMetric(float64(peak>>20), "peak-MB")
		})
	}
}

type cost struct{ wall, cpu time.Duration }

func (c *cost) add(work func()) {
	_, before := usage()
	began := time.Now()
	work()
	_, after := usage()
	c.wall, c.cpu = c.wall+time.Since(began), c.cpu+after-before
}

func writePayments(b *testing.B, folder string, format connectors.Format) {
	layout, header := `{"at":"%s","orderId":%d,"payAmount":%.2f,"payPlatform":%d,"provinceId":%d}`+"\n", ""
	if format.Name() == "csv" {
		layout, header = "%s,%d,%.2f,%d,%d\n", "at,orderId,payAmount,payPlatform,provinceId\n"
	}
	const files, rows = 50, 100_000
	for f := range files {
		file, err := os.Create(filepath.Join(folder, fmt.Sprintf("%02d.%s", f, format.Name())))
		check(b, err)
		text := bufio.NewWriter(file)
		_, _ = text.WriteString(header)
		for i := f * rows; i < (f+1)*rows; i++ {
			at := midnight.Add(time.Duration(3*i-rand.IntN(5000)) * time.Millisecond)
			_, _ = fmt.Fprintf(text, layout, at.Format("2006-01-02T15:04:05.000Z"), i, 1000*rand.Float64(), i%2, rand.IntN(30))
		}
		check(b, text.Flush())
		check(b, file.Close())
	}
}

func check(b *testing.B, err error) {
	if b.Helper(); err != nil {
		b.Fatal(err)
	}
}

func streamPayments(b *testing.B, in connectors.Files) (out string) {
	amount, province := col.Float64("payAmount"), col.Int32("provinceId")
	totals := expr.CreateSource("in", in, at, amount, province).Watermark(at, 10*time.Second).
		Tumble(at, time.Minute).GroupBy(province).Agg(amount.Sum().As("total"), n.Set(expr.Count()))
	backend, err := backends.Open(backends.Profile{State: b.TempDir()})
	check(b, err)
	out = b.TempDir()
	check(b, backend.Run(b.Context(), jobOf(totals, connectors.Files{Path: out}), backends.RunOptions{Mode: backends.Once}))
	check(b, backend.Close())
	return out
}

func plainQuery(in string, format connectors.Format) string {
	from := "read_json('" + in + "/*', format = 'newline_delimited', columns = {'at': 'VARCHAR', payAmount: 'VARCHAR', provinceId: 'VARCHAR'})"
	if format.Name() == "csv" {
		from = "read_csv('" + in + "/*', auto_detect = false, header = true, columns = {'at': 'VARCHAR', orderId: 'VARCHAR', payAmount: 'VARCHAR', payPlatform: 'VARCHAR', provinceId: 'VARCHAR'})"
	}
	checked := func(column string, kind types.Kind, as string) string {
		return fmt.Sprintf(`CASE WHEN regexp_full_match("%[1]s", '%[2]s') THEN CAST("%[1]s" AS %[3]s) ELSE error("%[1]s") END`, column, op.Grammar(kind), as)
	}
	return "CREATE TABLE plain AS SELECT time_bucket(INTERVAL 1 MINUTE, " + checked("at", types.KindTime, "TIMESTAMP") + ") AS window_start, " +
		checked("provinceId", types.KindInt32, "INTEGER") + " AS provinceId, sum(" + checked("payAmount", types.KindFloat64, "DOUBLE") + ") AS total, count(*) AS n FROM " + from + " GROUP BY ALL"
}

// compareTotals leaves out the last window, which the stream has not closed.
func compareTotals(b *testing.B, db *duck.DB, streamed string) {
	differing, err := db.Count(b.Context(), "SELECT count(*) FROM plain FULL JOIN read_json('"+streamed+"/*') AS stream USING (window_start, provinceId) "+
		"WHERE window_start < (SELECT max(window_start) FROM plain) AND NOT coalesce(plain.n = stream.n AND abs(plain.total - stream.total) < 1e-6, false)")
	if check(b, err); differing > 0 {
		b.Fatalf("%d totals differ", differing)
	}
}
