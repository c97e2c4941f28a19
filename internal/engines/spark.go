package engines

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// warningsOnly configures Log4j 2, for Spark and Flink.
const warningsOnly = `rootLogger.level = warn
rootLogger.appenderRef.out.ref = out
appender.out.type = Console
appender.out.name = out
appender.out.layout.type = PatternLayout
appender.out.layout.pattern = %d{ISO8601}{UTC} %p %c{1}: %m%n%ex
`

// SparkSlots is how many tasks the Spark of a [Set] runs at once.
const SparkSlots = 4

func (s *Set) spark() engine {
	dir := s.dir("spark")
	home := filepath.Join(sparkDist.dir(s.Cache), "pyspark")
	port := 15002 + s.PortOffset
	server := sparkProcess(home, dir, port, s.FullJIT, map[string]string{
		"spark.master":                              "local[" + strconv.Itoa(SparkSlots) + "]",
		"spark.driver.memory":                       "4g",
		"spark.driver.extraClassPath":               filepath.Join(sparkJars.dir(s.Cache), "*"),
		"spark.sql.extensions":                      "io.delta.sql.DeltaSparkSessionExtension",
		"spark.sql.catalog.spark_catalog":           "org.apache.spark.sql.delta.catalog.DeltaCatalog",
		"spark.connect.extensions.relation.classes": "org.apache.spark.sql.connect.delta.DeltaRelationPlugin",
		"spark.connect.extensions.command.classes":  "org.apache.spark.sql.connect.delta.DeltaCommandPlugin",
		"spark.databricks.delta.snapshotPartitions": "2",
	})
	return engine{
		bundles: []bundle{sparkDist, sparkJars},
		prepare: func(context.Context) error {
			return writeFiles(dir, map[string]string{"log4j2.properties": warningsOnly})
		},
		processes: []process{server},
		env:       map[string]string{EnvSpark: "sc://" + address(port), EnvSparkHome: home},
	}
}

// StartSpark starts a small Spark Connect server, outside any set, and waits
// until it is ready. It has no connector jars unless conf names them.
func StartSpark(ctx context.Context, home, dir string, port int, conf map[string]string) (stop func() error, err error) {
	if err := writeFiles(dir, map[string]string{"log4j2.properties": warningsOnly}); err != nil {
		return nil, err
	}
	return sparkProcess(home, dir, port, false, conf).startAlone(ctx)
}

func sparkProcess(home, dir string, port int, fullJIT bool, overrides map[string]string) process {
	conf := map[string]string{
		"spark.master":                                        "local[2]",
		"spark.driver.memory":                                 "1g",
		"spark.driver.extraJavaOptions":                       strings.Join(jvmFlags(fullJIT), " ") + " -Djava.io.tmpdir=" + strconv.Quote(dir),
		"spark.ui.enabled":                                    "false",
		"spark.ui.showConsoleProgress":                        "false",
		"spark.sql.warehouse.dir":                             filepath.Join(dir, "warehouse"),
		"spark.connect.grpc.binding.address":                  "127.0.0.1",
		"spark.connect.grpc.binding.port":                     strconv.Itoa(port),
		"spark.connect.session.manager.defaultSessionTimeout": "-1",
	}
	maps.Copy(conf, overrides)
	args := []string{
		filepath.Join(home, "bin", "spark-submit"),
		"--class", "org.apache.spark.sql.connect.service.SparkConnectServer",
	}
	for _, key := range slices.Sorted(maps.Keys(conf)) {
		args = append(args, "--conf", key+"="+conf[key])
	}
	return process{
		name: "spark",
		dir:  dir,
		args: append(args, "spark-internal"),
		env: []string{
			"SPARK_HOME=" + home, "SPARK_CONF_DIR=" + dir, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_DIRS=" + dir,
		},
		ports: []int{port},
		ready: listening(port),
	}
}
