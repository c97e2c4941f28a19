package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// flink runs plain SQL on a cluster, with none of Egret's own client in between.
type flink struct{ gateway, jobManager string }

// run executes statements in a new session, of which the last starts a job. It
// returns the job's time by the cluster's own account, which leaves out planning.
func (f flink) run(ctx context.Context, settings map[string]string, statements []string) (took time.Duration, err error) {
	type request struct {
		Properties map[string]string `json:"properties"`
	}
	opened, err := post[struct{ SessionHandle string }](ctx, f.gateway+"/v2/sessions", request{settings})
	if err != nil {
		return 0, err
	}
	session := f.gateway + "/v2/sessions/" + opened.SessionHandle
	defer func() {
		_, errClose := call[struct{}](context.WithoutCancel(ctx), http.MethodDelete, session, nil)
		err = errors.Join(err, errClose)
	}()
	var id string
	for _, statement := range statements {
		if id, err = f.execute(ctx, session, statement); err != nil {
			return 0, err
		}
	}
	return f.await(ctx, f.jobManager+"/jobs/"+id)
}

func (f flink) execute(ctx context.Context, session, statement string) (jobID string, err error) {
	submitted, err := post[struct{ OperationHandle string }](ctx, session+"/statements", map[string]string{"statement": statement})
	for err == nil {
		var page struct{ ResultType, JobID string }
		page, err = call[struct{ ResultType, JobID string }](ctx, http.MethodGet, session+"/operations/"+submitted.OperationHandle+"/result/0", nil)
		if err != nil || page.ResultType != "NOT_READY" {
			return page.JobID, err
		}
		err = sleep(ctx, 20*time.Millisecond)
	}
	return "", err
}

// await cancels the job if it cannot see it to its end.
func (f flink) await(ctx context.Context, job string) (time.Duration, error) {
	type progress struct {
		State    string
		Duration int64
	}
	for {
		now, err := call[progress](ctx, http.MethodGet, job, nil)
		switch now.State {
		case "FINISHED":
			return time.Duration(now.Duration) * time.Millisecond, nil
		case "FAILED", "CANCELED":
			causes, err := call[json.RawMessage](ctx, http.MethodGet, job+"/exceptions", nil)
			return 0, errors.Join(fmt.Errorf("the Flink job is %s: %s", now.State, rootCause(causes)), err)
		}
		if err := errors.Join(err, sleep(ctx, 250*time.Millisecond)); err != nil {
			_, errCancel := call[struct{}](context.WithoutCancel(ctx), http.MethodPatch, job, nil)
			return 0, errors.Join(err, errCancel)
		}
	}
}

func post[Answer, Request any](ctx context.Context, url string, request Request) (answer Answer, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	return call[Answer](ctx, http.MethodPost, url, body)
}

func call[Answer any](ctx context.Context, method, url string, body []byte) (answer Answer, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return answer, err
	}
	if response.StatusCode >= http.StatusBadRequest {
		return answer, fmt.Errorf("%s: %s", response.Status, rootCause(text))
	}
	return answer, json.Unmarshal(text, &answer)
}

// rootCause returns the start of the last exception in a Java stack trace.
func rootCause(trace []byte) []byte {
	trace = trace[max(0, bytes.LastIndex(trace, []byte("Caused by"))):]
	return trace[:min(len(trace), 500)]
}
