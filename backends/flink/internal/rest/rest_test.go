package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

// gateway serves one session whose one statement has the given pages.
func gateway(t *testing.T, page http.HandlerFunc) *Result {
	mux := http.NewServeMux()
	answer := func(pattern, body string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer token" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			_, _ = fmt.Fprint(w, body)
		})
	}
	answer("POST /v2/sessions", `{"sessionHandle":"s"}`)
	answer("DELETE /v2/sessions/s", `{"status":"CLOSED"}`)
	answer("POST /v2/sessions/s/statements", `{"operationHandle":"o"}`)
	mux.HandleFunc("GET /v2/sessions/s/operations/o/result/{token}", page)
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)

	endpoint := Endpoint{URL: server.URL, Client: server.Client(), Header: http.Header{"Authorization": {"Bearer token"}}}
	session, err := OpenSession(t.Context(), endpoint, "test", nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := session.Close(t.Context()); err != nil {
			t.Error(err)
		}
	})
	result, err := session.Submit(t.Context(), "SELECT", nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func writePage(w http.ResponseWriter, resultType string, next int, rows string) {
	_, _ = fmt.Fprintf(w, `{"resultType":%q,"jobID":"j","nextResultUri":"/v2/sessions/s/operations/o/result/%d","results":{"data":[%s]}}`, resultType, next, rows)
}

func TestPagesOutlastWaitsAndABrokenConnection(t *testing.T) {
	var requests atomic.Int32
	result := gateway(t, func(w http.ResponseWriter, r *http.Request) {
		switch fmt.Sprint(requests.Add(1), " ", r.PathValue("token")) {
		case "1 0":
			writePage(w, "NOT_READY", 0, "")
		case "2 0":
			writePage(w, "PAYLOAD", 1, `{"kind":"INSERT","fields":[1]}`)
		case "3 1":
			writePage(w, "PAYLOAD", 2, "")
		case "4 2":
			_, _ = fmt.Fprint(w, `{"resultType":"PAY`)
		case "5 2":
			writePage(w, "PAYLOAD", 3, `{"kind":"UPDATE_BEFORE","fields":[1]},{"kind":"UPDATE_AFTER","fields":[2]}`)
		case "6 3":
			_, _ = fmt.Fprint(w, `{"resultType":"EOS"}`)
		default:
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	var got []string
	for page, err := range result.Pages(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range page {
			got = append(got, fmt.Sprintf("%s %s", row.Kind, row.Fields[0]))
		}
	}
	if want := []string{"INSERT 1", "UPDATE_BEFORE 1", "UPDATE_AFTER 2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWaitingHonoursTheContext(t *testing.T) {
	result := gateway(t, func(w http.ResponseWriter, _ *http.Request) { writePage(w, "NOT_READY", 0, "") })
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := result.JobID(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestRootCause(t *testing.T) {
	const frame = "\n\tat a.B.c(B.java:1)\n"
	for trace, want := range map[string]string{
		"a.Outer: wrapper" + frame + "Caused by: b.c.Inner: two\nlines" + frame + "\t... 3 more\n":           "two lines",
		"a.Outer: useful" + frame + "Caused by: java.lang.NullPointerException" + frame:                      "useful: NullPointerException",
		"a.Outer: x" + frame + "Caused by: a.SerializedThrowable: java.io.IOException: disk full" + frame:    "disk full",
		"Internal server error.\n<Exception on server side:\na.Only: no such table" + frame + "\nEnd of it>": "no such table",
		"Not found: /v9": "Not found: /v9",
	} {
		if got := RootCause(trace); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAwaitingTheResultSink(t *testing.T) {
	const opening = `{"state":"RUNNING","vertices":[{"name":"Source","status":"RUNNING"},{"name":"Sink: Collect table sink","status":"%s"}]}`
	answers := []string{`{"state":"INITIALIZING"}`, fmt.Sprintf(opening, "CREATED"), fmt.Sprintf(opening, "INITIALIZING"), fmt.Sprintf(opening, "RUNNING")}
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/jobs/id/status" {
			_, _ = fmt.Fprint(w, `{"status":"RUNNING"}`)
			return
		}
		_, _ = fmt.Fprint(w, answers[min(int(asked.Add(1)), len(answers))-1])
	}))
	defer server.Close()
	JobManager{Endpoint{URL: server.URL, Client: server.Client()}}.AwaitResultSink(t.Context(), "id")
	if int(asked.Load()) != len(answers) {
		t.Errorf("asked %d times, want %d", asked.Load(), len(answers))
	}
}
