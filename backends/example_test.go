package backends_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
)

// Kinesis is a source that Egret does not have.
type Kinesis struct {
	ARN    string `config:"arn"`
	Region string `config:"region"`
}

func (Kinesis) Kind() string            { return "kinesis" }
func (Kinesis) Reads() connectors.Reads { return connectors.Reads{} }

func (k Kinesis) SourceFor(backend string) (connectors.Source, error) {
	if backend != "flink" {
		return nil, errors.New("only flink reads " + k.ARN + " in " + k.Region)
	}
	return connectors.Native{Backend: backend, Name: "kinesis", Options: connectors.Options{
		{Backend: backend, Key: "stream.arn", Value: k.ARN},
		{Backend: backend, Key: "aws.region", Value: k.Region},
		{Backend: backend, Key: "format", Value: "json"},
	}}, nil
}

func init() { backends.RegisterConnector(Kinesis{}) }

func ExampleRegisterConnector() {
	clicks := expr.CreateSource("clicks", Kinesis{ARN: "clicks"}, col.String("page"))
	job := expr.NewJob("copy", expr.CreateSink("out", clicks, connectors.Console{}))

	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "egret.yaml")
	_ = os.WriteFile(file, []byte(`profiles: {eu: {backend: mock, sources: {clicks: {kinesis: {region: eu-west-1}}}}}`), 0o600)

	config, _ := backends.LoadConfig(file)
	profile, _ := config.Profile("eu")
	_, err := backends.Compile(job, profile, backends.RunOptions{})
	fmt.Println(err)
	// Output:
	// source "clicks" (kinesis): only flink reads clicks in eu-west-1
	// mock cannot run this job
}

func ExampleCompile() {
	page := col.String("page")
	views := expr.CreateSource("clicks", connectors.Kafka{Topic: "clicks"}, page).GroupBy(page).Agg(expr.Count().As("views"))
	job := expr.NewJob("views", expr.CreateSink("out", views, connectors.Kafka{Topic: "views", Upsert: true}))

	// The backend "strict" stands for one that cannot revise a row.
	_, err := backends.Compile(job, backends.Profile{Backend: "strict"}, backends.RunOptions{})
	if unsupported, ok := errors.AsType[*backends.UnsupportedError](err); ok {
		fmt.Println("refused:", errors.Is(err, backends.ErrRefused), "but runs on", unsupported.Others)
	}
	// Output: refused: true but runs on [mock]
}
