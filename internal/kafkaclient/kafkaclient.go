// Package kafkaclient connects to the brokers that a Kafka connector names.
package kafkaclient

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/internal/tlsconfig"
)

const (
	clientID    = "egret"
	dialTimeout = 5 * time.Second
)

// ErrNoTopic says that the brokers answered, and do not have the topic.
var ErrNoTopic = errors.New("does not exist")

// A Topic holds kafka-go's ways of reaching one topic, with TLS and SASL set.
type Topic struct {
	Name      string
	Dialer    *kafka.Dialer
	Transport *kafka.Transport
	Client    *kafka.Client

	brokers string
}

// New connects to nothing yet. It takes the revealed password.
func New(connector connectors.Kafka, password string) (*Topic, error) {
	encryption, err := tlsconfig.Load(connector.Encryption())
	if err != nil {
		return nil, err
	}
	login, err := mechanism(connector, password)
	if err != nil {
		return nil, err
	}
	transport := &kafka.Transport{ClientID: clientID, DialTimeout: dialTimeout, TLS: encryption, SASL: login, MetadataTopics: []string{connector.Topic}}
	return &Topic{
		Name:      connector.Topic,
		Dialer:    &kafka.Dialer{ClientID: clientID, Timeout: dialTimeout, TLS: encryption, SASLMechanism: login},
		Transport: transport,
		Client:    &kafka.Client{Addr: kafka.TCP(connector.Servers()...), Transport: transport},
		brokers:   strings.Join(connector.Servers(), ", "),
	}, nil
}

func mechanism(connector connectors.Kafka, password string) (sasl.Mechanism, error) {
	switch {
	case connector.Username == "":
		return nil, nil
	case connector.Mechanism == connectors.ScramSHA256:
		return scram.Mechanism(scram.SHA256, connector.Username, password)
	case connector.Mechanism == connectors.ScramSHA512:
		return scram.Mechanism(scram.SHA512, connector.Username, password)
	}
	return plain.Mechanism{Username: connector.Username, Password: password}, nil
}

// Partitions returns the topic's partitions, sorted. It never creates the
// topic. Its errors match [ErrNoTopic], backends.ErrUnauthorized or
// backends.ErrUnreachable. The answer may be a few seconds old.
func (t *Topic) Partitions(ctx context.Context) ([]int, error) {
	bounded, cancel := context.WithTimeout(ctx, 2*dialTimeout)
	defer cancel()
	response, err := t.Client.Metadata(bounded, &kafka.MetadataRequest{Topics: []string{t.Name}})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, t.explain(err)
	}
	var partitions []int
	for _, topic := range response.Topics {
		if topic.Error != nil {
			return nil, t.explain(topic.Error)
		}
		for _, partition := range topic.Partitions {
			partitions = append(partitions, partition.ID)
		}
	}
	slices.Sort(partitions)
	return partitions, nil
}

func (t *Topic) explain(err error) error {
	var code kafka.Error
	errors.As(err, &code)
	switch code {
	case kafka.UnknownTopicOrPartition:
		return fmt.Errorf("topic %q %w on %s; create it, or correct the name", t.Name, ErrNoTopic, t.brokers)
	case kafka.SASLAuthenticationFailed, kafka.UnsupportedSASLMechanism, kafka.IllegalSASLState, kafka.TopicAuthorizationFailed:
		return fmt.Errorf("%w for topic %q on %s: %s; check the username, password and mechanism", backends.ErrUnauthorized, t.Name, t.brokers, code.Title())
	default:
		return fmt.Errorf("%w to Kafka at %s: %w; check the brokers, and whether they need TLS or SASL", backends.ErrUnreachable, t.brokers, err)
	}
}

// Close ends the transport's connections and its background refresh.
func (t *Topic) Close() { t.Transport.CloseIdleConnections() }
