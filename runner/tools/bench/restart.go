package main

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// restart is the workload of -restart. Kafka Streams has RocksDB, transactional stores and a static membership.
var restart = largeSum("restart", 5_000_000, 100_000)

// crash gives the idle subject n more records, kills it once it has begun to write, and adds another n. The
// timer runs from the start of a new process on the same state directory: to the first output, and until it is
// idle.
func (h *trialRun) crash(ctx context.Context, n int) (measurement, error) {
	idle, err := h.kafka.highWatermarks(ctx, h.shuffle)
	if err != nil {
		return measurement{}, err
	}
	if err := h.feed.load(ctx, n); err != nil {
		return measurement{}, err
	}
	if err := h.waitForShuffle(ctx, idle); err != nil {
		return measurement{}, err
	}
	h.proc.kill()
	if err := h.feed.load(ctx, n); err != nil {
		return measurement{}, err
	}
	reader, err := h.followOutput(ctx)
	if err != nil {
		return measurement{}, err
	}
	defer reader.Close()

	m, start := measurement{records: n}, time.Now()
	if err := h.start(); err != nil {
		return m, err
	}
	if err := h.waitForOutput(ctx, reader); err != nil {
		return m, err
	}
	m.resumed = time.Since(start)
	err = h.waitUntilIdle(ctx)
	m.wall = time.Since(start)
	return m, err
}

func (h *trialRun) waitForShuffle(ctx context.Context, idle offsets) error {
	for start := time.Now(); time.Since(start) < stallTimeout; {
		if ends, err := h.kafka.highWatermarks(ctx, h.shuffle); err != nil || ends != idle {
			return err
		}
		if err := h.pause(ctx); err != nil {
			return err
		}
	}
	return fmt.Errorf("nothing was written to %s for %v", h.shuffle, stallTimeout)
}

// followOutput returns a reader of the committed records that are yet to be written.
func (h *trialRun) followOutput(ctx context.Context) (*kgo.Client, error) {
	ends, err := h.kafka.highWatermarks(ctx, h.job.output())
	if err != nil {
		return nil, err
	}
	from := make(map[int32]kgo.Offset)
	for p, end := range ends {
		from[int32(p)] = kgo.NewOffset().At(end)
	}
	return h.kafka.newClient(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{h.job.output(): from}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(progressInterval),
	)
}

// waitForOutput returns once every partition has brought a record.
func (h *trialRun) waitForOutput(ctx context.Context, reader *kgo.Client) error {
	resumed := make(map[int32]bool)
	for start := time.Now(); len(resumed) < partitions; {
		if time.Since(start) > stallTimeout {
			return fmt.Errorf("after %v, only %d of %d partitions have new output", stallTimeout, len(resumed), partitions)
		}
		if err := h.pause(ctx); err != nil {
			return err
		}
		fetches := reader.PollFetches(nil) //nolint:staticcheck // nil is how this client is told not to wait
		if err := fetches.Err(); err != nil {
			return err
		}
		for r := range fetches.RecordsAll() {
			resumed[r.Partition] = true
		}
	}
	return nil
}
