package flink

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/lower"
	"github.com/egret/egret/backends/flink/internal/rest"
	"github.com/egret/egret/compile/plan"
)

const (
	connectTimeout = 5 * time.Second
	// Both servers answer at once, and do slow work in the background.
	answerTimeout = time.Minute
)

type engine struct {
	target  backends.Target
	gateway rest.Endpoint
	cluster rest.JobManager
}

func connect(target backends.Target) (backends.Engine, error) {
	header := http.Header{}
	for name, value := range target.Headers {
		header.Set(name, value)
	}
	if target.Token != "" {
		header.Set("Authorization", "Bearer "+target.Token)
	} else if target.Username != "" {
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(target.Username+":"+target.Password)))
	}
	client := &http.Client{
		Transport: &http.Transport{
			Proxy:       http.ProxyFromEnvironment,
			DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSClientConfig: target.TLS,
			TLSHandshakeTimeout: connectTimeout, ResponseHeaderTimeout: answerTimeout, IdleConnTimeout: answerTimeout,
		},
		// A redirect would carry the headers to a server that the profile does not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}

	gateway, err := parseAddress(target, cmp.Or(target.Address, "localhost:8083"))
	if err != nil {
		return nil, err
	}
	cluster, err := parseAddress(target, cmp.Or(target.JobManager, gateway.Scheme+"://"+net.JoinHostPort(gateway.Hostname(), "8081")))
	if err != nil {
		return nil, err
	}
	return &engine{
		target:  target,
		gateway: rest.Endpoint{URL: gateway.String(), Client: client, Header: header},
		cluster: rest.JobManager{Endpoint: rest.Endpoint{URL: cluster.String(), Client: client, Header: header}},
	}, nil
}

func parseAddress(target backends.Target, address string) (*url.URL, error) {
	if !strings.Contains(address, "://") {
		address = map[bool]string{false: "http://", true: "https://"}[target.TLS != nil] + address
	}
	u, err := url.Parse(address)
	switch {
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "":
		return nil, backends.Refusef("%q is not an address of Flink; write http://host:port or https://host:port", address)
	case u.User != nil:
		return nil, backends.Refusef("the address %s holds credentials; put them in the profile's username and password", u.Redacted())
	case target.TLS != nil && u.Scheme == "http":
		return nil, backends.Refusef("the profile has a tls key, but %s is not an https:// address", u)
	case u.Scheme == "http":
		return u, target.CheckCleartext(u.Host)
	}
	return u, nil
}

func (e *engine) Close() error {
	e.gateway.Client.CloseIdleConnections()
	return nil
}

// open returns a session in which a program's tables are declared.
func (e *engine) open(ctx context.Context, settings []backends.Setting, setup []string) (*rest.Session, error) {
	properties := map[string]string{}
	for _, setting := range settings {
		properties[setting.Key] = setting.Value
	}
	session, err := rest.OpenSession(ctx, e.gateway, "egret", properties)
	if err != nil {
		return nil, explain(ctx, err)
	}
	for _, statement := range setup {
		if _, err := session.Rows(ctx, statement); err != nil {
			e.close(ctx, session)
			return nil, explain(ctx, err)
		}
	}
	return session, nil
}

// openForQueries returns a session for the driver's own queries, in a runtime mode.
func (e *engine) openForQueries(ctx context.Context, mode string, setup ...string) (*rest.Session, error) {
	settings := slices.DeleteFunc(slices.Clone(e.target.Settings), func(s backends.Setting) bool { return s.Key == lower.RecoveryPath })
	settings = append(settings, backends.Setting{Key: "execution.runtime-mode", Value: mode}, backends.Setting{Key: "pipeline.name", Value: queryName})
	return e.open(ctx, settings, setup)
}

func (e *engine) close(ctx context.Context, session *rest.Session) {
	if err := session.Close(ctx); err != nil {
		e.target.Log.Debug("a Flink session was left to expire", "cause", err)
	}
}

// prepare checks what a job needs from outside, and lowers it again with what
// only the outside can tell.
func (e *engine) prepare(ctx context.Context, d backends.Deployment, resuming bool) (*lower.Program, error) {
	program, ok := d.Program.(*lower.Program)
	if !ok {
		return nil, errors.New("the program was not lowered for flink")
	}
	positioned, err := e.checkTopics(ctx, program, resuming)
	if err != nil {
		return nil, err
	}
	if len(positioned)+len(program.Headers) == 0 {
		return program, nil
	}
	layouts, err := e.layouts(ctx, program)
	if err != nil {
		return nil, err
	}
	return lower.Lower(d.Plan, d.Options, lower.Facts{Positioned: positioned, Layouts: layouts})
}

func (e *engine) Explain(ctx context.Context, d backends.Deployment) (string, error) {
	program, ok := d.Program.(*lower.Program)
	if !ok {
		return "", errors.New("the program was not lowered for flink")
	}
	session, err := e.open(ctx, program.Settings, program.Setup)
	if err != nil {
		return "", err
	}
	defer e.close(ctx, session)
	var plans []string
	for _, statement := range program.Jobs() {
		rows, err := textRows(ctx, session, "EXPLAIN CHANGELOG_MODE "+strings.TrimPrefix(statement, "EXECUTE "))
		if err != nil {
			return "", err
		}
		for _, row := range rows {
			plans = append(plans, row[0])
		}
	}
	return strings.Join(plans, "\n"), nil
}

func setting(program *lower.Program, key string) string {
	for _, s := range program.Settings {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

// soleSource names the plan's source, if it has just one.
func soleSource(p *plan.Plan) string {
	if len(p.Sources) != 1 {
		return ""
	}
	return p.Sources[0].Name
}

func notFound(job string) error {
	return fmt.Errorf("%w: flink knows no job named %s", backends.ErrNotFound, job)
}
