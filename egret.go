// Package egret is the front door to Egret, in which a streaming job is
// written once, in typed Go, and gives the same rows on DuckDB, Flink,
// RisingWave and Spark.
//
// A job is built with the packages expr, expr/col, expr/lit and connectors.
// [Main] gives its binary a command line, and [Open] a backend to run it on
// from Go. Importing this package registers every backend.
package egret

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/internal/cli"
)

// The exit codes of [Main].
const (
	// ExitFailed says that the job or its engine failed.
	ExitFailed = cli.ExitFailed
	// ExitRefused says that the job, config or command line was turned down,
	// and that nothing was started.
	ExitRefused = cli.ExitRefused
	// ExitNotFound says that the engine does not know the job.
	ExitNotFound = cli.ExitNotFound
	// ExitInterrupted says that a signal ended the work before it was done.
	ExitInterrupted = cli.ExitInterrupted
)

// Main carries out the command in the program's arguments, and exits. The
// commands are run, compile, check, explain, status, stop and drop; with none,
// it runs the job. A first interrupt stops the job at a checkpoint, and a
// second exits at once.
func Main(job expr.Job) { MainArgs(job, os.Args[1:]) }

// MainArgs is [Main] for a program that takes some arguments for itself, such
// as one that holds several jobs.
func MainArgs(job expr.Job, args []string) {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals
		os.Exit(ExitInterrupted)
	}()
	os.Exit(Execute(ctx, job, args, os.Stdout, os.Stderr))
}

// Execute carries out a command line as [Main] does, and returns the exit
// code. It handles no signals: the end of ctx stands for a first interrupt.
func Execute(ctx context.Context, job expr.Job, args []string, stdout, stderr io.Writer) int {
	return cli.Execute(ctx, job, args, stdout, stderr)
}

// Open returns the backend of a profile in a config file. Empty arguments mean
// what they do on the command line: the file egret.yaml if there is one, and
// the profile that EGRET_PROFILE or the file names. With no config, the
// backend is the embedded one.
func Open(configFile, profile string) (*backends.Backend, error) {
	chosen, err := cli.LoadProfile(configFile, profile)
	if err != nil {
		return nil, err
	}
	return backends.Open(chosen)
}
