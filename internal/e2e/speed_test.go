//go:build cgo && linux

package e2e

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// plainQuery is the payments job as one DuckDB query. Like the job, it fails on
// a malformed line and on a used field that is outside the grammar or does not fit.
func plainQuery(dir string) string {
	checked := func(field string, kind types.Kind, sqlType, whenNull string) string {
		return fmt.Sprintf(`CASE WHEN %[1]s IS NULL THEN %[4]s WHEN regexp_matches(%[1]s, '%[2]s') THEN CAST(%[1]s AS %[3]s)
			ELSE error('bad %[1]s: ' || %[1]s) END AS %[1]s`, field, op.Grammar(kind), sqlType, whenNull)
	}
	return fmt.Sprintf(`COPY (
		SELECT strftime(start, '%%Y-%%m-%%dT%%H:%%M:%%S.%%fZ') AS window_start,
			strftime(start + INTERVAL 1 MINUTE, '%%Y-%%m-%%dT%%H:%%M:%%S.%%fZ') AS window_end, provinceId, total, orders
		FROM (
			SELECT date_trunc('minute', createTime) AS start, provinceId, sum(payAmount) AS total, count(*) AS orders
			FROM (
				SELECT %[2]s, %[3]s, %[4]s
				FROM read_ndjson('%[1]s/in/*.json', columns = {createTime: 'VARCHAR', payAmount: 'VARCHAR', provinceId: 'VARCHAR'}))
			GROUP BY ALL)
		) TO '%[1]s/plain/totals.json'`, dir,
		checked("createTime", types.KindTime, "TIMESTAMP", "error('no createTime')"),
		checked("payAmount", types.KindFloat64, "DOUBLE", "NULL"),
		checked("provinceId", types.KindInt32, "INTEGER", "NULL"))
}

// BenchmarkFiveMillionRows streams 50 files through the payments binary, and by
// turns runs the plain query over them. It checks the rows of both.
func BenchmarkFiveMillionRows(b *testing.B) {
	p, books := localPayments(b), newLedger(scaleStep)
	for i := range scaleFiles {
		p.write(scaleFile(i), books.file(fileStretch))
	}
	must(b, os.Mkdir(filepath.Join(p.dir, "plain"), 0o755))

	var streamed, plain time.Duration
	var peakKB int64
	for b.Loop() {
		p.run("drop")
		must(b, os.RemoveAll(filepath.Join(p.dir, "out")))
		start := time.Now()
		run := p.spawn("run", "--once").expect(b, 0)
		streamed += time.Since(start)
		peakKB = max(peakKB, run.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
		wantTotals(b, books.closed(), p.written())

		start = time.Now()
		db, err := sql.Open("duckdb", "")
		must(b, err)
		_, err = db.ExecContext(b.Context(), plainQuery(p.dir))
		must(b, err)
		must(b, db.Close())
		plain += time.Since(start)
		wantTotals(b, books.all(), parseTotals(b, finishedLines(b, filepath.Join(p.dir, "plain"))))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(streamed.Seconds()/float64(b.N), "stream-s")
	b.ReportMetric(plain.Seconds()/float64(b.N), "query-s")
	b.ReportMetric(float64(streamed)/float64(plain), "stream/query")
	b.ReportMetric(float64(peakKB)/1024, "peak-MiB")
}
