package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/examples/nexmark/queries"
	"github.com/egret/egret/expr"
)

// envChild holds a child as JSON, and makes the program run that in place of the benchmark.
const envChild = "EGRET_BENCH_CHILD"

// A child is an embedded job with default settings in a process of its own,
// so that its start-up, memory and CPU can be measured.
type child struct {
	// Job is a Nexmark query From an origin, or a latency job over Pipe.
	Job  string
	From origin
	Pipe pipe
	// Workload, if set, runs over the origin's files in place of a Job.
	Workload *workload
	State    string
}

// command returns the child's process, which prints its peak memory in bytes as it ends.
func (c child) command(ctx context.Context) (*exec.Cmd, error) {
	self, errSelf := os.Executable()
	spec, errSpec := json.Marshal(c)
	cmd := exec.CommandContext(ctx, self)
	cmd.Env, cmd.Stderr = append(os.Environ(), envChild+"="+string(spec)), os.Stderr
	return cmd, errors.Join(errSelf, errSpec)
}

// start runs the child until stop is called. The context that it returns ends with the child.
func (c child) start(ctx context.Context) (alive context.Context, pid int, stop func(), err error) {
	cmd, err := c.command(ctx)
	if err != nil {
		return nil, 0, nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, 0, nil, err
	}
	alive, ended := context.WithCancelCause(context.WithoutCancel(ctx))
	go func() { ended(errors.Join(errors.New("the job's process ended"), cmd.Wait())) }()
	return alive, cmd.Process.Pid, func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
		<-alive.Done()
	}, nil
}

func runChild(ctx context.Context, spec string, out io.Writer) error {
	var c child
	if err := json.Unmarshal([]byte(spec), &c); err != nil {
		return err
	}
	var err error
	if c.Workload != nil {
		err = c.Workload.run(ctx, c.From.Files, c.State)
	} else if query, ok := queries.Find(c.Job); ok {
		err = runEmbedded(ctx, query.Job(c.From.site(), connectors.Discard{}), c.State, backends.Once)
	} else {
		err = runEmbedded(ctx, c.Pipe.job(c.Job), c.State, backends.Stream)
	}
	if errors.Is(err, context.Canceled) {
		return nil
	} else if err != nil {
		return err
	}
	peak, err := peakMemory(os.Getpid())
	fmt.Fprint(out, peak)
	return err
}

func runEmbedded(ctx context.Context, job expr.Job, state string, mode backends.Mode) error {
	backend, err := backends.Open(backends.Profile{State: state, Records: state})
	if err != nil {
		return err
	}
	return errors.Join(backend.Run(ctx, job, backends.RunOptions{Mode: mode}), backend.Close())
}

// peakMemory returns the most bytes that a process has had resident. The
// figure in a child's rusage will not do, as it starts from its parent's.
func peakMemory(pid int) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, err = fmt.Sscan(peak, &kibibytes)
	return kibibytes << 10, err
}

// cpuTime returns a process's user and system time, which Linux counts in hundredths of a second.
func cpuTime(pid int) (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	afterName := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
	user, errUser := strconv.Atoi(afterName[11])
	system, errSystem := strconv.Atoi(afterName[12])
	return time.Duration(user+system) * 10 * time.Millisecond, errors.Join(errUser, errSystem)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
