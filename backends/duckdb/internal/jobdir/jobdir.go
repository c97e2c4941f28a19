// Package jobdir is the folder in which an embedded job keeps its state. A
// running DuckDB file admits no second process, so the lock, the status and
// the request to stop are plain files beside it.
package jobdir

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"

	"github.com/egret/egret/backends"
)

const (
	lockFile     = "lock"
	recordFile   = "record.json"
	statusFile   = "status.json"
	stopFile     = "stop"
	idFile       = "id"
	databaseFile = "state.duckdb"
	spillFolder  = "spill"

	// Poll is how often one process looks for a word from another.
	Poll = 100 * time.Millisecond
)

// Dir is one job's folder, which need not exist. It implements [backends.Run]
// for a job that any process may have started.
type Dir struct{ job, path string }

// New returns the folder of a job below a state folder.
func New(state, job string) Dir { return Dir{job, filepath.Join(state, job)} }

func (d Dir) file(name string) string { return filepath.Join(d.path, name) }

// Exists reports whether a job has ever started here.
func (d Dir) Exists() bool { return exists(d.file(statusFile)) || exists(d.file(recordFile)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (d Dir) running() (bool, error) {
	probe := flock.New(d.file(lockFile), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, errors.Join(err, probe.Close())
}

// Status returns what the job last reported, corrected by whether it is alive.
func (d Dir) Status(context.Context) (backends.Status, error) {
	// The lock is probed on both sides of the read, as the job may start or end in between.
	before, errBefore := d.running()
	data, err := os.ReadFile(d.file(statusFile))
	after, errAfter := d.running()
	status := backends.Status{State: backends.Stopped}
	if err == nil {
		err = json.Unmarshal(data, &status)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if !before && !after && status.State.Active() {
		status.State, status.Cause = backends.Failed, "its process ended without stopping it; run it again to resume"
	}
	return status, errors.Join(errBefore, err, errAfter)
}

// Wait returns once no process runs the job.
func (d Dir) Wait(ctx context.Context) error {
	if err := d.await(ctx, func() error { return nil }); err != nil {
		return err
	}
	status, err := d.Status(ctx)
	if err == nil && status.State == backends.Failed {
		return &backends.Failure{Job: d.job, Cause: status.Cause}
	}
	return err
}

// Stop asks the job's process to stop it, and waits until it has.
func (d Dir) Stop(ctx context.Context) error {
	// The request is repeated because a job that is just starting clears old ones.
	return d.await(ctx, func() error { return os.WriteFile(d.file(stopFile), nil, 0o600) })
}

func (d Dir) await(ctx context.Context, nudge func() error) error {
	for {
		if running, err := d.running(); !running || err != nil {
			return err
		}
		if err := nudge(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(Poll):
		}
	}
}

// Owned is a job's folder in the hands of the one process that may write it.
type Owned struct {
	Dir
	lock *flock.Flock
}

// Own makes the folder and locks it, or returns [backends.ErrAlreadyRunning].
// The system frees the lock if the process dies.
func (d Dir) Own(ctx context.Context) (*Owned, error) {
	// Someone who asks for the status holds the lock for a moment.
	const patience = 5 * Poll
	wait, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if err := os.MkdirAll(d.path, 0o750); err != nil {
			return nil, fmt.Errorf("making the state folder: %w", err)
		}
		lock := flock.New(d.file(lockFile))
		if _, err := lock.TryLockContext(wait, Poll/10); errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return nil, fmt.Errorf("%w: %s, with its state in %s", backends.ErrAlreadyRunning, d.job, d.path)
		} else if err != nil {
			return nil, fmt.Errorf("locking the state folder: %w", err)
		}
		held, errHeld := lock.Stat()
		named, errNamed := os.Stat(lock.Path())
		if errHeld == nil && errNamed == nil && os.SameFile(held, named) {
			owned := &Owned{d, lock}
			return owned, owned.remove(stopFile, spillFolder)
		}
		_ = lock.Close() // the job was dropped meanwhile, and this file with it
	}
}

// Database returns the path of the DuckDB file.
func (o *Owned) Database() string { return o.file(databaseFile) }

// Spill returns the folder for what does not fit in memory.
func (o *Owned) Spill() string { return o.file(spillFolder) }

// Resume returns nil, or why the job cannot use the saved state.
// The record is saved just before the first commit, so a database without one
// holds nothing and is removed.
func (o *Owned) Resume(record backends.Record) error {
	data, err := os.ReadFile(o.file(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return o.removeDatabase()
	}
	if err != nil {
		return err
	}
	saved, err := backends.ParseRecord(data)
	if err != nil {
		return fmt.Errorf("%s: %w", o.file(recordFile), err)
	}
	if !exists(o.Database()) {
		return fmt.Errorf("%s is missing; restore it, or drop the job to start afresh", o.Database())
	}
	return record.Resumes(saved)
}

// ID returns the random name of this state, which is new after a drop. Sinks
// mark their files and ledger rows with it.
func (o *Owned) ID() (string, error) {
	id, err := os.ReadFile(o.file(idFile))
	if errors.Is(err, fs.ErrNotExist) {
		id = []byte(rand.Text())
		err = maybe.WriteFile(o.file(idFile), id, 0o600)
	}
	return string(id), err
}

// SaveRecord saves the format and fingerprints of the state.
func (o *Owned) SaveRecord(record backends.Record) error { return save(o.file(recordFile), record) }

// SaveStatus publishes the job's status.
func (o *Owned) SaveStatus(status backends.Status) error { return save(o.file(statusFile), status) }

func save[T backends.Record | backends.Status](path string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return maybe.WriteFile(path, append(data, '\n'), 0o600)
}

// StopRequested reports whether another process has asked the job to stop.
func (o *Owned) StopRequested() bool { return exists(o.file(stopFile)) }

// Drop removes the job's state, and no other file. Call Release after it.
func (o *Owned) Drop() error {
	return errors.Join(o.remove(recordFile, statusFile, idFile), o.removeDatabase())
}

func (o *Owned) removeDatabase() error {
	files, err := os.ReadDir(o.path)
	for _, file := range files {
		if ours, _ := filepath.Match(databaseFile+"*", file.Name()); ours { // with its logs
			err = errors.Join(err, o.remove(file.Name()))
		}
	}
	return err
}

func (o *Owned) remove(names ...string) (err error) {
	for _, name := range names {
		err = errors.Join(err, os.RemoveAll(o.file(name)))
	}
	return err
}

// Release frees the lock, and removes the folder if no job ever started in it.
func (o *Owned) Release() error {
	err := o.remove(stopFile, spillFolder)
	if !o.Exists() {
		err = errors.Join(err, o.removeDatabase(), o.remove(idFile, lockFile))
		_ = os.Remove(o.path) // it stays if it holds someone else's files
	}
	return errors.Join(err, o.lock.Close())
}
