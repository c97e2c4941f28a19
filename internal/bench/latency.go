package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/egret/egret/internal/engines"
)

const (
	rowsPerSecond = 10_000
	// Readings are sent in ticks, and a window ends on one.
	tick          = 2 * time.Millisecond
	rowsPerTick   = int(rowsPerSecond * tick / time.Second)
	rowsPerWindow = int(rowsPerSecond * windowSize / time.Second)
	// lead is the time that a job has to start, and warmUp the first part of its input, which is not measured.
	lead, warmUp = time.Second, 3 * time.Second
	// patience is how long an answer may take before it counts as lost.
	patience = time.Minute

	starts   = 5
	idleTime = 5 * time.Second
)

func (b *bench) latency(ctx context.Context) error {
	b.table(fmt.Sprintf("Embedded, from Kafka to Kafka at %d rows a second.", rowsPerSecond), "Latency of", "Samples", "Median", "p99", "Most")
	report := func(name string, samples []time.Duration) {
		b.row(name, strconv.Itoa(len(samples)), millis(percentile(samples, 50)), millis(percentile(samples, 99)), millis(slices.Max(samples)))
	}
	for _, job := range []string{statelessJob, windowJob} {
		samples, err := b.underLoad(ctx, job)
		if err != nil {
			return fmt.Errorf("%s: %w", job, err)
		}
		report(job+" job", samples)
	}
	samples, idle, err := b.coldStarts(ctx)
	if err != nil {
		return err
	}
	report("first result, from process start", samples)
	fmt.Fprintf(b.out, "\nAn idle job takes %.1f%% of a core.\n", 100*idle)
	return nil
}

// A schedule is a steady flow of readings. Latency counts from when a reading
// was due, so a sender that stalls cannot hide a wait.
type schedule struct {
	start time.Time
	rows  int
}

func (s schedule) reading(n int) reading {
	return reading{N: int64(n), Sensor: int64(n % windowKeys), At: s.start.Add(time.Duration(n/rowsPerTick) * tick)}
}

// expected returns the answers that a job owes, each of them once.
func (s schedule) expected(job string) map[answer]bool {
	answers := map[answer]bool{}
	if job == statelessJob {
		for n := range s.rows {
			answers[answer{2 * int64(n), s.reading(n).At}] = true
		}
		return answers
	}
	for end := rowsPerWindow; end < s.rows; end += rowsPerWindow {
		var sums [windowKeys]int64
		for n := end - rowsPerWindow; n < end; n++ {
			sums[s.reading(n).Sensor] += int64(n)
		}
		for _, sum := range sums {
			answers[answer{sum, s.reading(end).At}] = true
		}
	}
	return answers
}

// play sends each reading when it is due, or at once if it is overdue.
func (s schedule) play(ctx context.Context, send func([]reading) error) error {
	for n := 0; n < s.rows; {
		if err := sleep(ctx, time.Until(s.reading(n).At)); err != nil {
			return err
		}
		var due []reading
		for now := time.Now(); n < s.rows && len(due) < rowsPerWindow && !s.reading(n).At.After(now); n++ {
			due = append(due, s.reading(n))
		}
		if err := send(due); err != nil {
			return err
		}
	}
	return nil
}

// collect takes answers until none is owed, and returns the latencies of those after the warm-up.
func (s schedule) collect(owed map[answer]bool, receive func() (answer, error)) ([]time.Duration, error) {
	var samples []time.Duration
	for len(owed) > 0 {
		a, err := receive()
		if err != nil {
			return nil, fmt.Errorf("with %d rows to come: %w", len(owed), err)
		}
		if !owed[a] {
			return nil, fmt.Errorf("a wrong or repeated row: %+v", a)
		}
		if delete(owed, a); a.Due.Sub(s.start) >= warmUp {
			samples = append(samples, time.Since(a.Due))
		}
	}
	return samples, nil
}

func (b *bench) underLoad(ctx context.Context, job string) (samples []time.Duration, err error) {
	p, err := openPipe(ctx, b.engines.Env()[engines.EnvKafka])
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, p.close()) }()
	alive, _, stop, err := child{Job: job, Pipe: p.pipe, State: filepath.Join(b.dir, p.In)}.start(ctx)
	if err != nil {
		return nil, err
	}
	defer stop()

	s := schedule{time.Now().Add(lead).Truncate(windowSize).UTC(), int(warmUp.Seconds())*rowsPerSecond + b.latencyRows}
	owed := s.expected(job)
	alive, cancel := context.WithDeadline(alive, s.reading(s.rows).At.Add(patience))
	defer cancel()
	group, alive := errgroup.WithContext(alive)
	group.Go(func() error { return s.play(alive, p.send) })
	group.Go(func() (err error) {
		samples, err = s.collect(owed, func() (answer, error) { return p.receive(alive) })
		return err
	})
	err = group.Wait()
	return samples, err
}

// coldStarts starts the stateless job afresh several times with a reading
// waiting. It also returns the share of a core that the last takes once idle.
func (b *bench) coldStarts(ctx context.Context) (samples []time.Duration, idle float64, err error) {
	p, err := openPipe(ctx, b.engines.Env()[engines.EnvKafka])
	if err != nil {
		return nil, 0, err
	}
	defer func() { err = errors.Join(err, p.close()) }()
	waiting := reading{N: 21, At: time.Unix(0, 0).UTC()}
	if err := p.send([]reading{waiting}); err != nil {
		return nil, 0, err
	}
	once := func(state string, last bool) error {
		began := time.Now()
		alive, pid, stop, err := child{Job: statelessJob, Pipe: p.pipe, State: state}.start(ctx)
		if err != nil {
			return err
		}
		defer stop()
		alive, cancel := context.WithTimeout(alive, patience)
		defer cancel()
		if a, err := p.receive(alive); err != nil {
			return err
		} else if a != (answer{2 * waiting.N, waiting.At}) {
			return fmt.Errorf("a wrong row: %+v", a)
		}
		if samples = append(samples, time.Since(began)); last {
			idle, err = idleShare(alive, pid)
		}
		return err
	}
	for i := 1; i <= starts && err == nil; i++ {
		err = once(filepath.Join(b.dir, p.In, strconv.Itoa(i)), i == starts)
	}
	return samples, idle, err
}

func idleShare(ctx context.Context, pid int) (float64, error) {
	errSettle := sleep(ctx, 2*time.Second)
	before, errBefore := cpuTime(pid)
	errWait := sleep(ctx, idleTime)
	after, errAfter := cpuTime(pid)
	return (after - before).Seconds() / idleTime.Seconds(), errors.Join(errSettle, errBefore, errWait, errAfter)
}
