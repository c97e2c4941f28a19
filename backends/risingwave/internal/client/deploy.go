package client

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/backends/risingwave/internal/lower"
)

func (e *Engine) checkStreams(p *lower.Program) error {
	if p.Schema != "" && !e.isRisingWave() {
		return backends.Refusef("the server at %s is not RisingWave, so it runs only batches: it is %.40s", e.address(), e.version)
	}
	return nil
}

// Start implements [backends.Engine].
func (e *Engine) Start(ctx context.Context, d backends.Deployment) (backends.Run, error) {
	p := programOf(d)
	if p.Schema == "" {
		return e.startBatch(ctx, d), nil
	}
	if err := e.checkStreams(p); err != nil {
		return nil, err
	}
	c, err := e.session(ctx, p)
	if err != nil {
		return nil, err
	}
	defer c.close()
	w := &workspace{conn: c, schema: p.Schema}
	found, err := w.inspect(ctx)
	if err != nil {
		return nil, err
	}
	j := &job{engine: e, name: d.Plan.Name, schema: p.Schema, token: rand.Text()}
	switch {
	case found.relations == nil:
		err = j.deploy(ctx, w, d)
	case found.has(runningView):
		err = j.alreadyRunning()
	case found.ours():
		err = j.resume(ctx, w, d, found)
	default:
		err = backends.Refusef("job %s needs the schema %s, which exists and holds no record of Egret's; "+
			"unless another process is just now starting the job, rename the job or drop that schema", j.name, dialect.Quote(j.schema))
	}
	if err != nil {
		return nil, err
	}
	if len(p.Outputs) > 0 || !p.Endless {
		j.attach(ctx, d, found.state)
	}
	return j, nil
}

func (j *job) alreadyRunning() error {
	return fmt.Errorf("%w: %s was left as it is; to run it from here, stop it first", backends.ErrAlreadyRunning, j.name)
}

// deploy creates a job. No source reads until every object exists, so a deployment that fails has written nothing.
func (j *job) deploy(ctx context.Context, w *workspace, d backends.Deployment) error {
	p := programOf(d)
	if err := checkTables(ctx, w.conn, p); err != nil {
		return err
	}
	if err := w.exec(ctx, "CREATE SCHEMA "+dialect.Quote(j.schema)); err != nil {
		// With no answer, the schema may be another process's, so it is left alone.
		if relations, _ := w.relations(ctx); turnedDown(err) && relations != nil {
			return j.alreadyRunning()
		}
		return fmt.Errorf("creating schema %s: %w", dialect.Quote(j.schema), err)
	}
	err := j.create(ctx, w, d)
	if err == nil {
		return nil
	}
	if undoErr := j.engine.cleanUp(ctx, w.undo); undoErr != nil {
		return errors.Join(err, fmt.Errorf("the job is half created, so drop it: %w", undoErr))
	}
	return err
}

func (j *job) create(ctx context.Context, w *workspace, d backends.Deployment) error {
	p, record := programOf(d), d.Record
	manifest, err := json.Marshal(p.Manifest)
	if err != nil {
		return err
	}
	record.Engine = map[string]string{manifestKey: string(manifest)}
	saved, err := json.Marshal(record)
	if err != nil {
		return err
	}
	own := []lower.Statement{
		w.constant(runningView, j.token),
		w.constant(recordView, string(saved)),
		{SQL: "CREATE TABLE " + w.name(stateTable.Name) + " (name TEXT PRIMARY KEY, value TEXT)", Creates: stateTable},
		{SQL: p.Enter(j.schema)},
	}
	if err := w.run(ctx, append(own, p.Setup...)...); err != nil {
		return err
	}
	if _, err := w.checkRecords(ctx, p.Rejects); err != nil {
		return err
	}
	if err := w.checkReaders(ctx, p.Partitioned); err != nil {
		return err
	}
	if err := w.exec(ctx, p.Feed...); err != nil {
		return err
	}
	return w.release(ctx, p)
}

// release lets a job's sources read.
func (w *workspace) release(ctx context.Context, p *lower.Program) error {
	if err := w.save(ctx, endedKey, string(backends.Stopped), causeKey, ""); err != nil {
		return err
	}
	for _, source := range p.Pausable {
		if err := w.exec(ctx, lower.Resume(w.name(source))); err != nil {
			return err
		}
	}
	return nil
}

