package conformance

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	_ "github.com/egret/egret"
	"github.com/egret/egret/backends"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/connectors/arrowio"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/op"
)

// boundedCases returns the table of every bounded case, alone and over no more rows than it must have.
func boundedCases(backend string) []expr.Table {
	var tables []expr.Table
	for _, g := range scalarGroups() {
		for _, c := range g.cases {
			tables = append(tables, g.table(g.inputs()[0]).Select(c.output("v", nil)))
		}
	}
	for _, g := range aggregateGroups() {
		for _, c := range g.cases {
			tables = append(tables, g.query([]scalar{c}))
		}
	}
	for _, g := range []relationGroup{ranks(), native(backend)} {
		for _, c := range g.cases {
			tables = append(tables, c.table)
		}
	}
	return tables
}

func TestEveryOperationHasACase(t *testing.T) {
	used := map[*op.Op]bool{}
	for _, table := range boundedCases("any") {
		eachCall(table, func(call *plan.Expr) { used[call.Op] = true })
	}
	for _, o := range op.All() {
		if !used[o] {
			t.Errorf("no case uses %s", o)
		}
	}
}

const (
	supportPage = "../../docs/support.md"
	marker      = "<!-- The rest is generated: EGRET_UPDATE=1 go test ./backends/conformance -run SupportMatrix -->\n"
)

func TestSupportMatrix(t *testing.T) {
	page, err := os.ReadFile(supportPage)
	if err != nil {
		t.Fatal(err)
	}
	head, _, _ := strings.Cut(string(page), marker)
	var m matrix
	m.WriteString(head + marker)
	m.operations()
	m.relations()
	m.streams()
	m.sources()
	m.sinks()
	if os.Getenv("EGRET_UPDATE") == "1" {
		err = os.WriteFile(supportPage, []byte(m.String()), 0o644)
	} else if diff := cmp.Diff(string(page), m.String()); diff != "" {
		err = fmt.Errorf("docs/support.md is out of date; run this test with EGRET_UPDATE=1 (-page +code):\n%s", diff)
	}
	if err != nil {
		t.Error(err)
	}
}

type matrix struct{ strings.Builder }

func (m *matrix) table(heading, intro string, columns ...string) {
	columns = append(columns, backends.Names()...)
	fmt.Fprintf(m, "\n## %s\n\n%s\n\n| %s |\n%s|\n", heading, intro, strings.Join(columns, " | "), strings.Repeat("|---", len(columns)))
}

func (m *matrix) row(cell func(backends.Profile) string, cells ...string) {
	for _, backend := range backends.Names() {
		cells = append(cells, cell(backends.Profile{Backend: backend, State: "/state"}))
	}
	fmt.Fprintf(m, "| %s |\n", strings.Join(cells, " | "))
}

func verdict(_ *backends.Compiled, err error) string {
	if err != nil {
		return "**no**"
	}
	return "yes"
}

func words(name string) string { return strings.ReplaceAll(name, "_", " ") }

// operations counts an operation as supported for a kind of operand if some case that has that call compiles.
func (m *matrix) operations() {
	supported := map[string]map[*op.Op]map[string]bool{}
	for _, backend := range backends.Names() {
		ops, s := map[*op.Op]map[string]bool{}, suite{Backend: Backend{Profile: backends.Profile{Backend: backend}}}
		for _, table := range boundedCases(backend) {
			_, err := s.compile(table)
			eachCall(table, func(call *plan.Expr) {
				var kind string
				if len(call.Args) > 0 {
					kind = call.Args[0].Type.Kind().String()
				}
				if ops[call.Op] == nil {
					ops[call.Op] = map[string]bool{}
				}
				ops[call.Op][kind] = ops[call.Op][kind] || err == nil
			})
		}
		supported[backend] = ops
	}
	m.table("Operations", "Every method of a value is one of these or is built from them. An operation gives NULL for a NULL operand\n"+
		"unless its meaning says otherwise.", "Operation", "Meaning")
	for _, o := range op.All() {
		m.row(func(p backends.Profile) string {
			kinds := supported[p.Backend][o]
			refused := slices.DeleteFunc(slices.Sorted(maps.Keys(kinds)), func(kind string) bool { return kinds[kind] })
			switch len(refused) {
			case len(kinds):
				return "**no**"
			case 0:
				return "yes"
			}
			return "**not of " + strings.Join(refused, ", ") + "**"
		}, "`"+o.Name+"`", strings.NewReplacer("*", `\*`, "$", `\$`).Replace(o.Meaning))
	}
}

func (m *matrix) relations() {
	m.table("Bounded tables", "Each row is a group of the suite's cases. A cell names those that the backend refuses.", "Cases")
	for _, g := range relationGroups() {
		m.row(func(p backends.Profile) string {
			var refused []string
			for _, c := range g.cases {
				if _, err := (&suite{Backend: Backend{Profile: p}}).compile(c.table); err != nil {
					refused = append(refused, words(c.name))
				}
			}
			if refused == nil {
				return "yes"
			}
			return "**not " + strings.Join(refused, ", ") + "**"
		}, g.name)
	}
}

