package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
)

const watermarkDelay = 10 * time.Second

// A total is a row of the payments job's sink. Times stay text, so that their form is checked too.
type total struct {
	Start    string  `json:"window_start"`
	End      string  `json:"window_end"`
	Province int     `json:"provinceId"`
	Total    float64 `json:"total"`
	Orders   int     `json:"orders"`
}

type window struct {
	start    time.Time
	province int
}

// A ledger makes up payments and adds them up in plain Go.
type ledger struct {
	random *rand.Rand
	step   time.Duration
	clock  time.Time
	latest time.Time
	orders int
	totals map[window]total
}

// newLedger returns a ledger whose payments are, on average, a step apart.
func newLedger(step time.Duration) *ledger {
	return &ledger{
		random: rand.New(rand.NewPCG(2024, 3)), step: step, totals: map[window]total{},
		clock: time.Date(2024, time.March, 1, 12, 0, 0, 0, time.UTC),
	}
}

// pay returns the JSON payments of the next stretch of time. They are out of
// order by up to the watermark delay, and in quarters, which floats add exactly.
func (l *ledger) pay(stretch time.Duration) []string {
	lines := make([]string, stretch/l.step)
	for i := range lines {
		l.clock, l.orders = l.clock.Add(l.step), l.orders+1
		at := l.clock.Add(-time.Duration(l.random.Int64N(int64(watermarkDelay)))).Truncate(time.Millisecond)
		amount, province := float64(l.random.IntN(40000))/4, l.random.IntN(7)
		lines[i] = fmt.Sprintf(`{"createTime":%q,"orderId":%d,"payAmount":%v,"payPlatform":%d,"provinceId":%d}`,
			at.Format(time.RFC3339Nano), l.orders, amount, l.orders%2, province)

		key := window{at.Truncate(time.Minute), province}
		sum := l.totals[key]
		sum.Total, sum.Orders = sum.Total+amount, sum.Orders+1
		l.totals[key] = sum
		if at.After(l.latest) {
			l.latest = at
		}
	}
	return lines
}

func (l *ledger) file(stretch time.Duration) string { return strings.Join(l.pay(stretch), "\n") + "\n" }

// produce deals the next payments out over a topic, one partition after another, so
// that a reader needs a watermark for each partition to find none of them late.
func (l *ledger) produce(t testing.TB, topic *enginetest.Topic, stretch time.Duration) {
	t.Helper()
	var records []enginetest.Record
	for i, line := range l.pay(stretch) {
		records = append(records, enginetest.Record{Partition: i % topic.Partitions, Value: []byte(line)})
	}
	topic.Send(t, records...)
}

// all returns the totals of every window.
func (l *ledger) all() []total { return l.endedBy(l.latest.Add(time.Minute)) }

// closed returns the totals of the windows that the watermark has passed.
func (l *ledger) closed() []total { return l.endedBy(l.latest.Add(-watermarkDelay)) }

func (l *ledger) endedBy(limit time.Time) []total {
	var totals []total
	for key, sum := range l.totals {
		if end := key.start.Add(time.Minute); !end.After(limit) {
			sum.Start, sum.End, sum.Province = key.start.Format(types.TimeLayout), end.Format(types.TimeLayout), key.province
			totals = append(totals, sum)
		}
	}
	return sortTotals(totals)
}

func sortTotals(totals []total) []total {
	slices.SortFunc(totals, func(a, b total) int { return cmp.Or(cmp.Compare(a.Start, b.Start), a.Province-b.Province) })
	return totals
}

func parseTotals(t testing.TB, lines []string) []total {
	t.Helper()
	totals := make([]total, len(lines))
	for i, line := range lines {
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&totals[i]); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
	return sortTotals(totals)
}

func wantTotals(t testing.TB, want, got []total) {
	t.Helper()
	if len(want) == 0 {
		t.Fatal("the test expects no totals, and so checks nothing")
	}
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Fatalf("totals (-want +got):\n%.4000s", diff)
	}
}

// finishedLines returns the lines of the finished files in a sink's folder.
func finishedLines(t testing.TB, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "[^._]*"))
	must(t, err)
	var lines []string
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		for line := range strings.Lines(string(text)) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// written returns the totals in the program's folder out.
func (p *program) written() []total {
	p.t.Helper()
	return parseTotals(p.t, finishedLines(p.t, filepath.Join(p.dir, "out")))
}
