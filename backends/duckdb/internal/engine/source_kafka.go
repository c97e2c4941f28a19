//go:build cgo

package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/kafka"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/connectors"
)

type kafkaReader struct {
	*input
	decoder *codec.Decoder
	topic   *kafka.Topic
	fetcher *kafka.Reader[fetch]
	// ends is where this run stops, or nil.
	ends kafka.Offsets
	// lags holds how many offsets each partition was behind at its last fetch.
	lags map[int]int64
	// unsaved says that the starting offsets are still to be committed.
	unsaved bool
}

func openKafka(ctx context.Context, in *input, connector connectors.Kafka, j *job) (reader, error) {
	r := &kafkaReader{input: in, decoder: codec.ForKafka(in.Source, connector), lags: map[int]int64{}}
	var err error
	if r.topic, err = kafka.Dial(ctx, connector, in.password, j.outage); err != nil {
		return nil, err
	}
	from, err := r.start(ctx, connector.Start)
	if err == nil && (in.once || in.Source.Complete) {
		r.ends, err = r.topic.Latest(ctx)
	}
	if err == nil {
		r.fetcher, err = kafka.Read(ctx, r.topic, from, r.decode, in.budget, j.wake)
	}
	if err != nil {
		r.topic.Close()
		return nil, err
	}
	return r, nil
}

func (r *kafkaReader) start(ctx context.Context, start connectors.Start) (from kafka.Offsets, err error) {
	switch {
	case len(r.state.Partitions) > 0:
		for _, partition := range r.state.Partitions {
			from = append(from, partition.Next)
		}
		return from, nil
	case !start.At.IsZero():
		from, err = r.topic.At(ctx, start.At)
	case start.Latest:
		from, err = r.topic.Latest(ctx)
	default:
		from, err = r.topic.Earliest(ctx)
	}
	for _, offset := range from {
		r.addPartition(offset)
	}
	return from, err
}

func (r *kafkaReader) addPartition(offset int64) {
	r.state.Partitions = append(r.state.Partitions, partitionState{Next: offset, Latest: steps.Beginning, Heard: now()})
	r.unsaved = true
}

func (r *kafkaReader) close() {
	r.fetcher.Close()
	r.topic.Close()
}

// A fetch is what one request gave of a partition, decoded.
type fetch struct {
	partition int
	next, lag int64
	offsets   []int64
	block     *codec.Block
}

// decode runs in the partition's own goroutine.
func (r *kafkaReader) decode(fetched kafka.Fetched) (f fetch, size int) {
	f, records := fetch{partition: fetched.Partition, next: fetched.Next, lag: fetched.Lag}, fetched.Records
	if r.ends != nil {
		end := r.end(f.partition)
		f.next, records = min(f.next, end), slices.DeleteFunc(records, func(m codec.Message) bool { return m.Offset >= end })
	}
	if len(records) == 0 {
		return f, 0
	}
	f.offsets, f.block = make([]int64, len(records)), r.decoder.DecodeMessages(f.partition, records)
	for i, m := range records {
		f.offsets[i] = m.Offset
	}
	return f, f.block.Size() + 8*len(f.offsets)
}

func (r *kafkaReader) read(ctx context.Context) (progress, error) {
	fetches, count, err := r.fetcher.Take(r.budget)
	if err != nil {
		return progress{}, err
	}
	for len(r.state.Partitions) < count {
		r.addPartition(0)
	}
	var p progress
	var filled []fetch
	var blocks []*codec.Block
	for _, f := range fetches {
		partition := &r.state.Partitions[f.partition]
		r.lags[f.partition] = f.lag
		if f.next > partition.Next {
			partition.Next, p.moved = f.next, true
		}
		if len(f.offsets) > 0 {
			filled, blocks, partition.Heard = append(filled, f), append(blocks, f.block), now()
		}
	}
	if len(blocks) > 0 {
		spans, err := r.load(ctx, r.decodedRecords(r.decoder, blocks, func(block int, index int64) string {
			return fmt.Sprintf("partition %d, offset %d", filled[block].partition, filled[block].offsets[index])
		}))
		if err != nil {
			return progress{}, err
		}
		for i, times := range spans {
			partition := &r.state.Partitions[filled[i].partition]
			partition.Latest = max(partition.Latest, times.latest)
		}
	}
	p.moved, r.unsaved = p.moved || r.unsaved, false
	r.survey(&p)
	return p, nil
}

// end returns where this run stops in a partition. One added since the start has nothing for it.
func (r *kafkaReader) end(partition int) int64 {
	if partition < len(r.ends) {
		return r.ends[partition]
	}
	return 0
}

// survey works out how far the topic has got: as far as its slowest partition
// that is not idle. One with records waiting is never idle.
func (r *kafkaReader) survey(p *progress) {
	p.reached, p.idle, p.done, p.lag = steps.End, true, r.ends != nil, new(int64)
	for i, partition := range r.state.Partitions {
		lag, fetched := r.lags[i]
		*p.lag += lag
		// The first fetch is awaited even at the end, as it shows an offset that is out of range.
		p.done = p.done && fetched && partition.Next >= r.end(i)
		if at := r.idleAt(partition.Heard); !at.IsZero() && fetched && lag == 0 {
			if !time.Now().Before(at) {
				continue
			}
			p.again = sooner(p.again, at)
		}
		p.reached, p.idle = min(p.reached, partition.Latest), false
		if watermark := r.Source.Watermark; watermark != nil && watermark.Idle == 0 && fetched && lag == 0 &&
			partition.Latest == steps.Beginning && r.state.Latest > steps.Beginning {
			p.notes = append(p.notes, fmt.Sprintf("Partition %d of source %q has had no record, and holds back the watermark; give the source an idle time.", i, r.name()))
		}
	}
	if p.idle {
		p.reached = r.state.Latest
	}
	p.behind, p.complete = *p.lag > 0, p.done && r.Source.Complete
}
