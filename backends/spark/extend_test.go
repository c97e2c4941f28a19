package spark_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/egret/egret/backends"
	extend "github.com/egret/egret/backends/spark"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/op"
	"github.com/egret/egret/expr/types"
	"github.com/egret/egret/internal/enginetest"
)

func TestAJavaFunctionRunsInAStream(t *testing.T) {
	t.Parallel()
	ctx, backend, dir := enginetest.Context(t), spark(t), t.TempDir()
	jar := filepath.Join(dir, "shout.jar")
	for _, command := range [][]string{
		{"javac", "-proc:none", "-cp", filepath.Join(enginetest.SparkHome(t), "jars", "*"), "-d", dir, "testdata/Shout.java"},
		{"jar", "cf", jar, "-C", dir, "Shout.class"},
	} {
		if output, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	shout := &op.Function{
		Name: "shout", Params: []types.Type{types.String, types.Int64}, Result: types.String,
		Implementations: []op.Implementation{extend.JavaFunction("Shout", jar)},
	}

	in, name := folder(t, "1.json", event(0, "hey", 3)), enginetest.Name(t)
	var out collector
	shouted := expr.CreateSource("in", connectors.Files{Path: in}, id, key).Select(id, key.Set(expr.Native[expr.Str](shout, key, id)))
	dropLater(t, backend, name)
	_, err := backend.Start(ctx, job(name, shouted, out.sink()), backends.RunOptions{})
	must(t, err)
	out.await(t, 1)
	add(t, in, "2.json", event(1, "you", 1)+`{"id":2}`)
	same(t, out.await(t, 3), `3 "hey!!!"`, `1 "you!"`, `2 NULL`)
}

func TestExtensionsThatCannotBeLoweredAreRefused(t *testing.T) {
	rows := expr.CreateSource("rows", connectors.Generated{Count: 1}, id)
	other := rows.View()
	call := func(implementation op.Implementation, operand expr.Value) expr.Num {
		function := &op.Function{Name: "f", Params: []types.Type{types.Int64}, Result: types.Int64, Implementations: []op.Implementation{implementation}}
		return expr.Native[expr.Num](function, operand)
	}
	plugin := extend.Expression(func([][]byte) (proto.Message, error) { return &emptypb.Empty{}, nil })
	failing := extend.Relation(func(*extend.Builder) (proto.Message, error) { return nil, errors.New("no message") })
	for want, table := range map[string]expr.Table{
		"extension mine: no message": expr.Extension{Name: "mine", Columns: []expr.Column{id}, Implementations: []op.Implementation{failing}}.Table(),
		"needs a class":              rows.Select(call(extend.JavaFunction("", "f.jar"), id).As("v")),
		"in an earlier Mutate":       rows.Join(other, call(plugin, id.Of(rows)).Lt(id.Of(other))).Select(id.Of(rows)),
	} {
		_, err := backends.Compile(job("j", table, connectors.Discard{}), backends.Profile{Backend: "spark"}, backends.RunOptions{})
		mentions(t, err, want)
	}
}
