package flink_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/internal/enginetest"
)

// inFrontOf returns the address of a proxy that has a handler decide what reaches a server.
func inFrontOf(t *testing.T, address string, handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) string {
	server := httputil.NewSingleHostReverseProxy(must(url.Parse(address))(t))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The server does what it was asked, whether or not the client waits.
		handle(w, r.WithContext(context.WithoutCancel(r.Context())), server)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

var sessionPath = regexp.MustCompile(`^/v2/sessions(/[^/]+)?$`)

func TestAnInterruptLeavesNoSessionAndNoJob(t *testing.T) {
	for moment, sink := range map[string]connectors.Sink{
		"sessionName": connectors.Discard{}, "CREATE": connectors.Discard{}, "INSERT": connectors.Discard{}, "WITH `in_rows`": connectors.Console{},
	} {
		t.Run(moment, func(t *testing.T) {
			t.Parallel()
			ctx, interrupt := context.WithCancel(enginetest.Context(t))
			defer interrupt()
			profile := enginetest.Profile(t, "flink")
			var opened, closed atomic.Int64
			profile.Address = inFrontOf(t, profile.Address, func(w http.ResponseWriter, r *http.Request, gateway http.Handler) {
				body, _ := io.ReadAll(r.Body) // A short body fails the request.
				r.Body = io.NopCloser(strings.NewReader(string(body)))
				if sessionPath.MatchString(r.URL.Path) {
					map[string]*atomic.Int64{http.MethodPost: &opened, http.MethodDelete: &closed}[r.Method].Add(1)
				}
				if strings.Contains(string(body), moment) {
					interrupt()
				}
				gateway.ServeHTTP(w, r)
			})
			backend := open(t, profile)
			job := jobOf(enginetest.Name(t), expr.CreateSource("in", connectors.Files{Path: enginetest.Dir(t)}, id), sink)
			if _, err := backend.Start(ctx, job, backends.RunOptions{}); !errors.Is(err, context.Canceled) {
				t.Fatalf("an interrupted start gave %v", err)
			}
			if opened.Load() != 1 || closed.Load() != 1 {
				t.Errorf("%d sessions were opened, and %d closed", opened.Load(), closed.Load())
			}
			if found, err := backend.Find(t.Context(), job.Name()); err == nil && must(found.Status(t.Context()))(t).State.Active() {
				t.Errorf("the job still runs; stopping it gives %v", found.Stop(t.Context()))
			}
		})
	}
}

func TestAJobWithNoTaskManagerIsNotRunning(t *testing.T) {
	t.Parallel()
	profile := enginetest.Profile(t, "flink")
	var lost atomic.Bool
	profile.JobManager = inFrontOf(t, profile.JobManager, func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
		if lost.Load() && r.URL.Path == "/overview" {
			fmt.Fprint(w, `{"taskmanagers":0}`)
			return
		}
		cluster.ServeHTTP(w, r)
	})
	job := start(t, open(t, profile), jobOf(enginetest.Name(t), expr.CreateSource("in", connectors.Files{Path: enginetest.Dir(t)}, id), connectors.Discard{}))
	status := func() []string {
		s := must(job.Status(t.Context()))(t)
		return []string{string(s.State), s.Cause}
	}
	await(t, job, status, "running", "")
	lost.Store(true)
	await(t, job, status, "restarting", "the cluster has no TaskManager")
}
