package flink

import (
	"context"
	"strings"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/lower"
	"github.com/egret/egret/backends/flink/internal/rest"
)

func (r *run) Status(ctx context.Context) (backends.Status, error) {
	status := backends.Status{ID: r.ids[0]}
	for i, id := range r.ids {
		seen, err := r.observe(ctx, id)
		if err != nil {
			return status, explain(ctx, err)
		}
		if i == 0 || seen.failure != nil || (seen.state.Active() && status.Cause == "") {
			status.State = seen.state
		}
		if seen.failure != nil {
			status.Cause = seen.failure.Cause
		}
		if i == 0 && seen.state.Active() {
			if err := r.measure(ctx, seen.job, &status); err != nil {
				return status, explain(ctx, err)
			}
		}
	}
	if status.State.Active() {
		if err := r.checkWorkers(ctx, &status); err != nil {
			return status, explain(ctx, err)
		}
	}
	if r.client != nil {
		r.client.report(&status)
	}
	return status, nil
}

// checkWorkers corrects the status of an active job on a cluster with nothing to run it.
func (r *run) checkWorkers(ctx context.Context, status *backends.Status) error {
	count, err := r.cluster.TaskManagers(ctx)
	if err != nil || count > 0 {
		return err
	}
	if status.State == backends.Running {
		status.State = backends.Restarting
	}
	status.Cause = "the cluster has no TaskManager"
	return nil
}

// counter returns the count of a status that a metric adds to, or nil.
func counter(status *backends.Status, id string) **int64 {
	dot := strings.LastIndex(id, ".")
	operator, metric := id[:max(dot, 0)], id[dot+1:]
	isSource := strings.HasPrefix(operator, "Source__") && strings.Contains(operator, lower.SourceSuffix+"[")
	isSink := strings.HasPrefix(operator, "Sink__") || strings.HasSuffix(operator, "__Writer") || operator == "StreamingFileWriter"
	switch {
	case metric == "numRecordsOut" && isSource:
		return &status.RowsIn
	case metric == "pendingRecords" && isSource:
		return &status.Lag
	case metric == "numRecordsIn" && isSink && strings.Contains(operator, lower.SkippedTable+"["):
		return &status.BadRows
	case metric == "numRecordsIn" && isSink:
		return &status.RowsOut
	case strings.HasSuffix(metric, "umLateRecordsDropped"): // also leftNum… and rightNum…
		return &status.LateRows
	default:
		return nil
	}
}

func (r *run) measure(ctx context.Context, job rest.Job, status *backends.Status) error {
	wanted := func(id string) bool { return id == "currentInputWatermark" || counter(status, id) != nil }
	for _, vertex := range job.Vertices {
		metrics, err := r.cluster.Metrics(ctx, job.ID, vertex.ID, wanted)
		if err != nil {
			return err
		}
		for _, metric := range metrics {
			if count := counter(status, metric.ID); count != nil {
				if *count == nil {
					*count = new(int64)
				}
				**count += int64(metric.Sum)
				continue
			}
			// A task with no watermark yet, or none any more, reports an extreme.
			const year10000 = 253402300800000
			if at := time.UnixMilli(int64(metric.Min)).UTC(); metric.Min > 0 && metric.Min < year10000 && (status.Watermark.IsZero() || at.Before(status.Watermark)) {
				status.Watermark = at
			}
		}
	}
	return nil
}
