package enginetest

import (
	"io"
	"net"
	"net/netip"
	"os"
	"strconv"
	"testing"

	"github.com/egret/egret/internal/engines"
)

// StartSpark starts a Spark Connect server for this test alone and returns its
// sc:// address. It has no connector jars; conf may add some with
// spark.driver.extraClassPath, name plugins, or set spark.connect.authenticate.token.
func StartSpark(t testing.TB, conf map[string]string) string {
	t.Helper()
	port := FreePort(t)
	stop, err := engines.StartSpark(t.Context(), SparkHome(t), Dir(t), port, conf)
	must(t, err)
	t.Cleanup(func() { must(t, stop()) })
	return "sc://127.0.0.1:" + strconv.Itoa(port)
}

// BareGateway starts a Flink SQL Gateway that lacks the Kafka, JDBC, Parquet
// and ORC jars, for this test alone, and returns its URL.
func BareGateway(t testing.TB) string {
	t.Helper()
	Flink(t)
	port := FreePort(t)
	stop, err := runningSet(t).StartBareGateway(t.Context(), Dir(t), port)
	must(t, err)
	t.Cleanup(func() { must(t, stop()) })
	return "http://127.0.0.1:" + strconv.Itoa(port)
}

// Disruptive skips the test unless EGRET_RESTART=1. A test that calls [Restart]
// breaks whatever else is using the engines, so it must run alone.
func Disruptive(t testing.TB) {
	t.Helper()
	if os.Getenv("EGRET_RESTART") != "1" {
		t.Skip("restarts the engines: set EGRET_RESTART=1 and run it alone")
	}
}

// Restart kills "kafka", "postgres", "spark", "flink-jobmanager",
// "flink-taskmanager" or "flink-gateway", and returns once it is back.
func Restart(t testing.TB, process string) {
	t.Helper()
	Disruptive(t)
	must(t, runningSet(t).Restart(Context(t), process))
}

// FreePort returns a loopback port on which nothing listens.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return int(netip.MustParseAddrPort(listener.Addr().String()).Port())
}

func runningSet(t testing.TB) *engines.Set {
	t.Helper()
	set, err := engines.Load(require(t, "the engines", engines.EnvState), io.Discard)
	must(t, err)
	return set
}
