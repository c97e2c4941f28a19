// Package enginetest leads tests to the real engines that egret-engines starts.
//
// A test that asks for an engine which is not running is skipped, or fails
// when CI=true. RisingWave is always optional.
package enginetest

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/internal/engines"
)

// Patience bounds every wait. It is far above what an idle machine needs.
const Patience = 5 * time.Minute

func require(t testing.TB, engine, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value != "" {
		return value
	}
	report := t.Skipf
	if os.Getenv("CI") == "true" {
		report = t.Fatalf
	}
	report(`needs %s, but %s is not set; run: eval "$(go run ./cmd/egret-engines up)"`, engine, variable)
	return ""
}

// Spark returns the sc:// address of the Spark Connect server.
func Spark(t testing.TB) string {
	t.Helper()
	return require(t, "Spark", engines.EnvSpark)
}

// SparkHome returns Spark's folder. Its jars are under jars/.
func SparkHome(t testing.TB) string {
	t.Helper()
	return require(t, "Spark", engines.EnvSparkHome)
}

// Flink returns the URL of the SQL Gateway.
func Flink(t testing.TB) string {
	t.Helper()
	return require(t, "Flink", engines.EnvFlink)
}

// flinkJobManager returns the URL of the JobManager.
func flinkJobManager(t testing.TB) string {
	t.Helper()
	return require(t, "Flink", engines.EnvJobManager)
}

// FlinkHome returns Flink's folder. Its jars are under lib/.
func FlinkHome(t testing.TB) string {
	t.Helper()
	return require(t, "Flink", engines.EnvFlinkHome)
}

// RisingWave returns the postgres:// URL in EGRET_RISINGWAVE, or skips the test.
func RisingWave(t testing.TB) string {
	t.Helper()
	address := os.Getenv("EGRET_RISINGWAVE")
	if address == "" {
		t.Skip("needs RisingWave: set EGRET_RISINGWAVE, as in postgres://root@127.0.0.1:4566/dev")
	}
	return address
}

// Long skips the test unless EGRET_LONG=1.
func Long(t testing.TB) {
	t.Helper()
	if os.Getenv("EGRET_LONG") != "1" {
		t.Skip("a long test: set EGRET_LONG=1")
	}
}

// Profile returns a profile for "duckdb", "spark", "flink" or "risingwave",
// with its own folders and with settings that suit small inputs.
func Profile(t testing.TB, backend string) backends.Profile {
	t.Helper()
	profile := backends.Profile{Backend: backend}
	switch backend {
	case "duckdb":
	case "spark":
		profile.Address = Spark(t)
		profile.Settings = map[string]string{
			"spark.sql.shuffle.partitions": "2",
			// Without its native library Hadoop starts several processes for each local checkpoint file.
			"spark.sql.streaming.checkpoint.fileChecksum.enabled": "false",
			"spark.sql.streaming.checkpointFileManagerClass":      "org.apache.spark.sql.execution.streaming.checkpointing.FileSystemBasedCheckpointFileManager",
		}
	case "flink":
		profile.Address, profile.JobManager = Flink(t), flinkJobManager(t)
		profile.Checkpoint = time.Second
	case "risingwave":
		return backends.Profile{Backend: backend, Address: RisingWave(t), Records: t.TempDir()}
	default:
		t.Fatalf("no engine for the backend %q", backend)
	}
	dir := Dir(t)
	profile.State, profile.Records = filepath.Join(dir, "state"), filepath.Join(dir, "records")
	return profile
}

// Dir returns a folder for an engine to use. Unlike t.TempDir, it has a plain
// name, and an engine that is still tidying it up does not fail the test.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "egret-test-") //nolint:usetesting // See above.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { Eventually(t, func() error { return os.RemoveAll(dir) }) })
	return dir
}

var notPlain = regexp.MustCompile(`[^a-z0-9]+`)

// Name returns a new name, fit for a job, topic or table, that shows the test's.
func Name(t testing.TB) string {
	name := notPlain.ReplaceAllString(strings.ToLower(t.Name()), "_")
	return name[:min(len(name), 28)] + "_" + strings.ToLower(rand.Text()[:8])
}

// Context returns a context that ends after [Patience]. Unlike t.Context, it
// also serves in the clean-up functions that are registered after this call.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Eventually calls check until it returns nil. After [Patience] it fails the
// test with the last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still after %v: %v", Patience, err)
		}
		time.Sleep(pause)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
