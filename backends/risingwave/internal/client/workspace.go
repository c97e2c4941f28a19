package client

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/backends/risingwave/internal/lower"
)

// What Egret remembers of a job lies in the job's schema. RisingWave has no
// transactions or locks, but only one of two equal CREATE statements succeeds.
var (
	// runningView exists while the job runs, and holds the token of the start that claimed it.
	runningView = lower.Object{Kind: lower.View, Name: "_egret_running"}
	// recordView holds the job's record, and in it the manifest.
	recordView = lower.Object{Kind: lower.View, Name: "_egret_record"}
	// stateTable holds what changes, by key.
	stateTable = lower.Object{Kind: lower.Table, Name: "_egret_state"}
)

// The keys of stateTable. A sink's position is under its subscription's name, which never starts with _.
const (
	// endedKey says how the last run ended. It is absent until the job is fully deployed.
	endedKey = "_ended"
	causeKey = "_cause"

	manifestKey = "manifest"
)

// workspace is a session and the schema that it works in.
type workspace struct {
	conn
	schema string
	// created holds what this session has made, or may have, in order.
	created []lower.Object
}

func (w *workspace) name(object string) string {
	return dialect.Quote(w.schema) + "." + dialect.Quote(object)
}

// run runs statements, and remembers what they create.
func (w *workspace) run(ctx context.Context, statements ...lower.Statement) error {
	for _, statement := range statements {
		err := w.exec(ctx, statement.SQL)
		object := statement.Creates
		if object.Kind != "" && !turnedDown(err) {
			w.created = append(w.created, object)
		}
		if object.Kind == lower.Secret && turnedDown(err) && strings.Contains(err.Error(), "SecretManagement") {
			return backends.Refusef("this RisingWave has no licence for CREATE SECRET, and its catalog would show the job's passwords to the database's users; "+
				"to accept that, add %s: true to the profile's settings", lower.PlainPasswords)
		}
		if err != nil && object.Kind != "" {
			return fmt.Errorf("creating %s %s: %w", strings.ToLower(string(object.Kind)), dialect.Quote(object.Name), err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// undo removes, through c, the schema and what was created in it.
func (w *workspace) undo(ctx context.Context, c conn) error {
	// CASCADE would take along whatever a user has built on these objects.
	for _, object := range slices.Backward(w.created) {
		if err := c.exec(ctx, "DROP "+string(object.Kind)+" IF EXISTS "+w.name(object.Name)); err != nil {
			return fmt.Errorf("removing %s: %w", w.name(object.Name), err)
		}
	}
	if err := c.exec(ctx, "DROP SCHEMA IF EXISTS "+dialect.Quote(w.schema)); err != nil {
		return fmt.Errorf("removing schema %s: %w", dialect.Quote(w.schema), err)
	}
	return nil
}

// constant is the statement that creates a view of one text.
func (w *workspace) constant(view lower.Object, text string) lower.Statement {
	return lower.Statement{SQL: "CREATE VIEW " + w.name(view.Name) + " AS SELECT " + dialect.Text(text) + "::TEXT AS value", Creates: view}
}

func (w *workspace) constantOf(ctx context.Context, view lower.Object) (string, error) {
	return w.value(ctx, "SELECT value FROM "+w.name(view.Name))
}

// save sets keys of the state table to values, by turns. An insert replaces the row of its key.
func (w *workspace) save(ctx context.Context, pairs ...string) error {
	var rows []string
	for pair := range slices.Chunk(pairs, 2) {
		rows = append(rows, "("+dialect.Text(pair[0])+", "+dialect.Text(strings.ReplaceAll(pair[1], "\x00", ""))+")")
	}
	return w.exec(ctx, "INSERT INTO "+w.name(stateTable.Name)+" VALUES "+strings.Join(rows, ", "))
}

// deployed is what the engine holds under a job's name.
type deployed struct {
	// relations holds the id of everything in the job's schema, by name. It is nil if there is no schema.
	relations map[string]string
	record    backends.Record
	manifest  lower.Manifest
	state     map[string]string
}

func (d *deployed) has(object lower.Object) bool { return d.relations[object.Name] != "" }

// ours reports whether Egret made the schema.
func (d *deployed) ours() bool { return d.has(runningView) || d.has(recordView) }

// relations lists the schema.
func (w *workspace) relations(ctx context.Context) (map[string]string, error) {
	rows, err := w.texts(ctx, "SELECT r.name, r.id FROM rw_catalog.rw_schemas AS s "+
		"LEFT JOIN rw_catalog.rw_relations AS r ON r.schema_id = s.id WHERE s.name = "+dialect.Text(w.schema))
	return byKey(rows), err
}

func byKey(rows [][]string) map[string]string {
	if len(rows) == 0 {
		return nil
	}
	values := map[string]string{}
	for _, row := range rows {
		if row[0] != "" {
			values[row[0]] = row[1]
		}
	}
	return values
}

func (w *workspace) inspect(ctx context.Context) (*deployed, error) {
	relations, err := w.relations(ctx)
	d := &deployed{relations: relations}
	if err != nil || !d.has(recordView) {
		return d, err
	}
	text, err := w.constantOf(ctx, recordView)
	if err != nil {
		return nil, err
	}
	if d.record, err = backends.ParseRecord([]byte(text)); err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(d.record.Engine[manifestKey]), &d.manifest); err != nil {
		return nil, fmt.Errorf("the job's record in %s is damaged: %w", w.name(recordView.Name), err)
	}
	if slices.ContainsFunc(d.manifest.Objects, func(o lower.Object) bool { return !o.Kind.Known() }) {
		return nil, fmt.Errorf("the job's record in %s is damaged: it lists an unknown kind of object", w.name(recordView.Name))
	}
	if !d.has(stateTable) {
		return d, nil
	}
	rows, err := w.texts(ctx, "SELECT name, value FROM "+w.name(stateTable.Name))
	d.state = byKey(rows)
	return d, err
}

// objects returns all that Egret creates for the job, in order.
func (d *deployed) objects() []lower.Object {
	return append([]lower.Object{runningView, recordView, stateTable}, d.manifest.Objects...)
}

// foreign returns the names in the job's schema that Egret did not create.
func (d *deployed) foreign() []string {
	others := maps.Clone(d.relations)
	for _, object := range d.objects() {
		delete(others, object.Name)
	}
	return slices.Sorted(maps.Keys(others))
}

// missing returns an object of the job that someone has dropped, or "".
func (d *deployed) missing() string {
	for _, object := range d.manifest.Objects {
		if object.Kind.IsRelation() && !d.has(object) {
			return strings.ToLower(string(object.Kind)) + " " + dialect.Quote(object.Name)
		}
	}
	return ""
}
