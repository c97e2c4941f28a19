package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/egret/egret/internal/engines"
	"github.com/egret/egret/internal/enginetest"
)

// PostgreSQL stands for all four: it needs no download and starts in a second.
func TestUpRestartDown(t *testing.T) {
	enginetest.Postgres(t)
	ctx, cache := enginetest.Context(t), t.TempDir()
	state := filepath.Join(cache, "state.json")
	execute := func(args ...string) (string, error) {
		var out strings.Builder
		cmd := command(cache)
		cmd.SetArgs(append(args, "--state", state))
		cmd.SetOut(&out)
		cmd.SetErr(io.Discard)
		err := cmd.ExecuteContext(ctx)
		return out.String(), err
	}
	must := func(args ...string) string {
		t.Helper()
		out, err := execute(args...)
		if err != nil {
			t.Fatalf("%v: %v", args, err)
		}
		return out
	}
	t.Cleanup(func() { must("down") })

	up := []string{"up", "postgres", "--port-offset", strconv.Itoa(enginetest.FreePort(t) - 15432)}
	printed := must(up...)
	set, err := engines.Load(state, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	url := set.Env()[engines.EnvPostgres]
	if !strings.Contains(printed, "export EGRET_POSTGRES='"+url+"'\n") || must(up...) != printed || must("env") != printed {
		t.Errorf("up, up again and env must all print %s; the first printed:\n%s", url, printed)
	}
	if _, err := execute("up", "postgres"); err == nil || !strings.Contains(err.Error(), "other options") {
		t.Errorf("up with other ports gave %v", err)
	}

	if err := query(ctx, url, "CREATE TABLE kept ()"); err != nil {
		t.Fatal(err)
	}
	must("restart", "postgres")
	if err := query(ctx, url, "SELECT FROM kept"); err != nil {
		t.Errorf("after a restart: %v", err)
	}

	must("down")
	if err := query(ctx, url, "SELECT"); err == nil {
		t.Error("the server answers after down")
	}
	if _, err := os.Stat(set.Dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("its folder is left: %v", err)
	}
	if _, err := execute("env"); !errors.Is(err, engines.ErrNotUp) {
		t.Errorf("env after down gave %v", err)
	}
}

func query(ctx context.Context, url, sql string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}
