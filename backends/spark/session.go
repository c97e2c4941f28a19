package spark

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/egret/egret/backends/spark/internal/connect"
)

// A job's session is where processes meet: they tell each other of the job
// through these settings of it.
const (
	// boardKey holds a [board], which only the process that started the job writes.
	boardKey = "egret.job"
	// stopKey is set by a process that stops the job.
	stopKey = "egret.stop"
)

const (
	heartbeat = time.Second
	// lease is how long a process is believed to be there after its last heartbeat.
	lease = 15 * time.Second
)

// board says what a job's session runs.
type board struct {
	Queries []started `json:"queries"`
	// Seen is the last heartbeat of the process that drives the job, or zero.
	Seen time.Time `json:"seen"`
	// NeedsClient is set where the job does not work without that process.
	NeedsClient bool `json:"needs_client"`
	// Endless is set where the queries do not end by themselves.
	Endless bool `json:"endless"`
	// Failure is the cause of the job's end, if that process saw it fail.
	Failure string `json:"failure"`
}

// started is a run of a query.
type started struct {
	connect.Query
	// Scans is [lower.Query.Scans].
	Scans []int64 `json:"scans"`
}

func (b board) attended() bool { return time.Since(b.Seen) < lease }

func (b board) post(ctx context.Context, session *connect.Session) error {
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	return session.Set(ctx, map[string]string{boardKey: string(data)})
}

// readBoard returns nil when the session is gone or holds no job.
func readBoard(ctx context.Context, session *connect.Session) (*board, error) {
	if presence, err := session.Probe(ctx); err != nil || presence != connect.Open {
		return nil, err
	}
	text, err := session.Get(ctx, boardKey)
	if sessionLost(err) || (err == nil && text == "") {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var b board
	if err := json.Unmarshal([]byte(text), &b); err != nil {
		return nil, fmt.Errorf("read the setting %s of the job's session: %w", boardKey, err)
	}
	return &b, nil
}

func stopAsked(ctx context.Context, session *connect.Session) (bool, error) {
	text, err := session.Get(ctx, stopKey)
	return text != "", err
}

// locate returns a job's session if it is open, or else the one to start it in.
// The server refuses the id of a session that has timed out, so a job has a
// sequence of ids. It also forgets such ids in time, so the search looks past a gap.
func (e *engine) locate(ctx context.Context, job string) (session *connect.Session, open bool, err error) {
	const longestGap = 4
	var free *connect.Session
	for n, gap := 0, 0; gap < longestGap; n++ {
		session := e.client.Session(uuid.NewSHA1(uuid.NameSpaceURL, fmt.Appendf(nil, "egret:%s/%d", job, n)))
		switch presence, err := session.Probe(ctx); {
		case err != nil:
			return nil, false, err
		case presence == connect.Open:
			return session, true, nil
		case presence == connect.Expired:
			gap = 0
		default:
			if gap++; free == nil {
				free = session
			}
		}
	}
	return free, false, nil
}
