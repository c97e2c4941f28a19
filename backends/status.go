package backends

import "time"

// A State is where a job is in its life.
type State string

// The states of a job.
const (
	Starting State = "starting"
	Running  State = "running"
	// Restarting is a job that fails and is started again by its engine.
	Restarting State = "restarting"
	// Stopped is a job that can resume from its saved state.
	Stopped State = "stopped"
	// Finished is a job that reached the end of its input.
	Finished State = "finished"
	Failed   State = "failed"
)

// Active reports whether a job in this state still occupies its engine.
func (s State) Active() bool { return s == Starting || s == Running || s == Restarting }

// Status is a job's state and progress. A count is nil, and a time zero, where
// the engine does not report it.
type Status struct {
	// Job and Backend are filled in for the driver.
	Job     string `json:"job"`
	Backend string `json:"backend"`
	// ID is the engine's own name for this run.
	ID    string `json:"id,omitempty"`
	State State  `json:"state"`
	// Cause is the root cause of a failure or of restarts, in one line.
	Cause string `json:"cause,omitempty"`

	RowsIn   *int64 `json:"rows_in,omitempty"`
	RowsOut  *int64 `json:"rows_out,omitempty"`
	LateRows *int64 `json:"late_rows,omitempty"`
	BadRows  *int64 `json:"bad_rows,omitempty"`
	// Lag is the number of records that have arrived and are not yet read.
	Lag       *int64    `json:"lag,omitempty"`
	Watermark time.Time `json:"watermark,omitzero"`
	// Done is the share of a bounded input that has been read, from 0 to 1.
	Done *float64 `json:"done,omitempty"`
	// Notes holds what else the user should know, such as where rejected records are.
	Notes []string `json:"notes,omitempty"`
}
