package spark_test

import (
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/spark/internal/lower"
	"github.com/egret/egret/internal/quotetest"
)

// parsedFields are the fields of Spark Connect that Spark reads as SQL.
var parsedFields = map[protoreflect.Name]bool{
	"expression": true, "query": true, "schema": true, "unparsed_identifier": true, "table_name": true, "event_time": true,
}

func FuzzTextStaysTextInAProgram(f *testing.F) {
	quotetest.Fuzz(f, "spark", quotetest.Rules{Quotes: "'\"`", Backslashes: true}, func(program backends.Program) (sql, texts []string) {
		var messages []proto.Message
		for _, command := range program.(*lower.Program).Setup {
			messages = append(messages, command)
		}
		for _, query := range program.(*lower.Program).Queries {
			messages = append(messages, query.Input, query.Stream, query.Batch)
		}
		for _, message := range messages {
			_ = protorange.Range(message.ProtoReflect(), func(values protopath.Values) error { // it returns only what this does
				last := values.Index(-1)
				if text, ok := last.Value.Interface().(string); ok {
					if field := last.Step.FieldDescriptor(); field != nil && parsedFields[field.Name()] {
						sql = append(sql, text)
					} else {
						texts = append(texts, text)
					}
				}
				return nil
			})
		}
		return sql, texts
	})
}