// checkReaders refuses a job in which one reader has several partitions of a
// source with a watermark. They would share that watermark, and the rows of
// whichever lags would be dropped though they are in order.
func (w *workspace) checkReaders(ctx context.Context, sources []string) error {
	for _, source := range sources {
		rows, err := w.texts(ctx, "SELECT COUNT(DISTINCT a.split_id), COUNT(DISTINCT a.actor_id) FROM rw_catalog.rw_actor_splits AS a "+
			"JOIN rw_catalog.rw_sources AS r ON r.id = a.source_id JOIN rw_catalog.rw_schemas AS s ON s.id = r.schema_id "+
			"WHERE s.name = "+dialect.Text(w.schema)+" AND r.name = "+dialect.Text(source)+
			" GROUP BY a.fragment_id HAVING COUNT(DISTINCT a.split_id) > COUNT(DISTINCT a.actor_id)")
		if err != nil {
			return err
		}
		if len(rows) > 0 {
			return backends.Refusef("risingwave reads the %[1]s partitions of source %[2]q with %[3]s readers, each with one watermark, "+
				"which can drop rows that are within the delay; set streaming_parallelism to at least %[1]s", rows[0][0], source, rows[0][1])
		}
	}
	return nil
}

// resume starts a stopped job again. The engine cannot alter a query, so only the same program can.
func (j *job) resume(ctx context.Context, w *workspace, d backends.Deployment, found *deployed) error {
	if err := d.Record.Resumes(found.record); err != nil {
		return err
	}
	switch missing := found.missing(); {
	case found.state[endedKey] == "":
		return &backends.StateError{Job: j.name, Reason: "its deployment did not finish"}
	case missing != "":
		return &backends.StateError{Job: j.name, Step: missing, Reason: "was dropped"}
	case d.Record.Program != found.record.Program:
		return &backends.StateError{Job: j.name, Reason: "its statements have changed, and risingwave cannot alter a deployed query or connector"}
	}
	if err := j.checkOffsets(ctx, w, d); err != nil {
		return err
	}
	if err := w.run(ctx, w.constant(runningView, j.token)); err != nil {
		if relations, _ := w.relations(ctx); turnedDown(err) && relations[runningView.Name] != "" {
			return j.alreadyRunning()
		}
		return err
	}
	p := programOf(d)
	err := w.exec(ctx, append([]string{p.Enter(j.schema)}, p.Passwords...)...)
	if err == nil {
		err = w.checkReaders(ctx, p.Partitioned)
	}
	if err == nil {
		err = w.release(ctx, p)
	}
	if err != nil {
		return errors.Join(err, j.end(ctx, p.Manifest, backends.Stopped, ""))
	}
	return nil
}

// Find implements [backends.Engine].
func (e *Engine) Find(ctx context.Context, name string) (backends.Run, error) {
	j := &job{engine: e, name: name, schema: lower.SchemaOf(name)}
	if err := j.look(ctx, func(*workspace, *deployed) error { return nil }); err != nil {
		return nil, err
	}
	return j, nil
}

// Drop implements [backends.Engine]. It removes just the objects in the job's
// record, and none if the user has added to the schema or built on them.
func (e *Engine) Drop(ctx context.Context, name string) error {
	j := &job{engine: e, name: name, schema: lower.SchemaOf(name)}
	return j.look(ctx, func(w *workspace, found *deployed) error {
		others, err := w.texts(ctx, "SELECT DISTINCT u.name FROM rw_catalog.rw_depend AS d "+
			"JOIN rw_catalog.rw_relations AS u ON u.id = d.objid JOIN rw_catalog.rw_relations AS r ON r.id = d.refobjid "+
			"JOIN rw_catalog.rw_schemas AS s ON s.id = r.schema_id WHERE u.schema_id <> s.id AND s.name = "+dialect.Text(j.schema)+
			" AND r.relation_type <> 'sink'")
		if err != nil {
			return err
		}
		foreign := found.foreign()
		for _, row := range others {
			foreign = append(foreign, row[0])
		}
		if len(foreign) > 0 {
			return backends.Refusef("job %s was not dropped: Egret did not create %s, which lie in schema %s or depend on it; drop or move them first",
				name, strings.Join(foreign, ", "), dialect.Quote(j.schema))
		}
		w.created = found.objects()
		return w.undo(ctx, w.conn)
	})
}
