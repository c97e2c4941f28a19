package client

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/lower"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
)

const rowsPerRecord = 8192

func programOf(d backends.Deployment) *lower.Program {
	return d.Program.(*lower.Program) //nolint:errcheck,forcetypeassert // an engine gets what its driver lowered
}

// scratch runs f in a session of p, whose objects go in a schema that is then removed.
func (e *Engine) scratch(ctx context.Context, p *lower.Program, f func(*workspace) error) (err error) {
	c, err := e.session(ctx, p)
	if err != nil {
		return err
	}
	defer c.close()
	w := &workspace{conn: c, schema: "egret_" + strings.ToLower(rand.Text())}
	if err := checkTables(ctx, c, p); err != nil {
		return err
	}
	if len(p.Setup) == 0 {
		return f(w)
	}
	if err := c.exec(ctx, "CREATE SCHEMA "+w.schema); turnedDown(err) {
		return err
	}
	defer func() { err = errors.Join(err, e.cleanUp(ctx, w.undo)) }()
	if err := c.exec(ctx, p.Enter(w.schema)); err != nil {
		return err
	}
	return f(w)
}

// batch runs a bounded program, and passes the rows of its sinks to deliver. It returns the count of skipped records.
func (e *Engine) batch(ctx context.Context, p *lower.Program, deliver func(*plan.Sink, []types.Row) error) (skipped int64, err error) {
	err = e.scratch(ctx, p, func(w *workspace) error {
		if err := w.run(ctx, p.Setup...); err != nil {
			return err
		}
		if _, err := w.checkRecords(ctx, p.Rejects); err != nil {
			return err
		}
		for _, output := range p.Outputs {
			if err := w.read(ctx, output, deliver); err != nil {
				return err
			}
		}
		// Each query reads its source anew, and so may have seen later records.
		skipped, err = w.checkRecords(ctx, p.Rejects)
		return err
	})
	return skipped, err
}

// read streams a query's rows, a record's worth at a time.
func (c conn) read(ctx context.Context, output lower.Output, deliver func(*plan.Sink, []types.Row) error) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	results := c.Exec(ctx, output.Query)
	var rows []types.Row
	for results.NextResult() {
		for reader := results.ResultReader(); reader.NextRow(); {
			row, err := decodeRow(output.Sink.Schema, reader.Values())
			if rows = append(rows, row); err == nil && len(rows) == rowsPerRecord {
				err, rows = deliver(output.Sink, rows), nil
			}
			if err != nil {
				abandon()
				_ = results.Close() // reports the cancellation
				return err
			}
		}
	}
	if err := results.Close(); err != nil {
		return explained(ctx, err)
	}
	if len(rows) == 0 {
		return nil
	}
	return deliver(output.Sink, rows)
}

// checkRecords fails on a bad record of a bounded source that stops at one, and counts those of the sources that skip.
func (w *workspace) checkRecords(ctx context.Context, all []lower.Rejects) (skipped int64, err error) {
	for _, rejects := range all {
		if !rejects.Bounded {
			continue
		}
		count, first, err := w.rejected(ctx, rejects)
		if err != nil {
			return 0, err
		}
		if skipped += count; first != nil && !rejects.Skip {
			return 0, &backends.Failure{Cause: first.Error(), Err: first}
		}
	}
	return skipped, nil
}

// rejected counts a source's bad records, and returns one if there is any.
func (w *workspace) rejected(ctx context.Context, rejects lower.Rejects) (int64, *backends.BadRecordError, error) {
	view := w.name(rejects.View)
	text, err := w.value(ctx, "SELECT COUNT(*) FROM "+view)
	if err != nil || text == "0" {
		return 0, nil, err
	}
	count, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, nil, err
	}
	rows, err := w.texts(ctx, `SELECT "position", field, value IS NULL, value, record FROM `+view+` ORDER BY LENGTH("position"), "position" LIMIT 1`)
	if len(rows) == 0 {
		return count, nil, err
	}
	row := rows[0]
	bad := &backends.BadRecordError{Source: rejects.Source, Position: row[0], Field: row[1], Value: row[3], Reason: "is not of its declared type"}
	if bad.Field == "" {
		bad.Value, bad.Reason = row[4], "is malformed"
	} else if row[2] == "t" {
		bad.Reason = "is missing"
	}
	return count, bad, nil
}

// Query implements [backends.Engine].
func (e *Engine) Query(ctx context.Context, d backends.Deployment) (array.RecordReader, error) {
	schema := d.Plan.Sinks[0].Schema
	return arrowconv.NewRecordReader(schema, func(yield func(arrow.Record, error) bool) {
		wanted := true
		_, err := e.batch(ctx, programOf(d), func(_ *plan.Sink, rows []types.Row) error {
			record, err := arrowconv.Record(schema, rows)
			if err != nil {
				return err
			}
			defer record.Release()
			if wanted = yield(record, nil); !wanted {
				return context.Canceled
			}
			return nil
		})
		if err != nil && wanted {
			yield(nil, err)
		}
	}, func() error { return nil }), nil
}

// batchRun is a batch in this process. It leaves nothing on the engine.
type batchRun struct {
	task
	skipped int64
}

func (e *Engine) startBatch(ctx context.Context, d backends.Deployment) backends.Run {
	r, output, ids := &batchRun{}, &printer{out: d.Output}, map[*plan.Sink]int64{}
	r.start(ctx, func(ctx context.Context) (err error) {
		r.skipped, err = e.batch(ctx, programOf(d), func(sink *plan.Sink, rows []types.Row) error {
			ids[sink]++
			return output.hand(ctx, sink, ids[sink]-1, rows, nil)
		})
		return err
	})
	return r
}

func (r *batchRun) Status(context.Context) (backends.Status, error) {
	select {
	case <-r.done:
	default:
		return backends.Status{State: backends.Running}, nil
	}
	switch {
	case r.failure != nil:
		return backends.Status{State: backends.Failed, Cause: r.failure.Cause}, nil
	case r.interrupted:
		return backends.Status{State: backends.Stopped}, nil
	}
	return backends.Status{State: backends.Finished, BadRows: &r.skipped}, nil
}

func (r *batchRun) Stop(ctx context.Context) error {
	r.cancel()
	return r.join(ctx)
}
