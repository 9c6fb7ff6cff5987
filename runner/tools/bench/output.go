package main

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// readOutput checksums every committed record of a stopped subject's output. timed is where the
// topic ended when the timers stopped: a later record is work that was not measured.
func (h *trialRun) readOutput(ctx context.Context, timed offsets) (checksum, error) {
	ends, err := h.kafka.highWatermarks(ctx, h.job.output())
	if err != nil {
		return nil, err
	}
	reader, err := h.kafka.newClient(
		kgo.ConsumeTopics(h.job.output()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // a partition's last offset is a marker
	)
	if err != nil {
		return nil, err
	}
	defer reader.Close()

	got := make(checksum)
	for read := (offsets{}); !read.reach(ends); {
		pollCtx, cancel := context.WithTimeout(ctx, brokerTimeout)
		fetches := reader.PollFetches(pollCtx)
		cancel()
		if err := fetches.Err(); err != nil {
			return nil, fmt.Errorf("read up to %v of %v: %w", read, ends, err)
		}
		for r := range fetches.RecordsAll() {
			read[r.Partition] = r.Offset + 1
			if r.Attrs.IsControl() {
				continue
			}
			if !r.Attrs.IsTransactional() && !h.subject.atLeastOnce {
				return nil, fmt.Errorf("%s was written outside a transaction", describe(r))
			}
			if r.Offset >= timed[r.Partition] {
				return nil, fmt.Errorf("%s was written after the input was committed", describe(r))
			}
			if err := h.workload.observe(got, r); err != nil {
				return nil, fmt.Errorf("%s: %w", describe(r), err)
			}
		}
	}
	return got, nil
}

func describe(r *kgo.Record) string {
	return fmt.Sprintf("the record %.200q at partition %d, offset %d", r.Value, r.Partition, r.Offset)
}
