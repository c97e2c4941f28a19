package spark

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/connect"
	"github.com/egret/egret/backends/spark/internal/lower"
)

// reportsKept is how many progress reports Spark holds by default.
const reportsKept = 100

// tally adds up the progress of a job's queries in this run.
type tally struct {
	job     string
	mu      sync.Mutex
	queries map[string]*queryTally
	// partial is set once Spark may have dropped reports that were not counted.
	partial bool
	// skipped counts the bad records of bounded sources, where they are counted.
	skipped *int64
}

type queryTally struct {
	run       string
	counted   time.Time
	in, bad   map[string]int64 // by source
	out, late int64
	watermark time.Time
}

func (t *tally) update(ctx context.Context, session *connect.Session, queries ...started) error {
	for _, q := range queries {
		reports, err := session.Progress(ctx, q.Query)
		if err != nil {
			return err
		}
		t.add(q, reports)
	}
	return nil
}

func (t *tally) add(query started, reports []connect.Progress) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queries == nil {
		t.queries = map[string]*queryTally{}
	}
	q := t.queries[query.Name]
	if q == nil || q.run != query.RunID {
		q = &queryTally{run: query.RunID, in: map[string]int64{}, bad: map[string]int64{}}
		t.queries[query.Name] = q
	}
	t.partial = t.partial || (len(reports) >= reportsKept-1 && reports[0].Timestamp.After(q.counted))
	for _, report := range reports {
		if !report.Timestamp.After(q.counted) {
			continue
		}
		q.counted = report.Timestamp
		for i, source := range report.Sources {
			if len(query.Scans) == len(report.Sources) { // Spark counts a row at each scan
				source.NumInputRows /= query.Scans[i]
			}
			if lower.IsInput(t.job, source.Description) {
				q.in[source.Description] += source.NumInputRows
			}
		}
		for _, operator := range report.StateOperators {
			q.late += operator.NumRowsDroppedByWatermark
		}
		for name, metric := range report.ObservedMetrics {
			for _, rows := range metric.Values {
				if name == lower.OutMetric {
					q.out += rows
				} else {
					q.bad[name] += rows
				}
			}
		}
		if watermark := lower.Watermark(report.EventTime.Watermark); !watermark.IsZero() {
			q.watermark = watermark
		}
	}
}

func (t *tally) skip(rows int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.skipped != nil {
		rows += *t.skipped
	}
	t.skipped = &rows
}

// written returns the rows that a query has committed.
func (t *tally) written(query string) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.queries[query].out
}

func (t *tally) status(state backends.State, cause error) backends.Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	status := backends.Status{State: state, BadRows: t.skipped}
	if failure, ok := errors.AsType[*backends.Failure](cause); ok {
		status.Cause = failure.Cause
	}
	if t.queries == nil {
		return status
	}
	var out, late int64
	// Each query reads its sources for itself, and a record counts once.
	in, bad := map[string]int64{}, map[string]int64{}
	if t.skipped != nil {
		bad[""] = *t.skipped
	}
	for _, q := range t.queries {
		status.ID = max(status.ID, q.run)
		out, late = out+q.out, late+q.late
		keepGreater(in, q.in)
		keepGreater(bad, q.bad)
		if !q.watermark.IsZero() && (status.Watermark.IsZero() || q.watermark.Before(status.Watermark)) {
			status.Watermark = q.watermark
		}
	}
	status.RowsIn, status.RowsOut, status.LateRows, status.BadRows = sum(in), &out, &late, sum(bad)
	if t.partial {
		status.Notes = []string{"The counts leave out earlier micro-batches, whose reports Spark no longer holds."}
	}
	return status
}

func keepGreater(into, from map[string]int64) {
	for key, n := range from {
		into[key] = max(into[key], n)
	}
}

func sum(counts map[string]int64) *int64 {
	var total int64
	for _, n := range counts {
		total += n
	}
	return &total
}
