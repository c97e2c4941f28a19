//go:build cgo && unix

package egret_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/egret/egret"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/internal/enginetest"
)

const childVariable = "EGRET_TEST_CHILD"

// TestMain makes the test binary a job's binary when a test starts it as one.
// The job prints each sale, and cannot get past one from the shop "stuck".
func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	sink := arrowio.ForEach(func(_ context.Context, _ connectors.Change, sale Sale) error {
		fmt.Println("sale", sale)
		if sale.Shop == "stuck" {
			select {}
		}
		return nil
	})
	egret.Main(expr.NewJob("sales", expr.CreateSink("out", expr.CreateSourceOf[Sale]("sales", connectors.Files{Path: "in"}), sink)))
}

// A child is the job's binary, running in a test's folder.
type child struct {
	*exec.Cmd
	t      *testing.T
	output *bufio.Scanner
}

func startChild(t *testing.T, dir string, args ...string) child {
	t.Helper()
	cmd := exec.CommandContext(enginetest.Context(t), os.Args[0], args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), childVariable+"=1")
	output, err := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	return child{cmd, t, bufio.NewScanner(output)}
}

// signalAfter sends a signal once the child has printed text.
func (c child) signalAfter(text string, signal os.Signal) {
	c.t.Helper()
	for seen := ""; !strings.Contains(seen, text); seen += c.output.Text() + "\n" {
		if !c.output.Scan() {
			c.t.Fatalf("the job ended without printing %q:\n%s", text, seen)
		}
	}
	if err := c.Process.Signal(signal); err != nil {
		c.t.Fatal(err)
	}
}

// exits checks the exit code, and returns the rest of the output.
func (c child) exits(code int) string {
	c.t.Helper()
	rest := ""
	for c.output.Scan() {
		rest += c.output.Text() + "\n"
	}
	if err := c.Wait(); c.ProcessState.ExitCode() != code {
		c.t.Fatalf("the job ended with %v, not code %d:\n%s", err, code, rest)
	}
	return rest
}

func TestInterrupts(t *testing.T) {
	dir := t.TempDir()
	sell := func(shop string) {
		t.Helper()
		line := fmt.Appendf(nil, `{"shop": %q, "amount": 1}`+"\n", shop)
		if err := errors.Join(os.MkdirAll(filepath.Join(dir, "in"), 0o700), os.WriteFile(filepath.Join(dir, "in", shop+".json"), line, 0o600)); err != nil {
			t.Fatal(err)
		}
	}

	sell("north")
	first := startChild(t, dir)
	first.signalAfter("sale {north 1}", os.Interrupt)
	first.exits(0)

	sell("south")
	if output := startChild(t, dir, "--once").exits(0); strings.Contains(output, "north") || !strings.Contains(output, "sale {south 1}") {
		t.Errorf("after one interrupt, the job did not resume where it stopped:\n%s", output)
	}

	sell("stuck")
	for range 2 { // the second run shows that the unfinished batch comes again
		stuck := startChild(t, dir)
		stuck.signalAfter("sale {stuck 1}", syscall.SIGTERM)
		stuck.signalAfter("interrupt again", os.Interrupt)
		stuck.exits(egret.ExitInterrupted)
	}
}
