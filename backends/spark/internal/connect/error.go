package connect

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/pb"
)

// ErrUnreachable says that Spark itself did not answer. It matches [backends.ErrUnreachable].
var ErrUnreachable = fmt.Errorf("%w to Spark", backends.ErrUnreachable)

// Error is an exception raised by Spark.
type Error struct {
	// Class is Spark's error class, such as PATH_NOT_FOUND. It may be empty.
	Class string
	// Exception is the Java class.
	Exception  string
	Message    string
	Parameters map[string]string
	Cause      *Error
}

// Error gives the root cause in one line.
func (e *Error) Error() string {
	root := e.Root()
	line, _, _ := strings.Cut(strings.TrimSpace(root.Message), "\n")
	if root.Class != "" || root.Exception == "" {
		return line
	}
	return strings.TrimSuffix(root.Exception[strings.LastIndex(root.Exception, ".")+1:]+": "+line, ": ")
}

// Root returns the innermost cause.
func (e *Error) Root() *Error {
	for e.Cause != nil {
		e = e.Cause
	}
	return e
}

// Find returns the exception of the given error class among err's causes, or nil.
func Find(err error, class string) *Error {
	e, _ := errors.AsType[*Error](err)
	for e != nil && e.Class != class {
		e = e.Cause
	}
	return e
}

// HasClass reports whether one of err's causes has the given error class.
func HasClass(err error, class string) bool { return Find(err, class) != nil }

// translate turns a gRPC status into the error that it stands for.
func (s *Session) translate(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failure, address := status.Convert(err), s.client.address
	for _, detail := range failure.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			if chain := s.causes(ctx, info.Metadata["errorId"]); chain != nil {
				return chain
			}
			return &Error{Class: info.Metadata["errorClass"], Exception: info.Reason, Message: failure.Message()}
		}
	}
	switch failure.Code() {
	case codes.DeadlineExceeded:
		return context.DeadlineExceeded
	case codes.Unavailable:
		return fmt.Errorf("%w at %s: %s; check that it runs, and the profile's address and TLS", ErrUnreachable, address, failure.Message())
	case codes.Unauthenticated, codes.PermissionDenied:
		return fmt.Errorf("%w by Spark at %s; check the token: %s", backends.ErrUnauthorized, address, failure.Message())
	case codes.Unimplemented:
		return fmt.Errorf("%s is not a Spark Connect 4 server: %s", address, failure.Message())
	}
	return &Error{Message: strings.TrimSuffix(fmt.Sprintf("Spark failed with gRPC code %s: %s", failure.Code(), failure.Message()), ": ")}
}

// causes fetches an error's chain of causes, which the status leaves out. It
// returns nil when the server has none to give.
func (s *Session) causes(ctx context.Context, id string) *Error {
	if id == "" {
		return nil
	}
	request := &pb.FetchErrorDetailsRequest{SessionId: s.id, UserContext: s.user, ErrorId: id}
	var details pb.FetchErrorDetailsResponse
	if s.client.conn.Invoke(ctx, service+"FetchErrorDetails", request, &details) != nil {
		return nil
	}
	var first *Error
	link, index := &first, details.RootErrorIdx
	for range details.Errors {
		if index == nil || *index < 0 || int(*index) >= len(details.Errors) {
			break
		}
		thrown := details.Errors[*index]
		e := &Error{
			Class: thrown.GetSparkThrowable().GetErrorClass(), Message: thrown.Message,
			Parameters: thrown.GetSparkThrowable().GetMessageParameters(),
		}
		if len(thrown.ErrorTypeHierarchy) > 0 {
			e.Exception = thrown.ErrorTypeHierarchy[0]
		}
		*link, link, index = e, &e.Cause, thrown.CauseIdx
	}
	return first
}
