package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/examples/nexmark/queries"
)

//go:embed ibis_nexmark.py
var ibisScript string

var topic = connectors.Kafka{Topic: "events"}

// programText builds a query from Kafka to Kafka, and compiles it down to its text.
func programText(query queries.Query, backend string) (string, error) {
	site := queries.Site{People: topic, Auctions: topic, Bids: topic, SideInput: connectors.Rows{}}
	job := query.Job(site, connectors.Kafka{Topic: "out", Upsert: query.Updating})
	compiled, err := backends.Compile(job, backends.Profile{Backend: backend, State: "/state"}, backends.RunOptions{})
	if err != nil {
		return "", err
	}
	return compiled.Program.String(), nil
}

// timeCompiling returns the mean seconds, which unlike a median take in garbage collection.
func timeCompiling(query queries.Query, backend string) (float64, error) {
	const rounds = 100
	var start time.Time
	for round := -1; round < rounds; round++ {
		if round == 0 {
			start = time.Now()
		}
		if _, err := programText(query, backend); err != nil {
			return 0, err
		}
	}
	return time.Since(start).Seconds() / rounds, nil
}

func (b *bench) againstIbis(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, b.python, "-")
	for _, query := range b.queries {
		cmd.Args = append(cmd.Args, query.Name)
	}
	cmd.Stdin, cmd.Stderr = strings.NewReader(ibisScript), os.Stderr
	printed, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("-python must name a Python that has ibis-framework: %w", err)
	}
	var ibis struct {
		Version string
		// Seconds is by backend, then by query.
		Seconds map[string]map[string]float64
	}
	if err := json.Unmarshal(printed, &ibis); err != nil {
		return err
	}

	b.table("Building and compiling a Nexmark query, against Ibis "+ibis.Version+". Times are geometric means.",
		"Backend", "Queries", "Egret", "Ibis", "Ibis / Egret", "Least", "Most", "Left out")
	for _, backend := range backends.Names() {
		var ours, theirs, ratios []float64
		var leftOut []string
		for _, query := range b.queries {
			egret, err := timeCompiling(query, backend)
			if err != nil && !errors.Is(err, plan.ErrRefused) {
				return err
			}
			if other, ok := ibis.Seconds[backend][query.Name]; ok && err == nil {
				ours, theirs, ratios = append(ours, egret), append(theirs, other), append(ratios, other/egret)
			} else {
				leftOut = append(leftOut, query.Name)
			}
		}
		if len(ratios) > 0 {
			b.row(backend, strconv.Itoa(len(ratios)), micros(geometricMean(ours)), micros(geometricMean(theirs)),
				times(geometricMean(ratios)), times(slices.Min(ratios)), times(slices.Max(ratios)), strings.Join(leftOut, " "))
		}
	}
	return nil
}
