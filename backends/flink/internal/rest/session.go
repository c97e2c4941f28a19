package rest

import (
	"context"
	"net/http"
	"sync"
	"time"
)

const (
	// The gateway closes a session after ten idle minutes unless told otherwise.
	heartbeatInterval = 30 * time.Second
	cleanupTimeout    = 10 * time.Second
)

// Session is a SQL Gateway session. Its temporary tables and its queries end
// with it; a job that an INSERT started carries on.
type Session struct {
	gateway Endpoint
	path    string
	stop    context.CancelFunc
	beating sync.WaitGroup
}

// OpenSession opens a session with the given Flink settings and keeps it alive
// until Close.
func OpenSession(ctx context.Context, gateway Endpoint, name string, settings map[string]string) (*Session, error) {
	type request struct {
		Name       string            `json:"sessionName"`
		Properties map[string]string `json:"properties,omitempty"`
	}
	type answer struct {
		Handle string `json:"sessionHandle"`
	}
	// A session whose handle never arrived could not be closed.
	opening, cancel := Lingering(ctx, cleanupTimeout)
	defer cancel()
	opened, err := post[answer](opening, gateway, "/v2/sessions", request{name, settings})
	if err != nil {
		return nil, err
	}
	alive, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Session{gateway: gateway, path: "/v2/sessions/" + opened.Handle, stop: stop}
	s.beating.Go(func() { s.heartbeat(alive) })
	return s, nil
}

// Lingering returns a context that ends some time after ctx, for a request whose
// outcome must be known in order to undo it.
func Lingering(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(grace):
			cancel()
		case <-lingering.Done():
		}
	})
	return lingering, func() {
		stop()
		cancel()
	}
}

func (s *Session) heartbeat(ctx context.Context) {
	for tick := time.Tick(heartbeatInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			// A lost session shows in the next statement or page.
			_, _ = post[none](ctx, s.gateway, s.path+"/heartbeat", none{})
		}
	}
}

// Close ends the session, even if ctx is already done.
func (s *Session) Close(ctx context.Context) error {
	s.stop()
	s.beating.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	_, err := exchange[none](ctx, s.gateway, http.MethodDelete, s.path, http.NoBody)
	return err
}

// Submit sends one statement, with any settings that are for it alone, and
// returns its result, which may not be ready yet.
func (s *Session) Submit(ctx context.Context, statement string, settings map[string]string) (*Result, error) {
	type request struct {
		Statement string            `json:"statement"`
		Settings  map[string]string `json:"executionConfig,omitempty"`
	}
	type answer struct {
		Handle string `json:"operationHandle"`
	}
	submitted, err := post[answer](ctx, s.gateway, s.path+"/statements", request{statement, settings})
	if err != nil {
		return nil, err
	}
	first := s.path + "/operations/" + submitted.Handle + "/result/0?rowFormat=JSON"
	return &Result{gateway: s.gateway, next: first}, nil
}

// Rows runs a statement to its end and returns all that it yields.
func (s *Session) Rows(ctx context.Context, statement string) ([]Row, error) {
	result, err := s.Submit(ctx, statement, nil)
	if err != nil {
		return nil, err
	}
	var rows []Row
	for page, err := range result.Pages(ctx) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, page...)
	}
	return rows, nil
}
