package flink

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/flink/internal/lower"
	"github.com/egret/egret/internal/kafkaclient"
	"github.com/egret/egret/internal/loopback"
	"github.com/egret/egret/internal/pause"
)

// checkTopics asks the brokers for each topic, since Flink would take a minute
// or more to fail for one that is missing. It returns [lower.Facts.Positioned].
func (e *engine) checkTopics(ctx context.Context, program *lower.Program, resuming bool) (map[string]bool, error) {
	positioned := map[string]bool{}
	parallelism, _ := strconv.Atoi(setting(program, "parallelism.default"))
	for _, topic := range program.Topics {
		reads := topic.Group != "" && program.Resumable
		committed, err := e.checkTopic(ctx, topic, parallelism, reads && !resuming)
		if err != nil {
			return nil, err
		}
		if committed || (reads && resuming) {
			positioned[topic.Group] = true
		}
	}
	return positioned, nil
}

// checkTopic leaves to the cluster a topic that only it may be able to reach.
func (e *engine) checkTopic(ctx context.Context, topic lower.Topic, parallelism int, commit bool) (committed bool, err error) {
	leave := func(cause error) (bool, error) {
		e.target.Log.Warn("a topic is left to Flink, which in a job's first run does not notice records that Kafka deletes unread", "topic", topic.Topic, "cause", cause)
		return false, nil
	}
	client, err := kafkaclient.New(topic.Kafka, topic.Revealed)
	if err != nil { // Its certificates are where the cluster sees them.
		return leave(err)
	}
	defer client.Close()
	partitions, err := client.Partitions(ctx)
	switch {
	case errors.Is(err, backends.ErrUnreachable) && (!loopback.Is(topic.Servers()[0]) || len(topic.Options) > 0):
		return leave(err)
	case err != nil:
		return false, err
	case topic.Stalls && parallelism > len(partitions):
		return false, backends.Refusef("parallelism.default is %d and topic %s has %d partitions, so the idle readers would hold the watermark back for ever; "+
			"lower it, or declare an idle time on the source", parallelism, topic.Topic, len(partitions))
	case !commit:
		return false, nil
	}
	// A group's coordinator takes a moment to appear, on a new cluster or after a failover.
	const attempts, between = 40, 250 * time.Millisecond
	for range attempts {
		err = commitStart(ctx, client.Client, topic, partitions)
		if refusal, ok := errors.AsType[kafka.Error](err); !ok || !refusal.Temporary() {
			break
		}
		if err := pause.For(ctx, between); err != nil {
			return false, err
		}
	}
	if err != nil {
		return leave(err)
	}
	return true, nil
}

// commitStart sets the offsets of a source's group to where it is to begin.
func commitStart(ctx context.Context, client *kafka.Client, topic lower.Topic, partitions []int) error {
	// Each lookup overrides the one before, where it finds a record.
	lookups := []int64{kafka.FirstOffset}
	if !topic.Start.At.IsZero() {
		lookups = []int64{kafka.LastOffset, max(0, topic.Start.At.UnixMilli())}
	} else if topic.Start.Latest {
		lookups = []int64{kafka.LastOffset}
	}
	offsets := map[int]int64{}
	for _, timestamp := range lookups {
		requests := make([]kafka.OffsetRequest, len(partitions))
		for i, partition := range partitions {
			requests[i] = kafka.OffsetRequest{Partition: partition, Timestamp: timestamp}
		}
		listed, err := client.ListOffsets(ctx, &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{topic.Topic: requests}, IsolationLevel: kafka.ReadCommitted})
		if err != nil {
			return err
		}
		for _, p := range listed.Topics[topic.Topic] {
			if p.Error != nil {
				return p.Error
			}
			found := max(p.FirstOffset, p.LastOffset)
			for offset := range p.Offsets {
				found = max(found, offset)
			}
			if found >= 0 {
				offsets[p.Partition] = found
			}
		}
	}

	commits := make([]kafka.OffsetCommit, len(partitions))
	for i, partition := range partitions {
		commits[i] = kafka.OffsetCommit{Partition: partition, Offset: offsets[partition]}
	}
	const noGeneration = -1 // The group has no members: Flink assigns partitions itself.
	answer, err := client.OffsetCommit(ctx, &kafka.OffsetCommitRequest{
		GroupID: topic.Group, GenerationID: noGeneration, Topics: map[string][]kafka.OffsetCommit{topic.Topic: commits},
	})
	if err != nil {
		return err
	}
	for _, p := range answer.Topics[topic.Topic] {
		err = errors.Join(err, p.Error)
	}
	return err
}
