package connect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/anypb"
)

// namePlugins adds to Spark's complaint of an extension that no plugin takes
// what Spark leaves out: which messages of the request those may be.
func namePlugins(err error, request proto.Message) error {
	if failure, ok := errors.AsType[*Error](err); !ok || !strings.Contains(failure.Root().Message, "No handler found for extension") {
		return err
	}
	var names []string
	walk := protorange.Options{Stable: true, Resolver: (*protoregistry.Types)(nil)} // not into the messages themselves
	_ = walk.Range(request.ProtoReflect(), func(path protopath.Values) error {
		if message, ok := path.Index(-1).Value.Interface().(protoreflect.Message); ok {
			if packed, ok := message.Interface().(*anypb.Any); ok && !slices.Contains(names, string(packed.MessageName())) {
				names = append(names, string(packed.MessageName()))
			}
		}
		return nil
	}, nil)
	return fmt.Errorf("the Spark server has no plugin for %s; start it with the plugin's jar, and its class in spark.connect.extensions.relation.classes, .expression.classes or .command.classes: %w",
		strings.Join(names, " or for "), err)
}
