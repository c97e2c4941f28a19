//go:build cgo

package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/egret/egret/backends/duckdb/internal/codec"
	"github.com/egret/egret/backends/duckdb/internal/duck"
	"github.com/egret/egret/backends/duckdb/internal/kafka"
	"github.com/egret/egret/backends/duckdb/internal/steps"
	"github.com/egret/egret/connectors"
)

const kafkaBatchBytes = 32 << 20

type kafkaReader struct {
	*input
	decoder *codec.Decoder
	topic   *kafka.Topic
	fetcher *kafka.Reader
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
		r.fetcher, err = r.topic.Read(ctx, from, kafkaBatchBytes, j.wake)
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

func (r *kafkaReader) read(ctx context.Context) (progress, error) {
	fetches, count, err := r.fetcher.Take()
	if err != nil {
		return progress{}, err
	}
	for len(r.state.Partitions) < count {
		r.addPartition(0)
	}
	var p progress
	var blocks []kafka.Fetched
	for _, fetched := range fetches {
		partition := &r.state.Partitions[fetched.Partition]
		if r.ends != nil {
			end := max(partition.Next, r.end(fetched.Partition))
			fetched.Next = min(fetched.Next, end)
			fetched.Records = slices.DeleteFunc(fetched.Records, func(record kafka.Record) bool { return record.Offset >= end })
		}
		r.lags[fetched.Partition] = fetched.Lag
		p.moved = p.moved || fetched.Next != partition.Next
		if partition.Next = fetched.Next; len(fetched.Records) > 0 {
			blocks, partition.Heard = append(blocks, fetched), now()
		}
	}
	if len(blocks) > 0 {
		spans, err := r.load(ctx, r.records(blocks))
		if err != nil {
			return progress{}, err
		}
		for i, times := range spans {
			partition := &r.state.Partitions[blocks[i].Partition]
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

func (r *kafkaReader) records(blocks []kafka.Fetched) records {
	decoder, size := r.decoder, 0
	for _, block := range blocks {
		size += block.Size
	}
	return records{
		Load: decoder.Load, decoder: decoder, blocks: len(blocks), small: size < 1<<20,
		feed: &duck.Feed{Columns: decoder.Columns, Blocks: len(blocks), Open: func(block int) func(*duck.Row) bool { return r.scan(blocks[block], block) }},
		find: func(block int, index int64) (string, []byte, error) {
			record := blocks[block].Records[index]
			_, flaw := decoder.SplitMessage(record.Key, record.Value, make([][]byte, decoder.Cells))
			position := fmt.Sprintf("partition %d, offset %d", blocks[block].Partition, record.Offset)
			if record.Value == nil {
				return position, record.Key, flaw
			}
			return position, record.Value, flaw
		},
		texts: func(yield func([]byte) bool) {
			for _, block := range blocks {
				for _, record := range block.Records {
					if !yield(record.Value) {
						return
					}
				}
			}
		},
	}
}

func (r *kafkaReader) scan(fetched kafka.Fetched, block int) func(*duck.Row) bool {
	decoder, index, cells := r.decoder, -1, make([][]byte, r.decoder.Cells)
	return func(row *duck.Row) bool {
		for index++; index < len(fetched.Records); index++ {
			record := &fetched.Records[index]
			if decoder.Ignores(record.Value) {
				continue
			}
			state, _ := decoder.SplitMessage(record.Key, record.Value, cells) // find gives the flaw
			setCells(row, r.seq(block, index), state, cells)
			if last := len(decoder.Columns) - 1; decoder.Numbered {
				row.SetInt64(last-2, int64(fetched.Partition))
				row.SetInt64(last-1, record.Offset)
				row.SetInt64(last, record.Millis)
			}
			return true
		}
		return false
	}
}
