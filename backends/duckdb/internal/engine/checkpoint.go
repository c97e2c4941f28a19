//go:build cgo

package engine

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/duck"
	"github.com/egret/egret/backends/duckdb/internal/steps"
)

// The types of this file are saved as JSON, and are part of the state's format.

// checkpoint is how far a job has got.
type checkpoint struct {
	Batch   int64                   `json:"batch"`
	Clock   steps.Millis            `json:"clock"`
	Counts  counts                  `json:"counts"`
	Sources map[string]*sourceState `json:"sources"`
}

type counts struct {
	In   int64 `json:"in"`
	Out  int64 `json:"out"`
	Late int64 `json:"late"`
	Bad  int64 `json:"bad"`
}

type sourceState struct {
	Watermark steps.Millis `json:"watermark"`
	// Latest is the greatest event time read.
	Latest steps.Millis `json:"latest"`
	// Heard is when the source last gave a record, by the clock.
	Heard steps.Millis `json:"heard"`
	// Seen lists the fields that some record has had.
	Seen []string `json:"seen,omitempty"`

	// Rows counts what has been read of rows in memory, generated, or in a table.
	Rows int64 `json:"rows,omitempty"`
	// RowID is where to go on in a table.
	RowID      int64            `json:"row_id,omitempty"`
	Partitions []partitionState `json:"partitions,omitempty"`
}

type partitionState struct {
	Next   int64        `json:"next"`
	Latest steps.Millis `json:"latest"`
	Heard  steps.Millis `json:"heard"`
}

// delivery is a batch's staged output for one sink.
type delivery struct {
	Batch int64 `json:"batch"`
	Rows  int64 `json:"rows"`
	// Shape is what kind of sink can take it.
	Shape string `json:"shape"`
	// Folder and Moves are for files: the renames that finish them.
	Folder string `json:"folder,omitempty"`
	Moves  []move `json:"moves,omitempty"`
}

type move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// attachState makes a file the home of unqualified tables, and reads the last
// checkpoint and its undelivered output from it.
func attachState(ctx context.Context, db *duck.DB, path string, saved *checkpoint, pending *map[string]delivery) error {
	if strings.Contains(strings.TrimPrefix(path, `\\?\`), "?") {
		return backends.Refusef("DuckDB cannot keep its log in a folder with a question mark in its path, as %s has; choose another state folder", path)
	}
	err := db.Exec(ctx,
		"ATTACH "+codec.Text(path)+" AS egret_state (TYPE duckdb)",
		"USE egret_state",
		"CREATE TABLE IF NOT EXISTS egret_checkpoint AS SELECT '{}' AS progress, '{}' AS pending",
		"CREATE TABLE IF NOT EXISTS egret_files (source VARCHAR, name VARCHAR, position VARCHAR)")
	if err != nil {
		return err
	}
	return db.Scan(ctx, "SELECT progress, pending FROM egret_checkpoint", func(row []driver.Value) error {
		return errors.Join(json.Unmarshal([]byte(row[0].(string)), saved), json.Unmarshal([]byte(row[1].(string)), pending))
	})
}

func saveCheckpoint(saved checkpoint, pending map[string]delivery) string {
	return savePending(pending) + ", progress = " + jsonText(saved)
}

func savePending(pending map[string]delivery) string {
	return "UPDATE egret_checkpoint SET pending = " + jsonText(pending)
}

// jsonText writes one of the state's own types, which always encode, as an SQL constant.
func jsonText[T any](value T) string {
	data, _ := json.Marshal(value)
	return codec.Text(string(data))
}
