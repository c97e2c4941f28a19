package engines

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

const (
	sparkVersion   = "4.1.4"
	deltaVersion   = "4.4.1"
	flinkVersion   = "2.2.1"
	kafkaVersion   = "4.2.2"
	postgresDriver = "org.postgresql:postgresql:42.7.8"
)

// A bundle is a set of pinned packages that is installed into one folder.
type bundle struct {
	name       string
	pip        string   // A Python package, wanted for the jars in it.
	maven      []string // Each is group:artifact:version.
	transitive bool     // Off for add-ons, whose dependencies would shadow the engine's own.
}

var (
	sparkDist = bundle{name: "spark", pip: "pyspark==" + sparkVersion}
	sparkJars = bundle{name: "spark-jars", maven: []string{
		"org.apache.spark:spark-sql-kafka-0-10_2.13:" + sparkVersion,
		"org.apache.spark:spark-token-provider-kafka-0-10_2.13:" + sparkVersion,
		"org.apache.kafka:kafka-clients:3.9.1",
		"org.apache.commons:commons-pool2:2.12.1",
		postgresDriver,
		"io.delta:delta-connect-server_4.1_2.13:" + deltaVersion,
		"io.delta:delta-connect-common_4.1_2.13:" + deltaVersion,
		"io.delta:delta-spark_4.1_2.13:" + deltaVersion,
		"io.delta:delta-storage:" + deltaVersion,
		"io.delta:delta-kernel-api:" + deltaVersion,
		"io.delta:delta-kernel-defaults:" + deltaVersion,
		"io.delta:delta-kernel-unitycatalog:" + deltaVersion,
		"io.unitycatalog:unitycatalog-client:0.6.0",
		"io.unitycatalog:unitycatalog-hadoop:0.6.0",
		"com.google.protobuf:protobuf-java:3.25.1",
	}}
	flinkDist = bundle{name: "flink", pip: "apache-flink-libraries==" + flinkVersion}
	flinkJars = bundle{name: "flink-jars", maven: []string{
		"org.apache.flink:flink-sql-gateway:" + flinkVersion,
		"org.apache.flink:flink-sql-connector-kafka:5.0.0-2.2",
		"org.apache.flink:flink-parquet:" + flinkVersion,
		"org.apache.parquet:parquet-column:1.15.2",
		"org.apache.parquet:parquet-common:1.15.2",
		"org.apache.parquet:parquet-encoding:1.15.2",
		"org.apache.parquet:parquet-format-structures:1.15.2",
		"org.apache.parquet:parquet-hadoop:1.15.2",
		"org.apache.parquet:parquet-jackson:1.15.2",
		"com.github.luben:zstd-jni:1.5.6-6",
		"commons-pool:commons-pool:1.6",
		"org.apache.flink:flink-orc:" + flinkVersion,
		"org.apache.orc:orc-core:1.5.6",
		"org.apache.orc:orc-shims:1.5.6",
		"org.apache.hive:hive-storage-api:2.6.0",
		"io.airlift:aircompressor:2.0.2",
		"commons-lang:commons-lang:2.6",
		"com.google.protobuf:protobuf-java:3.25.1",
		"org.apache.hadoop:hadoop-client-api:3.4.2",
		"org.apache.hadoop:hadoop-client-runtime:3.4.2",
		"commons-logging:commons-logging:1.3.5",
		"org.apache.flink:flink-connector-jdbc-core:4.1.0-2.2",
		"org.apache.flink:flink-connector-jdbc-postgres:4.1.0-2.2",
		"io.openlineage:openlineage-java:1.32.0",
		"io.openlineage:openlineage-sql-java:1.32.0",
		postgresDriver,
	}}
	kafkaDist = bundle{name: "kafka", transitive: true, maven: []string{
		"org.apache.kafka:kafka_2.13:" + kafkaVersion,
		"org.slf4j:slf4j-simple:1.7.36",
	}}
)

// dir changes with the bundle's contents, so that a new pin installs afresh.
func (b bundle) dir(cache string) string {
	sum := sha256.Sum256(fmt.Append(nil, b.pip, b.maven, b.transitive))
	return filepath.Join(cache, fmt.Sprintf("%s-%x", b.name, sum[:4]))
}

// install fetches the bundles that the cache lacks.
func (s *Set) install(ctx context.Context, bundles []bundle) error {
	if err := os.MkdirAll(s.Cache, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.Cache, "install.lock"))
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return err
	}
	defer lock.Close()

	group, ctx := errgroup.WithContext(ctx)
	var maven []bundle
	for _, b := range bundles {
		if b.pip == "" {
			maven = append(maven, b)
			continue
		}
		group.Go(func() error { return s.installBundle(ctx, b) })
	}
	// Maven's local repository is not safe for concurrent writers.
	group.Go(func() error {
		for _, b := range maven {
			if err := s.installBundle(ctx, b); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func (s *Set) installBundle(ctx context.Context, b bundle) error {
	dir := b.dir(s.Cache)
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	s.logf("installing %s", dir)
	staging, err := os.MkdirTemp(s.Cache, ".staging-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	target := filepath.Join(staging, "target")
	var cmd *exec.Cmd
	if b.pip != "" {
		cmd = exec.CommandContext(ctx, "python3", "-m", "pip", "install",
			"--quiet", "--no-deps", "--no-compile", "--target", target, b.pip)
	} else {
		if err := writeFiles(staging, map[string]string{"pom.xml": b.pom()}); err != nil {
			return err
		}
		cmd = exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet",
			"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies",
			"-DincludeScope=runtime", "-DoutputDirectory="+target)
	}
	cmd.Dir = staging
	if err := run(cmd); err != nil {
		return fmt.Errorf("install %s: %w", b.name, err)
	}
	return os.Rename(target, dir)
}

func (b bundle) pom() string {
	exclusions := "<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>"
	if b.transitive {
		exclusions = ""
	}
	var dependencies strings.Builder
	for _, coordinate := range b.maven {
		part := strings.Split(coordinate, ":")
		fmt.Fprintf(&dependencies,
			"<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version>%s</dependency>\n",
			part[0], part[1], part[2], exclusions)
	}
	return "<project><modelVersion>4.0.0</modelVersion>" +
		"<groupId>egret</groupId><artifactId>" + b.name + "</artifactId><version>0</version>\n" +
		"<dependencies>\n" + dependencies.String() + "</dependencies></project>\n"
}
