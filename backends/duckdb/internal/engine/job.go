//go:build cgo

package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/duck"
	"github.com/egret/egret/backends/duckdb/internal/jobdir"
	"github.com/egret/egret/backends/duckdb/internal/program"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
)

// job is an open program: its database, sources and sinks. It is for one goroutine.
type job struct {
	*program.Program
	surroundings
	db      *duck.DB
	id      string
	inputs  []*input
	outputs []output
	// woken has a value when a source may have something new.
	woken chan struct{}
	// outages counts the requests that are being retried, and lastOutage is why.
	outages    atomic.Int64
	lastOutage atomic.Pointer[error]

	saved checkpoint
	// committed is the counts as of the last commit.
	committed counts
	// pending is the staged output that is still to be delivered, by sink.
	pending map[string]delivery
	// unsettled says that the state lists deliveries that have since been made.
	unsettled bool
	recorded  bool
	lastBatch time.Time
	warned    time.Time
}

// surroundings is what a job has besides its program.
type surroundings struct {
	// state is nil for a job that saves nothing.
	state   *jobdir.Owned
	record  backends.Record
	catalog catalog
	log     *slog.Logger
	console io.Writer
	// clock gives the processing time.
	clock func() steps.Millis
}

// ends opens a job's sources and sinks.
type ends interface {
	openReader(ctx context.Context, j *job, in *input) (reader, error)
	openWriter(ctx context.Context, j *job, sink program.Sink) (writer, error)
}

// openJob connects to everything and checks the saved state. It reads no rows.
func openJob(ctx context.Context, p *program.Program, around surroundings, ends ends) (*job, error) {
	j := &job{
		Program: p, surroundings: around, id: rand.Text(), woken: make(chan struct{}, 1),
		saved: checkpoint{Clock: steps.Beginning, Sources: map[string]*sourceState{}}, pending: map[string]delivery{},
	}
	err := j.openDatabase(ctx)
	if err == nil {
		err = j.openInputs(ctx, ends)
	}
	if err == nil {
		err = j.openOutputs(ctx, ends)
	}
	if err != nil {
		return nil, errors.Join(err, j.close())
	}
	j.committed = j.saved.Counts
	return j, nil
}

func (j *job) openDatabase(ctx context.Context) (err error) {
	config := duck.Config{MemoryLimit: j.Options.MemoryLimit, Settings: j.Options.Settings}
	if !j.Plan.Bounded() {
		// Left alone, DuckDB would cache state until it filled most of the machine.
		const perThread, least = 160 << 20, 640 << 20
		config.MemoryLimit = cmp.Or(config.MemoryLimit, max(least, perThread*int64(runtime.GOMAXPROCS(0))))
	}
	if j.state != nil {
		config.Spill = j.state.Spill()
		// State is short-lived, and compressing it takes most of a large commit. The
		// setting would reach the user's own tables too.
		if !slices.ContainsFunc(j.Sinks, func(sink program.Sink) bool { return sink.Connector.Kind() == connectors.Table{}.Kind() }) {
			config.Settings = append([]backends.Setting{{Key: "force_compression", Value: "uncompressed"}}, config.Settings...)
		}
		if err := j.state.Resume(j.record); err != nil {
			return err
		}
		if j.id, err = j.state.ID(); err != nil {
			return err
		}
	}
	if j.db, err = duck.Open(ctx, config); err != nil {
		return err
	}
	for _, f := range j.Steps.Closures {
		if err := j.db.Register(f.Name, f.Function, f.Closure.Call); err != nil {
			return err
		}
	}
	if j.state == nil {
		return nil
	}
	return attachState(ctx, j.db, j.state.Database(), &j.saved, &j.pending)
}

