package lower

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/pb"
	"github.com/egret/egret/backends/spark/internal/rel"
	"github.com/egret/egret/compile/plan"
)

// Program is a job as Spark Connect messages.
type Program struct {
	// Stream is clear for a batch.
	Stream   bool
	Settings map[string]string
	Jars     []Jar
	// Inputs are written, once, before a stream first starts.
	Inputs []*pb.WriteOperation
	// Setup defines functions and views, in order.
	Setup []*pb.Command
	// Queries come after those that they read from.
	Queries []*Query

	// Checks must pass before anything is created.
	Checks []Check
	// Folders are the file sources whose [Layout] matters.
	Folders []Folder
	// Skipped has, for each bounded source that skips bad records, their count.
	Skipped []*pb.Relation

	notes []string
}

// Jar is a file for the session's class path.
type Jar struct {
	Name string
	// Read is called when the job starts.
	Read func() ([]byte, error)
}

// Query computes one sink, or one stage between two streaming queries.
type Query struct {
	Name string
	// Sink is nil for a stage.
	Sink  *plan.Sink
	Input *pb.Relation
	// Stream or Batch writes Input. With neither, the client reads it.
	Stream *pb.WriteStream
	Batch  *pb.WriteOperation
	// Outbox is the folder from which the client delivers a stream's batches.
	Outbox string
	// After lists the stages that this query reads.
	After []*Query
	// Scans says how often the query reads each of its streams, in the order of their first use.
	Scans []int64
	// Identity covers what the query's checkpoint depends on.
	Identity string

	guarantee backends.Guarantee
}

// Check is a cheap query that fails when a job could not work.
type Check struct {
	// What names the thing checked, for messages.
	What     string
	Relation *pb.Relation
}

// OutMetric is the name under which a streaming query counts the rows that reach
// its sink. Each other name counts the skipped records of a source.
const OutMetric = "out"

// IsInput reports whether a source that Spark describes is one of the job's, and
// not a stage or the ticks of processing time.
func IsInput(job, description string) bool {
	return !strings.Contains(description, "/"+job+"/stage/") && !strings.HasPrefix(description, "RateStreamV2[rowsPerSecond=1, rampUpTimeSeconds=0, numPartitions=1")
}

// Guarantee implements [backends.Program].
func (p *Program) Guarantee(sink string) backends.Guarantee {
	for _, q := range p.Queries {
		if q.Sink != nil && q.Sink.Name == sink {
			return q.guarantee
		}
	}
	return backends.BestEffort
}

// Notes implements [backends.Program].
func (p *Program) Notes() []string { return p.notes }

// String implements [backends.Program].
func (p *Program) String() string { return rel.Print(p.print) }

func (p *Program) print(t *rel.Text) {
	t.Block("set", func() { t.Options(p.Settings) })
	section := func(heading string, body func()) {
		t.Line("")
		t.Block(heading, body)
	}
	for _, jar := range p.Jars {
		section("add jar "+jar.Name, func() {})
	}
	for _, input := range p.Inputs {
		section("before the first start", func() { printBatch(t, input) })
	}
	for _, command := range p.Setup {
		if view := command.GetCreateDataframeView(); view != nil {
			section("view "+rel.Ident(view.Name), func() { t.Relation(view.Input) })
		} else if function := command.GetRegisterFunction(); function != nil {
			section("function "+rel.Ident(function.FunctionName), func() {
				t.Line("class %s returns %s", function.JavaUdf.GetClassName(), function.JavaUdf.GetOutputType().GetUnparsed().GetDataTypeString())
			})
		}
	}
	for _, q := range p.Queries {
		section(fmt.Sprintf("query %q", q.Name), func() { q.print(t) })
	}
}

func (q *Query) print(t *rel.Text) {
	switch {
	case q.Batch != nil:
		printBatch(t, q.Batch)
		return
	case q.Stream == nil:
		t.Relation(q.Input)
	default:
		t.Relation(q.Input)
		t.Block(strings.TrimSpace("write stream "+q.Stream.Format), func() {
			printDestination(t, q.Stream.GetPath(), q.Stream.GetTableName(), q.Stream.PartitioningColumnNames)
			t.Line("output mode %s", q.Stream.OutputMode)
			if q.Stream.GetAvailableNow() {
				t.Line("trigger available now")
			} else {
				t.Line("trigger every %s", q.Stream.GetProcessingTimeInterval())
			}
			t.Options(q.Stream.Options)
		})
	}
	if q.Delivers() {
		t.Line("deliver to the client's %s", q.Sink.Connector.Kind())
	}
}

// Delivers reports whether the rows reach the sink by way of the client.
func (q *Query) Delivers() bool { return q.Outbox != "" || (q.Stream == nil && q.Batch == nil) }

func printBatch(t *rel.Text, write *pb.WriteOperation) {
	t.Relation(write.Input)
	t.Block(strings.TrimSpace("write "+write.GetSource()), func() {
		printDestination(t, write.GetPath(), write.GetTable().GetTableName(), write.PartitioningColumns)
		t.Line("mode %s", strings.ToLower(strings.TrimPrefix(write.Mode.String(), "SAVE_MODE_")))
		t.Options(write.Options)
	})
}

func printDestination(t *rel.Text, path, table string, partitions []string) {
	if path != "" {
		t.Line("path %q", path)
	}
	if table != "" {
		t.Line("table %s", table)
	}
	if len(partitions) > 0 {
		t.Line("partition by %s", strings.Join(idents(partitions), ", "))
	}
}

// merged returns options with raw ones laid over them. Spark ignores the letter
// case of an option's key.
func merged(options map[string]string, raw []backends.Setting) map[string]string {
	out := map[string]string{}
	maps.Copy(out, options)
	for _, setting := range raw {
		maps.DeleteFunc(out, func(key, _ string) bool { return strings.EqualFold(key, setting.Key) })
		out[setting.Key] = setting.Value
	}
	return out
}

func (p *Program) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.notes, note) {
		p.notes = append(p.notes, note)
	}
}
