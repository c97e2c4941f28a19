package enginetest

import (
	"testing"

	"github.com/segmentio/kafka-go/protocol"
)

// kafka-go has no DeleteRecords request, which is what retention does.
type deleteRequest struct {
	Topics  []deleteTopic `kafka:"min=v0,max=v1"`
	Timeout int32         `kafka:"min=v0,max=v1"`
}

type deleteTopic struct {
	Name       string            `kafka:"min=v0,max=v1"`
	Partitions []deletePartition `kafka:"min=v0,max=v1"`
}

type deletePartition struct {
	Partition int32 `kafka:"min=v0,max=v1"`
	Before    int64 `kafka:"min=v0,max=v1"`
}

type deleteResponse struct {
	Throttle int32 `kafka:"min=v0,max=v1"`
}

func (*deleteRequest) ApiKey() protocol.ApiKey  { return protocol.DeleteRecords }
func (*deleteResponse) ApiKey() protocol.ApiKey { return protocol.DeleteRecords }

func init() { protocol.Register(&deleteRequest{}, &deleteResponse{}) }

// DeleteBefore deletes the records of partition 0 before an offset, as retention does.
func (topic *Topic) DeleteBefore(t testing.TB, before int64) {
	t.Helper()
	request := &deleteRequest{Topics: []deleteTopic{{topic.Name, []deletePartition{{0, before}}}}, Timeout: 60_000}
	if _, err := topic.Client.Transport.RoundTrip(t.Context(), topic.Client.Addr, request); err != nil {
		t.Fatal(err)
	}
}
