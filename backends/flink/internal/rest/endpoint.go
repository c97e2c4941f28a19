// Package rest speaks Flink's two HTTP protocols: the SQL Gateway's, which runs
// statements, and the JobManager's, which knows why a job failed.
package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// Endpoint is the address of a Flink HTTP server and the way to reach it.
type Endpoint struct {
	URL    string
	Client *http.Client
	// Header goes with every request. Flink has no authentication of its own,
	// so this is for the proxy in front of it.
	Header http.Header
}

// Error is a request that the server answered with a failure.
type Error struct {
	Status int
	// Trace is the server's whole answer, usually a Java stack trace.
	Trace string
}

func (e *Error) Error() string {
	if cause := RootCause(e.Trace); cause != "" {
		return cause
	}
	return fmt.Sprintf("HTTP %d %s", e.Status, http.StatusText(e.Status))
}

// none stands for the body of a request or an answer that has no content.
type none struct{}

func get[Out any](ctx context.Context, e Endpoint, path string) (Out, error) {
	return exchange[Out](ctx, e, http.MethodGet, path, http.NoBody)
}

func post[Out, In any](ctx context.Context, e Endpoint, path string, in In) (out Out, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	return exchange[Out](ctx, e, http.MethodPost, path, bytes.NewReader(body))
}

func exchange[Out any](ctx context.Context, e Endpoint, method, path string, body io.Reader) (out Out, err error) {
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(e.URL, "/")+path, body)
	if err != nil {
		return out, err
	}
	if e.Header != nil {
		req.Header = e.Header.Clone()
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := e.Client.Do(req)
	if err != nil {
		return out, err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return out, failure(resp)
	}
	if err := json.NewDecoder(resp.Body).Decode(&out); err != nil {
		return out, fmt.Errorf("%s does not answer as Flink does: %w", req.URL.Redacted(), err)
	}
	return out, nil
}

func failure(resp *http.Response) *Error {
	var body struct {
		Errors []string `json:"errors"`
	}
	// A proxy's error page is not JSON; its status then says enough.
	_ = json.NewDecoder(resp.Body).Decode(&body)
	return &Error{Status: resp.StatusCode, Trace: strings.Join(body.Errors, "\n")}
}

// Backoff paces a polling loop. The zero value is ready to use.
type Backoff struct{ pause time.Duration }

const (
	shortestPause = 5 * time.Millisecond
	longestPause  = 250 * time.Millisecond
)

// Wait sleeps, for longer on each call, or returns the context's error.
func (b *Backoff) Wait(ctx context.Context) error {
	b.pause = min(max(2*b.pause, shortestPause), longestPause)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(b.pause):
		return nil
	}
}
