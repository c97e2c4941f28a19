package rest

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"
)

// JobManager is the REST API of a Flink cluster.
type JobManager struct{ Endpoint }

// State is a job's place in Flink's life cycle.
type State string

// The states that callers tell apart; the others are on the way to one of these.
const (
	Running    State = "RUNNING"
	Restarting State = "RESTARTING"
	Failing    State = "FAILING"
	Finished   State = "FINISHED"
	Canceled   State = "CANCELED"
	Failed     State = "FAILED"
)

// Ended reports whether the job will never run again under its id.
func (s State) Ended() bool { return s == Finished || s == Canceled || s == Failed }

// Job is a job as the cluster lists it.
type Job struct {
	ID        string `json:"jid"`
	Name      string `json:"name"`
	State     State  `json:"state"`
	StartTime int64  `json:"start-time"`
	// Vertices is filled by [JobManager.Job] only.
	Vertices []Vertex `json:"vertices"`
}

// Vertex is a chain of operators that run as one task.
type Vertex struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	State State  `json:"status"`
}

// IsNotFound reports whether err says that the cluster does not know a job.
func IsNotFound(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == http.StatusNotFound
}

// Jobs lists the running jobs and those that ended lately. The list may be a
// few seconds old.
func (m JobManager) Jobs(ctx context.Context) ([]Job, error) {
	type answer struct {
		Jobs []Job `json:"jobs"`
	}
	overview, err := get[answer](ctx, m.Endpoint, "/jobs/overview")
	return overview.Jobs, err
}

// Job describes one job.
func (m JobManager) Job(ctx context.Context, id string) (Job, error) {
	job, err := get[Job](ctx, m.Endpoint, "/jobs/"+id)
	if err != nil {
		return job, err
	}
	// The description comes from a cache; the status does not.
	type answer struct {
		State State `json:"status"`
	}
	status, err := get[answer](ctx, m.Endpoint, "/jobs/"+id+"/status")
	job.State = status.State
	return job, err
}

// TaskManagers counts the workers that the cluster has.
func (m JobManager) TaskManagers(ctx context.Context) (int, error) {
	type answer struct {
		Count int `json:"taskmanagers"`
	}
	overview, err := get[answer](ctx, m.Endpoint, "/overview")
	return overview.Count, err
}

// Parameters returns the job's pipeline.global-job-parameters.
func (m JobManager) Parameters(ctx context.Context, id string) (map[string]string, error) {
	type answer struct {
		Execution struct {
			User map[string]string `json:"user-config"`
		} `json:"execution-config"`
	}
	config, err := get[answer](ctx, m.Endpoint, "/jobs/"+id+"/config")
	return config.Execution.User, err
}

// Failure is an exception that failed a job or made it restart.
type Failure struct {
	Trace string `json:"stacktrace"`
	Task  string `json:"taskName"`
	Time  int64  `json:"timestamp"`
}

// Failures returns the job's latest failures, newest first.
func (m JobManager) Failures(ctx context.Context, id string) ([]Failure, error) {
	type answer struct {
		History struct {
			Entries []Failure `json:"entries"`
		} `json:"exceptionHistory"`
	}
	exceptions, err := get[answer](ctx, m.Endpoint, "/jobs/"+id+"/exceptions")
	return exceptions.History.Entries, err
}

// Snapshot is a completed checkpoint or savepoint.
type Snapshot struct {
	ID   int64  `json:"id"`
	Path string `json:"external_path"`
	Time int64  `json:"trigger_timestamp"`
}

// LatestSnapshot returns the job's newest checkpoint or savepoint, or the zero
// Snapshot if it has none.
func (m JobManager) LatestSnapshot(ctx context.Context, id string) (Snapshot, error) {
	type answer struct {
		Latest struct {
			Checkpoint Snapshot `json:"completed"`
			Savepoint  Snapshot `json:"savepoint"`
		} `json:"latest"`
	}
	stats, err := get[answer](ctx, m.Endpoint, "/jobs/"+id+"/checkpoints")
	if IsNotFound(err) { // A job without checkpoints.
		return Snapshot{}, nil
	}
	return slices.MaxFunc([]Snapshot{stats.Latest.Checkpoint, stats.Latest.Savepoint},
		func(a, b Snapshot) int { return int(a.ID - b.ID) }), err
}

// RefreshInterval is how old the cluster's answers about a job may be.
func (m JobManager) RefreshInterval(ctx context.Context) (time.Duration, error) {
	type answer struct {
		Millis int64 `json:"refresh-interval"`
	}
	config, err := get[answer](ctx, m.Endpoint, "/config")
	return time.Duration(config.Millis) * time.Millisecond, err
}

// AwaitResultSink waits, for a while, until the sink that hands a job's rows to
// the gateway has opened. Cancelling it sooner can take down its TaskManager,
// since Flink 2.2's CollectSinkFunction then fails in its own clean-up.
func (m JobManager) AwaitResultSink(ctx context.Context, id string) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	unopened := func(v Vertex) bool {
		return strings.Contains(v.Name, "Collect table sink") && v.State != Running && !v.State.Ended()
	}
	for pace := new(Backoff); ; {
		job, err := m.Job(ctx, id)
		starting := len(job.Vertices) == 0 || slices.ContainsFunc(job.Vertices, unopened)
		if err != nil || job.State.Ended() || !starting || pace.Wait(ctx) != nil {
			return
		}
	}
}

// Cancel asks a job to end without a savepoint.
func (m JobManager) Cancel(ctx context.Context, id string) error {
	_, err := exchange[none](ctx, m.Endpoint, http.MethodPatch, "/jobs/"+id+"?mode=cancel", http.NoBody)
	return err
}
