package lower

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/dialect"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
)

const (
	defaultTrigger = 500 * time.Millisecond
	// CheckpointFolder lies in a job's folder, and holds a folder for each query.
	CheckpointFolder = "checkpoint"
	// BatchColumn partitions an outbox by micro-batch.
	BatchColumn = "egret_batch"
	// RowColumn holds the rows of an outbox, as structs.
	RowColumn = "row"
	// PageRows is the most rows in a file of an outbox, and so the most that the client must hold.
	PageRows = 50_000
)

// writer is a sink in terms that serve both a stream and a batch.
type writer struct {
	rows *pb.Relation
	// format is "" for a table's own, and for rows that go to the client.
	format      string
	options     map[string]string
	path, table string
	partitions  []string
	toClient    bool
	guarantee   backends.Guarantee
}

func (l *lowering) refuseSink(sink *plan.Sink, reason string, args ...any) plan.Recorded {
	return l.errs.Refuse(sink.Site, "spark cannot write sink %s (%s): %s", sink.Name, sink.Connector.Kind(), fmt.Sprintf(reason, args...))
}

func (l *lowering) sink(sink *plan.Sink) {
	t, in := l.table(sink.Input), sink.Input.Props()
	if l.program.Stream && in.Bounded {
		l.refuseSink(sink, "its input ends, while that of another sink is a stream").Instead("write it in a job of its own")
	}
	// After an earlier refusal the key is not known.
	if in.Updating && sink.Connector.Writes().Upsert && len(l.errs) == 0 && !sameSet(t.key, sink.Key) {
		l.refuseSink(sink, "Spark replaces rows only by the key of the step that revises them, so it could not delete those that the key %q leaves behind", sink.Key).
			Instead("key the sink on that step's keys, and for a top-N also on its rank")
	}
	if len(sink.Order) > 0 {
		t.Relation = sorted(t.Relation, sink.Order)
	}
	if len(sink.Schema) < len(in.Schema) {
		t.Relation = rel.Select(t.Relation, columns(sink.Schema.Names()...)...)
	}
	w := l.writer(sink, t)
	q := &Query{Name: l.plan.Name + "." + sink.Name, Sink: sink, Input: w.rows, After: t.stages, guarantee: w.guarantee}
	switch {
	case !l.program.Stream && w.toClient:
	case !l.program.Stream:
		q.Batch = batchWrite(w)
	default:
		if w.toClient {
			w = l.outbox(sink, w)
			q.Outbox = w.path
		}
		w.rows = rel.Observe(w.rows, OutMetric, rel.As("COUNT(*)", "rows"))
		l.streamWrite(q, "sink-"+safeName(sink.Name), sink.Input, w)
	}
	l.program.Queries = append(l.program.Queries, q)
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func (l *lowering) writer(sink *plan.Sink, t table) writer {
	w := writer{rows: t.Relation, guarantee: backends.BestEffort}
	updating := sink.Input.Props().Updating
	switch c := sink.Connector.(type) {
	case connectors.Kafka:
		return l.writeKafka(sink, t, c)
	case connectors.Files:
		return l.writeFiles(sink, t, c)
	case connectors.Table:
		if c.Upsert {
			l.refuseSink(sink, "Spark can only append to a table").Instead("write upserts to Kafka")
		}
		w.table, w.options, w.guarantee = TableName(c), merged(nil, l.options.Raw(c.Options)), backends.ExactlyOnce
	case connectors.Native:
		if l.checkNative(sink.Site, c); t.gone {
			l.refuseSink(sink, "the result deletes rows, which Spark cannot tell a connector")
		}
		w.format, w.options = c.Name, merged(nil, l.options.Raw(c.Options))
	case DataSource:
		return l.writeDataSource(t, c)
	case connectors.Discard:
		w.format = "noop"
	case connectors.Console:
		if w.toClient = !updating && !l.options.Detach; !w.toClient {
			w.format, w.options = "console", map[string]string{"truncate": "false", "numRows": "1000"}
			l.program.note("Sink %s prints on the standard output of the Spark server, at most 1,000 rows a micro-batch.", sink.Name)
		}
	case connectors.Results:
		w.toClient, w.guarantee = true, backends.ExactlyOnce
	case arrowio.Callback:
		w.toClient, w.guarantee = true, backends.AtLeastOnce
	case connectors.Postgres:
		l.options.Reveal(c.Password) // so that a missing one is refused with the others
		w.toClient, w.guarantee = true, backends.ExactlyOnce
		if c.Upsert {
			w.guarantee = backends.Idempotent
		}
	default:
		l.refuseSink(sink, "it has no such connector")
	}
	return w
}

// outbox has Spark commit each micro-batch to a folder, from which the client
// delivers it. A batch's time names it, and is the same when it is run again.
func (l *lowering) outbox(sink *plan.Sink, w writer) writer {
	switch {
	case sink.Input.Props().Updating:
		l.refuseSink(sink, "Spark can hand the client only rows that never change").Instead("write the result to an upsert Kafka topic, or use a window")
	case l.options.Detach:
		l.refuseSink(sink, "this process delivers its rows, so the job cannot be detached").Instead("run it without --detach")
	}
	w.rows = rel.Select(w.rows, rel.As(packed(sink.Schema), RowColumn), rel.As("unix_millis(current_timestamp())", BatchColumn))
	w.format, w.path, w.partitions = "parquet", l.folder("outbox", safeName(sink.Name)), []string{BatchColumn}
	w.options = map[string]string{"maxRecordsPerFile": strconv.Itoa(PageRows)}
	return w
}

// stage ends a query at the input of a revising step, and starts another from
// its files. Spark runs windows and joins of streams only in append mode.
func (l *lowering) stage(step, input plan.Node) table {
	t, name := l.table(input), step.Props().Label
	path := l.folder("stage", name)
	q := &Query{Name: l.plan.Name + ":" + name, After: t.stages}
	l.streamWrite(q, "stage-"+name, input, writer{rows: t.Relation, format: "parquet", path: path})
	l.program.Queries = append(l.program.Queries, q)
	l.program.note("On Spark, the input of %s passes through files in the job's state, which stay until the job is dropped.", step.Describe())
	if l.options.Detach && q.Stream.GetAvailableNow() {
		l.refuse(step, "its input is a query of its own, which this process must see to its end").Instead("run it without --detach")
	}
	return table{Relation: ReadOwn("parquet", path, dialect.Schema(input.Props().Schema), true), stages: []*Query{q}}
}

func batchWrite(w writer) *pb.WriteOperation {
	write := &pb.WriteOperation{Input: w.rows, Mode: pb.SaveMode_SAVE_MODE_APPEND, Options: w.options, PartitioningColumns: w.partitions}
	if w.format != "" {
		write.Source = &w.format
	}
	if w.path != "" {
		write.Destination = &pb.WriteOperation_Path{Path: w.path}
	}
	if w.table != "" {
		table := &pb.SaveTable{TableName: w.table, SaveMethod: pb.TableSaveMethod_TABLE_SAVE_METHOD_SAVE_AS_TABLE}
		write.Destination = &pb.WriteOperation_Table{Table: table}
	}
	return write
}

func (l *lowering) streamWrite(q *Query, checkpoint string, input plan.Node, w writer) {
	write := &pb.WriteStream{
		Input: w.rows, QueryName: q.Name, Format: w.format, PartitioningColumnNames: w.partitions, OutputMode: "append",
		Options: merged(w.options, []backends.Setting{{Key: "checkpointLocation", Value: l.folder(CheckpointFolder, checkpoint)}}),
		Trigger: &pb.WriteStream_ProcessingTimeInterval{ProcessingTimeInterval: millis(cmp.Or(l.options.Trigger, defaultTrigger))},
	}
	if input.Props().Updating {
		write.OutputMode = "update"
	}
	if l.options.Mode == backends.Once || !slices.ContainsFunc(l.plan.Steps, endless) {
		write.Trigger = &pb.WriteStream_AvailableNow{AvailableNow: true}
	}
	if w.path != "" {
		write.Destination = &pb.WriteStream_Path{Path: w.path}
	}
	if w.table != "" {
		write.Destination = &pb.WriteStream_TableName{TableName: w.table}
	}
	q.Input, q.Stream, q.Identity = w.rows, write, l.identity(input, w)
}

// endless reports whether a step is a stream that does not end by itself.
func endless(step plan.Node) bool {
	switch n := step.(type) {
	case *plan.Extension:
		return n.Stream
	case *plan.Source:
		_, rows := n.Connector.(connectors.Rows)
		_, records := n.Connector.(arrowio.Records)
		return !n.Complete && !rows && !records
	}
	return false
}

// identity digests what a checkpoint holds by position: the query's streams and
// stateful steps, in order. A file sink's own log is tied to the checkpoint too.
func (l *lowering) identity(input plan.Node, w writer) string {
	steps := plan.Walk(input)
	var parts []string
	for _, step := range steps {
		if source, ok := step.(*plan.Source); ok && !source.Complete {
			parts = append(parts, source.Name, source.Connector.Kind(), l.clocks[source])
		}
	}
	for _, fingerprint := range (&plan.Plan{Steps: steps}).Fingerprints() {
		parts = append(parts, fingerprint.Hash)
	}
	if !strings.HasPrefix(w.path, JobFolder(l.server.State, l.plan.Name)+"/") { // the state may be moved as a whole
		parts = append(parts, w.path)
	}
	return digest(fmt.Sprintf("%q %q", parts, w.table))
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}

var plainName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,99}$`)

// safeName returns a folder's name that differs for different names on any file system.
func safeName(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return "x." + digest(name)
}
