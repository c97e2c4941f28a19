package flink

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/lower"
	"github.com/egret/egret/backends/flink/internal/rest"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
)

const (
	// startTimeout is how long Start watches a stream come up. One that waits
	// longer, as for free slots, is left starting.
	startTimeout   = 30 * time.Second
	cleanupTimeout = 30 * time.Second
)

func (e *engine) Start(ctx context.Context, d backends.Deployment) (backends.Run, error) {
	name := d.Plan.Name
	unlock, err := e.target.Records.Lock(ctx, name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	jobs, err := e.listed(ctx, name)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(jobs, func(job rest.Job) bool { return !job.State.Ended() }); i >= 0 {
		return nil, fmt.Errorf("%w: %s is Flink job %s; stop it first to deploy a change", backends.ErrAlreadyRunning, name, jobs[i].ID)
	}

	record, err := e.nextRecord(ctx, d, jobs)
	if err != nil {
		return nil, err
	}
	program, err := e.prepare(ctx, d, record.Engine[restoredFrom] != "")
	if err != nil {
		return nil, err
	}
	r := &run{engine: e, record: record, source: soleSource(d.Plan)}
	if err = r.submit(ctx, d, program); err == nil && program.Resumable {
		if err = r.awaitTasks(ctx); err == nil {
			err = e.target.Records.Save(record)
		}
	}
	if err != nil {
		r.abandon(ctx)
		return nil, err
	}
	return r, nil
}

// nextRecord returns the record of the run that is about to start, with the state to start from.
func (e *engine) nextRecord(ctx context.Context, d backends.Deployment, jobs []rest.Job) (backends.Record, error) {
	record := d.Record
	saved, err := e.latest(ctx, record.Job, jobs, resumable)
	if err != nil && !errors.Is(err, backends.ErrNotFound) {
		return record, err
	}
	// Flink accepts an id once. Two clients that start the job together derive
	// the same id from the run before, so only one of them succeeds.
	previous := saved.Engine[jobID] + saved.Engine[droppedJob]
	if len(jobs) > 0 {
		previous = jobs[0].ID
	}
	id := sha256.Sum256(fmt.Append(nil, record.Job, " ", previous, " ", time.Now().Truncate(time.Hour).Unix()))
	record.Engine = map[string]string{jobID: fmt.Sprintf("%x", id[:16]), stateDir: e.target.State}

	program, ok := d.Program.(*lower.Program)
	if !ok || !program.Resumable {
		return record, nil
	}
	record.Engine[checkpointDir], record.Engine[savepointDir] = setting(program, lower.CheckpointDir), setting(program, lower.SavepointDir)
	if record.Engine[checkpointDir] == "" || !resumable(record) {
		return record, backends.Refusef("a stream on flink needs a folder for its checkpoints; set the profile's state to a path or URL that the whole cluster can reach")
	}
	record.Steps = slices.Concat(record.Steps, folderSteps(d.Plan))
	from := setting(program, lower.RecoveryPath)
	if from == "" && resumable(saved) {
		if from, err = e.snapshot(ctx, saved); err != nil {
			return record, err
		}
	}
	if from == "" {
		return record, nil
	}
	record.Engine[restoredFrom] = from
	if resumable(saved) {
		return record, record.Resumes(saved)
	}
	return record, nil
}

// folderSteps ties saved state to each watched path. Flink knows a file by its
// whole path, and so would read a folder that has moved a second time.
func folderSteps(p *plan.Plan) []backends.Step {
	var steps []backends.Step
	for _, source := range p.Sources {
		if files, ok := source.Connector.(connectors.Files); ok {
			sum := sha256.Sum256([]byte(source.Name + " " + files.Path))
			steps = append(steps, backends.Step{Name: fmt.Sprintf("the path of source %q", source.Name), Fingerprint: fmt.Sprintf("%x", sum[:8])})
		}
	}
	return steps
}

// submit starts the program's jobs, and the reading of those that answer to the client.
func (r *run) submit(ctx context.Context, d backends.Deployment, program *lower.Program) error {
	parameter, err := asParameter(r.record)
	if err != nil {
		return err
	}
	const parameters = "pipeline.global-job-parameters"
	if own := setting(program, parameters); own != "" {
		parameter = own + "," + parameter
	}
	session, err := r.open(ctx, append(slices.Clip(program.Settings), backends.Setting{Key: parameters, Value: parameter}), program.Setup)
	if err != nil {
		return err
	}

	settings := map[string]string{"$internal.pipeline.job-id": r.record.Engine[jobID]}
	if from := r.record.Engine[restoredFrom]; from != "" {
		settings[lower.RecoveryPath] = from
	}
	// The gateway goes on planning when its client leaves, and would start a job that no one stops.
	planning, cancel := rest.Lingering(ctx, cleanupTimeout)
	defer cancel()
	var results []*rest.Result
	for _, statement := range program.Jobs() {
		result, id, err := submitJob(planning, session, statement, settings)
		if err != nil {
			r.closeEarly(ctx, session)
			return r.submitError(ctx, err)
		}
		if r.ids, results, settings = append(r.ids, id), append(results, result), nil; ctx.Err() != nil {
			r.closeEarly(ctx, session)
			return ctx.Err()
		}
	}
	if len(program.Queries)+len(program.Skipped) == 0 || d.Options.Detach {
		r.close(ctx, session)
		return nil
	}
	r.attach(ctx, d, program, session, results[len(results)-len(program.Queries):])
	return nil
}

// closeEarly closes a session whose queries still run, and which the gateway then cancels.
func (r *run) closeEarly(ctx context.Context, session *rest.Session) {
	for _, id := range r.ids {
		r.cluster.AwaitResultSink(context.WithoutCancel(ctx), id)
	}
	r.close(ctx, session)
}

func submitJob(ctx context.Context, session *rest.Session, statement string, settings map[string]string) (*rest.Result, string, error) {
	result, err := session.Submit(ctx, statement, settings)
	if err != nil {
		return nil, "", err
	}
	id, err := result.JobID(ctx)
	return result, id, err
}

func (r *run) submitError(ctx context.Context, err error) error {
	answer, answered := errors.AsType[*rest.Error](err)
	switch {
	case !answered:
		// The job may have started all the same.
		r.ids = append(r.ids, r.record.Engine[jobID])
	case strings.Contains(answer.Trace, "DuplicateJobSubmissionException"):
		return fmt.Errorf("%w: another client has just started %s", backends.ErrAlreadyRunning, r.record.Job)
	case stateError(r.record.Job, answer.Trace) != nil:
		return stateError(r.record.Job, answer.Trace)
	default:
		// A query can fail before its first page.
		if failure, final := diagnose(r.record.Job, r.source, rest.Failure{Trace: answer.Trace}); final {
			return failure
		}
	}
	return explain(ctx, err)
}

// awaitTasks waits until every task has restored its state and runs. A failure
// that the data causes is the running job's, and is left for Wait.
func (r *run) awaitTasks(ctx context.Context) error {
	var pace rest.Backoff
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); {
		seen, err := r.observe(ctx, r.ids[0])
		switch {
		case err != nil:
			return explain(ctx, err)
		case seen.failure != nil && !seen.final:
			if err := stateError(r.record.Job, seen.trace); err != nil {
				return err
			}
			return seen.failure
		case seen.state != backends.Starting:
			return nil
		}
		if err := pace.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// abandon ends what a failed start has begun, even if ctx is done.
func (r *run) abandon(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if err := r.cancel(ctx); err != nil {
		r.target.Log.Warn("a Flink job that failed to start may still run", "job", r.record.Job, "cause", err)
	}
}
