package main

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/examples/nexmark/queries"
	"github.com/egret/egret/internal/engines"
)

// sparkArena times each form from the opening of its session to the end of its query.
type sparkArena struct {
	plain           *pyspark
	address, broker string
}

func (b *bench) onSpark(ctx context.Context) (err error) {
	plain, err := b.startPySpark(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, plain.close()) }()
	env := b.engines.Env()
	return b.againstPlain(ctx, "Spark", sparkArena{plain, env[engines.EnvSpark], env[engines.EnvKafka]})
}

func (sparkArena) leftOut(query queries.Query) string {
	switch query.Name {
	case "q4", "q6":
		return "Spark cannot aggregate revised rows"
	case "q12":
		return unpaired[query.Name]
	}
	return ""
}

func (a sparkArena) time(ctx context.Context, t trial) (time.Duration, error) {
	if t.form == generatedJob {
		return a.runGenerated(ctx, t, connectors.Discard{})
	}
	answer, err := a.runPlain(t, false)
	return answer.took(), err
}

func (a sparkArena) runPlain(t trial, collect bool) (pysparkAnswer, error) {
	return a.plain.ask(pysparkRequest{t.query.Name, t.form, t.files, t.scratch, engines.SparkSlots, collect})
}

func (a sparkArena) runGenerated(ctx context.Context, t trial, sink connectors.Sink) (time.Duration, error) {
	backend, err := backends.Open(backends.Profile{Backend: "spark", Address: a.address, State: t.scratch, Records: t.scratch + "-records"})
	if err != nil {
		return 0, err
	}
	start := time.Now()
	err = backend.Run(ctx, t.query.Job(t.files.site(), sink), backends.RunOptions{Mode: backends.Once})
	return time.Since(start), errors.Join(err, backend.Close())
}

// collect takes each row for an insert. The input is one micro-batch, which revises none.
func (a sparkArena) collect(ctx context.Context, t trial, r result) error {
	rows, err := a.rows(ctx, t)
	for i := 0; i < len(rows) && err == nil; i++ {
		var row map[string]*scalar
		if err = json.Unmarshal([]byte(rows[i]), &row); err == nil {
			err = r.add(connectors.Insert, func(column string) *string { return (*string)(row[column]) })
		}
	}
	return err
}

// rows returns a result as JSON. Egret's goes by Kafka, the one sink for updates that Spark has.
func (a sparkArena) rows(ctx context.Context, t trial) (rows []string, err error) {
	if t.form != generatedJob {
		answer, err := a.runPlain(t, true)
		return answer.Rows, err
	}
	p, err := openPipe(ctx, a.broker)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, p.close()) }()
	if _, err := a.runGenerated(ctx, t, connectors.Kafka{Brokers: []string{a.broker}, Topic: p.Out, Upsert: t.query.Updating}); err != nil {
		return nil, err
	}
	written, err := p.out.ReadLastOffset()
	for err == nil && int64(len(rows)) < written {
		message, errRead := p.answers.ReadMessage(ctx)
		rows, err = append(rows, string(message.Value)), errRead
	}
	return rows, err
}
