package backends

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"
)

var jobName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$`)

// validateJobName refuses a name that is not safe as the name of a folder.
func validateJobName(name string) error {
	if !jobName.MatchString(name) {
		return Refusef("%q cannot name a job: use up to 100 letters, digits, underscores, dashes and dots, starting with a letter or digit", name)
	}
	return nil
}

// Records is a folder of job records, for what an engine cannot keep itself.
// The folder is made when it is first written.
type Records struct{ Dir string }

func (r Records) path(job, extension string) (string, error) {
	return filepath.Join(r.Dir, job+extension), validateJobName(job)
}

// Load returns a job's record, or [ErrNotFound].
func (r Records) Load(job string) (Record, error) {
	path, err := r.path(job, ".json")
	if err != nil {
		return Record{}, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Record{}, fmt.Errorf("%w: %s has no record in %s", ErrNotFound, job, r.Dir)
	}
	if err != nil {
		return Record{}, err
	}
	record, err := ParseRecord(data)
	if err != nil {
		return Record{}, fmt.Errorf("%s: %w", path, err)
	}
	return record, nil
}

// Save replaces a job's record atomically.
func (r Records) Save(record Record) error {
	path, err := r.path(record.Job, ".json")
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.Dir, 0o750); err != nil {
		return err
	}
	return maybe.WriteFile(path, append(data, '\n'), 0o600)
}

// Delete removes a job's record, if it has one.
func (r Records) Delete(job string) error {
	path, err := r.path(job, ".json")
	if err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Lock waits until no other caller, in any process, holds the job's lock. A
// driver holds it from looking for a running copy until its own is recorded.
func (r Records) Lock(ctx context.Context, job string) (unlock func(), err error) {
	path, err := r.path(job, ".lock")
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(r.Dir, 0o750); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for another process that is starting job %s: %w", job, err)
	}
	return func() { _ = lock.Unlock() }, nil
}
