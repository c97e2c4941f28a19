package explain_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/internal/explain"
	"github.com/egret/egret/internal/mockdriver"
)

func init() { backends.Register(&mockdriver.Driver{Called: "mock"}) }

func compile(t *testing.T, sinks ...expr.Sink) *backends.Compiled {
	t.Helper()
	compiled, err := backends.Compile(expr.NewJob("j", sinks...), backends.Profile{Backend: "mock"}, backends.RunOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func TestTree(t *testing.T) {
	at := col.Time("at")
	source := func(name string) expr.Table {
		return expr.CreateSource(name, connectors.Kafka{Topic: name}, at).Watermark(at, time.Second)
	}
	both := source("web").Union(source("app"))
	got := explain.Tree(compile(t,
		expr.CreateSink("minutes", both.Tumble(at, time.Minute).GroupBy().Agg(expr.Count().As("n")), connectors.Files{Path: "out"}),
		expr.CreateSink("totals", both.GroupBy(at).Agg(expr.Count().As("n")), connectors.Kafka{Topic: "totals", Upsert: true}),
	))
	want := `job j on mock, mode stream

● sink minutes (files)
│   append; delivery: at least once
● aggregate_1: aggregate n = count_rows() per window_start, window_end
│   append-only stream; emits on window close; state: bounded; from here
│   columns: window_start time not null, window_end time not null, n int64 not null
● window_1: tumble 1m0s on at
│   append-only stream; from here
│   columns: at time not null, window_start time not null, window_end time not null
● union_1: union of 2
│   append-only stream; watermark on at; from here
│   columns: at time not null
├─● source_1: source web (kafka), watermark at - 1s
│     append-only stream; watermark on at; from here
│     columns: at time not null
└─● source_2: source app (kafka), watermark at - 1s
      append-only stream; watermark on at; from here
      columns: at time not null

● sink totals (kafka)
│   upsert by at; delivery: at least once
● aggregate_2: aggregate n = count_rows() per at
│   updating stream by at; state: grows without end; from here
│   columns: at time not null, n int64 not null
● union_1, as above

warning: here: the state of aggregate_2 (aggregate n = count_rows() per at) grows without end; unless its keys are few, bound it with a window or a time limit, or use Job.ExpireState
note: nothing is computed
`
	if diff := cmp.Diff(want, regexp.MustCompile(`\S*explain_test.go:\d+`).ReplaceAllString(got, "here")); diff != "" {
		t.Error(diff)
	}
}

func TestUsersTextStaysTextInADiagram(t *testing.T) {
	const name = "\"] --> x[\"<img src=x>`*a* _b_ fa:fa-user $$c$$ %% #quot; &amp;\n"
	table := expr.CreateSource("in", connectors.Kafka{Topic: "in"}, col.String(name))
	diagram := explain.Mermaid(compile(t, expr.CreateSink("out", table, connectors.Console{})))
	labels := regexp.MustCompile(`(?m)^  \w+[\[(]"(.*)"[\])]$`).FindAllStringSubmatch(diagram, -1)
	if len(labels) != 2 || strings.Count(diagram, "-->") != 1 {
		t.Fatalf("want two boxes and one arrow in\n%s", diagram)
	}
	for _, label := range labels {
		if text := regexp.MustCompile(`</?b>|<br>|#\d+;`).ReplaceAllString(label[1], ""); strings.ContainsAny(text, "\"<>`*_:$%#&[]\\") {
			t.Errorf("markup is left in %s", label[1])
		}
	}
}
