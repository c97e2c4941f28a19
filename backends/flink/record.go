package flink

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/lower"
	"github.com/egret/egret/backends/flink/internal/rest"
	"github.com/egret/egret/internal/pause"
)

// A job carries its record as a parameter, which also marks it as Egret's. The
// cluster forgets a job some time after its end, so the record of one that can
// resume is saved in the records folder too.
const recordParameter = "egret"

// The keys of a record's own facts.
const (
	jobID = "job"
	// The two folders are set for a job that can resume.
	checkpointDir = "checkpoints"
	savepointDir  = "savepoints"
	stateDir      = "state"
	// restoredFrom is the snapshot that the job started from.
	restoredFrom = "restored_from"
	// stoppedAt is the savepoint that the job ended with.
	stoppedAt = "stopped_at"
	// droppedJob is all that a dropped job leaves: the id that the cluster may go on listing.
	droppedJob = "dropped"
)

func resumable(record backends.Record) bool { return record.Engine[savepointDir] != "" }

func asParameter(record backends.Record) (string, error) {
	data, err := json.Marshal(record)
	return recordParameter + ":" + base64.RawURLEncoding.EncodeToString(data), err
}

// listed returns the cluster's jobs of a name, newest first.
func (e *engine) listed(ctx context.Context, name string) ([]rest.Job, error) {
	jobs, err := e.cluster.Jobs(ctx)
	jobs = slices.DeleteFunc(jobs, func(job rest.Job) bool { return job.Name != name })
	slices.SortFunc(jobs, func(a, b rest.Job) int { return cmp.Compare(b.StartTime, a.StartTime) })
	return jobs, explain(ctx, err)
}

// carried returns the record that a job carries, and whether it has one.
func (e *engine) carried(ctx context.Context, id string) (backends.Record, bool, error) {
	parameters, err := e.cluster.Parameters(ctx, id)
	if rest.IsNotFound(err) || (err == nil && parameters[recordParameter] == "") {
		return backends.Record{}, false, nil
	} else if err != nil {
		return backends.Record{}, false, explain(ctx, err)
	}
	data, err := base64.RawURLEncoding.DecodeString(parameters[recordParameter])
	if err != nil {
		return backends.Record{}, false, err
	}
	record, err := backends.ParseRecord(data)
	if err != nil || record.Engine == nil {
		return record, false, err
	}
	record.Engine[jobID] = id
	return record, true, nil
}

// latest returns the record of the newest wanted run of a job, or [backends.ErrNotFound].
// A run that this client has no record of counts if it is active or shares the state folder.
func (e *engine) latest(ctx context.Context, name string, jobs []rest.Job, wanted func(backends.Record) bool) (backends.Record, error) {
	saved, err := e.target.Records.Load(name)
	if err != nil && !errors.Is(err, backends.ErrNotFound) {
		return saved, err
	}
	for _, job := range jobs {
		if job.ID == saved.Engine[jobID] || job.ID == saved.Engine[droppedJob] {
			break
		}
		record, ok, err := e.carried(ctx, job.ID)
		if err != nil || (ok && wanted(record) && (!job.State.Ended() || record.Engine[stateDir] == e.target.State)) {
			return record, err
		}
	}
	if saved.Engine[jobID] == "" {
		return saved, notFound(name)
	}
	return saved, nil
}

// snapshot returns the path of the newest state of a run that has ended, or "" if it has none.
func (e *engine) snapshot(ctx context.Context, record backends.Record) (string, error) {
	if path := record.Engine[stoppedAt]; path != "" {
		return path, nil
	}
	id := record.Engine[jobID]
	if _, err := e.cluster.Job(ctx, id); rest.IsNotFound(err) {
		return forgottenSnapshot(record)
	}
	if err := e.awaitRefresh(ctx); err != nil {
		return "", err
	}
	latest, err := e.cluster.LatestSnapshot(ctx, id)
	return cmp.Or(latest.Path, record.Engine[restoredFrom]), explain(ctx, err)
}

// awaitRefresh waits until the cluster's answers are no older than this call.
func (e *engine) awaitRefresh(ctx context.Context) error {
	interval, err := e.cluster.RefreshInterval(ctx)
	if err != nil {
		return explain(ctx, err)
	}
	return pause.For(ctx, interval)
}

// forgottenSnapshot looks for the checkpoints of a run that the cluster has
// forgotten. Flink cannot list a folder, so this one must be in the client's reach.
func forgottenSnapshot(record backends.Record) (string, error) {
	dir := record.Engine[checkpointDir] + "/" + record.Engine[jobID]
	entries, err := os.ReadDir(strings.TrimPrefix(dir, "file://"))
	if err != nil {
		return "", backends.Refusef("flink has forgotten job %s, which was not stopped through this client, and its checkpoints cannot be listed from here; "+
			"set %s to the newest chk- folder in %s, or run with --fresh", record.Job, lower.RecoveryPath, dir)
	}
	newest, path := -1, record.Engine[restoredFrom]
	for _, entry := range entries {
		n, err := strconv.Atoi(strings.TrimPrefix(entry.Name(), "chk-"))
		if err != nil || n < newest {
			continue
		}
		if _, err := os.Stat(filepath.Join(strings.TrimPrefix(dir, "file://"), entry.Name(), "_metadata")); err == nil {
			newest, path = n, dir+"/"+entry.Name()
		}
	}
	return path, nil
}
