// Package conformance checks that a backend gives Egret's meaning. A backend's
// test calls [Run] with a profile that reaches a real engine:
//
//	func TestConformance(t *testing.T) {
//		conformance.Run(t, conformance.Backend{Profile: backends.Profile{Backend: "mine"}})
//	}
//
// Each case is a subtest named kind/group/case, such as scalar/floats/round_2,
// so -run picks any part. Cases share queries, because an engine may take
// seconds to start one; a shared query is split up only if it fails.
//
// Expected rows are written out from the definitions in package op, or
// computed from them in plain Go. Floats agree to one part in a billion.
//
// The cases under random come from seeds, and may be refused without being listed.
// EGRET_EXPRESSIONS, EGRET_PLANS and EGRET_STREAMS say how many to run, and
// EGRET_SEED the batch to start from.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/conformance/internal/reference"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

// patience bounds each query and each wait. It is far above what an idle machine needs.
const patience = 5 * time.Minute

// Backend is a backend under test, and where it departs from the rest.
//
// Cases are named by patterns of [path.Match], such as "scalar/json/*".
type Backend struct {
	// Profile reaches the engine. Its driver must be registered.
	Profile backends.Profile
	// Refuses lists the cases that the backend refuses at compile time. A
	// refusal that is not listed fails, and so does a listed case that compiles.
	Refuses []string
	// Partial is set for a backend that offers only some of Egret. Any case that
	// it refuses is skipped, listed or not.
	Partial bool
	// Differs maps cases to the documented reason for which the engine gives
	// another answer. They are skipped.
	Differs map[string]string
	// Unreliable lists operations that random cases leave out, for a test that
	// runs on a stand-in for the real engine.
	Unreliable []*op.Op
	// CannotStop is set for an engine that cannot stop a job, and so gives NULL
	// for an overflow or a failed strict cast.
	CannotStop bool
	// NewTopic creates a Kafka topic that lasts as long as the test. The cases
	// under stream are skipped without it.
	NewTopic func(t testing.TB, partitions int) Topic
}

// Run runs the whole suite.
func Run(t *testing.T, backend Backend) {
	s := open(t, backend)
	t.Run("scalar", s.scalars)
	t.Run("stops", s.stops)
	t.Run("aggregate", s.aggregates)
	t.Run("relation", s.relations)
	t.Run("size", s.sizes)
	t.Run("stream", s.streams)
	t.Run("random", s.samples)
}

// Diff compares rows in any order, as the suite does. It returns "" if they agree.
func Diff(want, got []types.Row) string { return reference.Diff(want, got) }

type suite struct {
	Backend
	engine *backends.Backend
}

func open(t *testing.T, backend Backend) *suite {
	engine, err := backends.Open(backend.Profile)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := engine.Close(); err != nil {
			t.Error(err)
		}
	})
	return &suite{backend, engine}
}

func (s *suite) rows(t *testing.T, table expr.Table) ([]types.Row, error) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	return s.engine.Rows(ctx, table)
}

// compile returns the program of a query, or why there is none.
func (s *suite) compile(table expr.Table) (*backends.Compiled, error) {
	return backends.Compile(query(table), s.Profile, backends.RunOptions{Mode: backends.Batch})
}

func query(table expr.Table) expr.Job {
	return expr.NewJob("query", expr.CreateSink("results", table, connectors.Results{}))
}

// program returns the start of a query's program, for a failure's message.
func (s *suite) program(table expr.Table) string {
	compiled, err := s.compile(table)
	if err != nil {
		return ""
	}
	return show(compiled)
}

func show(compiled *backends.Compiled) string {
	var steps strings.Builder
	for _, step := range compiled.Plan.Steps {
		fmt.Fprintf(&steps, "%s: %s\n", step.Props().Label, step.Describe())
	}
	return shorten(steps.String()) + shorten(compiled.Program.String())
}

func shorten(text string) string {
	const most = 3000
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most/2]+"\n…\n"+text[len(text)-most/2:], "")
}

func matches(patterns []string, name string) (string, bool) {
	for _, pattern := range patterns {
		if ok, _ := path.Match(pattern, name); ok {
			return pattern, true
		}
	}
	return "", false
}

// excuse returns nil for a case that the engine must run, given the error of
// compiling it. Otherwise it returns what settles the case's test.
func (s *suite) excuse(name string, compiling error) func(*testing.T) {
	_, listed := matches(s.Refuses, name)
	_, refused := errors.AsType[*backends.UnsupportedError](compiling)
	switch pattern, differs := matches(slices.Sorted(maps.Keys(s.Differs)), name); {
	case differs:
		return func(t *testing.T) { t.Skipf("differs: %s", s.Differs[pattern]) }
	case refused && (listed || s.Partial || strings.HasPrefix(name, "random/")):
		return func(t *testing.T) { t.Skipf("refused: %v", compiling) }
	case refused:
		return func(t *testing.T) { t.Errorf("%q is refused, but is not listed in Refuses: %v", name, compiling) }
	case compiling != nil:
		return func(t *testing.T) { t.Errorf("the case does not compile: %v", compiling) }
	case listed:
		return func(t *testing.T) { t.Errorf("%q is listed in Refuses, but compiles", name) }
	}
	return nil
}
