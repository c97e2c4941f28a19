package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/segmentio/kafka-go"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/examples/nexmark/queries"
)

// A topicSet holds datasets in Kafka, since Egret refuses a watermark over files on Flink.
type topicSet struct {
	client *kafka.Client
	// names holds the topic of each folder.
	names map[string]string
}

func newTopicSet(broker string) *topicSet {
	return &topicSet{&kafka.Client{Addr: kafka.TCP(broker)}, map[string]string{}}
}

// site returns a dataset as topics, at whose end a stream ends.
func (s *topicSet) site(ctx context.Context, files dataset) (queries.Site, error) {
	site := files.site()
	for kind, source := range map[string]*connectors.Source{"person": &site.People, "auction": &site.Auctions, "bid": &site.Bids} {
		dir := files.path(kind)
		if s.names[dir] == "" {
			s.names[dir] = "egret-bench-" + kind + "-" + rand.Text()
			if err := s.load(ctx, s.names[dir], dir); err != nil {
				return site, err
			}
		}
		*source = connectors.Kafka{
			Brokers: []string{s.client.Addr.String()}, Topic: s.names[dir],
			Options: connectors.Options{{Backend: "flink", Key: "scan.bounded.mode", Value: "latest-offset"}},
		}
	}
	return site, nil
}

// load gives each of Flink's readers a partition: a file, or its share of the only one.
func (s *topicSet) load(ctx context.Context, topic, dir string) error {
	created, err := s.client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{{Topic: topic, NumPartitions: parallelism, ReplicationFactor: 1}}})
	if err != nil {
		return err
	}
	paths, err := filepath.Glob(filepath.Join(dir, "*.json"))
	if err := errors.Join(err, created.Errors[topic]); err != nil {
		return err
	}
	const batch = 1000
	writer := &kafka.Writer{
		Addr: s.client.Addr, Topic: topic, BatchSize: batch, BatchTimeout: 1, RequiredAcks: kafka.RequireOne, MaxAttempts: 30,
		Balancer: kafka.BalancerFunc(func(message kafka.Message, _ ...int) int { return message.Partition }),
		// The client's view of the cluster does not have the topic yet.
		Transport: &kafka.Transport{}, AllowAutoTopicCreation: true,
	}
	defer writer.Close()
	for i, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		var messages []kafka.Message
		for line := range bytes.Lines(text) {
			messages = append(messages, kafka.Message{Partition: (i + len(messages)*len(paths)) % parallelism, Value: bytes.TrimSpace(line)})
		}
		for some := range slices.Chunk(messages, batch) {
			if err := writer.WriteMessages(ctx, some...); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *topicSet) close(ctx context.Context) error {
	if len(s.names) == 0 {
		return nil
	}
	_, err := s.client.DeleteTopics(ctx, &kafka.DeleteTopicsRequest{Topics: slices.Collect(maps.Values(s.names))})
	return err
}
