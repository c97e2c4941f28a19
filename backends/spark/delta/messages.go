package delta

import (
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/egret/egret/backends/spark"
	"github.com/egret/egret/backends/spark/delta/internal/deltapb"
)

// The names by which Delta's plugins know the messages.
const (
	relationURL = "type.googleapis.com/delta.connect.DeltaRelation"
	commandURL  = "type.googleapis.com/delta.connect.DeltaCommand"
)

func pack(url string, message proto.Message) (*anypb.Any, error) {
	value, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	return &anypb.Any{TypeUrl: url, Value: value}, err
}

// reference is how Delta's messages name t.
func (t Table) reference(b *spark.Builder) (*deltapb.Table, error) {
	if err := t.Validate(); err != nil {
		return nil, err
	}
	if t.Name != "" {
		return &deltapb.Table{Name: spark.Quote(t.inCatalog().Path()...)}, nil
	}
	path := &deltapb.Path{Path: t.Path, HadoopConf: map[string]string{}}
	for _, option := range b.Options(t.Options) {
		// Delta refuses any that is not the file system's.
		if strings.HasPrefix(option.Key, "fs.") || strings.HasPrefix(option.Key, "dfs.") {
			path.HadoopConf[option.Key] = option.Value
		}
	}
	return &deltapb.Table{Path: path}, nil
}

// about returns the message that build makes of t's reference.
func (t Table) about(url string, build func(*deltapb.Table) (proto.Message, error)) spark.Message {
	return func(b *spark.Builder) (proto.Message, error) {
		table, err := t.reference(b)
		if err != nil {
			return nil, err
		}
		message, err := build(table)
		if err != nil {
			return nil, err
		}
		return pack(url, message)
	}
}
