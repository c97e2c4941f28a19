package enginetest_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/internal/enginetest"
	"github.com/egret/egret/internal/kafkaclient"
)

func TestTopicShowsCommittedRecordsOnly(t *testing.T) {
	topic := enginetest.NewTopic(t, 2)
	topic.Produce(t, 0, "plain")
	endAborted := topic.Begin(t, 0, "aborted", "aborted too")
	endCommitted := topic.Begin(t, 0, "committed")
	topic.Send(t, enginetest.Record{Partition: 1, Key: []byte("tombstone")})
	if diff := cmp.Diff([]string{"plain", ""}, topic.Values(t)); diff != "" {
		t.Errorf("with open transactions (-want +got):\n%s", diff)
	}
	endAborted(false)
	endCommitted(true)
	if diff := cmp.Diff([]string{"plain", "committed", ""}, topic.Await(t, 3)); diff != "" {
		t.Errorf("after they ended (-want +got):\n%s", diff)
	}
	if tombstone := topic.Read(t)[2]; tombstone.Value != nil || string(tombstone.Key) != "tombstone" {
		t.Errorf("got %+v, want a key and no value", tombstone)
	}
}

func TestProtectedListenersServeTheTopic(t *testing.T) {
	topic, security := enginetest.NewTopic(t, 2), enginetest.SecureKafka(t)
	tls, password := &connectors.TLS{CAFile: security.CAFile}, connectors.SecretText(security.Password)
	for _, connector := range []connectors.Kafka{
		{Brokers: []string{security.TLS}, TLS: tls},
		{Brokers: []string{security.SASL}, Username: security.Username, Password: password},
		{Brokers: []string{security.SASL}, Username: security.Username, Password: password, Mechanism: connectors.ScramSHA256},
		{Brokers: []string{security.SASLTLS}, Username: security.Username, Password: password, Mechanism: connectors.ScramSHA512, TLS: tls},
	} {
		connector.Topic = topic.Name
		client, err := kafkaclient.New(connector, security.Password)
		if err != nil {
			t.Fatal(err)
		}
		if partitions, err := client.Partitions(t.Context()); err != nil || len(partitions) != 2 {
			t.Errorf("%s %s: got partitions %v, %v", connector.SecurityProtocol(), connector.Mechanism, partitions, err)
		}
		client.Close()
	}
}

func TestTableReadsTimesInUTC(t *testing.T) {
	table := enginetest.NewTable(t, "at timestamptz")
	if _, err := table.Conn.Exec(t.Context(), "INSERT INTO "+table.Name+" VALUES ('2024-03-01 02:00:00+02')"); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{`{"at":"2024-03-01T00:00:00+00:00"}`}, table.JSON(t)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
