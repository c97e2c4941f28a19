package expr

import (
	"time"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/callsite"
	"github.com/egret/egret/internal/tree"
)

// CreateSource declares where rows come from, and their columns. A config
// profile can rebind the connector by the source's name.
func CreateSource(name string, connector connectors.Source, columns ...Column) Table {
	return Table{&tree.Source{Step: step(), Name: name, Connector: connector, Columns: nodesOf(columns)}}
}

// CreateSourceOf is [CreateSource] with the columns of the struct T, as [types.SchemaOf] finds them.
func CreateSourceOf[T any](name string, connector connectors.Source) Table {
	schema, err := types.SchemaOf[T]()
	if err != nil {
		return broken(nil, "source %q: %v", name, err)
	}
	return CreateSource(name, connector, Columns(schema)...)
}

// FromStructs is a bounded source that holds rows.
func FromStructs[T any](name string, rows []T) Table {
	converted, err := types.RowsOf(rows)
	if err != nil {
		return broken(nil, "source %q: %v", name, err)
	}
	return CreateSourceOf[T](name, connectors.Rows{Rows: converted})
}

func (t Table) source(method string, change func(*tree.Source)) Table {
	switch source := t.t.(type) {
	case *tree.Source:
		changed := *source
		change(&changed)
		return Table{&changed}
	case *tree.Broken:
		return t
	default:
		return broken(t.t, "%s applies to a source; call it right after CreateSource", method)
	}
}

// Watermark makes at a source's event time. A row that is at most delay behind
// the latest one before it always counts; a later one may be dropped by steps
// that wait on time. The column is cut to milliseconds, and a record with no
// value in it is a bad record.
func (t Table) Watermark(at TimeCol, delay time.Duration) Table {
	if at.c == nil {
		return broken(t.t, "Watermark was given a zero column")
	}
	return t.source("Watermark", func(s *tree.Source) { s.EventTime, s.Delay = at.c, delay })
}

// IdleAfter stops a source's partition from holding the watermark back once it has been silent so long.
func (t Table) IdleAfter(silence time.Duration) Table {
	return t.source("IdleAfter", func(s *tree.Source) { s.Idle = silence })
}

// ProcessingTime adds to a source the column at: the time when each row was
// read. Windows on it follow the clock, so their rows differ from run to run.
func (t Table) ProcessingTime(at TimeCol) Table {
	return t.source("ProcessingTime", func(s *tree.Source) { s.ProcessingTime = at.c })
}

// PrimaryKey promises that no two rows of a source agree on columns. A changelog needs one.
func (t Table) PrimaryKey(columns ...Column) Table {
	return t.source("PrimaryKey", func(s *tree.Source) { s.Key = nodesOf(columns) })
}

// Sink is a table and where it is written.
type Sink struct{ s *tree.Sink }

// CreateSink writes a table. A config profile can rebind the connector by the sink's name.
func CreateSink(name string, table Table, connector connectors.Sink) Sink {
	return Sink{&tree.Sink{Site: callsite.Here(), Name: name, Input: table.t, Connector: connector}}
}

// Job is one or more sinks that run together.
type Job struct{ j tree.Job }

// NewJob returns a job. Its name finds it, and its saved state, on an engine.
func NewJob(name string, sinks ...Sink) Job {
	job := tree.Job{Site: callsite.Here(), Name: name}
	for _, sink := range sinks {
		if sink.s == nil {
			sink.s = &tree.Sink{Site: job.Site}
		}
		job.Sinks = append(job.Sinks, sink.s)
	}
	return Job{job}
}

// ExpireState lets steps whose state grows without end forget a key that nothing
// has touched for so long, by the clock. A key that returns then starts afresh.
func (j Job) ExpireState(after time.Duration) Job {
	j.j.ExpireState = after
	return j
}

// Name returns the job's name.
func (j Job) Name() string { return j.j.Name }

// Sources returns the connector that each source was declared with, by name.
func (j Job) Sources() map[string]connectors.Source {
	sources := map[string]connectors.Source{}
	for _, source := range j.j.Sources() {
		sources[source.Name] = source.Connector
	}
	return sources
}

// Sinks returns the connector that each sink was declared with, by name.
func (j Job) Sinks() map[string]connectors.Sink {
	sinks := make(map[string]connectors.Sink, len(j.j.Sinks))
	for _, sink := range j.j.Sinks {
		sinks[sink.Name] = sink.Connector
	}
	return sinks
}

// Tree returns the job's nodes. It is for package compile.
func (j Job) Tree() *tree.Job { return &j.j }
