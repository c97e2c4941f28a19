package spark

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/connect"
	"github.com/egret/egret/backends/spark/internal/lower"
)

// failure describes what ended a job. The end of a context stays what it is.
func failure(job string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if raised := connect.Find(err, "USER_RAISED_EXCEPTION"); raised != nil {
		message := raised.Parameters["errorMessage"]
		if bad := lower.BadRecord(message); bad != nil {
			err = bad
		} else if message != "" {
			return &backends.Failure{Job: job, Cause: message, Err: err}
		}
	}
	if offsetsLost(err) {
		err = fmt.Errorf("Kafka no longer has records that the job has not read; to go on without them, start afresh with --fresh: %w", err) //nolint:staticcheck // A name.
	}
	if sessionLost(err) {
		err = fmt.Errorf("its Spark session has ended, as it does when the server restarts; run the job again to resume from its checkpoint: %w", err)
	}
	return &backends.Failure{Job: job, Cause: err.Error(), Err: err}
}

// offsetsLost reports that retention has deleted unread records, or that their topic was made anew.
func offsetsLost(err error) bool {
	cause, _ := errors.AsType[*connect.Error](err)
	for cause != nil && !strings.HasPrefix(cause.Class, "KAFKA_DATA_LOSS") && !strings.HasSuffix(cause.Exception, "OffsetOutOfRangeException") {
		cause = cause.Cause
	}
	return cause != nil
}

func sessionLost(err error) bool {
	return connect.HasClass(err, "INVALID_HANDLE.SESSION_CHANGED") || connect.HasClass(err, "INVALID_HANDLE.SESSION_NOT_FOUND") ||
		connect.HasClass(err, "INVALID_HANDLE.SESSION_CLOSED")
}
