package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/segmentio/kafka-go"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/backends/risingwave/internal/dialect"
	"github.com/egret/egret/compile/plan"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/internal/kafkaclient"
)

// A split is where one of a job's readers stands in a partition.
type split struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
	// LastRead is nil for a reader that starts wherever the partition does.
	LastRead *int64 `json:"start_offset"`
}

// checkOffsets refuses to resume where Kafka has deleted records that the job
// has not read. The engine would go on from the earliest one, and has no option not to.
func (j *job) checkOffsets(ctx context.Context, w *workspace, d backends.Deployment) error {
	var splits []split
	for _, source := range d.Plan.Sources {
		topic, ok := source.Connector.(connectors.Kafka)
		if !ok || source.Bounded {
			continue
		}
		var first map[int]int64
		var err error
		if splits == nil {
			splits, err = w.splits(ctx)
		}
		own := slices.DeleteFunc(slices.Clone(splits), func(s split) bool { return s.Topic != topic.Topic || s.LastRead == nil })
		if slices.ContainsFunc(d.Plan.Sources, func(other *plan.Source) bool { return namesake(other.Connector, topic) }) {
			err = errors.New("the engine's saved offsets do not tell it from the topic of that name on other brokers")
		} else if len(own) > 0 {
			first, err = firstOffsets(ctx, topic, d.Options.Reveal(topic.Password))
		}
		if err != nil { // perhaps only the cluster can reach the brokers
			j.engine.log.WarnContext(ctx, "a topic could not be checked for records that Kafka has deleted unread", "topic", topic.Topic, "cause", err)
		}
		for _, s := range own {
			if next := *s.LastRead + 1; next < first[s.Partition] {
				return &backends.StateError{Job: j.name, Step: fmt.Sprintf("source %q", source.Name),
					Reason: fmt.Sprintf("has not read offsets %d to %d of partition %d, which Kafka has deleted", next, first[s.Partition]-1, s.Partition)}
			}
		}
	}
	return ctx.Err()
}

func namesake(source connectors.Source, topic connectors.Kafka) bool {
	other, ok := source.(connectors.Kafka)
	return ok && other.Topic == topic.Topic && !slices.Equal(other.Servers(), topic.Servers())
}

// sourceState matches the name of the internal table in which a reader saves its splits.
var sourceState = regexp.MustCompile(`_\d+_source_\d+$`)

func (w *workspace) splits(ctx context.Context) (splits []split, err error) {
	tables, err := w.texts(ctx, "SELECT t.name FROM rw_catalog.rw_internal_tables AS t "+
		"JOIN rw_catalog.rw_schemas AS s ON s.id = t.schema_id WHERE s.name = "+dialect.Text(w.schema))
	for _, table := range tables {
		if !sourceState.MatchString(table[0]) {
			continue
		}
		rows, err := w.texts(ctx, "SELECT offset_info -> 'split_info' FROM "+w.name(table[0])+" WHERE offset_info ->> 'split_type' = 'kafka'")
		for i := 0; i < len(rows) && err == nil; i++ {
			var s split
			err = json.Unmarshal([]byte(rows[i][0]), &s)
			splits = append(splits, s)
		}
		if err != nil {
			return nil, err
		}
	}
	return splits, err
}

// firstOffsets returns where each partition of a topic now begins.
func firstOffsets(ctx context.Context, connector connectors.Kafka, password string) (map[int]int64, error) {
	topic, err := kafkaclient.New(connector, password)
	if err != nil {
		return nil, err
	}
	defer topic.Close()
	partitions, err := topic.Partitions(ctx)
	if err != nil {
		return nil, err
	}
	requests := make([]kafka.OffsetRequest, len(partitions))
	for i, partition := range partitions {
		requests[i] = kafka.FirstOffsetOf(partition)
	}
	listed, err := topic.Client.ListOffsets(ctx, &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{topic.Name: requests}})
	if err != nil {
		return nil, err
	}
	first := map[int]int64{}
	for _, partition := range listed.Topics[topic.Name] {
		if partition.Error != nil {
			return nil, partition.Error
		}
		first[partition.Partition] = partition.FirstOffset
	}
	return first, nil
}
