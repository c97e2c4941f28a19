package engines

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/egret/egret/internal/pause"
)

const (
	pollInterval = 500 * time.Millisecond
	readyTimeout = 10 * time.Minute
)

// A process is one server. It outlives the command that started it.
//
// It inherits a lock on its pid file, so the file is locked exactly while the
// server lives, and a process id that the system has reused is never signalled.
type process struct {
	name  string
	dir   string // Its working folder, which holds its log and pid file.
	args  []string
	env   []string
	user  *syscall.Credential // Nil for the caller's own.
	ports []int
	ready func(context.Context) error
	crash syscall.Signal // Ends it at once. Zero means SIGKILL.
}

func (p process) pidFile() string { return filepath.Join(p.dir, p.name+".pid") }
func (p process) logFile() string { return filepath.Join(p.dir, p.name+".log") }

func (p process) start() error {
	for _, port := range p.ports {
		listener, err := net.Listen("tcp", address(port))
		if err != nil {
			return fmt.Errorf("%s needs a port that is taken (try --port-offset): %w", p.name, err)
		}
		listener.Close()
	}
	pidFile, err := os.OpenFile(p.pidFile(), os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	defer pidFile.Close()
	if err := syscall.Flock(int(pidFile.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return fmt.Errorf("%s is already running: %w", p.name, err)
	}
	log, err := os.OpenFile(p.logFile(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.Command(p.args[0], p.args[1:]...)
	cmd.Dir = p.dir
	cmd.Env = append(append(os.Environ(), "LC_ALL=C.UTF-8"), p.env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{pidFile}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: p.user}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	go cmd.Wait() //nolint:errcheck // Only reaps it; running reports its end.
	return os.WriteFile(p.pidFile(), []byte(strconv.Itoa(cmd.Process.Pid)), 0o644)
}

func (p process) running() bool {
	pidFile, err := os.Open(p.pidFile())
	if err != nil {
		return false
	}
	defer pidFile.Close()
	return errors.Is(syscall.Flock(int(pidFile.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// await returns once the server answers, or as soon as it has died.
func (p process) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		if !p.running() {
			return fmt.Errorf("%s exited; its log ends:\n%s", p.name, p.logTail())
		}
		err := p.ready(ctx)
		if err == nil {
			return nil
		}
		if pause.For(ctx, pollInterval) != nil {
			return fmt.Errorf("%s is not ready: %w; its log ends:\n%s", p.name, err, p.logTail())
		}
	}
}

// kill ends the server as a crash would, and waits until it is gone.
func (p process) kill(ctx context.Context) error {
	if !p.running() {
		return nil
	}
	text, err := os.ReadFile(p.pidFile())
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(string(text))
	if err != nil {
		return fmt.Errorf("%s: %w", p.pidFile(), err)
	}
	signal := p.crash
	if signal == 0 {
		signal = syscall.SIGKILL
	}
	if err := syscall.Kill(-pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("stop %s: %w", p.name, err)
	}
	for {
		// The pause also lets the kernel close its sockets after it has released the lock.
		gone := !p.running()
		if err := pause.For(ctx, pollInterval); gone || err != nil {
			return err
		}
	}
}

func (p process) logTail() string {
	text, err := os.ReadFile(p.logFile())
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-30):], "\n")
}

// run runs a set-up command and puts its output in the error.
func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, output)
	}
	return nil
}

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func address(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// listening is the readiness test of a server that opens its port last.
func listening(port int) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address(port))
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

// startAlone starts a server that belongs to no set and waits until it is ready.
func (p process) startAlone(ctx context.Context) (stop func() error, err error) {
	if err := p.start(); err != nil {
		return nil, err
	}
	stop = func() error { return p.kill(context.WithoutCancel(ctx)) }
	if err := p.await(ctx); err != nil {
		return nil, errors.Join(err, stop())
	}
	return stop, nil
}
