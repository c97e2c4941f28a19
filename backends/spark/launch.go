package spark

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/connect"
	"github.com/egret/egret/backends/spark/internal/lower"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/internal/pause"
)

const (
	sessionTimeout = "spark.connect.session.manager.defaultSessionTimeout"
	undoTimeout    = 30 * time.Second
)

// launch starts a job in a session that is not open.
func (e *engine) launch(ctx context.Context, session *connect.Session, d backends.Deployment) (backends.Run, error) {
	r := &driven{
		engine: e, job: d.Plan.Name, session: session, counts: tally{job: d.Plan.Name}, board: board{NeedsClient: true},
		done: make(chan struct{}),
	}
	r.stopping, r.askToStop = context.WithCancel(context.Background())
	err := r.post(ctx, time.Now())
	if err == nil {
		// Of clients that share no lock and start at once, one gets to make this view.
		view := &pb.Command_CreateDataframeView{CreateDataframeView: &pb.CreateView{Name: "egret_started", Input: rel.Range(0)}}
		_, err = session.Run(ctx, &pb.Command{Kind: view})
	}
	if connect.HasClass(err, "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS") || sessionLost(err) {
		return nil, fmt.Errorf("%w: another process is starting %s", backends.ErrAlreadyRunning, r.job)
	}
	if err == nil {
		err = r.attending(ctx, func(ctx context.Context) error { return r.begin(ctx, d) })
	}
	if err == nil {
		err = r.announce(ctx, d.Options.Detach)
	}
	if err != nil {
		r.closeReceivers()
		if sessionLost(err) { // the id may be another start's by now
			return nil, err
		}
		e.release(ctx, session)
		if r.created != "" {
			err = errors.Join(err, e.undo(ctx, r.created))
		}
		return nil, err
	}
	if d.Options.Detach {
		return e.watch(r.job), nil
	}
	e.driving.Go(func() { r.drive(e.alive) })
	return r, nil
}

func (e *engine) undo(ctx context.Context, folder string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	return e.scratch(ctx, func(session *connect.Session) error { return erase(ctx, session, folder) })
}

// begin does all that can fail before the job runs, checks first.
func (r *driven) begin(ctx context.Context, d backends.Deployment) error {
	if d.Options.Detach {
		timeout, err := r.session.Get(ctx, sessionTimeout)
		if err != nil {
			return err
		}
		if !strings.HasPrefix(timeout, "-1") {
			return backends.Refusef("this Spark server stops a query whose client has been away for %s; run the job without --detach, or start the server with %s=-1",
				timeout, sessionTimeout)
		}
	}
	program, server, err := r.engine.prepare(ctx, r.session, d)
	if err != nil {
		return err
	}
	r.program = program
	if err := r.openReceivers(ctx, d); err != nil {
		return err
	}
	if !program.Stream {
		for _, q := range program.Queries {
			if err := checkUnclaimed(ctx, r.session, q); err != nil {
				return err
			}
		}
		return setUp(ctx, r.session, program)
	}
	if err := r.openState(ctx, lower.JobFolder(server.State, r.job), d.Record); err != nil {
		return err
	}
	if err := setUp(ctx, r.session, program); err != nil {
		return err
	}
	return r.startQueries(ctx)
}

// openState checks the job against its saved state, or makes that state.
func (r *driven) openState(ctx context.Context, folder string, record backends.Record) error {
	saved, err := loadRecord(ctx, r.session, folder)
	if err != nil {
		return err
	}
	record, changed, err := nextRecord(record, saved, r.program)
	if err != nil {
		return err
	}
	for _, q := range r.program.Queries {
		if saved == nil || saved.Engine[queryKey+q.Name] == "" {
			if err := checkUnclaimed(ctx, r.session, q); err != nil {
				return err
			}
		}
	}
	r.audit = audit{session: r.session, folder: folder, sources: r.program.Folders, record: record}
	mended := false
	if saved == nil {
		err = r.claim(ctx, folder)
	} else {
		mended, err = r.audit.beforeResuming(ctx)
	}
	if err != nil {
		return err
	}
	if changed || mended {
		if err := saveRecord(ctx, r.session, folder, record); err != nil {
			return fmt.Errorf("save the job's record in %s: %w", folder, err)
		}
	}
	for _, input := range r.program.Inputs {
		written, err := exists(ctx, r.session, lower.Literally(input.GetPath())+"/part-*")
		if err == nil && !written {
			err = write(ctx, r.session, input)
		}
		if err != nil {
			return err
		}
	}
	for _, q := range r.program.Queries {
		if q.Sink == nil { // a stage is read before it has been written
			if err := makeFolder(ctx, r.session, q.Stream.GetPath()); err != nil {
				return err
			}
		}
	}
	return nil
}

// claim takes a folder for a new job. Drop empties it, so it may hold nothing else.
func (r *driven) claim(ctx context.Context, folder string) error {
	used, err := exists(ctx, r.session, lower.Literally(folder)+"/*")
	if used {
		return backends.Refusef("%s holds files, and no record of job %s; remove them, or choose another state folder", folder, r.job)
	}
	if err == nil {
		r.created = folder
	}
	return err
}

func (r *driven) startQueries(ctx context.Context) error {
	// With several queries, a fault in a later one must show before the first writes anything.
	for _, q := range r.program.Queries[1:] {
		if err := r.session.Analyze(ctx, q.Input); err != nil {
			return err
		}
	}
	for _, q := range r.program.Queries {
		if !waits(q) {
			if err := r.startQuery(ctx, q); err != nil {
				return err
			}
		}
	}
	r.created = "" // from here on the state may hold progress
	for _, q := range r.queries() {
		if err := r.awaitOffsets(ctx, q.Query); err != nil {
			return err
		}
	}
	return nil
}

// announce tells other processes that the job has started.
func (r *driven) announce(ctx context.Context, detach bool) error {
	r.board.NeedsClient = !r.program.Stream || slices.ContainsFunc(r.program.Queries, func(q *lower.Query) bool { return q.Delivers() || waits(q) })
	r.board.Endless = r.program.Stream && !r.program.Queries[0].Stream.GetAvailableNow()
	if detach {
		return r.post(ctx, time.Time{})
	}
	return r.post(ctx, time.Now())
}

// waits reports whether a query may start only when the stages that it reads have ended.
func waits(q *lower.Query) bool { return len(q.After) > 0 && q.Stream.GetAvailableNow() }

func (r *driven) startQuery(ctx context.Context, q *lower.Query) error {
	running, err := r.session.Start(ctx, q.Stream)
	if err != nil && strings.Contains(err.Error(), "another query with same id is already active") {
		return fmt.Errorf("%w: query %s runs in another user's session", backends.ErrAlreadyRunning, q.Name)
	}
	if err != nil {
		return fmt.Errorf("start query %s: %w", q.Name, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.board.Queries = append(r.board.Queries, started{running, q.Scans})
	return nil
}

// awaitOffsets waits until a query has fixed where its sources begin, so that a
// record that is sent after the start is not taken for an earlier one.
func (r *driven) awaitOffsets(ctx context.Context, q connect.Query) error {
	for {
		status, err := r.session.Status(ctx, q)
		if err != nil {
			return err
		}
		if !status.GetIsActive() || !findsOffsets(status) {
			return nil
		}
		if err := pause.For(ctx, pollPause/4); err != nil {
			return err
		}
	}
}
