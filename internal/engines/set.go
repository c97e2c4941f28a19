// Package engines installs pinned versions of Kafka, Spark and Flink, and runs
// them and PostgreSQL on loopback. It needs Linux or macOS.
package engines

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"
)

// The environment variables through which tests find the engines.
const (
	EnvState         = "EGRET_ENGINES_STATE"
	EnvKafka         = "EGRET_KAFKA"
	EnvKafkaSASL     = "EGRET_KAFKA_SASL"
	EnvKafkaTLS      = "EGRET_KAFKA_TLS"
	EnvKafkaSASLTLS  = "EGRET_KAFKA_SASL_TLS"
	EnvKafkaCA       = "EGRET_KAFKA_CA"
	EnvKafkaUser     = "EGRET_KAFKA_USER"
	EnvKafkaPassword = "EGRET_KAFKA_PASSWORD"
	EnvPostgres      = "EGRET_POSTGRES"
	EnvSpark         = "EGRET_SPARK"
	EnvSparkHome     = "EGRET_SPARK_HOME"
	EnvFlink         = "EGRET_FLINK"
	EnvJobManager    = "EGRET_FLINK_JOBMANAGER"
	EnvFlinkHome     = "EGRET_FLINK_HOME"
)

const (
	account  = "egret"
	password = "egret-test-password"
	// Far from UTC, off the hour and with daylight saving, so that a result that depends on a server's zone shows.
	serverZone = "America/St_Johns"
)

// ErrNotUp reports that no set is recorded in the state file.
var ErrNotUp = errors.New("no engines are up; start them with `egret-engines up`")

// An engine is one product, made of one or more processes.
type engine struct {
	bundles   []bundle
	prepare   func(context.Context) error // Writes its configuration and empty storage.
	processes []process
	env       map[string]string
}

var catalog = map[string]func(*Set) engine{
	"flink":    (*Set).flink,
	"kafka":    (*Set).kafka,
	"postgres": (*Set).postgres,
	"spark":    (*Set).spark,
}

// Names lists the engines that a set can hold.
func Names() []string { return slices.Sorted(maps.Keys(catalog)) }

// A Set is a group of engines that start and stop together.
type Set struct {
	Engines    []string // Some of [Names].
	Cache      string   // Holds the installed packages.
	PortOffset int      // Added to every port.
	FullJIT    bool     // Slower to start, faster once warm.
	Dir        string   // Holds data and logs. Up makes it and Down removes it.

	State string    `json:"-"` // The file that records the set for later commands.
	Log   io.Writer `json:"-"` // Takes progress messages.
}

// Load reads the set recorded in the state file.
func Load(state string, log io.Writer) (*Set, error) {
	text, err := os.ReadFile(state)
	if errors.Is(err, os.ErrNotExist) {
		return nil, ErrNotUp
	} else if err != nil {
		return nil, err
	}
	set := &Set{State: state, Log: log}
	if err := json.Unmarshal(text, set); err != nil {
		return nil, fmt.Errorf("%s: %w", state, err)
	}
	return set, nil
}

// Up installs what is missing, starts the set with empty storage and waits
// until it is ready. If it fails, nothing is left running.
func (s *Set) Up(ctx context.Context) (err error) {
	var bundles []bundle
	for _, name := range s.Engines {
		describe, ok := catalog[name]
		if !ok {
			return fmt.Errorf("unknown engine %q; choose from %v", name, Names())
		}
		bundles = append(bundles, describe(s).bundles...)
	}
	if err := s.install(ctx, bundles); err != nil {
		return err
	}
	// Not under the cache, which root's PostgreSQL, running as nobody, cannot reach.
	if s.Dir, err = os.MkdirTemp("", "egret-engines-"); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Down(context.WithoutCancel(ctx)))
		}
	}()
	if err := errors.Join(os.Chmod(s.Dir, 0o711), s.save()); err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	for _, name := range s.Engines {
		group.Go(func() error {
			if err := os.Mkdir(s.dir(name), 0o700); err != nil {
				return err
			}
			e := catalog[name](s)
			if err := e.prepare(groupCtx); err != nil {
				return fmt.Errorf("prepare %s: %w", name, err)
			}
			return s.start(groupCtx, e.processes)
		})
	}
	return group.Wait()
}

// Down stops the set and removes its data and logs.
func (s *Set) Down(ctx context.Context) error {
	for _, p := range s.processes() {
		if err := p.kill(ctx); err != nil {
			return err
		}
	}
	return errors.Join(os.RemoveAll(s.Dir), os.RemoveAll(s.State))
}

// Restart kills one process as a crash would, starts it again on its old data
// and ports, and waits until it is ready.
func (s *Set) Restart(ctx context.Context, name string) error {
	var names []string
	for _, p := range s.processes() {
		if p.name == name {
			if err := p.kill(ctx); err != nil {
				return err
			}
			return s.start(ctx, []process{p})
		}
		names = append(names, p.name)
	}
	return fmt.Errorf("unknown process %q; choose from %v", name, names)
}

// Stopped lists the processes of the set that are not running.
func (s *Set) Stopped() []string {
	var names []string
	for _, p := range s.processes() {
		if !p.running() {
			names = append(names, p.name)
		}
	}
	return names
}

// Env returns the environment variables that lead tests to the set.
func (s *Set) Env() map[string]string {
	env := map[string]string{EnvState: s.State}
	for _, name := range s.Engines {
		maps.Copy(env, catalog[name](s).env)
	}
	return env
}

func (s *Set) start(ctx context.Context, processes []process) error {
	for _, p := range processes {
		if err := p.start(); err != nil {
			return err
		}
	}
	for _, p := range processes {
		if err := p.await(ctx); err != nil {
			return err
		}
		s.logf("%s is ready; its log is %s", p.name, p.logFile())
	}
	return nil
}

func (s *Set) processes() []process {
	var all []process
	for _, name := range s.Engines {
		all = append(all, catalog[name](s).processes...)
	}
	return all
}

func (s *Set) save() error {
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(s.State, text, 0o600)
}

func (s *Set) dir(engine string) string { return filepath.Join(s.Dir, engine) }

func (s *Set) logf(format string, args ...any) { fmt.Fprintf(s.Log, format+"\n", args...) }

// jvmFlags favours a quick start and little background work, as tests run many short jobs.
func jvmFlags(fullJIT bool) []string {
	flags := []string{
		"-XX:+UseParallelGC", "-XX:ReservedCodeCacheSize=512m", "-XX:MetaspaceSize=256m", "-XX:-UsePerfData",
		"-Djava.net.preferIPv4Stack=true", "-Duser.timezone=" + serverZone,
	}
	if !fullJIT {
		flags = append(flags, "-XX:TieredStopAtLevel=1")
	}
	return flags
}
