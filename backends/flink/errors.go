package flink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/dialect"
	"github.com/egret/egret/backends/flink/internal/lower"
	"github.com/egret/egret/backends/flink/internal/rest"
)

var missingFactory = regexp.MustCompile(`Could not find any (?:format )?factory for identifier '([^']+)'`)

var jars = map[string]string{
	"kafka": "flink-sql-connector-kafka", "upsert-kafka": "flink-sql-connector-kafka",
	"jdbc":    "flink-connector-jdbc-core, flink-connector-jdbc-postgres and PostgreSQL's driver",
	"parquet": "flink-sql-parquet and Hadoop's client", "orc": "flink-sql-orc and Hadoop's client",
}

// explain says what a failed request means for the user. It passes nil and other errors on.
func explain(ctx context.Context, err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		server, _ := url.Parse(failed.URL) // It was parsed to be sent.
		return fmt.Errorf("%w to Flink at %s: %w; check the profile's address and jobmanager", backends.ErrUnreachable, server.Host, failed.Err)
	}
	answer, ok := errors.AsType[*rest.Error](err)
	if !ok {
		return err
	}
	switch answer.Status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%w by Flink: %w; check the profile's token, username and headers", backends.ErrUnauthorized, err)
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return fmt.Errorf("%w to Flink: %w; check that it runs, and try again", backends.ErrUnreachable, err)
	}
	if m := missingFactory.FindStringSubmatch(answer.Trace); m != nil {
		return fmt.Errorf("flink has no %s connector; put %s in the lib folder of the SQL Gateway and of the cluster", m[1], cmp.Or(jars[m[1]], "its jar"))
	}
	return fmt.Errorf("flink: %w", err)
}

var (
	raised     = regexp.MustCompile(`(?s)For input string: '` + dialect.FailurePrefix + `(.*?)'\. Invalid character found\.\n`)
	overflowed = regexp.MustCompile(`For input string: '(-?[0-9]+)'\. Overflow\.`)
	unparsed   = regexp.MustCompile(`(?s)Failed to deserialize JSON '(.*?)'\.\n\tat `)
	badField   = regexp.MustCompile(`Fail to deserialize at field: (.*)\.\n`)
	nullKey    = regexp.MustCompile(`Column '(.*)' is NOT NULL, however`)
	sourceTask = regexp.MustCompile(`Source: (.+?)` + lower.SourceSuffix + `(?:_[0-9]+)?\[`)
)

// diagnose reads the failure of a job. It is final if the data caused it, so
// that a restart would only meet it again. Source is the one to blame if the
// failure names none.
func diagnose(job, source string, f rest.Failure) (failure *backends.Failure, final bool) {
	cause, final := error(&rest.Error{Trace: f.Trace}), true
	// The JSON format wraps the failures of all that follows it, so it comes last.
	if m := raised.FindStringSubmatch(f.Trace); m != nil {
		cause = errors.New(m[1])
		if bad := lower.BadRecord(m[1]); bad != nil {
			cause = bad
		}
	} else if m := overflowed.FindStringSubmatch(f.Trace); m != nil {
		cause = fmt.Errorf("integer overflow: %s does not fit int64", m[1])
	} else if m := unparsed.FindStringSubmatch(f.Trace); m != nil && !strings.Contains(f.Trace, "ExceptionInChainedOperatorException") {
		bad := &backends.BadRecordError{Source: source, Value: m[1], Reason: "is malformed JSON"}
		if task := sourceTask.FindStringSubmatch(f.Task); task != nil {
			bad.Source = task[1]
		}
		if field := badField.FindStringSubmatch(f.Trace); field != nil {
			bad.Field, bad.Reason = field[1], "is malformed, or not of the declared type"
		} else if strings.TrimSpace(m[1]) == "" {
			bad.Reason = "is only spaces, which Flink takes for malformed JSON in a source with nested columns"
		}
		cause = bad
	} else if m := nullKey.FindStringSubmatch(f.Trace); m != nil {
		cause = fmt.Errorf("%s is NULL in a row for a sink, where it is a key or may not be NULL", m[1])
	} else if strings.Contains(f.Trace, "OffsetOutOfRangeException") {
		cause = fmt.Errorf("records were deleted from Kafka before the job read them (%w); run with --fresh to start from what is left", cause)
	} else if strings.Contains(f.Trace, "decodeInt64ToTimestamp") {
		cause = errors.New("a Parquet file has a time before 1970 with a fraction of a millisecond, which Flink cannot read; declare the column as int64 and convert it with FromEpoch")
	} else if strings.Contains(f.Trace, "ArraySortFunction") && strings.Contains(f.Trace, "violates its general contract") {
		cause = errors.New("an array of 32 or more elements, some of them equal, met a fault in Flink's ARRAY_SORT; sort its distinct elements, or use another backend")
	} else {
		final = false
	}
	return &backends.Failure{Job: job, Cause: strings.Join(strings.Fields(cause.Error()), " "), Err: cause}, final
}

// queryFailure explains the error of a query whose job had started.
func queryFailure(ctx context.Context, job, source string, err error) error {
	if answer, ok := errors.AsType[*rest.Error](err); ok && answer.Status == http.StatusInternalServerError {
		failure, _ := diagnose(job, source, rest.Failure{Trace: answer.Trace})
		return failure
	}
	return explain(ctx, err)
}

// stateError returns the refusal for a trace that says that saved state does not fit, or nil.
func stateError(job, trace string) error {
	switch {
	case strings.Contains(trace, "Cannot map checkpoint/savepoint state"), strings.Contains(trace, "StateMigrationException"):
		return &backends.StateError{Job: job, Reason: "Flink cannot match it to the operators of the changed program"}
	case strings.Contains(trace, "Cannot find checkpoint or savepoint"), strings.Contains(trace, "Cannot find meta data file"):
		return backends.Refusef("the saved state of job %s is gone (%s); run with --fresh to start afresh", job, rest.RootCause(trace))
	default:
		return nil
	}
}
