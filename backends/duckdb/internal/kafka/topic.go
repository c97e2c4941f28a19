// Package kafka reads and writes one topic with no consumer group: the caller
// keeps the offsets, so that they commit together with its own state.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"

	"github.com/egret/egret/backends"
	"github.com/egret/egret/connectors"
	"github.com/egret/egret/internal/kafkaclient"
)

const (
	clientID       = "egret"
	requestTimeout = 30 * time.Second
	// metadataAge bounds how long an added partition or a new leader goes unseen.
	metadataAge = 5 * time.Second
	// outageLimit is how long a running job waits for brokers to come back.
	outageLimit = 2 * time.Minute
	// readCommitted is the protocol's isolation level.
	readCommitted = 1
)

// Topic is a connection to the brokers of one topic.
type Topic struct {
	name   string
	shared *kafkaclient.Topic
	hangUp context.CancelFunc
	outage Outage
}

// An Outage is told, from any goroutine, of a request that keeps failing. What
// it returns is called when the request succeeds or is given up.
type Outage func(error) (over func())

// Dial connects, and fails at once if the brokers cannot be reached or do not
// have the topic. It never creates one.
func Dial(ctx context.Context, connector connectors.Kafka, password string, outage Outage) (*Topic, error) {
	shared, err := kafkaclient.New(connector, password)
	if err != nil {
		return nil, err
	}
	alive, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	shared.Transport.Dial, shared.Transport.Context, shared.Transport.MetadataTTL = dialWhile(alive), alive, metadataAge
	shared.Client.Timeout = requestTimeout
	topic := &Topic{name: connector.Topic, shared: shared, hangUp: hangUp, outage: outage}
	if _, err := shared.Partitions(ctx); err != nil {
		topic.Close()
		return nil, err
	}
	return topic, nil
}

// dialWhile makes connections that close when alive ends. kafka-go itself
// leaves a connection open until its long poll returns.
func dialWhile(alive context.Context) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return boundConn{conn, context.AfterFunc(alive, func() { _ = conn.Close() })}, nil
	}
}

type boundConn struct {
	net.Conn
	release func() bool
}

func (c boundConn) Close() error {
	c.release()
	return c.Conn.Close()
}

// Close ends every connection.
func (t *Topic) Close() {
	t.shared.Close()
	t.hangUp()
}

// partitions returns how many partitions the topic has. They count from 0.
func (t *Topic) partitions(ctx context.Context) (int, error) {
	partitions, err := t.shared.Partitions(ctx)
	return len(partitions), err
}

func (t *Topic) roundTrip(ctx context.Context, request kafkago.Request) (kafkago.Response, error) {
	return t.shared.Transport.RoundTrip(ctx, t.shared.Client.Addr, request)
}

// Offsets holds an offset for each partition, in order.
type Offsets []int64

// Earliest returns the first offset that each partition still holds.
func (t *Topic) Earliest(ctx context.Context) (Offsets, error) {
	return t.offsets(ctx, kafkago.FirstOffset)
}

// Latest returns the end of each partition's committed records.
func (t *Topic) Latest(ctx context.Context) (Offsets, error) {
	return t.offsets(ctx, kafkago.LastOffset)
}

// At returns each partition's first offset with that timestamp or a later one,
// or its end when there is none.
func (t *Topic) At(ctx context.Context, at time.Time) (Offsets, error) {
	// The ends come first, so that a record written between the two calls is not passed over.
	offsets, err := t.Latest(ctx)
	if err != nil {
		return nil, err
	}
	found, err := t.offsets(ctx, max(0, at.UnixMilli()))
	for partition := range min(len(offsets), len(found)) {
		if found[partition] >= 0 {
			offsets[partition] = found[partition]
		}
	}
	return offsets, err
}

func (t *Topic) offsets(ctx context.Context, timestamp int64) (offsets Offsets, err error) {
	err = t.retry(ctx, func(ctx context.Context) error {
		count, err := t.partitions(ctx)
		if err != nil {
			return err
		}
		partitions := make([]listoffsets.RequestPartition, count)
		for i := range partitions {
			partitions[i] = listoffsets.RequestPartition{Partition: int32(i), CurrentLeaderEpoch: -1, Timestamp: timestamp}
		}
		response, err := t.roundTrip(ctx, &listoffsets.Request{
			ReplicaID:      -1,
			IsolationLevel: readCommitted,
			Topics:         []listoffsets.RequestTopic{{Topic: t.name, Partitions: partitions}},
		})
		if err != nil {
			return err
		}
		offsets = make(Offsets, count)
		for _, p := range response.(*listoffsets.Response).Topics[0].Partitions {
			if p.ErrorCode != 0 {
				return kafkago.Error(p.ErrorCode)
			}
			offsets[p.Partition] = p.Offset
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing the offsets of Kafka topic %q: %w", t.name, err)
	}
	return offsets, nil
}

// retry repeats a request through leader changes and broker restarts.
func (t *Topic) retry(ctx context.Context, request func(context.Context) error) error {
	deadline, reported := time.Now().Add(outageLimit), false
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		err := request(attempt)
		cancel()
		if err == nil || !passing(err) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("still failing after %s: %w", outageLimit, err)
		}
		if pause == time.Second && !reported {
			reported = true
			defer t.outage(fmt.Errorf("waiting for the Kafka topic %q: %w", t.name, err))()
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// passing reports whether err may go away unaided, as any network error may.
func passing(err error) bool {
	if code, ok := errors.AsType[kafkago.Error](err); ok {
		return code.Temporary() || code == kafkago.Unknown || code == kafkago.BrokerNotAvailable || code == kafkago.ReplicaNotAvailable
	}
	return !errors.Is(err, errUnreadable) && !errors.Is(err, backends.ErrUnauthorized)
}
