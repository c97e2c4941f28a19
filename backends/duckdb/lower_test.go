package duckdb_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/egret/egret/backends"
	_ "github.com/egret/egret/backends/duckdb"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/egrettest/golden"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
)

func TestConnectorPrograms(t *testing.T) {
	key, label := col.Int32("key"), col.String("label")
	changes := expr.CreateSource("changes", connectors.Kafka{
		Topic: "changes", Format: connectors.Debezium{Key: []string{"key"}}, Username: "app", Password: connectors.SecretText("hunter2"),
	}, key, label)
	log := expr.CreateSource("log", connectors.Files{Path: "in", Format: connectors.CSV{}}, key, label)
	golden.Check(t, expr.NewJob("connectors",
		expr.CreateSink("latest", changes, connectors.Kafka{Topic: "latest", Upsert: true}),
		expr.CreateSink("table", changes, connectors.Postgres{Table: "latest", Upsert: true}),
		expr.CreateSink("files", log, connectors.Files{Path: "out", Format: connectors.CSV{}, PartitionBy: []string{"key"}}),
	), golden.Backends("duckdb"))
}

func TestTheOrderOfRowsIsNoSetting(t *testing.T) {
	job := expr.NewJob("job", expr.CreateSink("out", expr.CreateSource("in", connectors.Files{Path: "in"}, col.String("a")), connectors.Discard{}))
	_, err := backends.Compile(job, backends.Profile{Settings: map[string]string{"Preserve_Insertion_Order": "false"}}, backends.RunOptions{})
	if !errors.Is(err, backends.ErrRefused) || !strings.Contains(err.Error(), "order of rows") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestRefusals(t *testing.T) {
	files, discard := connectors.Files{Path: "in"}, connectors.Discard{}
	for want, c := range map[string]struct {
		source  connectors.Source
		sink    connectors.Sink
		options backends.RunOptions
	}{
		"cannot be detached":       {files, discard, backends.RunOptions{Detach: true}},
		"only local files":         {source: connectors.Files{Path: "s3://bucket/in"}, sink: discard},
		"no ORC format":            {source: files, sink: connectors.Files{Path: "out", Format: connectors.ORC{}}},
		"does not write debezium":  {source: files, sink: connectors.Kafka{Topic: "out", Format: connectors.Debezium{}}},
		"fills one column":         {source: connectors.Kafka{Topic: "in", Format: connectors.Raw{}}, sink: discard},
		"holds one column":         {source: files, sink: connectors.Files{Path: "out", Format: connectors.Text{}}},
		"takes no raw option":      {source: connectors.Files{Path: "in", Options: connectors.Options{{Backend: "duckdb", Key: "x"}}}, sink: discard},
		"has no native connector":  {source: connectors.Native{Backend: "duckdb", Name: "x"}, sink: discard},
		"keeps no log":             {source: connectors.Table{Name: "t", Upsert: true, Key: []string{"a"}}, sink: discard},
		"leaves none for the file": {source: files, sink: connectors.Files{Path: "out", PartitionBy: []string{"a", "b"}}},
		"give them a count":        {connectors.Generated{}, discard, backends.RunOptions{Mode: backends.Once}},
	} {
		job := expr.NewJob("job", expr.CreateSink("out", expr.CreateSource("in", c.source, col.String("a"), col.String("b")), c.sink))
		if _, err := backends.Compile(job, backends.Profile{}, c.options); !errors.Is(err, backends.ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal that says %q", err, want)
		}
	}
}
