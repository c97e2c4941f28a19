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

// A topicSet holds datasets in Kafka.
type topicSet struct {
	client *kafka.Client
	// names holds the topic of each folder.
	names map[string]string
}

func newTopicSet(broker string) *topicSet {
	return &topicSet{&kafka.Client{Addr: kafka.TCP(broker)}, map[string]string{}}
}

// An origin is where a job reads a dataset: its files, or the topics that hold them.
type origin struct {
	Files  dataset
	Broker string
	// Topics is by the kind of event.
	Topics map[string]string
}

// site makes a stream on Flink end at the end of its topics.
func (o origin) site() queries.Site {
	site := o.Files.site()
	sources := map[string]*connectors.Source{"person": &site.People, "auction": &site.Auctions, "bid": &site.Bids}
	for kind, topic := range o.Topics {
		*sources[kind] = connectors.Kafka{
			Brokers: []string{o.Broker}, Topic: topic,
			Options: connectors.Options{{Backend: "flink", Key: "scan.bounded.mode", Value: "latest-offset"}},
		}
	}
	return site
}

// origin loads a dataset, unless it has been loaded.
func (s *topicSet) origin(ctx context.Context, files dataset) (origin, error) {
	o := origin{files, s.client.Addr.String(), map[string]string{}}
	for _, kind := range []string{"person", "auction", "bid"} {
		dir := files.path(kind)
		if s.names[dir] == "" {
			s.names[dir] = "egret-bench-" + kind + "-" + rand.Text()
			if err := s.load(ctx, s.names[dir], dir); err != nil {
				return o, err
			}
		}
		o.Topics[kind] = s.names[dir]
	}
	return o, nil
}

func (s *topicSet) site(ctx context.Context, files dataset) (queries.Site, error) {
	o, err := s.origin(ctx, files)
	return o.site(), err
}

// load gives each of Flink's readers a partition: a file, or its share of the
// only one. Each partition ends with a closing event.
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
		for closing, other := messages[len(messages)-1], 1; other < parallelism/len(paths); other++ {
			messages = append(messages, kafka.Message{Partition: (closing.Partition + other) % parallelism, Value: closing.Value})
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
