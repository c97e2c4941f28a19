// Command customtable extends Spark with a file format of its own, through
// Spark Connect plugins.
//
//	customtable jar SPARK_HOME FILE   builds the plugins, and prints the server's options for them
//	customtable run ADDRESS FOLDER    creates, clones, scans and explains tables in a folder of the server
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

type bird struct {
	Name     string  `egret:"name"`
	Wingspan int64   `egret:"wingspan"`
	Note     *string `egret:"note"`
}

var (
	name     = col.String("name")
	wingspan = col.Int64("wingspan")
	note     = col.String("note")
)

func main() {
	err := errors.New("usage: customtable jar SPARK_HOME FILE | run ADDRESS FOLDER")
	switch args := os.Args[1:]; {
	case len(args) != 3:
	case args[0] == "jar":
		err = jar(context.Background(), args[1], args[2])
	case args[0] == "run":
		err = run(context.Background(), args[1], args[2], os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func jar(ctx context.Context, sparkHome, file string) error {
	sparkHome, homeErr := filepath.Abs(sparkHome)
	file, fileErr := filepath.Abs(file)
	if err := errors.Join(homeErr, fileErr); err != nil {
		return err
	}
	if err := buildJar(ctx, sparkHome, file); err != nil {
		return err
	}
	settings := serverSettings(file)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		fmt.Printf("--conf '%s=%s'\n", key, settings[key])
	}
	return nil
}

func run(ctx context.Context, address, folder string, out io.Writer) error {
	backend, err := backends.Open(backends.Profile{Backend: "spark", Address: address})
	if err != nil {
		return err
	}
	defer backend.Close()

	birds, more := Table(folder+"/birds.table"), Table(folder+"/more.table")
	waders := expr.FromStructs("waders", []bird{{"great egret", 150, new("white | tall")}, {"cattle egret", 92, nil}})
	if err := birds.Create(ctx, backend, waders); err != nil {
		return err
	}
	if err := birds.Clone(ctx, backend, more); err != nil {
		return err
	}
	size, err := more.Append(ctx, backend, expr.FromStructs("herons", []bird{{"grey heron", 175, nil}}))
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "the clone has %d rows\n", size)

	large := more.Scan(name, wingspan, note).Filter(wingspan.Gt(lit.Int(100)))
	rows, err := backend.Rows(ctx, large.OrderBy(name.Asc()))
	if err != nil {
		return err
	}
	for _, row := range rows {
		fmt.Fprintln(out, row)
	}
	explained, err := backend.Explain(ctx, expr.NewJob("large", expr.CreateSink("out", large, connectors.Console{})), backends.RunOptions{})
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(out, explained)
	return err
}
