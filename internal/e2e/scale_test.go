package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/egret/egret/internal/enginetest"
)

const (
	scaleFiles  = 50
	scaleStep   = 10 * time.Millisecond
	fileStretch = 1000 * time.Second // 100,000 rows.
)

func scaleFile(i int) string { return fmt.Sprintf("in/%02d.json", i) }

func localPayments(t testing.TB) *program {
	p := payments(t)
	p.configure("local", append([]string{"state: ./state"}, overFiles...)...)
	return p
}

func TestFiveMillionRows(t *testing.T) {
	enginetest.Long(t)
	p, books := localPayments(t), newLedger(scaleStep)
	for i := range scaleFiles {
		p.write(scaleFile(i), books.file(fileStretch))
		if i%10 == 9 {
			p.run("run", "--once")
			wantTotals(t, books.closed(), p.written())
		}
	}
	must(t, os.RemoveAll(filepath.Join(p.dir, "out")))
	p.run("run", "--batch")
	wantTotals(t, books.all(), p.written())
}
