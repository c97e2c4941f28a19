package enginetest

import (
	"testing"

	"github.com/segmentio/kafka-go"
)

// Grow adds partitions to the topic until it has so many.
func (topic *Topic) Grow(t testing.TB, partitions int) {
	t.Helper()
	grown, err := topic.Client.CreatePartitions(t.Context(), &kafka.CreatePartitionsRequest{
		Topics: []kafka.TopicPartitionsConfig{{Name: topic.Name, Count: int32(partitions)}},
	})
	must(t, err)
	must(t, grown.Errors[topic.Name])
	topic.Partitions = partitions
	topic.Read(t) // Returns once every partition has a leader.
}
