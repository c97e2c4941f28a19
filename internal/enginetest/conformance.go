package enginetest

import (
	"testing"

	"github.com/egret/egret/backends/conformance"
)

// ConformanceTopic is [NewTopic] as [conformance.Backend] takes it.
func ConformanceTopic(t testing.TB, partitions int) conformance.Topic {
	t.Helper()
	return conformanceTopic{NewTopic(t, partitions)}
}

type conformanceTopic struct{ *Topic }

func (topic conformanceTopic) Append(t testing.TB, partition int, records ...conformance.Record) {
	t.Helper()
	orAbsent := func(text string) []byte {
		if text == "" {
			return nil
		}
		return []byte(text)
	}
	converted := make([]Record, len(records))
	for i, r := range records {
		converted[i] = Record{Partition: partition, Key: orAbsent(r.Key), Value: orAbsent(r.Value)}
	}
	topic.Send(t, converted...)
}

func (topic conformanceTopic) Records(t testing.TB) []conformance.Record {
	t.Helper()
	var records []conformance.Record
	for _, r := range topic.Read(t) {
		records = append(records, conformance.Record{Key: string(r.Key), Value: string(r.Value)})
	}
	return records
}