func (m *matrix) streams() {
	m.table("Streams", "Each row is a job from Kafka to Kafka in [cases_streams.go](../backends/conformance/cases_streams.go) or\n"+
		"[cases_watermarks.go](../backends/conformance/cases_watermarks.go). A result that is revised goes to an upsert topic.", "Group", "Case")
	for _, g := range streamGroups() {
		for _, c := range g.cases {
			m.row(func(p backends.Profile) string { return verdict(g.compile(p, c)) }, words(g.name), words(c.name))
		}
	}
}

var (
	topic    = connectors.Kafka{Topic: "t"}
	upserts  = connectors.Kafka{Topic: "t", Upsert: true, Key: []string{"k"}}
	debezium = connectors.Debezium{Key: []string{"k"}}
)

func inTopic(format connectors.Format) connectors.Kafka {
	return connectors.Kafka{Topic: "t", Format: format}
}

func inFiles(format connectors.Format) connectors.Files {
	return connectors.Files{Path: "/data", Format: format}
}

// modes compiles a job as a stream and as a batch.
func modes(p backends.Profile, job expr.Job) (stream, batch *backends.Compiled) {
	stream, _ = backends.Compile(job, p, backends.RunOptions{})
	batch, _ = backends.Compile(job, p, backends.RunOptions{Mode: backends.Batch})
	return stream, batch
}

func (m *matrix) sources() {
	m.table("Sources", "[Connectors](connectors.md) has their settings.", "Source")
	source := func(name string, connector connectors.Source) {
		t := expr.CreateSource("in", connector, key)
		m.row(func(p backends.Profile) string {
			out := topic
			if out.Upsert = connector.Reads().Updating; out.Upsert {
				out = upserts
			}
			switch stream, batch := modes(p, expr.NewJob("j", expr.CreateSink("out", t, out))); {
			case stream != nil && batch != nil:
				return "yes"
			case stream != nil:
				return "stream only"
			case batch != nil:
				return "batch only"
			}
			return "**no**"
		}, name)
	}
	source("Kafka, JSON", topic)
	source("Kafka, CSV", inTopic(connectors.CSV{}))
	source("Kafka, raw", inTopic(connectors.Raw{}))
	source("Kafka, upserts", upserts)
	source("Kafka, Debezium", inTopic(debezium))
	source("Files, JSON", inFiles(connectors.JSON{}))
	source("Files, CSV", inFiles(connectors.CSV{}))
	source("Files, text", inFiles(connectors.Text{}))
	source("Files, Parquet", inFiles(connectors.Parquet{}))
	source("Files, ORC", inFiles(connectors.ORC{}))
	source("Files, Debezium", inFiles(debezium))
	source("Catalog table", connectors.Table{Name: "t"})
	source("Rows in memory", connectors.Rows{Rows: rowsOf(schemaOf([]expr.Column{key}), each("a")), Stream: true})
}

func (m *matrix) sinks() {
	m.table("Sinks", "A cell gives the guarantee of a stream from Kafka. Files are on a local path here; a backend's page covers object stores.", "Sink")
	sink := func(name string, connector connectors.Sink) {
		t := expr.CreateSource("in", topic, key)
		if connector.Writes().Upsert {
			t = t.GroupBy(key).Agg(expr.Count().As("n"))
		}
		m.row(func(p backends.Profile) string {
			switch stream, batch := modes(p, expr.NewJob("j", expr.CreateSink("out", t, connector))); {
			case stream != nil:
				return string(stream.Program.Guarantee("out"))
			case batch != nil:
				return "batch only"
			}
			return "**no**"
		}, name)
	}
	sink("Kafka, JSON", topic)
	sink("Kafka, CSV", inTopic(connectors.CSV{}))
	sink("Kafka, raw", inTopic(connectors.Raw{}))
	sink("Kafka, upserts", upserts)
	sink("Files, JSON", inFiles(connectors.JSON{}))
	sink("Files, CSV", inFiles(connectors.CSV{}))
	sink("Files, text", inFiles(connectors.Text{}))
	sink("Files, Parquet", inFiles(connectors.Parquet{}))
	sink("Files, ORC", inFiles(connectors.ORC{}))
	sink("Catalog table", connectors.Table{Name: "t"})
	sink("Catalog table, upserts", connectors.Table{Name: "t", Upsert: true})
	sink("PostgreSQL", connectors.Postgres{Database: "d", Table: "t", Username: "u"})
	sink("PostgreSQL, upserts", connectors.Postgres{Database: "d", Table: "t", Username: "u", Upsert: true})
	sink("Go callback", arrowio.Callback{Handle: func(context.Context, arrowio.Batch) error { return nil }})
	sink("Console", connectors.Console{})
}
