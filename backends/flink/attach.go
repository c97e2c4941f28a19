package flink

import (
	"context"
	"errors"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/lower"
	"github.com/egret/egret/backends/flink/internal/rest"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/expr/types/arrowconv"
	"github.com/egret/egret/internal/console"
)

// attachment is the part of a job that runs in the client: its console and
// callback sinks, and the count of what a batch skipped.
type attachment struct {
	cancel context.CancelFunc
	done   chan struct{}
	// err and skipped may be read once done is closed.
	err     error
	skipped *int64
	// delivering lets one sink at a time call the user's code or write its output.
	delivering sync.Mutex
}

// attach reads the results of the program's queries, and then closes the session.
func (r *run) attach(ctx context.Context, d backends.Deployment, program *lower.Program, session *rest.Session, results []*rest.Result) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	a := &attachment{cancel: cancel, done: make(chan struct{})}
	r.client = a
	go func() {
		defer close(a.done)
		defer cancel()
		group, working := errgroup.WithContext(ctx)
		if program.Insert != "" {
			group.Go(func() error { return r.watch(working, r.ids[0]) })
		}
		for i, query := range program.Queries {
			id := r.ids[len(r.ids)-len(results)+i]
			group.Go(func() error { return r.feed(working, d, query, id, results[i]) })
		}
		err := group.Wait()
		if err == nil && len(program.Skipped) > 0 {
			a.skipped, err = countSkipped(ctx, session, program.Skipped)
		}
		if err != nil && ctx.Err() == nil {
			a.err = errors.Join(err, r.cancelJobs(ctx))
		}
		if ctx.Err() != nil {
			r.closeEarly(ctx, session)
		} else {
			r.close(ctx, session)
		}
	}()
}

// feed hands a query's rows to its sink. Those of a job that ends go as one
// batch, which is then the same if the job is run again.
func (r *run) feed(ctx context.Context, d backends.Deployment, query lower.Query, id string, result *rest.Result) error {
	var rows []types.Row
	var changes []connectors.Change
	for page, err := range result.Pages(ctx) {
		if err != nil {
			if job, unknown := r.cluster.Job(ctx, id); unknown == nil && job.State == rest.Canceled {
				return nil // stopped by another client
			}
			return queryFailure(ctx, r.record.Job, r.source, err)
		}
		decoded, err := decodeRows(query.Sink.Schema, page)
		if err != nil {
			return err
		}
		rows = append(rows, decoded...)
		if query.Sink.Input.Props().Updating {
			changes = append(changes, changesOf(page)...)
		}
		if query.Endless {
			if err := r.deliver(ctx, d, query.Sink, rows, changes); err != nil {
				return err
			}
			rows, changes = nil, nil
		}
	}
	if job, err := r.cluster.Job(ctx, id); len(rows) == 0 || (err == nil && job.State == rest.Canceled) {
		return nil
	}
	return r.deliver(ctx, d, query.Sink, rows, changes)
}

func (r *run) deliver(ctx context.Context, d backends.Deployment, sink *plan.Sink, rows []types.Row, changes []connectors.Change) error {
	r.client.delivering.Lock()
	defer r.client.delivering.Unlock()
	callback, ok := sink.Connector.(arrowio.Callback)
	if !ok {
		return console.Print(d.Output, sink.Schema, rows, changes)
	}
	record, err := arrowconv.Record(sink.Schema, rows)
	if err != nil {
		return err
	}
	defer record.Release()
	if err := callback.Handle(ctx, arrowio.Batch{Record: record, Changes: changes}); err != nil {
		return &backends.Failure{Job: r.record.Job, Cause: "the callback of " + sink.Name + ": " + err.Error(), Err: err}
	}
	return nil
}

func countSkipped(ctx context.Context, session *rest.Session, queries []string) (*int64, error) {
	for _, statement := range []string{"SET 'execution.runtime-mode' = 'batch'", "SET 'pipeline.name' = '" + queryName + "'"} {
		if _, err := session.Rows(ctx, statement); err != nil {
			return nil, explain(ctx, err)
		}
	}
	var total int64
	for _, query := range queries {
		rows, err := textRows(ctx, session, query)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			count, err := strconv.ParseInt(row[0], 10, 64)
			if err != nil {
				return nil, err
			}
			total += count
		}
	}
	return &total, nil
}

func (a *attachment) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-a.done:
		return a.err
	}
}

func (a *attachment) stop() {
	a.cancel()
	<-a.done
}

// report corrects a status by what the cluster cannot know.
func (a *attachment) report(status *backends.Status) {
	select {
	case <-a.done:
		status.BadRows = a.skipped
		if failure, ok := errors.AsType[*backends.Failure](a.err); ok {
			status.State, status.Cause = backends.Failed, failure.Cause
		}
	default:
		if status.State == backends.Finished {
			status.State = backends.Running
		}
	}
}