func (j *job) openInputs(ctx context.Context, ends ends) error {
	for _, source := range j.Sources {
		name, complete := source.Source.Name, source.Source.Complete
		state := &sourceState{Watermark: steps.Beginning, Latest: steps.Beginning, Heard: now()}
		switch saved := j.saved.Sources[name]; {
		case complete: // read whole at every start
		case saved == nil:
			j.saved.Sources[name] = state
		default:
			state = saved
		}
		in := &input{
			Input: source.Input, password: source.Password, ordered: source.Ordered, db: j.db, log: j.log, state: state, once: j.Options.Mode == backends.Once && !complete,
			budget: leastBatchBytes, earliest: steps.End, absent: map[string]bool{},
		}
		if complete {
			in.budget = mostBatchBytes // no sink waits for a part of it
		}
		var err error
		if in.reader, err = ends.openReader(ctx, j, in); err != nil {
			return fmt.Errorf("source %q: %w", name, err)
		}
		j.inputs = append(j.inputs, in)
	}
	j.findPeers()
	return nil
}

func (j *job) findPeers() {
	for _, sink := range j.Plan.Sinks {
		upstream := plan.Walk(sink.Input)
		feeding := slices.DeleteFunc(slices.Clone(j.inputs), func(in *input) bool {
			return in.Source.Watermark == nil || !slices.Contains(upstream, plan.Node(in.Source))
		})
		for _, in := range feeding {
			in.peers = append(in.peers, feeding...)
		}
	}
}

func (j *job) openOutputs(ctx context.Context, ends ends) error {
	for name, staged := range j.pending {
		if !slices.ContainsFunc(j.Sinks, func(sink program.Sink) bool { return sink.Name == name && shape(sink) == staged.Shape }) {
			return &backends.StateError{Job: j.Plan.Name, Step: fmt.Sprintf("sink %q", name), Reason: "has changed while a batch still waits to be delivered to it as " + staged.Shape}
		}
	}
	for _, sink := range j.Sinks {
		writer, err := ends.openWriter(ctx, j, sink)
		if err != nil {
			return fmt.Errorf("sink %q: %w", sink.Name, err)
		}
		j.outputs = append(j.outputs, output{sink, writer})
	}
	return nil
}

func (j *job) wake() {
	select {
	case j.woken <- struct{}{}:
	default:
	}
}

// outage implements kafka.Outage.
func (j *job) outage(err error) (over func()) {
	if j.lastOutage.Store(&err); j.outages.Add(1) == 1 {
		j.log.Warn("retrying", "error", err)
	}
	return func() { j.outages.Add(-1) }
}

func (j *job) close() error {
	for _, in := range j.inputs {
		in.close()
	}
	for _, out := range j.outputs {
		out.close()
	}
	if j.db == nil {
		return nil
	}
	return j.db.Close()
}

// writerID names one sink of one state, in file names and ledgers.
func (j *job) writerID(sink program.Sink) string { return codec.Tag(j.id + sink.Name) }

// connected opens what the connectors describe.
type connected struct{}

func (connected) openReader(ctx context.Context, j *job, in *input) (reader, error) {
	switch connector := in.Source.Connector.(type) {
	case connectors.Files:
		return openFiles(ctx, in, connector, j.state != nil)
	case connectors.Kafka:
		return openKafka(ctx, in, connector, j)
	case connectors.Table:
		return openTable(ctx, in, connector, j.catalog)
	case connectors.Generated:
		return openGenerated(in, connector), nil
	case connectors.Rows:
		return openRows(in, connector.Rows, connector.BatchSize)
	case arrowio.Records:
		return openRecords(in, connector)
	default:
		return nil, fmt.Errorf("%s cannot be read", connector.Kind())
	}
}

func (connected) openWriter(ctx context.Context, j *job, sink program.Sink) (writer, error) {
	box := newOutbox(j.db, sink)
	switch connector := sink.Connector.(type) {
	case connectors.Files:
		return openFileWriter(j.db, sink, connector, j.writerID(sink))
	case connectors.Kafka:
		return openKafkaWriter(ctx, box, connector, j)
	case connectors.Postgres:
		return openPostgresWriter(ctx, box, connector, j)
	case connectors.Table:
		return openTableWriter(ctx, box, connector, j)
	case connectors.Console:
		return consoleWriter{box, j.console}, nil
	case arrowio.Callback:
		return callbackWriter{box, connector, j.Plan.Bounded()}, nil
	case connectors.Results:
		return box, nil
	default:
		return discardWriter{box}, nil
	}
}
