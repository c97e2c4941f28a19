package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/lower"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/pause"
)

// attempts is how often in a row a cursor is declared anew, as it must be after a recovery or a cut connection.
const attempts = 6

// errStopped ends a reader whose job has been stopped, here or elsewhere.
var errStopped = errors.New("the job was stopped")

// attach delivers the client's sinks from this process, from the saved positions,
// and ends the job when they fail or its input has ended.
func (j *job) attach(ctx context.Context, d backends.Deployment, positions map[string]string) {
	p, output := programOf(d), &printer{out: d.Output}
	j.delivery = &task{}
	j.delivery.start(ctx, func(ctx context.Context) error {
		group, groupCtx := errgroup.WithContext(ctx)
		for _, sink := range p.Outputs {
			f := &follower{job: j, Output: sink, printer: output, endless: p.Endless, next: positions[sink.Subscription]}
			group.Go(func() error {
				if err := f.follow(groupCtx); !errors.Is(err, errStopped) {
					return err
				}
				return nil
			})
		}
		switch err := group.Wait(); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			return errors.Join(err, j.end(ctx, p.Manifest, backends.Failed, err.Error()))
		case !p.Endless && !j.stopping.Load():
			return j.end(ctx, p.Manifest, backends.Finished, "")
		}
		return nil
	})
}

// follower reads one subscription. A batch is the changes of one checkpoint,
// and its id that checkpoint's time; what the view holds at the start is batch 0.
type follower struct {
	*job
	lower.Output
	printer *printer
	endless bool
	// next is the first time that has not been delivered, or "" before the first batch.
	next     string
	failures int
}

// sinkError is the error of a callback or a console, which no retry mends.
type sinkError struct{ error }

func (f *follower) follow(ctx context.Context) error {
	for {
		err := f.engine.with(ctx, func(c conn) error { return f.read(ctx, &workspace{conn: c, schema: f.schema}) })
		if failed, ok := errors.AsType[sinkError](err); ok {
			return fmt.Errorf("sink %q: %w", f.Sink.Name, failed.error)
		}
		if err == nil || errors.Is(err, errStopped) || ctx.Err() != nil {
			return err
		}
		if f.failures++; f.failures == attempts {
			return fmt.Errorf("reading the changes of sink %q: %w", f.Sink.Name, err)
		}
		if err := pause.For(ctx, pollInterval<<f.failures/8); err != nil {
			return err
		}
	}
}

// batch is the changes that share a time.
type batch struct {
	id      int64
	changes []change
}

type change struct {
	kind connectors.Change
	row  types.Row
}

func (f *follower) read(ctx context.Context, w *workspace) error {
	if err := f.check(ctx, w); err != nil || !f.endless && f.next != "" {
		return err // input that has ended is all in batch 0
	}
	start := "FULL"
	if since, err := strconv.ParseInt(f.next, 10, 64); err == nil {
		start = "SINCE " + strconv.FormatInt(since, 10)
	}
	if err := w.exec(ctx, "DECLARE changes SUBSCRIPTION CURSOR FOR "+w.name(f.Subscription)+" "+start); err != nil {
		return err
	}
	var open batch
	for {
		// A fetch that waits may be cut short by its timeout. Only one that does
		// not wait, and is short, shows that the last batch is whole.
		waits, fetch := f.endless && len(open.changes) == 0, fmt.Sprintf("FETCH %d FROM changes", rowsPerRecord)
		if waits {
			fetch += " WITH (timeout = '1s')"
		}
		result, err := w.result(ctx, fetch)
		if err != nil {
			return err
		}
		for _, cells := range result.Rows {
			id, c, err := f.decode(cells)
			if err != nil {
				return sinkError{err}
			}
			if id != open.id {
				if err := f.deliver(ctx, w, open); err != nil {
					return err
				}
				open = batch{id: id}
			}
			open.changes = append(open.changes, c)
		}
		if !waits && len(result.Rows) < rowsPerRecord {
			if err := f.deliver(ctx, w, open); err != nil || !f.endless {
				return err
			}
			open.changes = nil
		}
		if err := f.check(ctx, w); err != nil {
			return err
		}
		if len(open.changes) == 0 {
			f.failures = 0
		}
	}
}

// check returns errStopped unless the job still runs under this start.
func (f *follower) check(ctx context.Context, w *workspace) error {
	claimed, err := f.claimed(ctx, w)
	if err == nil && (!claimed || f.stopping.Load()) {
		return errStopped
	}
	return err
}

// decode reads a row of the view, which is followed by its kind of change and its time.
func (f *follower) decode(cells [][]byte) (id int64, c change, err error) {
	width := len(f.Sink.Schema)
	if len(cells) != width+2 {
		return 0, c, fmt.Errorf("risingwave sent %d columns in place of %d", len(cells), width+2)
	}
	if cells[width+1] != nil {
		if id, err = strconv.ParseInt(string(cells[width+1]), 10, 64); err != nil {
			return 0, c, err
		}
	}
	if c.kind = connectors.Insert; string(cells[width]) == "Delete" || string(cells[width]) == "UpdateDelete" {
		c.kind = connectors.Delete
	}
	c.row, err = decodeRow(f.Sink.Schema, cells)
	return id, c, err
}

func (f *follower) deliver(ctx context.Context, w *workspace, b batch) error {
	if len(b.changes) == 0 {
		return nil
	}
	if err := f.check(ctx, w); err != nil {
		return err
	}
	// From here on a restart must not read the view whole, or this batch would come back under id 0.
	if f.next == "" && b.id != 0 {
		if err := f.advance(ctx, w, b.id); err != nil {
			return err
		}
	}
	// Changes come in the order of the view's hidden key, so a row's successor may precede its delete.
	slices.SortStableFunc(b.changes, func(a, b change) int { return cmp.Compare(a.kind, b.kind) })
	rows, kinds := make([]types.Row, len(b.changes)), make([]connectors.Change, len(b.changes))
	for i, c := range b.changes {
		rows[i], kinds[i] = c.row, c.kind
	}
	if kinds[0] == connectors.Insert && !f.Sink.Input.Props().Updating {
		kinds = nil
	}
	if err := f.printer.hand(ctx, f.Sink, b.id, rows, kinds); err != nil {
		return sinkError{err}
	}
	if b.id == 0 && f.endless {
		return nil // the engine does not say at what time it read the view
	}
	return f.advance(ctx, w, b.id+1)
}

func (f *follower) advance(ctx context.Context, w *workspace, next int64) error {
	f.next = strconv.FormatInt(next, 10)
	return w.save(ctx, f.Subscription, f.next)
}
