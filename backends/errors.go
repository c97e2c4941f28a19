package backends

import (
	"errors"
	"fmt"
	"strings"

	"github.com/egret/egret/compile/plan"
)

// Drivers wrap these with %w, adding what is at fault and what to do next.
var (
	// ErrRefused marks a job, mode or command that was turned down before
	// anything was created or started. Compile errors match it too.
	ErrRefused = plan.ErrRefused
	// ErrNotFound says that the engine knows no job of that name.
	ErrNotFound = errors.New("no such job")
	// ErrAlreadyRunning says that a job of that name runs, and was left alone.
	// It matches ErrRefused.
	ErrAlreadyRunning = Refusef("the job is already running")
	// ErrUnreachable says that an engine, broker or database did not answer.
	ErrUnreachable = errors.New("cannot connect")
	// ErrUnauthorized says that the credentials were missing or wrong.
	ErrUnauthorized = errors.New("not authorized")
)

// Refusef returns an error that matches [ErrRefused], for a mode, command or
// setting that cannot be honoured. To refuse a step of a plan, use plan.Refuse.
func Refusef(format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...)}
}

type refusal struct{ error }

func (r refusal) Unwrap() error      { return r.error }
func (refusal) Is(target error) bool { return target == ErrRefused }

// An UnsupportedError is a valid job that one backend cannot run. It matches
// [ErrRefused].
type UnsupportedError struct {
	Backend string
	// Err holds the reasons, usually as plan.Errors.
	Err error
	// Others lists the registered backends that can run the job.
	Others []string
}

func (e *UnsupportedError) Error() string {
	if len(e.Others) == 0 {
		return fmt.Sprintf("%v\n%s cannot run this job", e.Err, e.Backend)
	}
	return fmt.Sprintf("%v\n%s cannot run this job, but %s can", e.Err, e.Backend, strings.Join(e.Others, ", "))
}

// Unwrap returns Err.
func (e *UnsupportedError) Unwrap() error { return e.Err }

// Is reports whether target is [ErrRefused].
func (*UnsupportedError) Is(target error) bool { return target == ErrRefused }

// A Failure is the end of a job that had started.
type Failure struct {
	Job string
	// Cause is the root cause, in one line.
	Cause string
	// Err is the error behind Cause, if there is one: a [*BadRecordError], a
	// callback's own error, or the engine's.
	Err error
}

func (f *Failure) Error() string { return fmt.Sprintf("job %s failed: %s", f.Job, f.Cause) }

// Unwrap returns Err.
func (f *Failure) Unwrap() error { return f.Err }

// A BadRecordError is a record that a source could not read.
type BadRecordError struct {
	Source string
	// Position is such as "in/a.json:7" or "partition 2, offset 41".
	Position string
	// Field is empty when the whole record is malformed.
	Field string
	// Value is the text at fault, or empty when there is none.
	Value string
	// Reason is such as "is not a time" or "is missing".
	Reason string
}

func (e *BadRecordError) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "bad record in source %q", e.Source)
	if e.Position != "" {
		fmt.Fprintf(&text, " at %s", e.Position)
	}
	text.WriteString(":")
	if e.Field != "" {
		fmt.Fprintf(&text, " field %q", e.Field)
	}
	if e.Value != "" {
		fmt.Fprintf(&text, " value %.200q", e.Value)
	}
	fmt.Fprintf(&text, " %s; mend the record, or set bad_records to skip", e.Reason)
	return text.String()
}

// A StateError says that a job's saved state does not fit it any more. The
// state is left as it was. The error matches [ErrRefused].
type StateError struct {
	Job string
	// Step names the step that differs, or is empty when no one step does.
	Step   string
	Reason string
}

func (e *StateError) Error() string {
	return fmt.Sprintf("the saved state of job %s no longer fits: %s; the state is intact, so undo the change to resume, or run with --fresh to discard it and start afresh",
		e.Job, strings.TrimSpace(e.Step+" "+e.Reason))
}

// Is reports whether target is [ErrRefused].
func (*StateError) Is(target error) bool { return target == ErrRefused }
