package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/egret/egret/backends"
	_ "github.com/egret/egret/backends/flink"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/internal/enginetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mentions(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func open(t *testing.T, profile backends.Profile) *backends.Backend {
	t.Helper()
	backend, err := backends.Open(profile)
	must(t, err)
	t.Cleanup(func() { must(t, backend.Close()) })
	return backend
}

func TestAServerWithThePlugins(t *testing.T) {
	t.Parallel()
	dir := enginetest.Dir(t)
	jar := filepath.Join(dir, "customtable.jar")
	must(t, buildJar(t.Context(), enginetest.SparkHome(t), jar))
	address, ctx := enginetest.StartSpark(t, serverSettings(jar)), enginetest.Context(t)

	var out strings.Builder
	must(t, run(ctx, address, dir, &out))
	want := "the clone has 3 rows\n" + `["great egret" 150 "white | tall"]` + "\n" + `["grey heron" 175 NULL]` + "\n"
	if plan, ok := strings.CutPrefix(out.String(), want); !ok || !strings.Contains(plan, "Physical Plan") {
		t.Errorf("printed:\n%s\nwant a plan after:\n%s", &out, want)
	}
	file, err := os.ReadFile(filepath.Join(dir, "more.table"))
	must(t, err)
	if _, rows, _ := strings.Cut(string(file), "\n"); rows != "great+egret|150|white+%7C+tall\ncattle+egret|92|~\ngrey+heron|175|~\n" {
		t.Errorf("the clone's rows, of which the last is appended once:\n%s", rows)
	}
	mentions(t, run(ctx, address, dir, io.Discard), "FileAlreadyExists")

	// The cell "%" is malformed, and no row that has it reaches the plugin's expression.
	cells := expr.FromStructs("cells", []bird{{"great+egret", 1, nil}, {"cattle%2Begret", 2, nil}, {"grey+heron", 1, nil}, {"%", 0, nil}})
	decoded := cells.Select(name.Set(expr.If(wingspan.Eq(lit.Int(1)), Unescape(name), expr.If(wingspan.Eq(lit.Int(2)), Unescape(Unescape(name)), name))))
	birds := Table(dir+"/birds.table").Scan(name, wingspan)
	joined := birds.Join(decoded, name.Of(birds).Eq(name.Of(decoded))).Select(wingspan).OrderBy(wingspan.Asc())
	backend := open(t, backends.Profile{Backend: "spark", Address: address})
	rows, err := backend.Rows(ctx, joined)
	if got := fmt.Sprint(rows); err != nil || got != "[[92] [150]]" {
		t.Errorf("got %s, %v", got, err)
	}
	rows, err = backend.Rows(ctx, cells.Filter(wingspan.Gt(lit.Int(0)), Unescape(name).Eq(lit.String("grey heron"))))
	if got := fmt.Sprint(rows); err != nil || got != `[["grey+heron" 1 NULL]]` {
		t.Errorf("got %s, %v", got, err)
	}
	_, err = backend.Rows(ctx, cells.Select(name.Set(Unescape(name))))
	mentions(t, err, "URL")
}

func TestAServerWithoutThemNamesTheMessage(t *testing.T) {
	t.Parallel()
	ctx, backend, dir := enginetest.Context(t), open(t, enginetest.Profile(t, "spark")), enginetest.Dir(t)
	mentions(t, run(ctx, enginetest.Spark(t), dir, io.Discard), "no plugin for customtable.Create")

	scan := Table(dir + "/birds.table").Scan(name)
	_, err := backend.Rows(ctx, scan)
	mentions(t, err, "no plugin for customtable.Scan")
	_, err = backend.Explain(ctx, expr.NewJob("scan", expr.CreateSink("out", scan, connectors.Console{})), backends.RunOptions{})
	mentions(t, err, "no plugin for customtable.Scan")
	_, err = backend.Rows(ctx, expr.FromStructs("birds", []bird{{}}).Select(name.Set(Unescape(name))))
	mentions(t, err, "no plugin for customtable.Unescape")
}

func TestAnotherBackendRefusesByName(t *testing.T) {
	flink := open(t, backends.Profile{Backend: "flink"})
	_, scan := flink.Rows(t.Context(), Table("/birds.table").Scan(name))
	for want, err := range map[string]error{
		"extension customtable scan":  scan,
		"extension customtable clone": Table("/birds.table").Clone(t.Context(), flink, "/more.table"),
	} {
		if mentions(t, err, want); !errors.Is(err, backends.ErrRefused) {
			t.Errorf("%v is no refusal", err)
		}
	}
}
