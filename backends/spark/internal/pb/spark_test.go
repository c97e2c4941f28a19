package pb

import (
	"archive/zip"
	"io"
	"path/filepath"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/egret/egret/internal/enginetest"
)

func installedService(t *testing.T) protoreflect.ServiceDescriptor {
	t.Helper()
	jars, err := filepath.Glob(filepath.Join(enginetest.SparkHome(t), "jars", "spark-connect_2.13-*.jar"))
	if err != nil || len(jars) != 1 {
		t.Fatalf("found the jars %q: %v", jars, err)
	}
	jar, err := zip.OpenReader(jars[0])
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = jar.Close() })
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{
		Accessor: func(name string) (io.ReadCloser, error) { return jar.Open(name) },
	})}
	files, err := compiler.Compile(t.Context(), "spark/connect/base.proto")
	if err != nil {
		t.Fatal(err)
	}
	return files[0].Services().ByName("SparkConnectService")
}

func TestMessagesMatchTheInstalledSpark(t *testing.T) {
	service := installedService(t)
	c := comparison{t: t, seen: map[[2]protoreflect.FullName]bool{}, ours: map[protoreflect.FullName]bool{}}
	for method, messages := range map[protoreflect.Name][2]proto.Message{
		"ExecutePlan":       {&ExecutePlanRequest{}, &ExecutePlanResponse{}},
		"ReattachExecute":   {&ReattachExecuteRequest{}, &ExecutePlanResponse{}},
		"ReleaseExecute":    {&ReleaseExecuteRequest{}, &ReleaseExecuteResponse{}},
		"ReleaseSession":    {&ReleaseSessionRequest{}, &ReleaseSessionResponse{}},
		"AnalyzePlan":       {&AnalyzePlanRequest{}, &AnalyzePlanResponse{}},
		"Config":            {&ConfigRequest{}, &ConfigResponse{}},
		"AddArtifacts":      {&AddArtifactsRequest{}, &AddArtifactsResponse{}},
		"FetchErrorDetails": {&FetchErrorDetailsRequest{}, &FetchErrorDetailsResponse{}},
	} {
		theirs := service.Methods().ByName(method)
		c.message(messages[0].ProtoReflect().Descriptor(), theirs.Input())
		c.message(messages[1].ProtoReflect().Descriptor(), theirs.Output())
	}
	for _, file := range []protoreflect.FileDescriptor{File_egret_spark_service_proto, File_egret_spark_commands_proto, File_egret_spark_relations_proto} {
		for i := range file.Messages().Len() {
			if name := file.Messages().Get(i).FullName(); !c.ours[name] {
				t.Errorf("%s is part of no call", name)
			}
		}
	}
}

type comparison struct {
	t    *testing.T
	seen map[[2]protoreflect.FullName]bool
	ours map[protoreflect.FullName]bool
}

func (c comparison) message(ours, theirs protoreflect.MessageDescriptor) {
	pair := [2]protoreflect.FullName{ours.FullName(), theirs.FullName()}
	if c.seen[pair] {
		return
	}
	c.seen[pair], c.ours[ours.FullName()] = true, true
	for i := range ours.Fields().Len() {
		field := ours.Fields().Get(i)
		other := theirs.Fields().ByNumber(field.Number())
		switch {
		case other == nil || other.Name() != field.Name() || other.Kind() != field.Kind() || other.Cardinality() != field.Cardinality():
			c.t.Errorf("%s = %d is not a field of %s", field.FullName(), field.Number(), theirs.FullName())
		case field.Message() != nil:
			c.message(field.Message(), other.Message())
		case field.Enum() != nil:
			c.enum(field.Enum(), other.Enum())
		}
	}
}

func (c comparison) enum(ours, theirs protoreflect.EnumDescriptor) {
	for i := range ours.Values().Len() {
		value := ours.Values().Get(i)
		if other := theirs.Values().ByNumber(value.Number()); other == nil || other.Name() != value.Name() {
			c.t.Errorf("%s = %d is not a value of %s", value.FullName(), value.Number(), theirs.FullName())
		}
	}
}
