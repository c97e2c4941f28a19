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
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"
)

// RecordFormat is the version of saved state that this release writes and reads.
const RecordFormat = 1

// A Record is what Egret remembers of a job between runs. It holds no secret,
// and its JSON form is stable.
type Record struct {
	Format int    `json:"format"`
	Job    string `json:"job"`
	// Steps has the sources and stateful steps, upstream first.
	Steps []Step `json:"steps"`
	// Program is a digest of the program's text, to tell whether anything changed.
	Program string `json:"program"`
	// Engine holds the driver's own facts, such as a savepoint or a session id.
	Engine map[string]string `json:"engine,omitempty"`
}

// A Step identifies a step that keeps state.
type Step struct {
	// Name describes the step to people. It is not compared.
	Name        string `json:"name"`
	Fingerprint string `json:"fingerprint"`
}

// Resumes returns nil when the job that r describes can resume from the state
// that was saved with the other record. Otherwise the error, which matches
// [ErrRefused], names the first step that differs.
func (r Record) Resumes(saved Record) error {
	if saved.Format > RecordFormat {
		return newerFormat(r.Job, saved.Format)
	}
	if step, ok := firstMissing(r.Steps, saved.Steps); ok {
		return &StateError{Job: r.Job, Step: step.Name, Reason: "is new or has changed"}
	}
	if step, ok := firstMissing(saved.Steps, r.Steps); ok {
		return &StateError{Job: r.Job, Step: step.Name, Reason: "was removed"}
	}
	return nil
}

func firstMissing(steps, from []Step) (Step, bool) {
	left := map[string]int{}
	for _, step := range from {
		left[step.Fingerprint]++
	}
	i := slices.IndexFunc(steps, func(step Step) bool {
		left[step.Fingerprint]--
		return left[step.Fingerprint] < 0
	})
	if i < 0 {
		return Step{}, false
	}
	return steps[i], true
}

func newerFormat(job string, format int) error {
	return Refusef("the state of job %s has format %d, and this release of Egret reads up to format %d; upgrade Egret", job, format, RecordFormat)
}

// ParseRecord reads a record's JSON form. It refuses a newer format.
func ParseRecord(data []byte) (Record, error) {
	var record Record
	// A newer format may give a field another type; the rest is still decoded.
	err := json.Unmarshal(data, &record)
	switch {
	case record.Format > RecordFormat:
		return Record{}, newerFormat(record.Job, record.Format)
	case err != nil:
		return Record{}, fmt.Errorf("the job's record is damaged: %w", err)
	case record.Format < 1:
		return Record{}, errors.New("the job's record is damaged: it has no format")
	}
	return record, nil
}

var jobName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$`)

// ValidateJobName refuses a name that is not safe as the name of a folder.
func ValidateJobName(name string) error {
	if !jobName.MatchString(name) {
		return Refusef("%q cannot name a job: use up to 100 letters, digits, underscores, dashes and dots, starting with a letter or digit", name)
	}
	return nil
}

// Records is a folder of job records, for what an engine cannot keep itself.
// The folder is made when it is first written.
type Records struct{ Dir string }

func (r Records) path(job, extension string) (string, error) {
	return filepath.Join(r.Dir, job+extension), ValidateJobName(job)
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
