package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"github.com/egret/egret/backends/duckdb/internal/codec"
)

const (
	longPoll   = 5 * time.Second
	fetchBytes = 1 << 20
	// gather is how long the fetches of a backlog pile up, since each batch has a fixed cost.
	gather = 300 * time.Millisecond
)

// Fetched is what one fetch of a partition gave.
type Fetched struct {
	Partition int
	Records   []codec.Message
	// Next is the offset to resume from. It also passes aborted records and
	// transaction markers, so it can move when Records is empty.
	Next int64
	// Lag is how many committed offsets the partition had beyond Next.
	Lag int64
	// size is the bytes of its batches, decompressed.
	size int
}

// Reader fetches ahead from every partition of a topic, and makes a T of each fetch.
type Reader[T any] struct {
	topic  *Topic
	decode func(Fetched) (decoded T, size int)
	wake   func()
	stop   context.CancelFunc
	tasks  sync.WaitGroup

	mutex        sync.Mutex
	partitions   int
	waiting      []T
	size, budget int
	taken        chan struct{} // closed and replaced by each Take
	takenAt      time.Time
	err          error
}

// Read starts reading each partition at its offset, and at 0 any that is not
// listed or is added later. Each partition has a goroutine, which calls decode.
// The reader holds about budget bytes at most, and calls wake when Take is worth calling.
func Read[T any](ctx context.Context, t *Topic, from Offsets, decode func(Fetched) (decoded T, size int), budget int, wake func()) (*Reader[T], error) {
	count, err := t.partitions(ctx)
	if err != nil {
		return nil, err
	}
	if count < len(from) {
		return nil, fmt.Errorf("the Kafka topic %q has %d partitions but had %d, so it was deleted and made again; %s", t.name, count, len(from), startAfresh)
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	r := &Reader[T]{topic: t, decode: decode, budget: budget, wake: wake, stop: stop, taken: make(chan struct{})}
	r.follow(ctx, count, from)
	r.tasks.Go(func() { r.watchPartitions(ctx) })
	return r, nil
}

const startAfresh = "drop the job to start afresh"

// Take returns what has been fetched since the last call, in order within each
// partition, and how many partitions there are. It sets the budget anew.
func (r *Reader[T]) Take(budget int) (fetched []T, partitions int, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	fetched, r.waiting, r.size, r.budget = r.waiting, nil, 0, budget
	close(r.taken)
	r.taken, r.takenAt = make(chan struct{}), time.Now()
	return fetched, r.partitions, r.err
}

// Close stops the fetches and waits for them.
func (r *Reader[T]) Close() {
	r.stop()
	r.tasks.Wait()
}

func (r *Reader[T]) watchPartitions(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			// This reads kafka-go's cache. An outage is for the fetches to report.
			if count, err := r.topic.partitions(ctx); err == nil {
				r.follow(ctx, count, nil)
			}
		}
	}
}

func (r *Reader[T]) follow(ctx context.Context, count int, from Offsets) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for ; r.partitions < count; r.partitions++ {
		partition, offset := r.partitions, int64(0)
		if partition < len(from) {
			offset = from[partition]
		}
		r.tasks.Go(func() {
			if err := r.readPartition(ctx, partition, offset); ctx.Err() == nil {
				r.fail(err)
			}
		})
	}
}

func (r *Reader[T]) fail(err error) {
	r.mutex.Lock()
	if r.err == nil {
		r.err = err
	}
	r.mutex.Unlock()
	r.wake()
}

func (r *Reader[T]) readPartition(ctx context.Context, partition int, offset int64) error {
	for caughtUp := false; ; {
		// Only a partition known to be at its end waits, so that one with nothing in it says so at once.
		wait := time.Duration(0)
		if caughtUp {
			wait = longPoll
		}
		fetched, err := r.topic.fetch(ctx, partition, offset, wait)
		if errors.Is(err, kafkago.OffsetOutOfRange) {
			return fmt.Errorf("partition %d of the Kafka topic %q no longer has offset %d, where the job must go on: "+
				"Kafka deleted the records before they were read, or the topic was made again; %s", partition, r.topic.name, offset, startAfresh)
		}
		if err != nil {
			return fmt.Errorf("reading partition %d of the Kafka topic %q: %w", partition, r.topic.name, err)
		}
		if fetched.Next == offset && (fetched.Lag == 0) == caughtUp {
			continue
		}
		offset, caughtUp = fetched.Next, fetched.Lag == 0
		if err := r.offer(ctx, fetched); err != nil {
			return err
		}
	}
}

// offer hands a fetch over, and then waits while the reader is full, which is
// how a slow job slows its source.
func (r *Reader[T]) offer(ctx context.Context, fetched Fetched) error {
	decoded, size := r.decode(fetched)
	r.mutex.Lock()
	r.waiting = append(r.waiting, decoded)
	r.size += size
	full, taken := r.size >= r.budget, r.taken
	due := full || fetched.Lag == 0 || time.Since(r.takenAt) >= gather
	r.mutex.Unlock()
	if due {
		r.wake()
	}
	if full {
		select {
		case <-taken:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (t *Topic) fetch(ctx context.Context, partition int, offset int64, wait time.Duration) (fetched Fetched, err error) {
	request := rawFetch{&fetch.Request{
		ReplicaID:      -1,
		MaxWaitTime:    int32(wait.Milliseconds()),
		MinBytes:       1,
		MaxBytes:       fetchBytes,
		IsolationLevel: readCommitted,
		SessionEpoch:   -1,
		Topics: []fetch.RequestTopic{{Topic: t.name, Partitions: []fetch.RequestPartition{{
			Partition: int32(partition), CurrentLeaderEpoch: -1, FetchOffset: offset, LogStartOffset: -1, PartitionMaxBytes: fetchBytes,
		}}}},
	}}
	err = t.retry(ctx, func(ctx context.Context) error {
		response, err := t.roundTrip(ctx, request)
		if err == nil {
			fetched, err = parseFetch(response.(rawResponse), offset)
		}
		return err
	})
	fetched.Partition = partition
	return fetched, err
}
