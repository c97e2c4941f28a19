package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/egret/egret"
	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
	"github.com/egret/egret/internal/enginetest"
)

const (
	checkout = "../.."
	// jobVariable turns the test binary into that of [doublingJob], which saves linking another.
	jobVariable = "EGRET_E2E_JOB"
)

// streaming lists the backends that can be started here and can stop a job.
var streaming = []string{"duckdb", "spark", "flink"}

var binaries string

func TestMain(m *testing.M) {
	if name := os.Getenv(jobVariable); name != "" {
		egret.Main(doublingJob(name))
	}
	var err error
	if binaries, err = os.MkdirTemp("", "egret-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	m.Run()
}

func doublingJob(name string) expr.Job {
	n := col.Int64("n")
	doubled := expr.CreateSource("numbers", connectors.Kafka{Topic: "numbers"}, col.Int64("id"), n).
		Filter(n.Gt(lit.Int(5))).
		Mutate(n.Mul(lit.Int(2)).As("twice"))
	return expr.NewJob(name, expr.CreateSink("doubled", doubled, connectors.Console{}))
}

var buildPayments = sync.OnceValues(func() (string, error) {
	path := filepath.Join(binaries, "payments")
	_, err := tool(checkout, nil, "go", "build", "-o", path, "./examples/payments")
	return path, err
})

// tool runs a command such as go or git, and puts its output in the error.
func tool(dir string, env []string, name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, output)
	}
	return string(output), err
}

// A program is a job's binary in a working folder of its own.
type program struct {
	t    testing.TB
	path string
	dir  string
	env  []string
}

func payments(t testing.TB) *program {
	t.Helper()
	path, err := buildPayments()
	must(t, err)
	return &program{t: t, path: path, dir: enginetest.Dir(t)}
}

func doubling(t testing.TB) *program {
	t.Helper()
	path, err := os.Executable()
	must(t, err)
	return &program{t: t, path: path, dir: enginetest.Dir(t), env: []string{jobVariable + "=" + enginetest.Name(t)}}
}

// configure writes egret.yaml with one profile, made of the given keys.
func (p *program) configure(profile string, keys ...string) {
	p.t.Helper()
	p.write("egret.yaml", "profiles:\n  "+profile+":\n    "+strings.Join(keys, "\n    ")+"\n")
}

// write makes a file appear whole.
func (p *program) write(name, text string) {
	p.t.Helper()
	path, staged := filepath.Join(p.dir, name), filepath.Join(p.dir, ".staged")
	must(p.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(staged, []byte(text), 0o644), os.Rename(staged, path)))
}

// engineKeys returns the profile keys that reach a backend's test engine.
func engineKeys(t testing.TB, backend string) []string {
	t.Helper()
	return profileKeys(enginetest.Profile(t, backend))
}

func profileKeys(profile backends.Profile) []string {
	keys := []string{"backend: " + profile.Backend}
	add := func(key, value string) {
		if value != "" {
			keys = append(keys, fmt.Sprintf("%s: %q", key, value))
		}
	}
	add("address", profile.Address)
	add("jobmanager", profile.JobManager)
	add("state", profile.State)
	if profile.Checkpoint != 0 {
		add("checkpoint", profile.Checkpoint.String())
	}
	if len(profile.Settings) > 0 {
		settings, _ := json.Marshal(profile.Settings)
		keys = append(keys, "settings: "+string(settings))
	}
	return keys
}

// bind returns the key that binds one source or sink.
func bind(section, name, connector string) string {
	return fmt.Sprintf("%s: {%s: %s}", section, name, connector)
}

func kafkaAt(broker, topic string) string {
	return fmt.Sprintf("{kafka: {brokers: [%q], topic: %s}}", broker, topic)
}

func kafkaOf(topic *enginetest.Topic) string { return kafkaAt(topic.Client.Addr.String(), topic.Name) }

// A process is a command that may still be running.
type process struct {
	cmd            *exec.Cmd
	done           chan struct{}
	stdout, stderr bytes.Buffer // Safe to read once done is closed.
}

func (p *program) spawn(args ...string) *process {
	p.t.Helper()
	proc := &process{cmd: exec.CommandContext(enginetest.Context(p.t), p.path, args...), done: make(chan struct{})}
	proc.cmd.Dir, proc.cmd.Env = p.dir, append(append(os.Environ(), "EGRET_PROFILE=", "TZ=Asia/Kathmandu"), p.env...)
	proc.cmd.Stdout, proc.cmd.Stderr = &proc.stdout, &proc.stderr
	must(p.t, proc.cmd.Start())
	go func() {
		defer close(proc.done)
		_ = proc.cmd.Wait() // Its exit code is the result.
	}()
	return proc
}

func (proc *process) exitCode() int {
	<-proc.done
	return proc.cmd.ProcessState.ExitCode()
}

func (proc *process) expect(t testing.TB, code int) *process {
	t.Helper()
	if got := proc.exitCode(); got != code {
		t.Fatalf("%v: exit code %d, want %d\n%s%s", proc.cmd.Args[1:], got, code, &proc.stdout, &proc.stderr)
	}
	return proc
}

// run returns the output of a command that must succeed.
func (p *program) run(args ...string) string {
	p.t.Helper()
	return p.spawn(args...).expect(p.t, 0).stdout.String()
}

// fail returns the error output of a command that must end with the given code.
func (p *program) fail(code int, args ...string) string {
	p.t.Helper()
	return p.spawn(args...).expect(p.t, code).stderr.String()
}

func (p *program) status() (status backends.Status) {
	p.t.Helper()
	must(p.t, json.Unmarshal([]byte(p.run("status", "--json")), &status))
	return status
}

// dropAtEnd leaves nothing of the job on its engine, and shows its status if the test failed.
func (p *program) dropAtEnd() {
	p.t.Cleanup(func() {
		if p.t.Failed() {
			status := p.spawn("status")
			status.exitCode()
			p.t.Logf("last status:\n%s%s", &status.stdout, &status.stderr)
		}
		p.run("drop")
	})
}

// deploy starts the stream of a profile that is named after its backend, and
// returns once it runs: detached on a remote engine, in the background otherwise.
func (p *program) deploy(backend string) *process {
	p.t.Helper()
	if backend != "duckdb" {
		return p.spawn("run", "--profile", backend, "--detach").expect(p.t, 0)
	}
	return p.attach(backend)
}

// attach starts the stream in the background and returns once it runs.
func (p *program) attach(profile string) *process {
	p.t.Helper()
	proc := p.spawn("run", "--profile", profile)
	enginetest.Eventually(p.t, func() error {
		select {
		case <-proc.done:
			p.t.Fatalf("run ended with code %d: %s", proc.exitCode(), &proc.stderr)
		default:
		}
		status := p.spawn("status", "--json")
		if status.exitCode() != 0 || !strings.Contains(status.stdout.String(), `"running"`) {
			return fmt.Errorf("not running: %s%s", &status.stdout, &status.stderr)
		}
		return nil
	})
	return proc
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantMentions(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
