//go:build cgo

package duckdb_test

import (
	"archive/zip"
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/lit"
)

// The archive is the state folder as firstRun left it in format 1. Users have
// such state, so never make it again: if this test fails, the change needs a
// new format and a way to read the old.
func TestStateOfFormat1Resumes(t *testing.T) {
	for title, before := range map[string]func(*place){
		"made now": firstRun,
		"archived": func(p *place) {
			archive, err := zip.OpenReader("testdata/state-format-1.zip")
			p.must(err)
			defer archive.Close()
			p.must(os.CopyFS(p.path("state"), archive))
		},
	} {
		t.Run(title, func(t *testing.T) {
			p := newPlace(t)
			p.write("a", lines(event(10, 1), event(65, 2), event(70, 3)))
			before(p)
			p.append("a", lines(event(75, 3), event(30, 9), event(200, 4)))
			var windows, distinct, joined, top, undelivered collector
			p.must(p.run(statefulJob(p, windows.sink(), distinct.sink(), joined.sink(), top.sink(), undelivered.sink()), backends.Once))
			p.same(windows.all(), "1 8")
			p.same(distinct.all(), "9", "4")
			p.same(joined.all(), "2 3", "3 3")
			p.same(top.all(), "-3 3", "9 9")
			p.same(undelivered.all(), "1", "2", "3", "3", "9", "4")
			if status := p.status(); *status.RowsIn != 6 || *status.LateRows == 0 {
				t.Errorf("the job has read %d rows, %d of them late", *status.RowsIn, *status.LateRows)
			}
		})
	}
}

// firstRun commits one batch, and fails to deliver it to the last sink.
func firstRun(p *place) {
	var ignored collector
	failing := arrowio.Callback{Handle: func(context.Context, arrowio.Batch) error { return errors.New("not now") }}
	p.says(p.run(statefulJob(p, ignored.sink(), ignored.sink(), ignored.sink(), ignored.sink(), failing), backends.Once), "not now")
}

func statefulJob(p *place, windows, distinct, joined, top, plain connectors.Sink) expr.Job {
	events := expr.CreateSource("events", p.in(nil), at, id).Watermark(at, time.Second)
	later := events.View()
	soonAfter := at.Of(later).Between(at.Of(events).Add(time.Second), at.Of(events).Add(10*time.Second))
	return expr.NewJob("job",
		expr.CreateSink("windows", perMinute(events), windows),
		expr.CreateSink("distinct", events.Select(id).Distinct(), distinct),
		expr.CreateSink("joined", events.Join(later, soonAfter, id.Of(later).Eq(lit.Int(3))).Select(id.Of(events), n.Set(id.Of(later))), joined),
		expr.CreateSink("top", events.GroupBy(id).Agg(n.Set(id.Sum())).OrderBy(n.Desc()).Limit(1), top),
		expr.CreateSink("plain", events.Select(id), plain),
	)
}
