package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"

	"github.com/egret/egret/examples/customtable/tablepb"
)

//go:embed server
var sources embed.FS

// serverSettings are those with which a Spark Connect server loads the plugins.
func serverSettings(jar string) map[string]string {
	return map[string]string{
		"spark.driver.extraClassPath":                 jar,
		"spark.connect.extensions.relation.classes":   "customtable.Plugins$Relations",
		"spark.connect.extensions.expression.classes": "customtable.Plugins$Expressions",
		"spark.connect.extensions.command.classes":    "customtable.Plugins$Commands",
	}
}

// buildJar compiles the plugins against a Spark, and packs them with the
// descriptor of the shared messages. Both paths are absolute.
func buildJar(ctx context.Context, sparkHome, jar string) error {
	dir, err := os.MkdirTemp("", "customtable")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	descriptor, err := proto.Marshal(protodesc.ToFileDescriptorProto(tablepb.File_egret_spark_customtable_proto))
	if err != nil {
		return err
	}
	classes := filepath.Join(dir, "customtable")
	err = errors.Join(os.CopyFS(dir, sources), os.Mkdir(classes, 0o750), os.WriteFile(filepath.Join(classes, "messages.binpb"), descriptor, 0o600))
	if err != nil {
		return err
	}
	for _, words := range [][]string{
		{"javac", "-proc:none", "-cp", filepath.Join(sparkHome, "jars", "*"), "-d", ".", "server/Plugins.java", "server/TableFile.java"},
		{"jar", "cf", jar, "customtable"},
	} {
		command := exec.CommandContext(ctx, words[0], words[1:]...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", words[0], err, output)
		}
	}
	return nil
}
