// Nexmark runs one query of the Nexmark benchmark:
//
//	go run ./examples/nexmark q5
//	go run ./examples/nexmark q5 compile --backend flink
//
// With no config it streams generated events and prints the result.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/egret/egret"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/examples/nexmark/events"
	"github.com/egret/egret/examples/nexmark/queries"
	"github.com/egret/egret/expr/types"
)

func main() {
	if len(os.Args) < 2 {
		usage()
	}
	query, ok := queries.Find(os.Args[1])
	if !ok {
		usage()
	}
	egret.MainArgs(query.Job(sampleSite(), connectors.Console{}), os.Args[2:])
}

func usage() {
	fmt.Fprintln(os.Stderr, "usage: nexmark QUERY [COMMAND] [FLAGS]\n\nThe queries:")
	for _, query := range queries.All {
		fmt.Fprintf(os.Stderr, "  %-4s %s\n", query.Name, query.Title)
	}
	os.Exit(2)
}

// sampleSite is small enough to read in a compiled program.
func sampleSite() queries.Site {
	people, auctions, bids := events.Generator{Seed: 1, Count: 150, PerSecond: 3, Hot: 0.5}.Split()
	labels := rows(queries.Labels(1000, 1010))
	labels.Stream = false
	return queries.Site{People: rows(people), Auctions: rows(auctions), Bids: rows(bids), SideInput: labels}
}

func rows[T any](items []T) connectors.Rows {
	converted, err := types.RowsOf(items)
	if err != nil {
		log.Fatal(err)
	}
	return connectors.Rows{Rows: converted, Stream: true}
}
