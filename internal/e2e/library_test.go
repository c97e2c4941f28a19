package e2e

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/internal/enginetest"
)

// open returns a backend on its test engine, which is closed when the test ends.
func open(t testing.TB, backend string) *backends.Backend {
	t.Helper()
	profile := enginetest.Profile(t, backend)
	profile.Output, profile.Log = io.Discard, slog.New(slog.NewTextHandler(t.Output(), nil))
	engine, err := backends.Open(profile)
	must(t, err)
	t.Cleanup(func() { must(t, engine.Close()) })
	return engine
}

func runBatch(t testing.TB, engine *backends.Backend, job expr.Job) {
	t.Helper()
	must(t, engine.Run(enginetest.Context(t), job, backends.RunOptions{Mode: backends.Batch}))
}

func wantLate(ctx context.Context, job *backends.Job, rows int64) error {
	status, err := job.Status(ctx)
	if err == nil && (status.LateRows == nil || *status.LateRows != rows) {
		return fmt.Errorf("the status does not count %d late rows: %+v", rows, status)
	}
	return err
}
