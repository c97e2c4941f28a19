package flink_test

import (
	"fmt"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

func ExampleJavaFunction() {
	url := col.String("url")
	host := &op.Function{
		Name: "host", Params: []types.Type{types.String}, Result: types.String,
		Implementations: []op.Implementation{flink.JavaFunction("com.example.Host", "s3://jobs/functions.jar")},
	}
	hosts := expr.CreateSource("clicks", connectors.Kafka{Topic: "clicks"}, url).
		Select(expr.Native[expr.Str](host, url).As("host"))

	job := expr.NewJob("hosts", expr.CreateSink("hosts", hosts, connectors.Kafka{Topic: "hosts"}))
	compiled, err := backends.Compile(job, backends.Profile{Backend: "flink"}, backends.RunOptions{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(strings.Split(compiled.Program.String(), "\n\n")[1])
	// Output:
	// CREATE TEMPORARY SYSTEM FUNCTION `user_host` AS 'com.example.Host' LANGUAGE JAVA
	// USING JAR 's3://jobs/functions.jar';
}
