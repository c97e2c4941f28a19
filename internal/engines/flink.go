package engines

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A TaskManager that is started without Flink's scripts needs every memory size spelled out.
const flinkConfig = `jobmanager.rpc.address: 127.0.0.1
jobmanager.bind-host: 127.0.0.1
jobmanager.rpc.port: %d
rest.address: 127.0.0.1
rest.bind-address: 127.0.0.1
rest.port: %d
taskmanager.host: 127.0.0.1
taskmanager.bind-host: 127.0.0.1
taskmanager.numberOfTaskSlots: 16
taskmanager.cpu.cores: 2
taskmanager.memory.task.heap.size: 3g
taskmanager.memory.task.off-heap.size: 512m
taskmanager.memory.framework.heap.size: 256m
taskmanager.memory.framework.off-heap.size: 256m
taskmanager.memory.managed.size: 8g
taskmanager.memory.network.min: 768m
taskmanager.memory.network.max: 768m
taskmanager.memory.jvm-metaspace.size: 2g
taskmanager.memory.jvm-overhead.min: 512m
taskmanager.memory.jvm-overhead.max: 512m

web.refresh-interval: 200
metrics.fetcher.update-interval: 500

# A busy test machine must not look like a dead one.
heartbeat.timeout: 5min
pekko.ask.timeout: 3min
client.timeout: 3min
task.cancellation.timeout: 10min
`

func (s *Set) flink() engine {
	dir := s.dir("flink")
	home := filepath.Join(flinkDist.dir(s.Cache), "pyflink")
	rpc, rest, gateway := 6123+s.PortOffset, 8081+s.PortOffset, 8083+s.PortOffset
	jars := filepath.Join(flinkJars.dir(s.Cache), "*")
	now := time.Now()
	java := func(heap, class string) []string {
		return append(flinkJava(home, jars, dir, heap, s.FullJIT), class, "--configDir", dir)
	}
	return engine{
		bundles: []bundle{flinkDist, flinkJars},
		prepare: func(context.Context) error {
			return writeFiles(dir, map[string]string{
				"config.yaml":       fmt.Sprintf(flinkConfig, rpc, rest),
				"log4j2.properties": warningsOnly,
			})
		},
		processes: []process{
			{
				name:  "flink-jobmanager",
				dir:   dir,
				args:  java("1500m", "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint"),
				ports: []int{rpc, rest},
				ready: listening(rest),
			},
			{
				name:  "flink-taskmanager",
				dir:   dir,
				args:  java("3328m", "org.apache.flink.runtime.taskexecutor.TaskManagerRunner"),
				ready: func(ctx context.Context) error { return taskManagerReady(ctx, "http://"+address(rest), now) },
			},
			gatewayProcess(home, jars, dir, gateway, s.FullJIT),
		},
		env: map[string]string{
			EnvFlink:      "http://" + address(gateway),
			EnvJobManager: "http://" + address(rest),
			EnvFlinkHome:  home,
		},
	}
}

// StartBareGateway starts a second SQL Gateway on the set's Flink cluster, with
// no connector jars beyond those of Flink itself, and waits until it is ready.
func (s *Set) StartBareGateway(ctx context.Context, dir string, port int) (stop func() error, err error) {
	jar := filepath.Join(flinkJars.dir(s.Cache), "flink-sql-gateway-"+flinkVersion+".jar")
	gateway := gatewayProcess(s.flink().env[EnvFlinkHome], jar, s.dir("flink"), port, false)
	gateway.dir = dir
	return gateway.startAlone(ctx)
}

func gatewayProcess(home, jars, dir string, port int, fullJIT bool) process {
	return process{
		name: "flink-gateway",
		dir:  dir,
		args: append(flinkJava(home, jars, dir, "2500m", fullJIT),
			"org.apache.flink.table.gateway.SqlGateway",
			"-Dsql-gateway.endpoint.rest.address=127.0.0.1",
			"-Dsql-gateway.endpoint.rest.bind-address=127.0.0.1",
			"-Dsql-gateway.endpoint.rest.port="+strconv.Itoa(port)),
		env:   []string{"FLINK_CONF_DIR=" + dir},
		ports: []int{port},
		ready: listening(port),
	}
}

func flinkJava(home, jars, dir, heap string, fullJIT bool) []string {
	args := slices.Concat([]string{"java", "-Xmx" + heap}, jvmFlags(fullJIT))
	for pkg := range strings.FieldsSeq("lang lang.reflect net io nio text time util " +
		"util.concurrent util.concurrent.atomic util.concurrent.locks") {
		args = append(args, "--add-opens=java.base/java."+pkg+"=ALL-UNNAMED")
	}
	return append(args,
		"--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
		"-Djava.io.tmpdir="+dir,
		"-Dlog4j.configurationFile="+filepath.Join(dir, "log4j2.properties"),
		"-cp", filepath.Join(home, "lib", "*")+string(filepath.ListSeparator)+jars)
}

// taskManagerReady looks for a TaskManager heard from since a time: a killed one stays listed for a while.
func taskManagerReady(ctx context.Context, jobManager string, since time.Time) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, jobManager+"/taskmanagers", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var list struct {
		TaskManagers []struct {
			HeardAt int64 `json:"timeSinceLastHeartbeat"` // Epoch milliseconds, despite its name.
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&list); err != nil {
		return err
	}
	if len(list.TaskManagers) != 1 || list.TaskManagers[0].HeardAt < since.UnixMilli() {
		return errors.New("no TaskManager has registered")
	}
	return nil
}
