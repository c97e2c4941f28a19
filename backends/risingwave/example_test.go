package risingwave_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
)

func ExampleJavaScript() {
	initials := &op.Function{
		Name: "initials", Params: []types.Type{types.String}, Result: types.String,
		Implementations: []op.Implementation{
			risingwave.JavaScript(`return name?.split(" ").map(word => word[0]).join("") ?? null`, "name"),
		},
	}
	name := col.String("name")
	people := expr.CreateSource("people", connectors.Table{Name: "people", Bounded: true}, name)
	job := expr.NewJob("initials", expr.CreateSink("out", people.Select(name.Set(expr.Native[expr.Str](initials, name))), connectors.Console{}))

	compiled, err := backends.Compile(job, backends.Profile{Backend: risingwave.Name}, backends.RunOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Split(compiled.Program.String(), "\n\n")[1])
	// Output:
	// CREATE FUNCTION udf_initials("name" TEXT) RETURNS TEXT LANGUAGE javascript AS 'export function udf_initials(name) {
	// return name?.split(" ").map(word => word[0]).join("") ?? null
	// }';
}
