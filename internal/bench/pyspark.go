package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/egret/egret/internal/engines"
)

//go:embed spark_nexmark.py
var pysparkScript string

// pyspark is a process that runs plain queries on Spark, with none of Egret's own client in between.
type pyspark struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *json.Decoder
}

// A pysparkRequest and a pysparkAnswer are the script's Request and Answer.
type (
	pysparkRequest struct {
		Query      string
		Form       form
		Files      dataset
		Scratch    string
		Partitions int
		Collect    bool
	}
	pysparkAnswer struct {
		Seconds float64
		Rows    []string
		Sums    []int64
		Error   string
	}
)

func (a pysparkAnswer) took() time.Duration { return time.Duration(a.Seconds * float64(time.Second)) }

func (b *bench) startPySpark(ctx context.Context) (*pyspark, error) {
	cmd := exec.CommandContext(ctx, b.python, "-c", pysparkScript, b.engines.Env()[engines.EnvSpark])
	// An interrupt lets the script release its session, which stops its query.
	cmd.Stderr, cmd.Cancel = os.Stderr, func() error { return cmd.Process.Signal(os.Interrupt) }
	requests, errIn := cmd.StdinPipe()
	answers, errOut := cmd.StdoutPipe()
	return &pyspark{cmd, requests, json.NewDecoder(answers)}, errors.Join(errIn, errOut, cmd.Start())
}

func (p *pyspark) ask(request pysparkRequest) (answer pysparkAnswer, err error) {
	if err := errors.Join(json.NewEncoder(p.requests).Encode(request), p.answers.Decode(&answer)); err != nil {
		return answer, fmt.Errorf("-python must name a Python that has pyspark-client: %w", err)
	}
	if answer.Error != "" {
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

func (p *pyspark) close() error { return errors.Join(p.requests.Close(), p.cmd.Wait()) }
