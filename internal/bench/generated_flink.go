package main

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/examples/nexmark/queries"
	"github.com/egret/egret/internal/engines"
)

// flinkArena streams each form from Kafka to the end of its topics, and times it
// by the cluster's own account. Every form takes checkpoints.
type flinkArena struct {
	flink
	topics *topicSet
}

func (b *bench) onFlink(ctx context.Context) (err error) {
	env := b.engines.Env()
	a := flinkArena{flink{env[engines.EnvFlink], env[engines.EnvJobManager]}, newTopicSet(env[engines.EnvKafka])}
	defer func() { err = errors.Join(err, a.topics.close(context.WithoutCancel(ctx))) }()
	return b.againstPlain(ctx, "Flink", a)
}

func (flinkArena) leftOut(query queries.Query) string {
	if _, ok := flinkQuery(query); ok {
		return ""
	}
	return unpaired[query.Name]
}

// flinkQuery also has q13, for which Egret too must keep every bid.
func flinkQuery(query queries.Query) (plainQuery, bool) {
	if query.Name == "q13" {
		return plainQuery{sql: "SELECT auction, bidder, price, dateTime, `value` FROM bid JOIN side_input ON auction % 10000 = `key`"}, true
	}
	plain, ok := plainQueries[query.Name]
	return plain, ok
}

func (a flinkArena) time(ctx context.Context, t trial) (time.Duration, error) {
	if t.form == generatedJob {
		return a.runGenerated(ctx, t, connectors.Discard{})
	}
	return a.runPlain(ctx, t, blackhole)
}

func (a flinkArena) collect(ctx context.Context, t trial, r result) (err error) {
	dir := t.scratch + "-rows"
	if t.form == generatedJob {
		option := func(key, value string) connectors.Option {
			return connectors.Option{Backend: "flink", Key: key, Value: value}
		}
		_, err = a.runGenerated(ctx, t, connectors.Native{Backend: "flink", Name: "filesystem", Upsert: t.query.Updating, Options: connectors.Options{
			option("path", "file://"+dir), option("format", "debezium-json"), option("debezium-json.timestamp-format.standard", "ISO-8601"),
		}})
	} else {
		_, err = a.runPlain(ctx, t, changelogFiles(dir))
	}
	if err != nil {
		return err
	}
	written, err := readChangelog(dir, r.columns)
	maps.Copy(r.counts, written.counts)
	return err
}

func (a flinkArena) profile(t trial) backends.Profile {
	return backends.Profile{
		Backend: "flink", Address: a.gateway, JobManager: a.jobManager, State: t.scratch, Records: t.scratch + "-records",
		Settings: map[string]string{"parallelism.default": strconv.Itoa(parallelism)},
	}
}

func (a flinkArena) runGenerated(ctx context.Context, t trial, sink connectors.Sink) (_ time.Duration, err error) {
	site, err := a.topics.site(ctx, t.files)
	if err != nil {
		return 0, err
	}
	backend, err := backends.Open(a.profile(t))
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, backend.Close()) }()
	job, err := backend.Start(ctx, t.query.Job(site, sink), backends.RunOptions{Detach: true})
	if err != nil {
		return 0, err
	}
	status, err := job.Status(ctx)
	if err != nil {
		return 0, errors.Join(err, job.Stop(context.WithoutCancel(ctx)))
	}
	return a.await(ctx, a.jobManager+"/jobs/"+status.ID)
}

// runPlain runs a plain form. A tuned one has the last of its tunings, which is the fullest.
func (a flinkArena) runPlain(ctx context.Context, t trial, sink string) (time.Duration, error) {
	site, err := a.topics.site(ctx, t.files)
	if err != nil {
		return 0, err
	}
	// The plan says which fields the query uses, and whether it needs a watermark.
	compiled, err := backends.Compile(t.query.Job(site, connectors.Discard{}), a.profile(t), backends.RunOptions{})
	if err != nil {
		return 0, err
	}
	var columns, values []string
	for _, field := range compiled.Plan.Sinks[0].Schema {
		name, typeName := "`"+field.Name+"`", flinkType(field.Type, "TIMESTAMP(3)")
		columns, values = append(columns, name+" "+typeName), append(values, "CAST("+name+" AS "+typeName+")")
	}
	statements := []string{
		"CREATE TEMPORARY TABLE sink (" + strings.Join(columns, ", ") + ") WITH (" + sink + ")",
		"CREATE TEMPORARY TABLE faults (fault INT) WITH (" + blackhole + ")",
	}
	plain, _ := flinkQuery(t.query)
	inserts := "INSERT INTO sink SELECT " + strings.Join(values, ", ") + " FROM (" + backquote(plain.sql) + ");"
	for _, source := range compiled.Plan.Sources {
		if statements = append(statements, plainSource(source, t.form == plainChecked)...); t.form == plainChecked {
			inserts += " INSERT INTO faults SELECT * FROM " + source.Name + "_faults;"
		}
	}
	settings := map[string]string{
		"parallelism.default": strconv.Itoa(parallelism), "table.local-time-zone": "UTC", "restart-strategy.type": "none",
		"execution.checkpointing.interval": "5 s", "execution.checkpointing.dir": "file://" + t.scratch,
	}
	if all := tunings(t.query); t.form != plainUntuned {
		maps.Copy(settings, all[len(all)-1].settings)
	}
	return a.run(ctx, settings, append(statements, "EXECUTE STATEMENT SET BEGIN "+inserts+" END"))
}
