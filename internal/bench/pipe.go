package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/egret/egret/connectors"
	"github.com/egret/egret/expr"
	"github.com/egret/egret/expr/col"
	"github.com/egret/egret/expr/lit"
)

// The jobs whose latency is measured.
const (
	statelessJob = "stateless"
	windowJob    = "window"

	windowSize = 100 * time.Millisecond
	windowKeys = 100
)

// A reading is a latency job's input. At is when it is due to be sent.
type reading struct {
	N      int64     `json:"n"`
	Sensor int64     `json:"sensor"`
	At     time.Time `json:"at"`
}

// An answer is a latency job's output. Due is the time of the reading that completed it.
type answer struct {
	Value int64     `json:"value"`
	Due   time.Time `json:"due"`
}

// A pipe is a latency job's two topics, of one partition each.
type pipe struct{ Broker, In, Out string }

func (p pipe) job(name string) expr.Job {
	n, sensor, at := col.Int64("n"), col.Int64("sensor"), col.Time("at")
	value, due := col.Int64("value"), col.Time("due")
	table := expr.CreateSourceOf[reading]("in", connectors.Kafka{Brokers: []string{p.Broker}, Topic: p.In})
	if name == windowJob {
		table = table.Watermark(at, 0).Tumble(at, windowSize).GroupBy(sensor).Agg(value.Set(n.Sum())).
			Select(value, expr.WindowEnd.As(due.Field().Name))
	} else {
		table = table.Filter(sensor.Ge(lit.Int(0))).Select(value.Set(n.Mul(lit.Int(2))), at.As(due.Field().Name))
	}
	return expr.NewJob(name, expr.CreateSink("out", table, connectors.Kafka{Brokers: []string{p.Broker}, Topic: p.Out}))
}

// pipeEnds are the benchmark's connections to a pipe.
type pipeEnds struct {
	pipe
	in, out *kafka.Conn
	answers *kafka.Reader
}

func openPipe(ctx context.Context, broker string) (*pipeEnds, error) {
	name := fmt.Sprintf("egret-bench-%x", rand.Uint64())
	p := &pipeEnds{pipe: pipe{broker, name + "-in", name + "-out"}}
	admin, err := kafka.DialContext(ctx, "tcp", broker)
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	err = admin.CreateTopics(
		kafka.TopicConfig{Topic: p.In, NumPartitions: 1, ReplicationFactor: 1},
		kafka.TopicConfig{Topic: p.Out, NumPartitions: 1, ReplicationFactor: 1})
	if err != nil {
		return nil, err
	}
	if p.in, err = dialTopic(ctx, broker, p.In); err != nil {
		return nil, err
	}
	if p.out, err = dialTopic(ctx, broker, p.Out); err != nil {
		return nil, errors.Join(err, p.in.Close())
	}
	p.answers = kafka.NewReader(kafka.ReaderConfig{Brokers: []string{broker}, Topic: p.Out, MaxWait: time.Second, QueueCapacity: rowsPerSecond})
	return p, nil
}

// dialTopic waits until a new topic can be used.
func dialTopic(ctx context.Context, broker, topic string) (*kafka.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		conn, err := kafka.DialLeader(ctx, "tcp", broker, topic, 0)
		if err == nil {
			if _, err = conn.ReadLastOffset(); err == nil {
				return conn, nil
			}
			conn.Close()
		}
		if sleep(ctx, 100*time.Millisecond) != nil {
			return nil, err
		}
	}
}

func (p *pipeEnds) close() error {
	return errors.Join(p.answers.Close(), p.in.DeleteTopics(p.In, p.Out), p.in.Close(), p.out.Close())
}

func (p *pipeEnds) send(readings []reading) error {
	messages := make([]kafka.Message, len(readings))
	for i, r := range readings {
		var err error
		if messages[i].Value, err = json.Marshal(r); err != nil {
			return err
		}
	}
	_, err := p.in.WriteMessages(messages...)
	return err
}

func (p *pipeEnds) receive(ctx context.Context) (a answer, err error) {
	message, err := p.answers.ReadMessage(ctx)
	if err != nil {
		return a, cmp.Or(context.Cause(ctx), err)
	}
	return a, json.Unmarshal(message.Value, &a)
}
