package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrRefused matches, with [errors.Is], every reason for which a job was
// refused before anything started.
var ErrRefused = errors.New("the job is refused")

// Error is one reason to refuse a job.
type Error struct {
	Site Site
	// Cause says what is wrong.
	Cause string
	// Remedy says what to do instead. It may be empty.
	Remedy string
}

// Refuse returns the error for what the user wrote at site.
func Refuse(site Site, format string, args ...any) *Error {
	return &Error{Site: site, Cause: fmt.Sprintf(format, args...)}
}

// Instead sets the remedy, and returns e.
func (e *Error) Instead(format string, args ...any) *Error {
	e.Remedy = fmt.Sprintf(format, args...)
	return e
}

// Message returns the cause and the remedy, without the place.
func (e *Error) Message() string {
	if e.Remedy == "" {
		return e.Cause
	}
	return e.Cause + "; " + e.Remedy
}

func (e *Error) Error() string {
	if place := e.Site.String(); place != "" {
		return place + ": " + e.Message()
	}
	return e.Message()
}

// Is makes e match [ErrRefused].
func (e *Error) Is(target error) bool { return target == ErrRefused }

// MaxErrors is the most errors that are reported at once.
const MaxErrors = 100

// Errors is all the reasons to refuse a job.
type Errors []*Error

// Add records e, unless the same message is already there for the same place.
func (es *Errors) Add(e *Error) {
	sameCall := func(known *Error) bool { return known.Cause == e.Cause && known.Site == e.Site }
	sameLine := func(known *Error) bool { return known.Cause == e.Cause && known.Site.String() == e.Site.String() }
	// Finding a line is slow, so that comes last.
	if len(*es) < MaxErrors && !slices.ContainsFunc(*es, sameCall) && !slices.ContainsFunc(*es, sameLine) {
		*es = append(*es, e)
	}
}

// Refuse records a refusal of what the user wrote at site.
func (es *Errors) Refuse(site Site, format string, args ...any) Recorded {
	e := Refuse(site, format, args...)
	es.Add(e)
	return Recorded{e}
}

// Recorded is a refusal that is already among the [Errors].
type Recorded struct{ err *Error }

// Instead gives it a remedy.
func (r Recorded) Instead(format string, args ...any) { r.err.Remedy = fmt.Sprintf(format, args...) }

// Err returns es as an error, or nil if it is empty.
func (es Errors) Err() error {
	if len(es) == 0 {
		return nil
	}
	return es
}

func (es Errors) Error() string {
	lines := make([]string, len(es))
	for i, e := range es {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap lets [errors.Is] and [errors.As] see each error.
func (es Errors) Unwrap() []error {
	errs := make([]error, len(es))
	for i, e := range es {
		errs[i] = e
	}
	return errs
}
