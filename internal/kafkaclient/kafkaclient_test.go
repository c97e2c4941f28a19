package kafkaclient_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/internal/enginetest"
	"github.com/egret/egret/internal/kafkaclient"
)

func TestPartitions(t *testing.T) {
	topic, secure := enginetest.NewTopic(t, 3), enginetest.SecureKafka(t)
	trusting := &connectors.TLS{CAFile: secure.CAFile}
	for _, c := range []struct {
		name, broker, topic, password string
		mechanism                     connectors.Mechanism
		tls                           *connectors.TLS
		want                          error
	}{
		{name: "plaintext", broker: enginetest.Kafka(t), topic: topic.Name},
		{name: "TLS", broker: secure.TLS, topic: topic.Name, tls: trusting},
		{name: "PLAIN", broker: secure.SASL, topic: topic.Name, password: secure.Password},
		{name: "SCRAM", broker: secure.SASL, topic: topic.Name, password: secure.Password, mechanism: connectors.ScramSHA256},
		{name: "SCRAM over TLS", broker: secure.SASLTLS, topic: topic.Name, password: secure.Password, mechanism: connectors.ScramSHA512, tls: trusting},
		{name: "an unknown authority", broker: secure.TLS, topic: topic.Name, tls: &connectors.TLS{}, want: backends.ErrUnreachable},
		{name: "a wrong password", broker: secure.SASL, topic: topic.Name, password: "wrong", want: backends.ErrUnauthorized},
		{name: "a wrong SCRAM password", broker: secure.SASL, topic: topic.Name, password: "wrong", mechanism: connectors.ScramSHA512, want: backends.ErrUnauthorized},
		{name: "a missing topic", broker: enginetest.Kafka(t), topic: enginetest.Name(t), want: kafkaclient.ErrNoTopic},
		{name: "no broker", broker: fmt.Sprint("127.0.0.1:", enginetest.FreePort(t)), topic: topic.Name, want: backends.ErrUnreachable},
	} {
		connector := connectors.Kafka{Brokers: []string{c.broker}, Topic: c.topic, Mechanism: c.mechanism, TLS: c.tls}
		if c.password != "" {
			connector.Username = secure.Username
		}
		client, err := kafkaclient.New(connector, c.password)
		if err != nil {
			t.Fatal(err)
		}
		partitions, err := client.Partitions(enginetest.Context(t))
		client.Close()
		if !errors.Is(err, c.want) || err == nil && !slices.Equal(partitions, []int{0, 1, 2}) {
			t.Errorf("%s: got %v, %v", c.name, partitions, err)
		}
	}
}
